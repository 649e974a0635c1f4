"""Finds a term in an item's texts, and weighs each mention by where and how it stands there."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache
from pathlib import PurePosixPath
from typing import NamedTuple

from crosslens.search.keywords import FILLERS, is_code
from crosslens.search.word_forms import english_forms
from crosslens_index.catalogue.fields import without_case
from crosslens_index.catalogue.keywords.item_texts import ItemText
from crosslens_index.catalogue.keywords.words import (
    Phrase,
    Term,
    Word,
    distinct_phrases,
    occurrences,
    words_in,
)

# How likely an item is to be what it mentions: as a whole value, as a code, as a word of a longer
# text, or in passing, as the text in a picture does and as "wedding dress" mentions a wedding.
VALUE, CODE, WORD, PASSING = 1.0, 0.9995, 0.9, 0.6
_MIN_CODE_LENGTH = 4  # A shorter number may be a price or a size.
# A mention that isn't as it was typed keeps this share, so an exact one goes first.
_OTHER_ACCENTS, _OTHER_FORM, _TYPO = 0.99999, 0.99, 0.9
_CONSONANTS = re.compile("[b-df-hj-np-tv-xz]{5}|^[b-df-hj-np-tv-xz]+$")
_FIELD_OF_CODES = re.compile(
    r"(?:\b|_|(?<=[a-z])(?=[A-Z]))(?i:id|sku|code|barcode|mpn|asin|ref|reference|serial|nr)s?(?:\b|_)"
)

_PATH_FIELDS = "name", "file.source"
# A denial reaches over a few words, but not past a comma or into the next part of the sentence.
_DENIED_AFTER = re.compile(
    r"(?:\b(?:no|not|without|nor|never|except)|n['’]t)"
    r"(?:[ _]+(?!(?:and|but|with|just|only|on|in|at|for|of|to|from|by|like|than)\b)[^\W_]+){0,3}"
    r"[ _]+$",
    re.IGNORECASE,
)
_DENIED_BEFORE = re.compile(r"-free\b", re.IGNORECASE)
_DENIAL_REACH = 60


class Text(NamedTuple):
    source: ItemText
    words: Sequence[Word]
    folded: Phrase

    @property
    def is_prose(self) -> bool:
        return self.source.field in ("captions", "text")

    @property
    def has_fillers(self) -> bool:
        return self.source.field not in _PATH_FIELDS and not FILLERS.isdisjoint(self.folded)


class Mention(NamedTuple):
    strength: float
    text: Text
    at: range  # These are the positions of its words.

    @property
    def phrase(self) -> Phrase:
        return self.text.folded[self.at.start : self.at.stop]

    @property
    def span(self) -> tuple[int, int]:
        return self.text.words[self.at[0]].start, self.text.words[self.at[-1]].end


def split_texts(sources: Iterable[ItemText], sought: Iterable[str]) -> Iterator[Text]:
    """Split the texts into words. Skip those that plainly have none of the `sought` words."""
    for source in sources:
        lowered = source.text.lower()
        if not lowered.isascii() or any(word in lowered for word in sought):
            words = words_in(source.text)
            yield Text(source, words, tuple(word.folded for word in words))


def strongest(mentions: Iterable[Mention]) -> float:
    return max((mention.strength for mention in mentions), default=0)


def _is_in_code(word: Word, source: ItemText) -> bool:
    """Whether a word's letters belong to a code, in which another letter is no typo."""
    letters = source.text[word.start : word.end]
    around = source.text[max(0, word.start - 2) : word.end + 2]
    is_joined = re.search(rf"[^\W_][-_]{re.escape(letters)}|{re.escape(letters)}[-_][^\W_]", around)
    has_number = re.search(rf"\d[-_]?{re.escape(letters)}|{re.escape(letters)}[-_]?\d", around)
    is_unspeakable = _CONSONANTS.search(word.folded)
    is_value = letters in source.whole_values
    if letters.isupper() and (is_value or is_joined or has_number or is_unspeakable):
        return True
    # A file such as "marisol_2.jpg" is numbered, and has no code.
    is_numbered = has_number and source.field not in _PATH_FIELDS
    return bool(is_numbered or _FIELD_OF_CODES.search(source.field))


class MentionFinder:
    def __init__(
        self,
        query: str,
        corrections: Collection[str],
        is_fixed_phrase: Callable[[str], bool],
        is_everyday_word: Callable[[str], bool],
        is_in_most_paths: Callable[[Phrase], bool],
    ) -> None:
        words = words_in(query)
        self._folded, self._corrections = {word.folded for word in words}, corrections
        self._typed = {without_case(query[word.start : word.end]) for word in words}
        self._names = {w.folded for w in words if query[w.start].isupper() or len(words) == 1}
        self._is_in_most_paths, self._is_everyday = is_in_most_paths, is_everyday_word
        self._is_fixed = cache(
            lambda phrase: any(is_fixed_phrase(" ".join(form)) for form in english_forms(phrase))
        )

    def literal(self, term: Term, texts: Iterable[Text]) -> list[Mention]:
        """Return every occurrence, whatever it means."""
        found = (
            (text, at) for text in texts for form in term for at in occurrences(form, text.folded)
        )
        return [Mention(WORD, text, at) for text, at in found]

    def __call__(self, term: Term, texts: Iterable[Text], is_name: bool = False) -> list[Mention]:
        """Return the occurrences that speak for the term."""
        weighed = (
            Mention(self._strength(m.text, m.at, is_name) * self.fidelity(m), m.text, m.at)
            for m in self.literal(term, texts)
        )
        return [mention for mention in weighed if mention.strength]

    def fidelity(self, mention: Mention) -> float:
        """Return how near a mention's words are to the typed ones, from 0 to 1."""
        source = mention.text.source

        def of_word(word: Word) -> float:
            if word.folded in self._folded:
                is_exact = without_case(source.text[word.start : word.end]) in self._typed
                return 1 if is_exact else _OTHER_ACCENTS
            if word.folded not in self._corrections:
                return _OTHER_FORM
            return 0 if _is_in_code(word, source) else _TYPO

        return math.prod(of_word(mention.text.words[at]) for at in mention.at)

    def _strength(self, text: Text, at: range, is_name: bool) -> float:
        field, typed, phrase = text.source.field, text.source.text, text.folded[at.start : at.stop]
        if field in _PATH_FIELDS:
            if self._is_in_most_paths(phrase):
                return 0
            path = PurePosixPath(typed)
            if field == "name" and phrase in distinct_phrases([typed, path.name, path.stem]):
                return VALUE
        elif field.startswith("place."):
            # The Isle of Man shows no man, and "a turkey" asks for no country.
            is_named = phrase == text.folded and phrase[0] in self._names
            if len(phrase) == 1 and self._is_everyday(phrase[0]) and not (is_name or is_named):
                return 0
        # Nobody typed the name of a place, or the text in a picture.
        elif phrase == text.folded and field != "picture":
            return VALUE
        if is_code(phrase):
            return CODE if len("".join(phrase)) >= _MIN_CODE_LENGTH else WORD
        start, end = text.words[at[0]].start, text.words[at[-1]].end
        before = typed[max(0, start - _DENIAL_REACH) : start]
        if _DENIED_AFTER.search(before) or _DENIED_BEFORE.match(typed, end):
            return 0
        if not is_name and any(self._is_compound(text, at.start - n, at.stop) for n in (1, 2)):
            return 0
        is_modifier = not is_name and self._is_compound(text, at.start, at.stop + 1)
        return PASSING if is_modifier or field == "picture" else WORD

    def _is_compound(self, text: Text, start: int, stop: int) -> bool:
        phrase = text.folded[start:stop]
        if start < 0 or stop > len(text.words) or not FILLERS.isdisjoint(phrase):
            return False
        typed = text.source.text[text.words[start].start : text.words[stop - 1].end]
        return not re.search(r"[^\w -]", typed) and self._is_fixed(phrase)
