"""A thing's vectors, from the text tower's own vector of its phrase."""

from collections.abc import Callable, Sequence

import torch
from cachetools import LRUCache
from torch import Tensor, nn

_REMEMBERED = 4096
_PEOPLE = "anybody anyone human humans no-one nobody noone people somebody someone soul".split()
_IRREGULAR = dict.fromkeys(_PEOPLE, "person") | {"knives": "knife", "mice": "mouse"}


class Phrases(nn.Module):
    """A table spares the tower its pass for frequent phrases. Some names are taught by boxes."""

    offsets: Tensor
    scales: Tensor
    taught: Tensor
    biases: Tensor

    def __init__(self, table: Sequence[str], names: Sequence[str], width: int) -> None:
        super().__init__()
        self._rows = {phrase: row for row, phrase in enumerate(table)}
        self._names = {name: row for row, name in enumerate(names)}
        self._remembered: LRUCache[str, Tensor] = LRUCache(_REMEMBERED)
        self.register_buffer("offsets", torch.zeros(len(table), width, dtype=torch.int8))
        self.register_buffer("scales", torch.zeros(len(table)))
        # For each name, what is added to its vector for the regions, and for the whole image.
        self.register_buffer("taught", torch.zeros(len(names), 2, width))
        self.register_buffer("biases", torch.zeros(len(table)))

    def fill(self, vectors: Tensor) -> None:
        self._remembered.clear()
        self.scales = vectors.abs().amax(1).clamp_min(1e-4) / 127
        self.offsets = (vectors / self.scales[:, None]).round().to(torch.int8)

    def __contains__(self, phrase: str) -> bool:
        return phrase in self._rows

    def row(self, phrase: str) -> int:
        return self._rows[phrase]

    def head(self, phrase: str) -> tuple[str, str | None]:
        """The words at its end that name the thing, and the taught name that they are a form of."""
        words = phrase.split(" ")
        for end in (" ".join(words[at:]) for at in range(len(words))):
            for name in (end, _IRREGULAR.get(end), end.removesuffix("s"), end.removesuffix("es")):
                if name in self._names and (end in self._rows or end == phrase):
                    return end, name
        return words[-1] if words[-1] in self._rows else phrase, None

    def vectors(self, phrases: Sequence[str], encode: Callable[[list[str]], Tensor]) -> Tensor:
        """Those that aren't at hand go through `encode` together."""
        found = {own: self._remembered.get(own) for own in phrases if own not in self._rows}
        if missing := [phrase for phrase, vector in found.items() if vector is None]:
            found |= zip(missing, encode(missing), strict=True)
            self._remembered.update({phrase: found[phrase] for phrase in missing})  # type: ignore[misc]
        rows = [self._rows.get(phrase, 0) for phrase in phrases]
        vectors = self.offsets[rows] * self.scales[rows, None]
        for at, phrase in enumerate(phrases):
            if (own := found.get(phrase)) is not None:
                vectors[at] = own
        return vectors

    def things(
        self, phrases: Sequence[str], encode: Callable[[list[str]], Tensor]
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Vectors (things, 3, width) of each phrase, its head, and its context; a bias for each;
        and whether it has attributes. The context is what a taught name expects around it.
        """
        heads = [self.head(phrase) for phrase in phrases]
        wanted = [
            own
            for phrase, (end, name) in zip(phrases, heads, strict=True)
            for own in (name or end, *((phrase, end) if phrase != end else [name or end] * 2))
        ]
        named, whole, bare = self.vectors(wanted, encode).unflatten(0, (-1, 3)).unbind(1)
        taught, biases = named.new_zeros(len(heads), 2, named.shape[1]), named.new_zeros(len(heads))
        for at, (end, name) in enumerate(heads):
            if name:
                taught[at] = self.taught[self._names[name]]
            if (name or end) in self._rows:
                biases[at] = self.biases[self._rows[name or end]]
        head = named + taught[:, 0]
        vectors = torch.stack([head + whole - bare, head, taught[:, 1]], 1)
        return vectors, biases, (whole != bare).any(1)
