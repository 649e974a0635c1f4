"""Made-up weights in a bundle's layout, for a released bundle that is too large to keep."""

import json

import numpy as np
from safetensors.numpy import save_file


def _values(dtype, shape):
    sawtooth = (np.arange(np.prod(shape, dtype=np.int64)) * 7919 % 251 - 125).reshape(shape)
    return np.asarray(sawtooth if dtype == "int8" else sawtooth / 2048, dtype)


def write_bundle(folder, config, tensors):
    (folder / "config.json").write_text(json.dumps(config))
    save_file(
        {name: _values(*layout) for name, layout in tensors.items()}, folder / "model.safetensors"
    )
    return folder


def features():
    rows = np.sin(np.arange(36 * 768) ** 1.1).reshape(36, 768)
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float16)
