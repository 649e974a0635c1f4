"""Finds the other words that stand for a query's words in a collection's labels.

Guesses are cheap, so the index is asked about all of them at once. Only those that some label has
are then checked in the dictionaries, which most searches therefore never load.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from more_itertools import take

from crosslens.inference.turns import give_way
from crosslens.search.dictionaries import is_plural, lemmas
from crosslens.search.keywords import FILLERS, TypedWord
from crosslens.search.word_forms import (
    english_forms,
    korean_forms,
    languages_of,
    number_pairs,
    one_edit_away,
    with_umlauts,
)
from crosslens_index.catalogue.keywords.words import fold, without_umlauts
from crosslens_models.bundle import Bundle
from crosslens_models.language.lexicon import Usage
from crosslens_models.matchers.things.text_encoder import ThingTextEncoder

Existing = Callable[[Collection[str]], set[str]]  # It returns those words that some label has.

_MAX_WORDS, _MAX_TYPOS, _MOSTLY = 16, 3, 3 / 4
_SHORTEST_CORRECTED, _LONGEST = 4, 30


class Variants(NamedTuple):
    of_word: dict[str, list[str]]
    corrections: frozenset[str]  # These variants are what a typo was meant to be.


class _Guess(NamedTuple):
    indexed: str
    holds: Callable[[], bool] = lambda: True


def find_variants(words: Sequence[TypedWord], bundle: Bundle, existing: Existing) -> Variants:
    everyday = [w for w in words if w.folded in FILLERS or bundle.is_common_word(w.folded)]
    is_english = len(words) > 1 and len(everyday) >= _MOSTLY * len(words)
    words = [word for word in words if word.folded not in FILLERS and len(word.folded) <= _LONGEST]
    guesses = {
        word: list(_guesses(word, bundle, is_english and word in everyday))
        for word in words[:_MAX_WORDS]
    }
    odd = {
        word: {form for (form,) in english_forms((word.folded,))}
        for word in guesses
        if _may_be_typo(word, bundle)
    }
    found = existing(
        {guess.indexed for of_word in guesses.values() for guess in of_word}.union(*odd.values())
    )
    variants = {
        word.folded: sorted(
            {fold(guess.indexed) for guess in of_word if guess.indexed in found and guess.holds()}
        )
        for word, of_word in guesses.items()
    }
    unfound = (w.folded for w, forms in odd.items() if not (forms & found or variants[w.folded]))
    corrections = {word: _corrections(word, existing) for word in take(_MAX_TYPOS, unfound)}
    return Variants(variants | corrections, frozenset().union(*corrections.values()))


def _guesses(word: TypedWord, bundle: Bundle, is_english: bool) -> Iterator[_Guess]:
    folded = word.folded
    spelt_out = {without_umlauts(word.typed)} - {folded}
    yield from map(_Guess, {*spelt_out, *with_umlauts(folded), *korean_forms(folded)})
    if word.is_name:  # Marie is not several Marias.
        return
    known = {form for (form,) in english_forms((folded,))}
    for language in ["en"] if is_english else languages_of(folded):
        unspelt = map(fold, with_umlauts(folded)) if language == "de" else ()
        for spelling in (folded, *unspelt):
            for pair in number_pairs(spelling, language):
                other = pair[0] if pair[1] == spelling else pair[1]
                if other not in known:
                    yield _Guess(other, partial(_is_one_word, *pair, language, bundle))


def _is_one_word(singular: str, plural: str, language: str, bundle: Bundle) -> bool:
    """A plane is no plan, whatever "Pläne" means, and Rose is not Rosa."""
    pair = singular, plural
    common = [bundle.is_common_word(word) or Usage.COMMON in _usage(word, bundle) for word in pair]
    is_english = all(common) or (any(common) and all(word in lemmas(word, "en") for word in pair))
    if is_english and language != "en":
        return False
    are_names = all(Usage.GIVEN_NAME in _usage(word, bundle) for word in pair)
    return not are_names and is_plural(*pair, language)


def _usage(word: str, bundle: Bundle) -> Usage:
    encoder = bundle.text_encoder
    lexicon = encoder.lexicon if isinstance(encoder, ThingTextEncoder) else None
    return lexicon.usage(word) if lexicon else Usage(0)


def _may_be_typo(word: TypedWord, bundle: Bundle) -> bool:
    folded = word.folded
    if not (word.stands_alone and len(folded) >= _SHORTEST_CORRECTED and languages_of(folded)):
        return False
    usage = _usage(folded, bundle)
    if folded.endswith(("ing", "ed")):  # The lexicon would pass "runing" as a form of "run".
        usage &= Usage.NAME
    return not (usage or bundle.is_common_word(folded) or _is_in_a_glossary(word, bundle))


def _is_in_a_glossary(word: TypedWord, bundle: Bundle) -> bool:
    encoder = bundle.text_encoder
    foreign = encoder.foreign if isinstance(encoder, ThingTextEncoder) else None
    languages = foreign.languages if foreign else ()
    return any(language.has_as_it_stands(word.typed.lower()) for language in languages)


def _corrections(word: str, existing: Existing) -> list[str]:
    """Return the labels' words that are one slip away, unless the word is right as it is."""
    give_way()
    edits = {edit for edit in one_edit_away(word) if len(edit) >= _SHORTEST_CORRECTED}
    if not (found := existing(edits)) and word.isascii():
        in_other_number = {edit[:-1] if edit[-1] == "s" else f"{edit}s" for edit in edits}
        found = existing(
            {edit for edit in in_other_number - edits if len(edit) > _SHORTEST_CORRECTED}
        )
    if found and any(lemmas(word, language) for language in languages_of(word)):
        return []
    return sorted({form for edit in found for (form,) in english_forms((edit,))})
