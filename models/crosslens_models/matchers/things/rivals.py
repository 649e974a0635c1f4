"""Judges a noun against similar nouns, and an attribute against the others of its kind."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from crosslens_models.matchers.things.phrases import quantise_rows

RIVALS = 32  # Each noun has so many.
_OWN, _RIVAL = 1, -1
PEOPLE_KIND = "age"  # Only this kind of attribute suits people. The others suit everything else.


def parse_kinds(attributes: str) -> dict[str, list[list[str]]]:
    """Return each kind's families. The words of one family are too near to be rivals.

    >>> parse_kinds("colour: red maroon, blue; age: young, old")
    {'colour': [['red', 'maroon'], ['blue']], 'age': [['young'], ['old']]}
    """
    kinds = (kind.split(":") for kind in attributes.split(";") if kind.strip())
    return {name.strip(): [family.split() for family in words.split(",")] for name, words in kinds}


class AttributeTable(nn.Module):
    """Holds the step that each attribute adds to a noun's vector, whatever the noun."""

    steps: Tensor
    kinds: Tensor

    def __init__(self, attributes: str, width: int) -> None:
        super().__init__()
        kinds = parse_kinds(attributes)
        self._kind_of = {word: kind for kind in kinds for words in kinds[kind] for word in words}
        self._family_of = {word: words for kind in kinds for words in kinds[kind] for word in words}
        self.words = list(self._kind_of)
        self.register_buffer("steps", torch.zeros(len(self.words), width))
        members = [[kind == its_kind for its_kind in self._kind_of.values()] for kind in kinds]
        self.register_buffer("kinds", torch.tensor(members).float(), persistent=False)

    def __contains__(self, word: object) -> bool:
        return word in self._kind_of

    def suited(self, words: Sequence[str], is_person: bool) -> tuple[list[str], list[str]]:
        """Split the words into those that have their usual sense with this noun, and the others."""
        usual = [word for word in words if (self._kind_of[word] == PEOPLE_KIND) == is_person]
        return usual, [word for word in words if word not in usual]

    def step(self, words: Sequence[str]) -> Tensor:
        steps = self.steps[list(map(self.words.index, words))]
        return steps.sum(0) / max(1, len(words)) ** 0.5

    def roles(self, words: Sequence[str]) -> Tensor:
        """Return for each attribute whether it is one of the words, a rival of them, or neither."""
        kinds = {self._kind_of[word] for word in words}
        related = {other for word in words for other in self._family_of[word]}
        roles = [
            _OWN if word in words else _RIVAL * (kind in kinds and word not in related)
            for word, kind in self._kind_of.items()
        ]
        return self.steps.new_tensor(roles).to(torch.int8)

    def margins(self, regions: Tensor, roles: Tensor) -> tuple[Tensor, Tensor]:
        """Return how far the attributes beat their rivals, and which kinds were asked for.

        Regions (..., width) and roles (..., attributes) -> twice (..., kinds).
        """
        centred = self.steps - (self.kinds.T @ (self.kinds / self.kinds.sum(1, True))) @ self.steps
        fits, own, rival = regions @ centred.T, (roles == _OWN).float(), (roles == _RIVAL).float()
        counts = own @ self.kinds.T
        of_own = (fits * own) @ self.kinds.T / counts.clamp_min(1)
        of_rivals = ((fits.clamp(-60, 60).exp() * rival) @ self.kinds.T).clamp_min(1e-9).log()
        return of_own - of_rivals, (counts > 0).expand_as(of_own)


class RivalTable(nn.Module):
    """Holds the vectors of the nouns that can be rivals. A text has only their rows."""

    offsets: Tensor
    scales: Tensor

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.register_buffer("offsets", torch.zeros(size, width, dtype=torch.int8))
        self.register_buffer("scales", torch.zeros(size))

    def fill(self, vectors: Tensor) -> None:
        self.offsets, self.scales = quantise_rows(vectors)

    def forward(self, regions: Tensor, rows: Tensor) -> Tensor:
        """Regions (..., width) and rows (..., rivals) -> a soft maximum of their products."""
        vectors = self.offsets[rows.long()] * self.scales[rows.long()][..., None]
        return 2 * (torch.einsum("...d,...kd->...k", regions, vectors) / 2).logsumexp(-1)
