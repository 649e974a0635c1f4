"""Makes a thing's vectors from the text tower's vector of its phrase."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import NamedTuple

import torch
from torch import Tensor, nn

# Each asker finds only its own phrases in the cache, since a fast answer would betray another's.
asker: ContextVar[str] = ContextVar("asker", default="")
_PEOPLE = "anybody anyone human humans no-one nobody noone people somebody someone soul".split()
_IRREGULAR = dict.fromkeys(_PEOPLE, "person") | {"knives": "knife", "mice": "mouse"}


class Sought(NamedTuple):
    """The arrays of a `TextEncoding` that have a row for each thing."""

    words: Tensor
    biases: Tensor
    rivals: Tensor | None = None
    attributes: Tensor | None = None


def quantise_rows(vectors: Tensor) -> tuple[Tensor, Tensor]:
    """Return the vectors in int8, and each one's scale."""
    scales = vectors.abs().amax(1).clamp_min(1e-4) / 127
    return (vectors / scales[:, None]).round().to(torch.int8), scales


class Phrases(nn.Module):
    """A table of frequent phrases' vectors, which saves their pass through the tower.

    `names` are the classes that were trained on labelled boxes, and have learned corrections.
    """

    offsets: Tensor
    scales: Tensor
    taught: Tensor
    biases: Tensor

    def __init__(self, table: Sequence[str], names: Sequence[str], width: int) -> None:
        super().__init__()
        self._table = table
        self._rows = {phrase: row for row, phrase in enumerate(table)}
        self._names = {name: row for row, name in enumerate(names)}
        self.register_buffer("offsets", torch.zeros(len(table), width, dtype=torch.int8))
        self.register_buffer("scales", torch.zeros(len(table)))
        # A name's first correction is for the regions. A vocabulary doesn't use the second.
        self.register_buffer("taught", torch.zeros(len(names), 2, width))
        self.register_buffer("biases", torch.zeros(len(table)))

    def fill(self, vectors: Tensor) -> None:
        self.offsets, self.scales = quantise_rows(vectors)

    def __contains__(self, phrase: str) -> bool:
        return phrase in self._rows

    def row(self, phrase: str) -> int:
        return self._rows[phrase]

    def phrase(self, row: int) -> str:
        return self._table[row]

    def name_row(self, name: str) -> int:
        return self._names[name]

    def taught_name(self, noun: str) -> str | None:
        forms = noun, _IRREGULAR.get(noun), noun.removesuffix("s"), noun.removesuffix("es")
        return next((form for form in forms if form in self._names), None)

    def _head(self, phrase: str) -> tuple[str, str | None]:
        """Return the last words, which name the thing, and the trained name that they match."""
        words = phrase.split(" ")
        for end in (" ".join(words[start:]) for start in range(len(words))):
            if (name := self.taught_name(end)) and (end in self._rows or end == phrase):
                return end, name
        return words[-1] if words[-1] in self._rows else phrase, None

    def vectors(self, phrases: Sequence[str], encode: Callable[[list[str]], Tensor]) -> Tensor:
        """Return each phrase's vector. Those that are not in the table are encoded together."""
        unlisted = [phrase for phrase in dict.fromkeys(phrases) if phrase not in self._rows]
        encoded = dict(zip(unlisted, encode(unlisted), strict=True)) if unlisted else {}
        rows = [self._rows.get(phrase, 0) for phrase in phrases]
        vectors = self.offsets[rows] * self.scales[rows, None]
        for index, phrase in enumerate(phrases):
            if phrase in encoded:
                vectors[index] = encoded[phrase]
        return vectors

    def parts(self, phrase: str) -> list[str]:
        """Return the three texts whose vectors `things` needs: the name, the whole and the head."""
        end, name = self._head(phrase)
        return [name or end, phrase, end] if phrase != end else [name or end] * 3

    def things(self, phrases: Sequence[str], encode: Callable[[list[str]], Tensor]) -> Sought:
        """Return each thing's rows, for a stored bundle that has no vocabulary.

        The vectors are the phrase's, its head's, and that of the context that the name expects.
        """
        heads = [self._head(phrase) for phrase in phrases]
        wanted = [text for phrase in phrases for text in self.parts(phrase)]
        named, whole, bare = self.vectors(wanted, encode).unflatten(0, (-1, 3)).unbind(1)
        corrections = named.new_zeros(len(heads), 2, named.shape[1])
        biases = named.new_zeros(len(heads))
        for index, (end, name) in enumerate(heads):
            if name:
                corrections[index] = self.taught[self._names[name]]
            if (name or end) in self._rows:
                biases[index] = self.biases[self._rows[name or end]]
        head = named + corrections[:, 0]
        vectors = torch.stack([head + whole - bare, head, corrections[:, 1]], 1)
        return Sought(vectors, torch.stack([biases, (whole != bare).any(1)], 1))
