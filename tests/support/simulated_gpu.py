"""A simulated CUDA device, which computes on the CPU and keeps CUDA's rules of placement.

It refuses to mix devices, and notes each call that would make the host wait for a real GPU. Torch's
own fake tensors have no values, so code that parses a text or suppresses boxes can't run on them.
It says nothing about CUDA's kernels, streams or speed.
"""

import threading
from collections import Counter
from contextlib import contextmanager
from functools import cache
from traceback import extract_stack

import pytest
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from crosslens_models.backbones import siglip

GPU, GIGABYTE = torch.device("cuda", 0), 1024**3
_CARD = {"device_count": 1, "get_device_capability": (9, 0), "get_arch_list": ["sm_90"]}
_LARGE = 500_000  # A tower's weights get a second storage on the same memory, which saves time.
_READ_VALUES = {"item", "tolist", "equal", "__bool__", "__int__", "__float__", "__index__"}
_SHAPED_BY_VALUES = {"nonzero", "unique", "masked_select", "repeat_interleave", "bincount"}
_MADE_FROM_DATA = {"tensor", "as_tensor", "new_tensor"}
_ONLY_DESCRIBE = {"__get__", "__set__", "_parse_to", "_has_compatible_shallow_copy_type"}
# These take and give the lengths of sequences on the host.
_WITH_LENGTHS = {"_pack_padded_sequence", "_pad_packed_sequence", "gru"}


def _place(tensor):
    """The mark is on the storage, so that views and parameters have it too."""
    return getattr(tensor.untyped_storage(), "place", "host")


def _marked(tensor, place):
    tensor.untyped_storage().place = place
    return tensor


def _tensors(values):
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, Tensor)]


def _is_on_gpu(tensor):
    return _place(tensor) == "gpu"


class SimulatedGpu(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self._waits, self._threads = [], set()

    def take_waits(self):
        """Count the waits since the last call, by the function of Crosslens that caused them."""
        waits, self._waits = self._waits, []
        return Counter(waits)

    def take_threads(self):
        """Return the names of the threads that have waited since the last call."""
        threads, self._threads = self._threads, set()
        return threads

    def _wait(self):
        callers = [frame.name for frame in extract_stack() if "/crosslens" in frame.filename]
        self._waits.append(next((name for name in callers[::-1] if name[0] != "<"), "test"))
        self._threads.add(threading.current_thread().name)

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), getattr(function, "__name__", "")
        if function == Tensor.device.__get__ and _is_on_gpu(args[0]):
            return GPU
        if function == Tensor.is_cpu.__get__:
            return not _is_on_gpu(args[0])
        if name in _ONLY_DESCRIBE:
            return function(*args, **kwargs)
        if name == "pin_memory":
            assert not _is_on_gpu(args[0]), "Only the host's memory can be pinned."
            return _marked(args[0].clone(), "pinned")
        if name in ("to", "cpu"):
            return self._move(args[0], *(args[1:] if name == "to" else ["cpu"]), **kwargs)

        inputs = _tensors((args, kwargs))
        reads_gpu = gives_gpu = any(map(_is_on_gpu, inputs))
        if kwargs.get("device") is not None:
            gives_gpu = torch.device(kwargs["device"]).type == "cuda"
            kwargs |= {"device": "cpu"} if gives_gpu else {}
        if name in _MADE_FROM_DATA and gives_gpu:
            self._wait()
        elif reads_gpu:
            self._check(name, args, inputs)
        result = function(*args, **kwargs)
        if gives_gpu and name != "copy_":
            for tensor in _tensors(result):
                if name not in _WITH_LENGTHS or tensor.is_floating_point():
                    _marked(tensor, "gpu")
        return result

    def _move(self, tensor, *args, **kwargs):
        device, dtype, non_blocking, _ = torch._C._nn._parse_to(*args, **kwargs)
        to_gpu = _is_on_gpu(tensor) if device is None else device.type == "cuda"
        if args and isinstance(args[0], Tensor):
            to_gpu = _is_on_gpu(args[0])
        changes_side = to_gpu != _is_on_gpu(tensor)
        if changes_side and not (non_blocking and _place(tensor) == "pinned"):
            self._wait()
        if changes_side and tensor.numel() > _LARGE and not tensor.requires_grad:
            tensor, changes_side = torch.from_numpy(tensor.numpy()), False
        moved = tensor.to(dtype or tensor.dtype, copy=changes_side)
        return _marked(moved, "gpu") if to_gpu else moved

    def _check(self, name, args, inputs):
        """Check a call that has some input on the GPU."""
        if name in ("numpy", "__array__"):
            raise TypeError("A tensor on the GPU can't become an array.")
        if name in ("__getitem__", "__setitem__") and _is_on_gpu(args[0]):
            indexes = args[1] if isinstance(args[1], tuple) else args[1:2]
            for index in indexes:
                if isinstance(index, Tensor):
                    if not (_is_on_gpu(index) and index.dim() and index.dtype != torch.bool):
                        self._wait()
                elif not isinstance(index, int | slice | type(...) | None):
                    self._wait()  # A list or an array is copied to the GPU first.
            inputs = _tensors(args[2:])
        if name in _READ_VALUES | _SHAPED_BY_VALUES:
            self._wait()
        elif name == "copy_":
            if not all(map(_is_on_gpu, inputs)):
                self._wait()
        elif name not in _WITH_LENGTHS and any(t.dim() and not _is_on_gpu(t) for t in inputs):
            raise RuntimeError(f"{name} got tensors on both the GPU and the host.")


def _with_own_cache(tower):
    """The towers that are built for the simulated device go with it."""
    on_gpu = cache(tower.__wrapped__)
    return lambda source, runtime: (tower if runtime.gpu is None else on_gpu)(source, runtime)


@contextmanager
def simulated_gpu(free_bytes=8 * GIGABYTE):
    """Make `cuda` a device, in this thread and in those that start meanwhile."""
    gpu, start = SimulatedGpu(), threading.Thread.start

    def start_with_gpu(thread):
        run = thread.run

        def run_with_gpu():
            with gpu:
                run()

        thread.run = run_with_gpu
        start(thread)

    with pytest.MonkeyPatch.context() as patch, gpu:
        for name, answer in (_CARD | {"mem_get_info": (free_bytes, free_bytes)}).items():
            patch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
        patch.setattr(torch.backends.cudnn, "allow_tf32", True)
        patch.setattr(threading.Thread, "start", start_with_gpu)
        patch.setattr(siglip, "image_tower", _with_own_cache(siglip.image_tower))
        patch.setattr(siglip, "text_tower", _with_own_cache(siglip.text_tower))
        yield gpu
