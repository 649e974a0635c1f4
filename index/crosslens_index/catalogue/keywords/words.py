"""Splits texts into words. This is done in Python, so that both databases and all queries agree."""

import hashlib
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import regex

from crosslens_index.catalogue.fields import without_case

Phrase = tuple[str, ...]
Term = Sequence[Phrase]  # A document has a term if it has any of these forms of it.

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_WORD = regex.compile(
    rf"(?={_UNSPACED})\X"  # These scripts have no spaces, so each character is a word.
    r"|\b[0-9a-fA-F]{16,}\b"  # A hash stays whole, or it would hold every short number.
    r"|\d+(?:[.,\uff0e]\d+)*"
    rf"|[[\p{{L}}\p{{Nl}}\p{{No}}]--{_UNSPACED}][[\p{{L}}\p{{M}}\xad]--{_UNSPACED}]*",
    regex.VERSION1,
)
# Accents, Hebrew and Arabic vowel points, the hamza on a letter and the tatweel are ignored. Other
# scripts' marks tell words apart.
_IGNORED = regex.compile(
    r"[\u0300-\u036f\u05b0-\u05c7\u0640\u064b-\u065f\u0670]|[^\p{L}\p{M}\p{N}.,]"
)
# Arabic and Persian keyboards differ in these letters and digits, and writers mix them up.
_ARABIC = str.maketrans("\u0671\u0649\u06cc\u06a9\u0629", "\u0627\u064a\u064a\u0643\u0647") | {
    zero + digit: ord("0") + digit for zero in (0x660, 0x6F0) for digit in range(10)
}
_STROKED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe"})
# Those who lack these letters spell them out, as in "Mueller".
UMLAUTS = {"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"}
_UMLAUT = regex.compile(f"[{''.join(UMLAUTS)}]")
_LONGEST_WORD = 100
_VALUE_MARK, _BETWEEN_PHRASES = "=", "|"


class Word(NamedTuple):
    folded: str
    start: int
    end: int


def fold(word: str) -> str:
    if word.isascii():
        return word.lower()
    decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFKC", word).casefold())
    decomposed = decomposed.translate(_ARABIC)
    return unicodedata.normalize("NFC", _IGNORED.sub("", decomposed)).translate(_STROKED)


def without_umlauts(word: str) -> str:
    """
    >>> without_umlauts("Müller"), fold("Müller")
    ('mueller', 'muller')
    """
    return fold(_UMLAUT.sub(lambda match: UMLAUTS[match[0]], without_case(word)))


def umlaut_words(text: str) -> list[str]:
    """Return the words that have an umlaut, folded but for that.

    The index has these too, so that "mueller" can find Müller while "poet" finds no pot.

    >>> umlaut_words("Café MÜLLER, Größe 3")
    ['müller', 'grösse']
    """
    if text.isascii() or not _UMLAUT.search(text := without_case(text)):
        return []
    words = (word for word in _WORD.findall(text) if _UMLAUT.search(word))
    kept = ("".join(c if c in UMLAUTS else fold(c) for c in word) for word in words)
    return [word[:_LONGEST_WORD] for word in kept]


def words_in(text: str) -> list[Word]:
    words = (Word(fold(match[0])[:_LONGEST_WORD], *match.span()) for match in _WORD.finditer(text))
    return [word for word in words if word.folded]


def phrase_of(text: str) -> Phrase:
    """
    >>> phrase_of("Café ZK-7713, 12.50€ 北京")
    ('cafe', 'zk', '7713', '12.50', '北', '京')
    """
    return tuple(word.folded for word in words_in(text))


def distinct_phrases(texts: Iterable[str]) -> list[Phrase]:
    return [phrase for phrase in dict.fromkeys(map(phrase_of, texts)) if phrase]


def whole_value(phrase: Phrase) -> Phrase:
    """Return one made-up word that stands for a value with exactly these words."""
    return (_VALUE_MARK + hashlib.blake2s(" ".join(phrase).encode(), digest_size=6).hexdigest(),)


def in_scope(scope: str, phrase: Phrase) -> Phrase:
    """Return the made-up words that stand for a phrase's words in one field."""
    return tuple(
        _VALUE_MARK + hashlib.blake2s(f"{scope} {word}".encode(), digest_size=5).hexdigest()
        for word in phrase
    )


def as_stored(phrase: Phrase) -> str:
    """Return the phrase as it appears in a document."""
    return f" {' '.join(phrase)} "


def document(phrases: Iterable[Phrase]) -> str:
    """Return the string that is indexed. No phrase in it runs into the next."""
    return _BETWEEN_PHRASES.join(as_stored(phrase) for phrase in dict.fromkeys(phrases) if phrase)


def occurrences(phrase: Phrase, words: Phrase) -> Iterator[range]:
    """Yield the positions of each occurrence of the phrase among the words."""
    for start, word in enumerate(words):
        if word == phrase[0] and words[start : start + len(phrase)] == phrase:
            yield range(start, start + len(phrase))
