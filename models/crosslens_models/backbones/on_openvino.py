"""Runs a trunk on an x86 CPU, through OpenVINO.

Only the large matrix products run in less than float32. The residual stream, the norms and the
attention stay in it, since single regions are far more sensitive than the global vector.
"""

import hashlib
import importlib.util
import math
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from more_itertools import chunked
from torch import Tensor

from crosslens_models.backbones import compiled_cache
from crosslens_models.backbones.preemption import allow_preemption
from crosslens_models.backbones.trunk import Affine, Trunk, TrunkSpec

NAME = "openvino"
Node = Any

_LAYERS_PER_STAGE = {"images": 2, "texts": 6}  # A search may preempt between stages.
_ROTATED_CHANNELS = 64
_SETTINGS = {
    # Each operation keeps the precision that the graph gives it.
    "EXECUTION_MODE_HINT": "ACCURACY",
    "INFERENCE_PRECISION_HINT": "dynamic",
    "ENABLE_CPU_PINNING": False,  # Several processes may share the machine.
}


@cache
def _openvino() -> Any:
    # Importing its converter would report the import to Google Analytics.
    sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
    import openvino.opset13

    return openvino


@cache
def _core() -> Any:
    return _openvino().Core()


def _has_vnni() -> bool:
    return torch.cpu._is_vnni_supported()


def precisions(device: torch.device) -> list[str]:
    is_x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    if not (device.type == "cpu" and is_x86 and importlib.util.find_spec("openvino")):
        return []
    has_bfloat16 = "BF16" in _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    return ["float32", "int8", *(["bfloat16"] if has_bfloat16 else [])]


def fastest_exact(device: torch.device) -> str:
    if _has_vnni():
        return "int8"
    return "bfloat16" if "bfloat16" in precisions(device) else "float32"


def build(spec: TrunkSpec, device: torch.device, precision: str) -> Trunk:
    layers = chunked(range(spec.depth), _LAYERS_PER_STAGE[spec.side])
    with ThreadPoolExecutor(2) as pool:  # Much of a stage's loading runs on one core.
        stages = list(pool.map(lambda indexes: _Stage(spec, indexes, precision), layers))

    def run(batch: Tensor) -> Tensor:
        # Items run one at a time: a CPU gains little from a batch, and no result depends on one.
        results = []
        for states in batch.contiguous().numpy()[:, None]:
            for stage in stages:
                allow_preemption()
                states = stage(states)
            results.append(states)
        return torch.from_numpy(np.concatenate(results))

    return run


class _Stage:
    """A few layers, compiled once for this CPU and then mapped from the disk."""

    def __init__(self, spec: TrunkSpec, indexes: list[int], precision: str) -> None:
        ov, core = _openvino(), _core()
        environment = (
            ov.get_version(),
            core.get_property("CPU", "FULL_DEVICE_NAME"),
            precisions(torch.device("cpu")),
            _has_vnni(),
        )
        tag = hashlib.sha256(
            ascii((spec.name, environment)).encode() + Path(__file__).read_bytes()
        ).hexdigest()[:16]
        name = f"{NAME}-{tag}/{spec.side}-{precision}-{indexes[0]}"
        if (blob := compiled_cache.read(name)) is None:
            compiled = core.compile_model(_graph(spec, indexes, precision), "CPU", _SETTINGS)
            compiled_cache.write(name, compiled.export_model().getvalue())
            blob = compiled_cache.read(name)
        if blob is not None:
            self._blob = ov.Tensor(np.frombuffer(blob, np.uint8), shared_memory=True)
            compiled = core.import_model(self._blob, "CPU", _SETTINGS)
        self._request, self._lock = compiled.create_infer_request(), threading.Lock()

    def __call__(self, states: np.ndarray) -> np.ndarray:
        with self._lock:
            return self._request.infer([states], share_inputs=True)[0]


def _graph(spec: TrunkSpec, indexes: list[int], precision: str) -> Any:
    ov = _openvino()
    states = inputs = ov.opset13.parameter([1, spec.tokens, spec.width], np.float32)
    for index in indexes:
        states = _layer(states, spec, index, precision)
    return ov.Model([states], [inputs])


def _layer_precisions(spec: TrunkSpec, index: int, requested: str) -> tuple[str, str]:
    """Return the precision of a layer's matrix products, and that of its last product.

    The middle of the image tower can magnify a patch's error a hundredfold. With even bfloat16
    before that, about one photo in 300 has a region under a cosine of 0.99.
    """
    if spec.side == "texts":
        return requested, requested
    if index < spec.depth // 2:
        return "float32", "float32"
    return requested, "float32" if requested == "int8" and index == spec.depth - 1 else requested


def _layer(states: Node, spec: TrunkSpec, index: int, requested: str) -> Node:
    op, layer, only_last = _openvino().opset13, spec.layer(index), spec.keeps_only_last(index)
    precision, last_precision = _layer_precisions(spec, index, requested)

    def normed(inputs: Node) -> Node:
        return op.mvn(inputs, np.array([-1]), True, spec.epsilon, "inside_sqrt")

    def by_head(inputs: Node) -> Node:
        split = op.reshape(inputs, np.array([1, 0, spec.heads, -1]), True)
        return op.transpose(split, np.array([0, 2, 1, 3]))

    def last(inputs: Node) -> Node:
        return op.gather(inputs, np.array([spec.tokens - 1]), np.array(1)) if only_last else inputs

    # The norms' scales and shifts, and the attention's scale, are folded into the weights.
    scale = (spec.width // spec.heads) ** -0.5
    scaled = Affine(layer.queries.weight * scale, layer.queries.bias * scale)
    qkv = [_fold_norm(layer.attention_norm, part) for part in (scaled, layer.keys, layer.values)]
    queries, keys, values = _linear_layers(normed(states), qkv, precision)
    logits = op.matmul(by_head(last(queries)), by_head(keys), False, True)
    attended = op.matmul(op.softmax(logits, 3), by_head(values), False, False)
    joined = op.reshape(op.transpose(attended, np.array([0, 2, 1, 3])), np.array([1, 0, -1]), True)
    states = op.add(last(states), *_linear_layers(joined, [layer.out], precision))
    (hidden,) = _linear_layers(
        normed(states), [_fold_norm(layer.mlp_norm, layer.expand)], precision
    )
    (output,) = _linear_layers(op.gelu(hidden, "tanh"), [layer.contract], last_precision)
    return op.add(states, output)


def _fold_norm(norm: Affine, linear: Affine) -> Affine:
    return Affine(linear.weight * norm.weight, linear.bias + linear.weight @ norm.bias)


def _linear_layers(inputs: Node, linears: Sequence[Affine], precision: str) -> list[Node]:
    """Apply several linear layers to one input, which is converted only once."""
    ov, weights = _openvino(), [linear.weight for linear in linears]
    op = ov.opset13
    if precision == "int8":
        products = _int8_matmuls(inputs, weights)
    elif precision == "bfloat16":
        # torch rounds the weights, since OpenVINO's constants round less exactly.
        rounded = (op.constant(w.bfloat16().float().numpy(), ov.Type.bf16) for w in weights)
        narrow = op.convert(inputs, ov.Type.bf16)
        products = [op.convert(op.matmul(narrow, w, False, True), np.float32) for w in rounded]
    else:
        products = [op.matmul(inputs, w.numpy(), False, True) for w in weights]
    return [op.add(out, linear.bias.numpy()) for out, linear in zip(products, linears, strict=True)]


def _int8_matmuls(inputs: Node, weights: list[Tensor]) -> list[Node]:
    """Multiply the inputs by each weight in int8.

    A few channels are far larger than the rest, and would take all of the 255 levels. So each
    channel is scaled by its importance, blocks of channels are mixed by a Hadamard rotation (as in
    QuaRot, Ashkboos et al. 2024), and each token gets a scale. The weights undo the first two.
    """
    op, one = _openvino().opset13, np.float32(1)
    gains = torch.cat(weights).norm(dim=0).clamp_min(1e-6).sqrt()
    rotation = _hadamard(math.gcd(len(gains), _ROTATED_CHANNELS))
    blocks = op.reshape(op.multiply(inputs, gains.numpy()), np.array([1, -1, len(rotation)]), False)
    mixed = op.matmul(blocks, rotation.numpy(), False, False)
    mixed = op.reshape(mixed, np.array([1, -1, len(gains)]), False)
    peaks = op.maximum(op.reduce_max(op.absolute(mixed), np.array([-1]), True), one * 1e-9)
    lowest = one * -128 / 127
    levels = op.fake_quantize(op.divide(mixed, peaks), lowest, one, lowest, one, 256)
    # Without VNNI, pairs of products are added in 16 bits, which 8-bit weights would overflow.
    highest, products = 127 if _has_vnni() else 63, []
    for weight in weights:
        adjusted = ((weight / gains).unflatten(1, (-1, len(rotation))) @ rotation).flatten(1)
        steps = adjusted.abs().amax(1, keepdim=True).clamp_min(1e-12) / highest
        stored = op.constant((adjusted / steps).round().to(torch.int8).numpy())
        restored = op.multiply(op.convert(stored, np.float32), steps.numpy())
        products.append(op.multiply(op.matmul(levels, restored, False, True), peaks))
    return products


def _hadamard(size: int) -> Tensor:
    """Return an orthogonal matrix whose entries have one magnitude. `size` is a power of two."""
    signs = torch.tensor([[1.0, 1.0], [1.0, -1.0]])
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(matrix, signs)
    # Without random signs, an offset that the channels share would pile up in one of them.
    flips = np.random.default_rng(0).choice([-1, 1], (size, 1))
    return matrix * torch.from_numpy(flips).float() / size**0.5
