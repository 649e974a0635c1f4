"""Splits a text into words here, so that both databases and every query agree on them."""

import hashlib
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import regex

Phrase = tuple[str, ...]

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_WORD = regex.compile(
    rf"(?={_UNSPACED})\X"  # These scripts have no spaces, so each character is a word.
    r"|\b[0-9a-fA-F]{16,}\b"  # Cut up, a hash would hold every short number.
    r"|\d+(?:[.,\uff0e]\d+)*"
    rf"|[[\p{{L}}\p{{Nl}}\p{{No}}]--{_UNSPACED}][[\p{{L}}\p{{M}}\xad]--{_UNSPACED}]*",
    regex.VERSION1,
)
# Accents, and the vowel points of Hebrew and Arabic. Other scripts' marks tell words apart.
_IGNORED = regex.compile(r"[\u0300-\u036f\u05b0-\u05c7\u064b-\u0652]|[^\p{L}\p{M}\p{N}.,]")
_STROKED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe"})
_LONGEST_WORD = 100
VALUE_MARK, _BETWEEN_VALUES = "=", "|"


class Word(NamedTuple):
    folded: str
    start: int
    end: int


def _folded(word: str) -> str:
    if word.isascii():
        return word.lower()
    apart = unicodedata.normalize("NFKD", unicodedata.normalize("NFKC", word).casefold())
    return unicodedata.normalize("NFC", _IGNORED.sub("", apart)).translate(_STROKED)


def words_in(text: str) -> list[Word]:
    found = (Word(_folded(own[0])[:_LONGEST_WORD], *own.span()) for own in _WORD.finditer(text))
    return [word for word in found if word.folded]


def phrase_of(text: str) -> Phrase:
    """
    >>> phrase_of("Café ZK-7713, 12.50€ 北京")
    ('cafe', 'zk', '7713', '12.50', '北', '京')
    """
    return tuple(word.folded for word in words_in(text))


def whole_value(phrase: Phrase) -> Phrase:
    """One made-up word that stands for a value with exactly these words."""
    return (VALUE_MARK + hashlib.blake2s(" ".join(phrase).encode(), digest_size=6).hexdigest(),)


def spelt(phrase: Phrase) -> str:
    """As it stands in a document."""
    return f" {' '.join(phrase)} "


def document(texts: Iterable[str], whole_values: Iterable[str]) -> str:
    """No phrase can run from one text into the next."""
    phrases = [own for own in dict.fromkeys(map(phrase_of, texts)) if own]
    marks = dict.fromkeys(whole_value(own)[0] for own in map(phrase_of, whole_values) if own)
    return spelt((*(word for own in phrases for word in (*own, _BETWEEN_VALUES)), *marks))


def spans_of(phrase: Phrase, words: Sequence[Word]) -> Iterator[tuple[int, int]]:
    folded = [word.folded for word in words]
    for at, first in enumerate(folded):
        if first == phrase[0] and tuple(folded[at : at + len(phrase)]) == phrase:
            yield words[at].start, words[at + len(phrase) - 1].end
