"""Runs a trunk on torch: on a GPU, or on a CPU that has no faster back end.

As on OpenVINO, the residual stream, the norms and the first half of the image tower stay in
float32, since the middle layers can magnify one patch's error a hundredfold.
"""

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
    exact_layers = spec.depth // 2 if spec.side == "images" else 0
    layers = [
        _placed(spec.layer(index), device, "float32" if index < exact_layers else precision)
        for index in range(spec.depth)
    ]

    def run(states: Tensor) -> Tensor:
        for index, layer in enumerate(layers):
            allow_preemption()
            states = _run_layer(states, layer, spec, spec.keeps_only_last(index))
        return states

    return run


def _placed(layer: Layer, device: torch.device, precision: str) -> Layer:
    def placed(name: str, part: Affine) -> Affine:
        dtype = torch.float32 if name.endswith("_norm") else getattr(torch, precision)
        return Affine(*(tensor.to(device, dtype) for tensor in part))

    return Layer(*map(placed, layer._fields, layer))


def _run_layer(states: Tensor, layer: Layer, spec: TrunkSpec, only_last: bool) -> Tensor:
    def norm(inputs: Tensor, affine: Affine) -> Tensor:
        return F.layer_norm(inputs, (spec.width,), *affine, spec.epsilon).to(layer.out.weight.dtype)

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
