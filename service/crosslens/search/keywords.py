"""Chooses which of a query's words to look for in the items' labels, and in which forms."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import dropwhile
from typing import NamedTuple

from inflection import pluralize, singularize

from crosslens.search.queries import EncodedQuery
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
# The library lacks these plurals.
_PLURALS = {"foot": "feet", "tooth": "teeth", "goose": "geese", "leaf": "leaves", "loaf": "loaves"}
_SINGULARS = {plural: singular for singular, plural in _PLURALS.items()}


class ThingWords(NamedTuple):
    thing: Thing
    phrase: Term
    noun: Term
    modifiers: Sequence[Term]  # These leave out the unchecked ones.


class Keywords(NamedTuple):
    """A term is what stands between spaces, so `ZK-7713` is one term, and a phrase of two words."""

    text: str
    whole: Phrase
    quoted: Sequence[Term] = ()
    terms: Sequence[Term] = ()  # These stand outside the quotes, and are no fillers.
    unusual: Sequence[Term] = ()  # The model knows little about these terms.
    telling: Sequence[Term] = ()  # An item with these matches, if few items have them.
    things: Sequence[ThingWords] = ()
    has_conditions: bool = False  # With a negation or a relation, loose words are no match.
    is_plain_list: bool = False  # Its things, all of usual words, are all that the query says.
    is_truncated: bool = False  # Some words outside the quotes aren't looked for.


def choose_keywords(text: str, query: EncodedQuery, ignored: Sequence[Span]) -> Keywords:
    """Pick the words that are worth looking for, outside the `ignored` spans."""
    parsed, bundle = query.parsed, query.bundle
    things = parsed.things if parsed else ()
    denied = [thing.span for thing in things if not thing.wanted]
    rest = _blanked(text, [*ignored, *denied])
    quoted = _quoted_phrases(rest)
    if len(text) > _MAX_QUERY_LENGTH:
        return Keywords(text, phrase_of(text), quoted, is_truncated=True)

    def is_usual(word: str) -> bool:
        is_letter = len(word) == 1 and word.isascii()
        return is_letter or bool(_COUNT_OR_YEAR.fullmatch(word)) or bundle.is_common_word(word)

    unquoted = distinct_phrases(_QUOTED.sub(" ", rest).split())
    terms = [term for term in unquoted[:_MAX_TERMS] if not set(term) <= FILLERS]
    unusual = [term for term in terms if is_code(term) or not all(map(is_usual, term))]
    # Where the model looks for each thing, a name is one thing among others. A code is not.
    things = things if query.target == "images" and bundle.curve("reranked") else ()
    names = {
        (word,) for thing in things if not thing.is_visible for word in phrase_of(thing.phrase)
    }

    def as_terms(phrases: Iterable[Phrase]) -> list[Term]:
        return [[phrase] if phrase in names else forms_of(phrase) for phrase in phrases]

    return Keywords(
        text,
        phrase_of(text),
        quoted,
        as_terms(terms),
        as_terms(unusual),
        as_terms(filter(is_code, unusual) if things else unusual),
        [_thing_words(thing, bundle) for thing in things],
        bool(denied or (parsed and parsed.relations)),
        bool(things and parsed and parsed.is_list and not unusual),
        len(unquoted) > _MAX_TERMS,
    )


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


def _thing_words(thing: Thing, bundle: Bundle) -> ThingWords:
    phrase = phrase_of(thing.phrase)
    if not (phrase and thing.is_visible):  # Mr Williams is not several Williams.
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


@lru_cache(10_000)
def forms_of(phrase: Phrase) -> Term:
    """Return the phrase, and the same with its last word in the other grammatical number.

    >>> [("glove",) in forms_of(("gloves",)), ("people",) in forms_of(("person",))]
    [True, True]
    """
    *start, word = phrase
    if not (len(word) > 2 and word.isascii() and word.isalpha()):
        return (phrase,)
    # The library's plurals are sounder than its singulars, which have "glofe" and "cooky".
    guesses = singularize(word), word.removesuffix("s"), word.removesuffix("es")
    singulars = [guess for guess in guesses if pluralize(guess) == word]
    forms = word, *singulars, _SINGULARS.get(word, word), _PLURALS.get(word) or pluralize(word)
    return tuple((*start, form) for form in dict.fromkeys(forms))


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
