"""Named arrays as safetensors: bytes that carry their shapes and types, and can't carry code."""

import json
from functools import lru_cache

import numpy as np
from safetensors.numpy import load, save

Arrays = dict[str, np.ndarray]
_Layout = list[tuple[str, tuple[int, ...], np.dtype, int]]  # Names, shapes, types and offsets.


def pack(arrays: Arrays) -> bytes:
    return save({name: np.require(array, requirements="C") for name, array in arrays.items()})


@lru_cache(1024)
def _layout(header: bytes, size: int) -> _Layout:
    """The library checks the header. Nearly all items share a few, so it rarely has to."""
    arrays, entries = load(header.ljust(size, b"\0")), json.loads(header[8:])
    return [
        (name, own.shape, own.dtype, len(header) + entries[name]["data_offsets"][0])
        for name, own in arrays.items()
    ]


def unpack(data: bytes) -> Arrays:
    """Views of the bytes, which can't be written to.

    >>> unpack(pack({"a": np.arange(3, dtype=np.int8), "b": np.array(0.5)}))["a"]
    array([0, 1, 2], dtype=int8)
    """
    layout = _layout(data[: 8 + int.from_bytes(data[:8], "little")], len(data))
    return {name: np.ndarray(shape, dtype, data, offset) for name, shape, dtype, offset in layout}
