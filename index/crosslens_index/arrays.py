"""Store named arrays as safetensors, a format that holds shapes and types but no code."""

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
    """Have safetensors validate a header. It is cached, since most items share a few headers."""
    arrays, entries = load(header.ljust(size, b"\0")), json.loads(header[8:])
    return [
        (name, array.shape, array.dtype, len(header) + entries[name]["data_offsets"][0])
        for name, array in arrays.items()
    ]


def unpack(data: bytes) -> Arrays:
    """Return the arrays as read-only views of the bytes.

    >>> unpack(pack({"a": np.arange(3, dtype=np.int8), "b": np.array(0.5)}))["a"]
    array([0, 1, 2], dtype=int8)
    """
    layout = _layout(data[: 8 + int.from_bytes(data[:8], "little")], len(data))
    return {name: np.ndarray(shape, dtype, data, offset) for name, shape, dtype, offset in layout}
