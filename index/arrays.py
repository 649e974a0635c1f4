"""Named arrays as bytes that carry their shapes and types, and can't carry code."""

import numpy as np
from safetensors.numpy import load, save

Arrays = dict[str, np.ndarray]


def pack(arrays: Arrays) -> bytes:
    return save({name: np.require(array, requirements="C") for name, array in arrays.items()})


def unpack(data: bytes) -> Arrays:
    return load(bytes(data))
