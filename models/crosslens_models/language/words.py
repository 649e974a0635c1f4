"""The words that the tagger sees."""

from collections.abc import Sequence
from typing import NamedTuple

import regex

from crosslens_models.text import NormalText, Span

# A compound such as "t-shirt" is one word, but "car-free" denies its first part.
_WORD = regex.compile(r"'s\b|\w+(?:(?:'(?!s\b)|-(?!(?:free|less)\b))\w+)*|\S")
_MINUS = regex.compile(r"(?<= )-(?=\p{L})")  # As in "dogs -cats". Any other dash denies nothing.


class Word(NamedTuple):
    text: str
    span: Span  # Its span in the text as it was typed.
    follows_a_space: bool
    gloss: str | None = None  # A foreign word has its English function word here, or else "".

    @property
    def english(self) -> str:
        return self.text if self.gloss is None else self.gloss


def unify_marks(text: str) -> str:
    return _MINUS.sub("\N{MINUS SIGN}", text.replace("’", "'"))


def split(text: str) -> list[str]:
    """
    >>> split("a man's t-shirt isn't red.")
    ['a', 'man', "'s", 't-shirt', "isn't", 'red', '.']
    """
    return _WORD.findall(unify_marks(text))


def words_of(normal: NormalText) -> list[Word]:
    text = unify_marks(normal.text)
    return [
        Word(match[0], normal.original_span(*match.span()), text[match.start() - 1] == " ")
        for match in _WORD.finditer(text)
    ]


def joined(words: Sequence[Word]) -> str:
    return "".join(" " * word.follows_a_space + word.text for word in words).strip()
