"""The interface of a back end.

A back end runs only a tower's trunk, which is its stack of Transformer layers. Embedding and
pooling stay in `siglip.py`, so that regions are pooled in the same way on every back end.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

import torch
from torch import Tensor

Side = Literal["images", "texts"]


class Affine(NamedTuple):
    weight: Tensor
    bias: Tensor


class Layer(NamedTuple):
    """A pre-norm Transformer layer's weights, in float32. Its activation is GELU's tanh form."""

    attention_norm: Affine
    queries: Affine
    keys: Affine
    values: Affine
    out: Affine
    mlp_norm: Affine
    expand: Affine
    contract: Affine


@dataclass(frozen=True)
class TrunkSpec:
    name: str  # Two trunks of one name have the same weights.
    side: Side
    tokens: int
    width: int
    heads: int
    depth: int
    epsilon: float
    layer: Callable[[int], Layer]  # Reads the weights, which a cached trunk never needs.

    def keeps_only_last(self, index: int) -> bool:
        """A text's vector is read from its last position, so the last layer computes only that."""
        return self.side == "texts" and index == self.depth - 1


# A trunk runs states (batch, tokens, width) through all layers. It allows preemption between them.
Trunk = Callable[[Tensor], Tensor]


class Backend(Protocol):
    """A back end is a module with these names."""

    NAME: str

    def precisions(self, device: torch.device) -> list[str]:
        """Return the precisions that it can run on this device, which may be none."""

    def fastest_exact(self, device: torch.device) -> str:
        """Return the fastest precision whose vectors stay close to those of float32."""

    def build(self, spec: TrunkSpec, device: torch.device, precision: str) -> Trunk: ...
