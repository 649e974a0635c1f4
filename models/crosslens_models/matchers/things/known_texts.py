"""The text tower's vectors of everyday words and phrases, and estimates for those that join them.

All vectors here have the tower's width and unit length.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crosslens_models.matchers.things.phrases import quantise_rows

MIN_EXAMPLES = 4  # With fewer, it isn't known what a modifier does to a noun.
_MAX_EXAMPLES = 64
_SHARPNESS = 6.0  # An example counts for more, the nearer its noun is to the modified one.
# These were fitted by least squares to the tower's vectors of compounds and of pairs of things.
_MODIFIER_SHARE, _HEAD_SHARE, _PAIRED_SHARE = 0.59, 0.55, 0.7


class KnownTexts(nn.Module):
    """Holds the vectors in int8, as offsets from their mean."""

    mean: Tensor
    offsets: Tensor
    scales: Tensor
    is_example: Tensor  # The text shows what its first words do to the rest, as no idiom does.
    pair_mean: Tensor  # This is where a text lies that names two usual things.

    def __init__(self, texts: Sequence[str], width: int) -> None:
        super().__init__()
        self._rows = {text: row for row, text in enumerate(texts)}
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("offsets", torch.zeros(len(texts), width, dtype=torch.int8))
        self.register_buffer("scales", torch.zeros(len(texts)))
        self.register_buffer("is_example", torch.zeros(len(texts), dtype=torch.bool))
        self.register_buffer("pair_mean", torch.zeros(width))

    def fill(self, vectors: Tensor, is_example: Sequence[bool]) -> None:
        self.mean = vectors.mean(0)
        self.offsets, self.scales = quantise_rows(vectors - self.mean)
        self.is_example = self.is_example.new_tensor(is_example)

    def fit_pairs(self, firsts: Tensor, seconds: Tensor, pairs: Tensor) -> None:
        """`pairs` has the vectors of texts that each name a first thing and a second."""
        self.pair_mean = (pairs - _PAIRED_SHARE * (firsts + seconds - 2 * self.mean)).mean(0)

    def __contains__(self, text: object) -> bool:
        return text in self._rows

    def _centred(self, rows: Sequence[int]) -> Tensor:
        index = torch.tensor(rows, device=self.offsets.device)
        return self.offsets[index] * self.scales[index, None]

    def vector(self, text: str) -> Tensor:
        row = self._rows[text]
        return F.normalize(self.offsets[row] * self.scales[row] + self.mean, dim=0)

    def listed(self, text: str) -> str | None:
        """Return the text if it is known, or else its known singular."""
        forms = text, text.removesuffix("s"), text.removesuffix("es")
        return next((form for form in forms if form in self), None)

    @cached_property
    def _examples(self) -> dict[str, list[tuple[int, int]]]:
        """Map each modifier to the rows of its phrases, each with the row of the bare noun."""
        examples = defaultdict(list)
        for (text, row), is_example in zip(
            self._rows.items(), self.is_example.tolist(), strict=True
        ):
            words = text.split(" ") if is_example else []
            for cut in range(1, len(words)):
                if (noun := self._rows.get(" ".join(words[cut:]))) is not None:
                    examples[" ".join(words[:cut])].append((row, noun))
        return {
            modifier: rows[:_MAX_EXAMPLES]
            for modifier, rows in examples.items()
            if len(rows) >= MIN_EXAMPLES
        }

    def has_examples(self, modifier: str) -> bool:
        return modifier in self._examples

    def modified(self, modifier: str, noun: Tensor) -> Tensor:
        """Estimate a phrase by analogy: "wet goat" is to "goat" as "wet dog" is to "dog".

        A modifier that has no examples must be a known word, and is blended with the noun.
        """
        noun = noun - self.mean
        if not self.has_examples(modifier):
            blend = _MODIFIER_SHARE * (self.vector(modifier) - self.mean) + _HEAD_SHARE * noun
            return F.normalize(self.mean + blend, dim=0)
        phrases, nouns = map(self._centred, zip(*self._examples[modifier], strict=True))
        spread = nouns - nouns.mean(0)
        kept = (phrases * spread).sum() / spread.square().sum().clamp_min(1e-9)
        weights = (_SHARPNESS * torch.cosine_similarity(nouns, noun[None])).softmax(0)
        return F.normalize(self.mean + kept * noun + weights @ (phrases - kept * nouns), dim=0)

    def together(self, things: Sequence[Tensor]) -> Tensor:
        """Estimate a text that names all these things."""
        if len(things) == 1:
            return things[0]
        total = (torch.stack([*things]) - self.mean).sum(0)
        return F.normalize(self.pair_mean + _PAIRED_SHARE * (2 / len(things)) ** 0.5 * total, dim=0)
