"""Measures hubness: how near an image lies to every sentence, or a sentence to every image.

It is a vector's mean cosine to its nearest neighbours in a bank that the bundle holds.
"""

import torch
from torch import Tensor, nn


def hubness(cosines: Tensor, neighbours: int) -> Tensor:
    """Return the mean of each item's highest cosines (items, others) to the other modality."""
    return cosines.topk(min(neighbours, cosines.shape[1])).values.mean(1)


class Bank(nn.Module):
    """Holds vectors of the other modality, in int8 as offsets from their mean."""

    mean: Tensor
    offsets: Tensor
    scales: Tensor

    def __init__(self, size: int, width: int, neighbours: int) -> None:
        super().__init__()
        self.neighbours = neighbours
        self._vectors: Tensor | None = None  # Unpacking them takes longer than using them.
        self.register_load_state_dict_post_hook(Bank._clear_cache)  # type: ignore[no-untyped-call]
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("offsets", torch.zeros(size, width, dtype=torch.int8))
        self.register_buffer("scales", torch.zeros(size))

    def _clear_cache(self, *_: object) -> None:
        self._vectors = None

    def fill(self, vectors: Tensor) -> None:
        self._clear_cache()
        self.mean = vectors.mean(0)
        self.scales = (vectors - self.mean).abs().amax(1).clamp_min(1e-4) / 127
        self.offsets = ((vectors - self.mean) / self.scales[:, None]).round().to(torch.int8)

    def forward(self, vectors: Tensor) -> Tensor:
        if not len(self.offsets):
            return vectors.new_zeros(len(vectors))
        if self._vectors is None:
            self._vectors = self.offsets.float().mul_(self.scales[:, None]).add_(self.mean)
        return hubness((self._vectors @ vectors.T).T, self.neighbours)
