"""Finds a query's language from its words. English wins wherever it is as likely."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise

import regex

from crosslens_models.language.languages import Language
from crosslens_models.language.lexicon import Lexicon, Usage
from crosslens_models.language.tags import LINKING
from crosslens_models.language.words import split

IsListed = Callable[[Language, str], bool]  # Whether the language's word list has the word.
UsageOf = Callable[[str], Usage]
_LETTER, _LATIN = regex.compile(r"\p{L}"), regex.compile(r"\p{Latin}")
_KNOWN, _LISTED, _RARE, _SLIGHT = 1.0, 0.8, 0.5, 0.1  # What a word counts for its language.
_MIN_KNOWN_SHARE = 0.6  # With less, the text may be of a related language.
_NEGATOR_WEIGHT = 3  # Such a word says much of the language, and most is lost if it isn't read.


def _is_name(usage: Usage) -> bool:
    return Usage.GIVEN_NAME in usage and Usage.THING not in usage


def _as_english(word: str, usage: Usage) -> float:
    """A dictionary has most strings of two or three letters, if only as abbreviations."""
    if Usage.ENGLISH not in usage:
        return 0
    if word in LINKING or (Usage.COMMON in usage and len(word) > 2 and not _is_name(usage)):
        return _KNOWN
    return _SLIGHT if len(word) <= 3 or _is_name(usage) else _RARE


def _score_unspaced(language: Language, text: str) -> float:
    """Such a language has a script of its own, so even its unknown words count."""
    if not language.could_spell(text):
        return 0
    return sum(
        len(word) * (_KNOWN if language.knows(word) else _LISTED)
        - _SLIGHT * (word != language.standard(word))
        for word in language.split(text)
        if language.writes(word)
    )


def _tells(language: Language, word: str, usage: Usage, is_alone: bool) -> bool:
    """Whether the word is a sign of the language, as "Hund" is, and "Boot" and "tv" aren't."""
    if is_alone:
        return Usage.ENGLISH not in usage or (_is_name(usage) and language.has_as_it_stands(word))
    is_name = _is_name(usage) and not language.is_grammar(word)  # "Una" is one too.
    is_unusual = _as_english(word, usage) < _KNOWN and not is_name
    return is_unusual and language.knows(word) and language.noun(word) != word


def _score_spaced(language: Language, text: str, usage_of: UsageOf, is_listed: IsListed) -> float:
    words = [word for word in language.split(text) if _LETTER.search(word)]
    usages, is_alone = list(map(usage_of, words)), len(words) == 1
    pairs = list(zip(words, usages, strict=True))
    if not (language.noun(*words) and not is_alone) and not any(
        _tells(language, word, usage, is_alone) for word, usage in pairs
    ):
        return 0
    score, covered, counted, has_content = 0.0, 0, 0, False
    for word, usage in pairs:
        english, is_known = _as_english(word, usage), language.knows(word)
        if _is_name(usage) and not (language.is_grammar(word) or (is_alone and is_known)):
            score, has_content = score + _SLIGHT * is_known, True
            continue
        if not (language.could_spell(word) or Usage.NAME in usage):
            return 0
        is_known |= not is_alone and english < _KNOWN and language.has_in_a_phrase(word)
        has_own_script = is_alone and not _LATIN.search(word)
        is_word = is_known or has_own_script or is_listed(language, word)
        score += _KNOWN if is_known else is_word * (english / 2 or _LISTED)
        # Italian's "treno" is a train, and only without its accent a Portuguese sled.
        score -= _SLIGHT * (is_alone and is_known and not language.has_as_it_stands(word))
        is_negator = language.gloss(word) == "not" and english < _KNOWN
        is_content = len(word) > 2 and not language.gloss(word) and (is_known or not english)
        has_content |= is_negator or is_content or bool(language.noun(word))
        weight = _NEGATOR_WEIGHT if is_negator else 1
        covered += weight * is_word
        counted += weight * (is_word or Usage.NAME not in usage)
    is_covered = covered >= _MIN_KNOWN_SHARE * counted or (counted, covered) == (2, 1)
    return score if has_content and is_covered else 0


def detect(
    text: str, languages: Sequence[Language], lexicon: Lexicon, is_listed: IsListed
) -> Language | None:
    """Return the language of a normalised text, or None for English and for any other.

    Of languages that are equally likely, the first wins.
    """

    @cache
    def usage_of(word: str) -> Usage:
        """The lexicon would take "Hund" for a form of "Hun", and "mes" for one of "me"."""
        is_stemmed = len(word) > 3 and not (word.endswith("d") and not word.endswith("ed"))
        return lexicon.usage(word) if is_stemmed else lexicon.own_usage(word)

    words = [word for word in split(text) if _LETTER.search(word)]
    weights = [
        _as_english(word, usage_of(word))
        for before, word in pairwise(["a", *words])
        # Only an English word or a name takes an English "'s". Dutch has "foto's".
        if word != "'s" or usage_of(before) & (Usage.ENGLISH | Usage.NAME)
    ]
    is_fixed_phrase = " " in text and Usage.ENGLISH in lexicon.usage(text)  # "Chili con carne".
    if sum(weights) == len(weights) or is_fixed_phrase:
        return None
    scores = {
        language: _score_spaced(language, text, usage_of, is_listed)
        if language.has_spaces
        else _score_unspaced(language, text)
        for language in languages
        if language.writes(text)
    }
    best = max(scores, key=scores.__getitem__, default=None)
    return best if best and scores[best] > sum(weights) else None
