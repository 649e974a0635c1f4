"""Normalises a text, and maps its characters back to those that the user typed."""

import unicodedata
from dataclasses import dataclass

import regex

from crosslens_errors import InputError

Span = tuple[int, int]

_CLUSTER = regex.compile(r"\X")
_BLANK = regex.compile(r"[\s\p{Cc}\p{Cs}\u200b\ufeff]+")
_INVISIBLE = regex.compile(r"[\u00ad\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069]")


@dataclass(frozen=True)
class NormalText:
    text: str
    origins: tuple[Span, ...]  # For each character, where it came from in the original.

    def original_span(self, start: int, end: int) -> Span:
        if self.text[start] == " " and end - start > 1:
            start += 1
        return self.origins[start][0], self.origins[end - 1][1]


def normalise(text: str) -> NormalText:
    """Fold case, Unicode form and spacing, so that none of them changes a result.

    >>> normal = normalise("  Große  DOG")
    >>> normal.text, normal.original_span(7, 10)
    ('grosse dog', (9, 12))
    """
    characters: list[str] = []
    origins: list[Span] = []
    for cluster in _CLUSTER.finditer(text):
        folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", cluster[0]).casefold())
        for character in _BLANK.sub(" ", _INVISIBLE.sub("", folded)):
            if character != " " or (characters and characters[-1] != " "):
                characters.append(character)
                origins.append(cluster.span())
    normal = "".join(characters).rstrip(" ")
    if not normal:
        raise InputError("The text is empty. Give at least one word.")
    return NormalText(normal, tuple(origins[: len(normal)]))
