"""Runs a trunk on an x86 CPU, through OpenVINO.

Only the large matrix products run in less than float32. The residual stream, the norms and the
attention stay in it, since single regions are far more sensitive than the global vector.
"""

import hashlib
import importlib.util
import math
import sys
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import torch
from more_itertools import chunked
from torch import Tensor

from crosslens_models.backbones import compiled_cache
from crosslens_models.backbones.preemption import allow_preemption
from crosslens_models.backbones.trunk import Affine, Trunk, TrunkSpec
from crosslens_models.threads import thread_count

NAME = "openvino"
Node = Any

# A search may preempt between stages, but each stage holds memory of its own in each stream.
_TEXT_STAGE_LAYERS, _FAST_STAGE_LAYERS = 6, 3
_ROTATED_CHANNELS = 64
_MAX_STREAMS = 4  # More would wait for the rest of a photo's work, which runs in Python.
_LASTING_DEMAND = 8  # It is counted in items.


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
    # Intel's laptops have it without AVX-512, which only a later torch can tell.
    capabilities: dict[str, Any] = getattr(torch.cpu, "get_capabilities", dict)()
    return torch.cpu._is_vnni_supported() or capabilities.get("avx_vnni", False)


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


def pictures_at_once() -> int:
    """Each picture gets a core, or an equal share of them where they are many."""
    return thread_count() // math.ceil(thread_count() / _MAX_STREAMS)


def build(spec: TrunkSpec, device: torch.device, precision: str) -> Trunk:
    layers = _layers_by_stage(spec, precision)
    # Much of a stage's loading runs on one core.
    with ThreadPoolExecutor(min(thread_count(), 2)) as pool:
        stages = list(pool.map(lambda indexes: _Stage(_compiled(spec, indexes, precision)), layers))
    demand = _Demand(pictures_at_once() if spec.side == "images" else 1)

    def run(batch: Tensor) -> Tensor:
        # Each item runs by itself, so no result depends on its batch.
        demand.note(len(batch))
        results = []
        for items in chunked(batch.contiguous().numpy()[:, None], demand.streams):
            for stage in stages:
                allow_preemption()
                items = stage(items, demand.streams)
            results += items
        return torch.from_numpy(np.concatenate(results))

    return run


def _layers_by_stage(spec: TrunkSpec, precision: str) -> Iterable[list[int]]:
    if spec.side == "texts":
        return chunked(range(spec.depth), _TEXT_STAGE_LAYERS)
    # OpenVINO fails to compile bfloat16 and int8 into one stage.
    runs = groupby(range(spec.depth), image_precisions(spec.depth, precision).__getitem__)
    return [
        stage
        for of_run, layers in runs
        for stage in chunked(layers, 1 if of_run == "float32" else _FAST_STAGE_LAYERS)
    ]


class _Demand:
    """Chooses between one item on all the cores, and several side by side.

    The first answers sooner, and the second does more in all. Each needs a copy of the weights in
    a layout of its own, so only one is loaded, and a change waits until the demand has lasted.
    """

    def __init__(self, max_streams: int) -> None:
        self.streams, self._max_streams, self._level = 1, max_streams, 0

    def note(self, items: int) -> None:
        self._level = min(max(self._level + (items if items > 1 else -1), 0), _LASTING_DEMAND)
        if self._level in (0, _LASTING_DEMAND):
            self.streams = self._max_streams if self._level else 1


def _compiled(spec: TrunkSpec, indexes: list[int], precision: str) -> memoryview:
    """Return a few layers, which are compiled once for this CPU and then mapped from the disk."""
    ov, core = _openvino(), _core()
    environment = (
        ov.get_version(),
        core.get_property("CPU", "FULL_DEVICE_NAME"),
        precisions(torch.device("cpu")),
        _has_vnni(),
    )
    tag = hashlib.sha256(ascii((spec.name, environment)).encode() + Path(__file__).read_bytes())
    name = f"{NAME}-{tag.hexdigest()[:16]}/{spec.side}-{precision}-{indexes[0]}"
    if blob := compiled_cache.read(name):
        return blob
    model = core.compile_model(_graph(spec, indexes, precision), "CPU", _settings(1))
    exported = model.export_model().getbuffer()
    compiled_cache.write(name, exported)
    return compiled_cache.read(name) or exported


def _settings(streams: int) -> dict[str, object]:
    return {
        # Each operation keeps the precision that the graph gives it.
        "EXECUTION_MODE_HINT": "ACCURACY",
        "INFERENCE_PRECISION_HINT": "dynamic",
        "ENABLE_CPU_PINNING": False,  # Several processes may share the machine.
        "INFERENCE_NUM_THREADS": thread_count(),
        "NUM_STREAMS": str(streams),
    }


class _Stage:
    """Runs compiled layers. A stream is OpenVINO's name for the threads that work on one item."""

    def __init__(self, blob: memoryview) -> None:
        self._blob, self._lock = blob, threading.Lock()
        self._tensor = _openvino().Tensor(np.frombuffer(blob, np.uint8), shared_memory=True)
        self._load(1)

    def _load(self, streams: int) -> None:
        self._requests: list[Any] = []  # This frees the weights before they are loaded again.
        model = _core().import_model(self._tensor, "CPU", _settings(streams))
        self._requests = [model.create_infer_request() for _ in range(streams)]
        compiled_cache.release(self._blob)  # OpenVINO has made its own copy of the weights.

    def __call__(self, items: list[np.ndarray], streams: int) -> list[np.ndarray]:
        with self._lock:
            if streams != len(self._requests):
                self._load(streams)
            if streams == 1:
                return [self._requests[0].infer([item], share_inputs=True)[0] for item in items]
            requests = self._requests[: len(items)]
            for request, item in zip(requests, items, strict=True):
                request.start_async([item], share_inputs=True)
            for request in requests:
                request.wait()
            return [request.get_output_tensor().data.copy() for request in requests]


def _graph(spec: TrunkSpec, indexes: list[int], precision: str) -> Any:
    ov = _openvino()
    states = inputs = ov.opset13.parameter([1, spec.tokens, spec.width], np.float32)
    for index in indexes:
        is_text = spec.side == "texts"
        of_layer = precision if is_text else image_precisions(spec.depth, precision)[index]
        states = _layer(states, spec, index, of_layer)
    return ov.Model([states], [inputs])


def image_precisions(depth: int, requested: str) -> list[str]:
    """Return the precision of each of the image tower's layers.

    The middle layers can magnify a patch's error a hundredfold, and the earlier it arises, the more
    it grows. Even bfloat16 in the third of 12 layers takes a region of some screenshots under 0.99.
    """
    if requested == "int8" and not _has_vnni():  # Its weights have a bit less.
        first = ["float32"] * (depth // 2)
    elif requested == "int8":
        finer = "bfloat16" if "bfloat16" in precisions(torch.device("cpu")) else "float32"
        first = ["float32"] * (depth // 4) + [finer] * (depth // 6)
    else:
        first = ["float32"] * (depth // 4)
    return first + [requested] * (depth - len(first))


def _layer(states: Node, spec: TrunkSpec, index: int, precision: str) -> Node:
    op, layer, only_last = _openvino().opset13, spec.layer(index), spec.keeps_only_last(index)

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
    (output,) = _linear_layers(op.gelu(hidden, "tanh"), [layer.contract], precision)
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
