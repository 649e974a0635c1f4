"""Store named arrays as safetensors, a format that holds shapes and types but no code."""

import json
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

Arrays = dict[str, np.ndarray]
UNREADABLE = SafetensorError, ValueError, TypeError, OverflowError  # Damaged bytes raise these.
_Layout = dict[str, tuple[tuple[int, ...], np.dtype, int]]  # Each name's shape, type and offset.


def pack(arrays: Arrays) -> bytes:
    return save({name: np.require(array, requirements="C") for name, array in arrays.items()})


@lru_cache(1024)
def _layout(header: bytes, size: int) -> _Layout:
    """Have safetensors validate a header. It is cached, since most items share a few headers."""
    arrays, entries = load(header.ljust(size, b"\0")), json.loads(header[8:])
    return {
        name: (array.shape, array.dtype, len(header) + entries[name]["data_offsets"][0])
        for name, array in arrays.items()
    }


def _header(data: bytes) -> bytes:
    return data[: 8 + int.from_bytes(data[:8], "little")]


def unpack(data: bytes) -> Arrays:
    """Return the arrays as read-only views of the bytes.

    >>> unpack(pack({"a": np.arange(3, dtype=np.int8), "b": np.array(0.5)}))["a"]
    array([0, 1, 2], dtype=int8)
    """
    layout = _layout(_header(data), len(data)).items()
    return {name: np.ndarray(shape, dtype, data, offset) for name, (shape, dtype, offset) in layout}


def unpack_one(data: bytes, name: str) -> np.ndarray:
    shape, dtype, offset = _layout(_header(data), len(data))[name]
    return np.ndarray(shape, dtype, data, offset)


def unpack_stacked(items: Sequence[bytes]) -> Arrays | None:
    """Stack the items' arrays of each name, in one copy. Return None if their shapes differ.

    >>> unpack_stacked([pack({"a": np.array([n, 0]), "b": np.array(True)}) for n in (1, 2)])["a"]
    array([[1, 0],
           [2, 0]])
    >>> unpack_stacked([pack({"a": np.arange(n)}) for n in (1, 2)])
    """
    header, size = _header(items[0]), len(items[0])
    if not all(len(item) == size and item.startswith(header) for item in items):
        return None
    layout = _layout(header, size)
    fields = {name: ((dtype, shape), offset) for name, (shape, dtype, offset) in layout.items()}
    formats, offsets = zip(*fields.values(), strict=True) if fields else ((), ())
    row = np.dtype({"names": [*fields], "formats": formats, "offsets": offsets, "itemsize": size})
    rows = np.frombuffer(bytearray().join(items), row)
    return {name: np.require(rows[name], requirements="A") for name in layout}
