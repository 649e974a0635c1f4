"""Runs a trunk on torch: on a GPU, or on a CPU that has no faster back end."""

import torch
import torch.nn.functional as F
from torch import Tensor

from crosslens_models.backbones.preemption import allow_preemption
from crosslens_models.backbones.trunk import Affine, Layer, Trunk, TrunkSpec

NAME = "torch"


def precisions(device: torch.device) -> list[str]:
    return ["float32", "float16", "bfloat16"] if device.type == "cuda" else ["float32", "float16"]


def fastest_exact(device: torch.device) -> str:
    return "float16" if device.type == "cuda" else "float32"


def build(spec: TrunkSpec, device: torch.device, precision: str) -> Trunk:
    dtype = getattr(torch, precision)
    layers = [
        Layer(*(Affine(*(tensor.to(device, dtype) for tensor in part)) for part in weights))
        for weights in map(spec.layer, range(spec.depth))
    ]

    def run(states: Tensor) -> Tensor:
        states = states.to(dtype)
        for index, layer in enumerate(layers):
            allow_preemption()
            states = _run_layer(states, layer, spec, spec.keeps_only_last(index))
        return states.float()

    return run


def _run_layer(states: Tensor, layer: Layer, spec: TrunkSpec, only_last: bool) -> Tensor:
    def norm(inputs: Tensor, affine: Affine) -> Tensor:
        return F.layer_norm(inputs, (spec.width,), *affine, spec.epsilon)

    def by_head(inputs: Tensor, affine: Affine) -> Tensor:
        return F.linear(inputs, *affine).unflatten(-1, (spec.heads, -1)).transpose(1, 2)

    normed, kept = norm(states, layer.attention_norm), slice(-1 if only_last else 0, None)
    attended = F.scaled_dot_product_attention(
        by_head(normed[:, kept], layer.queries),
        by_head(normed, layer.keys),
        by_head(normed, layer.values),
    )
    states = states[:, kept] + F.linear(attended.transpose(1, 2).flatten(2), *layer.out)
    hidden = F.gelu(F.linear(norm(states, layer.mlp_norm), *layer.expand), approximate="tanh")
    return states + F.linear(hidden, *layer.contract)
