"""Lets the real towers run once for each input, however many tests and processes give it to them.

They would otherwise spend much of the suite's time on the same six photos and the same queries.
"""

import hashlib
import os
import uuid
from pathlib import Path

import numpy as np
import torch

from crosslens_models.backbones import on_openvino

FOLDER = "REMEMBERED_BY_TESTS"  # While this variable is empty, nothing is remembered.
_build = on_openvino.build


def _remembering(spec, device, precision):
    trunk = _build(spec, device, precision)

    def one(states):
        key = hashlib.sha256(f"{spec.name} {precision}".encode() + states.numpy().tobytes())
        if not (path := Path(os.environ[FOLDER], key.hexdigest())).exists():
            np.save(partial := path.with_name(f"{uuid.uuid4()}.npy"), trunk(states).numpy())
            partial.replace(path)
        return torch.from_numpy(np.load(path))

    def run(batch):
        return torch.cat([*map(one, batch.split(1))]) if os.environ.get(FOLDER) else trunk(batch)

    return run


def install(*sides):
    on_openvino.build = lambda spec, *more: (_remembering if spec.side in sides else _build)(
        spec, *more
    )
