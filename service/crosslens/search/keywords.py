"""Chooses which of a query's words to look for in the items' labels, and in which forms."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import dropwhile, islice, product
from typing import NamedTuple

from crosslens.search.queries import EncodedQuery
from crosslens.search.word_forms import english_forms
from crosslens_errors import InputError
from crosslens_index.catalogue.keywords.words import (
    Phrase,
    Term,
    distinct_phrases,
    phrase_of,
    words_in,
)
from crosslens_models.bundle import Bundle
from crosslens_models.language.parsed_query import Thing
from crosslens_models.text import Span

# These words join the others, or ask for photos. They say nothing of what a photo shows.
FILLERS = frozenset(
    """a an the some any my our his her their its this that s and or but with of on in at to from by
    for near beside behind under inside into is are was were has have there show find me photo
    photos picture pictures image images pic pics""".split()
)
# An opening quote starts a word, which the mark for inches doesn't.
_QUOTED = re.compile(r'(?<![^\s(])"([^"]+)"|[“„«「]([^“”«»「」]+)[”“»」]')
_COUNT_OR_YEAR = re.compile(r"\d\d?|(19|20)\d\d")
_MAX_TERMS, _MAX_QUOTED, _MAX_QUERY_LENGTH = 64, 64, 1000
_MAX_FORMS = 64


class TypedWord(NamedTuple):
    folded: str
    typed: str
    is_name: bool
    stands_alone: bool  # It isn't joined to other words, or in capitals, as letters in a code are.


class ThingWords(NamedTuple):
    thing: Thing
    phrase: Term
    noun: Term
    modifiers: Sequence[Term]  # These leave out the unchecked ones.


class Keywords(NamedTuple):
    """A term is what stands between spaces, so `ZK-7713` is one term, and a phrase of two words."""

    text: str
    whole: Term
    quoted: Sequence[Term] = ()
    terms: Sequence[Term] = ()  # These stand outside the quotes, and are no fillers.
    unusual: Sequence[Term] = ()  # The model knows little about these terms.
    telling: Sequence[Term] = ()  # An item with these matches, if few items have them.
    things: Sequence[ThingWords] = ()
    has_conditions: bool = False  # With a negation or a relation, loose words are no match.
    is_plain_list: bool = False  # Its things, all of usual words, are all that the query says.
    is_truncated: bool = False  # Some words outside the quotes aren't looked for.
    words: Sequence[TypedWord] = ()  # These stand outside quotes and codes, so their form may vary.
    is_unread: bool = False  # It is foreign, and neither the tower nor a glossary knows its words.


def choose_keywords(text: str, query: EncodedQuery, ignored: Sequence[Span]) -> Keywords:
    """Pick the words that are worth looking for, outside the `ignored` spans."""
    parsed, bundle = query.parsed, query.bundle
    things = parsed.things if parsed else ()
    denied = [thing.span for thing in things if not thing.wanted]
    rest = _blanked(text, [*ignored, *denied])
    quoted, whole = _quoted_phrases(rest), distinct_phrases([text])
    if len(text) > _MAX_QUERY_LENGTH:
        return Keywords(text, whole, quoted, is_truncated=True)

    def is_usual(word: str) -> bool:
        is_letter = len(word) == 1 and word.isascii()
        return is_letter or bool(_COUNT_OR_YEAR.fullmatch(word)) or bundle.is_common_word(word)

    unquoted = distinct_phrases(_QUOTED.sub(" ", rest).split())
    terms = [term for term in unquoted[:_MAX_TERMS] if not set(term) <= FILLERS]
    unusual = [term for term in terms if is_code(term) or not all(map(is_usual, term))]
    # Where the model looks for each thing, a name is one thing among others. A code is not.
    things = things if query.target == "images" and bundle.curve("reranked") else ()
    names = {word for thing in things if not thing.is_visible for word in phrase_of(thing.phrase)}
    words = list(_typed_words(_QUOTED.sub(" ", _blanked(text, ignored)), names))
    # Mr Williams is not several Williams.
    fixed = set(phrase_of(text)) - {word.folded for word in words if not word.is_name}

    is_listed = any(thing.twin and thing.twin.is_listed for thing in things)

    def forms_of(phrase: Phrase) -> Term:
        return [phrase] if phrase[-1] in fixed else english_forms(phrase)

    def as_terms(phrases: Iterable[Phrase]) -> list[Term]:
        return list(map(forms_of, phrases))

    return Keywords(
        text,
        whole,
        quoted,
        as_terms(terms),
        as_terms(unusual),
        as_terms(filter(is_code, unusual) if things else unusual),
        [_thing_words(thing, bundle, forms_of) for thing in things],
        bool(denied or (parsed and parsed.relations)),
        bool(things and parsed and parsed.is_list and not unusual),
        len(unquoted) > _MAX_TERMS,
        words,
        bool(unusual) and unusual == terms and not (text.isascii() or is_listed),
    )


def _typed_words(text: str, names: set[str]) -> Iterator[TypedWord]:
    for term in text.split():
        words = words_in(term)
        if not (is_code(phrase_of(term)) or (len(words) > 1 and term.isupper())):
            for folded, start, end in words:
                # An apostrophe joins no code, in "Nadia's" or in "l'orchidée".
                stands_alone = sum(len(word.folded) > 1 for word in words) == 1
                stands_alone &= not (term.isupper() or "-" in term or "_" in term)
                yield TypedWord(folded, term[start:end], folded in names, stands_alone)


def _quoted_phrases(text: str) -> list[Term]:
    """Each phrase is a condition, so a query with too many is refused, and never cut."""
    quotes = [straight or curly for straight, curly in _QUOTED.findall(text)]
    phrases = distinct_phrases(quotes)
    if len(phrases) > _MAX_QUOTED or sum(map(len, quotes)) > _MAX_QUERY_LENGTH:
        raise InputError(
            f"A query may quote {_MAX_QUOTED} phrases, of {_MAX_QUERY_LENGTH:,} characters in all. "
            'Quote less, or set "keywords": false.'
        )
    return [[phrase] for phrase in phrases]


def _thing_words(thing: Thing, bundle: Bundle, forms_of: Callable[[Phrase], Term]) -> ThingWords:
    phrase = phrase_of(thing.phrase)
    if not (phrase and thing.is_visible):
        name = [phrase] if phrase else []
        return ThingWords(thing, name, name, ())
    is_one_name = (
        is_code(phrase) or bundle.is_fixed_phrase(thing.phrase) or not phrase[-1].isascii()
    )
    noun = phrase_of(thing.noun or "") or (phrase if is_one_name else phrase[-1:])
    unchecked = {*noun, *FILLERS, *phrase_of(" ".join(thing.unchecked))}
    modifiers = [forms_of((word,)) for word in phrase if word not in unchecked]
    return ThingWords(thing, forms_of(phrase), forms_of(noun), modifiers)


def is_code(phrase: Phrase) -> bool:
    """
    >>> [is_code(phrase_of(text)) for text in ("ZK-77", "48213", "2019", "12", "dog")]
    [True, True, False, False, False]
    """
    has_digit = any(character.isdigit() for word in phrase for character in word)
    return has_digit and not (len(phrase) == 1 and _COUNT_OR_YEAR.fullmatch(phrase[0]))


def translated_words(keywords: Keywords) -> set[str]:
    """Return the words of the things that a glossary has. A lone "Rio" may well be a name."""
    if keywords.text.istitle() and len(phrase_of(keywords.text)) == 1:
        return set()
    things = (words.thing for words in keywords.things)
    listed = (thing.phrase for thing in things if thing.twin and thing.twin.is_listed)
    return set(phrase_of(" ".join(listed)))


def with_variants(keywords: Keywords, variants: Mapping[str, Sequence[str]]) -> Keywords:
    """Add the forms in which other words stand for the typed ones. Quotes gain none."""

    def widened(term: Term) -> Term:
        choices = ([word, *variants.get(word, ())] for phrase in term[:1] for word in phrase)
        forms = islice(product(*choices), _MAX_FORMS) if term else ()
        return list(dict.fromkeys([*term, *forms]))

    def each(terms: Sequence[Term]) -> list[Term]:
        return list(map(widened, terms))

    return keywords._replace(
        whole=widened(keywords.whole),
        terms=each(keywords.terms),
        unusual=each(keywords.unusual),
        telling=each(keywords.telling),
        things=[
            ThingWords(thing, widened(phrase), widened(noun), each(modifiers))
            for thing, phrase, noun, modifiers in keywords.things
        ],
    )


def without_things(description: str, things: Iterable[Thing]) -> str:
    """Return what a description says besides these things.

    >>> without_things("Photos of Rose dancing on a beach.", [Thing("rose", (10, 14))])
    'dancing on a beach'
    """
    named = {word for thing in things for word in phrase_of(thing.phrase)}
    words = [word for word in words_in(description) if word.folded not in named]
    for _ in "start", "end":
        words = list(dropwhile(lambda word: word.folded in FILLERS, words))[::-1]
    return " ".join(description[word.start : word.end] for word in words)


def _blanked(text: str, spans: Iterable[Span]) -> str:
    for start, end in spans:
        text = text[:start] + " " * (end - start) + text[end:]
    return text
