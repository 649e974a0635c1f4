"""Reads detector weights strictly, and without running anything that a file names."""

import codecs
import collections
import pickle
import re
from collections.abc import Mapping
from io import BufferedReader
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy._core import multiarray, numeric
from torch import Tensor

from crosslens_errors import ModelError
from crosslens_models.hub import parse_hub_id

_ALLOWED = {
    "numpy.ndarray": np.ndarray,
    "numpy.dtype": np.dtype,
    "numpy._core.multiarray._reconstruct": vars(multiarray)["_reconstruct"],
    "numpy._core.numeric._frombuffer": vars(numeric)["_frombuffer"],
    "_codecs.encode": codecs.encode,
    "collections.OrderedDict": collections.OrderedDict,
}
# torch.save writes a zip archive. Its older files begin with a pickled magic number.
_TORCH_FILE = re.compile(rb"PK\x03\x04|\x80[\x02-\x05](\x95.{8})?\x8a\x0al\xfc\x9cF", re.DOTALL)


def _forbidden_global(path: Path, name: str) -> ModelError:
    return ModelError(
        f"{path} names the Python global {name}, which isn't allowed, since loading it could run "
        "code."
    )


class _ArrayUnpickler(pickle.Unpickler):
    path: Path

    def find_class(self, module: str, name: str) -> Any:
        full = f"{module}.{name}"
        try:
            return _ALLOWED[full.replace("numpy.core.", "numpy._core.")]
        except KeyError:
            raise _forbidden_global(self.path, full) from None


def load_torch_file(path: Path, allowed: list[Any]) -> Any:
    """Load a file of `torch.save`, and never fall back to full pickle."""
    try:
        with torch.serialization.safe_globals(allowed):
            try:
                return torch.load(path, map_location="cpu", weights_only=True)
            except UnicodeDecodeError:  # A Python 2 string that isn't UTF-8.
                return torch.load(path, map_location="cpu", weights_only=True, encoding="latin1")
    except Exception as error:  # A damaged file raises anything from EOFError to KeyError.
        if name := re.search(r"GLOBAL (\S+)", str(error)):
            raise _forbidden_global(path, name[1]) from None
        if "Unsupported operand 84" in str(error):
            raise ModelError(
                f"{path} holds a Python 2 string of 256 bytes or more, which can't be loaded "
                "safely. Where you trust it, shorten the paths in its 'opt' and save it again."
            ) from None
        raise ModelError(
            f"{path} is not a file of torch.save, or is damaged ({type(error).__name__})."
        ) from error


def locate(location: str) -> Path:
    """Return the file for a path, or for a hub id whose repository has `pytorch_model.bin`."""
    if Path(location).is_file():
        return Path(location)
    hub_id = parse_hub_id(location)
    if hub_id is None or Path(location).suffix in (".pkl", ".bin", ".pth"):
        raise ModelError(
            f"The detector's weights aren't at {location}. Give --detector-weights a path or a hub "
            "id."
        )
    try:
        return hub_id.file("pytorch_model.bin")
    except ModelError as error:
        raise ModelError(f"{error} Or give --detector-weights the path of the file.") from error


def _unpickle_arrays(path: Path, file: BufferedReader) -> Any:
    unpickler = _ArrayUnpickler(file, encoding="latin1")
    unpickler.path = path
    try:
        return unpickler.load()
    except ModelError:
        raise
    except Exception as error:
        message = f"{path} is neither a pickle nor a torch file, or is damaged: {error}"
        raise ModelError(message) from error


def read_weights(path: Path) -> dict[str, Tensor]:
    with path.open("rb") as file:
        is_torch_file = _TORCH_FILE.match(file.peek(32))
        loaded = load_torch_file(path, []) if is_torch_file else _unpickle_arrays(path, file)
    weights = loaded.get("model", loaded) if isinstance(loaded, dict) else None
    if not isinstance(weights, dict) or not all(
        isinstance(value, np.ndarray | Tensor) for value in weights.values()
    ):
        raise ModelError(f"{path} holds no dictionary of weights.")
    return {
        str(key): torch.tensor(value) if isinstance(value, np.ndarray) else value
        for key, value in weights.items()
        if not str(key).endswith("num_batches_tracked")
    }


def check_keys(saved: Mapping[str, Tensor], expected: Mapping[str, Tensor], source: object) -> None:
    """A half-random model still gives answers, so every difference is an error."""
    faults = {
        "missing": sorted(expected.keys() - saved.keys()),
        "surplus": sorted(saved.keys() - expected.keys()),
        "misshapen": [
            f"{key} is {tuple(saved[key].shape)}, not {tuple(wanted.shape)}"
            for key, wanted in expected.items()
            if key in saved and saved[key].shape != wanted.shape
        ],
    }
    if listed := [
        f"{len(keys)} {fault} ({'; '.join(keys[:5])})" for fault, keys in faults.items() if keys
    ]:
        raise ModelError(f"The keys of {source} don't fit the model: {', '.join(listed)}.")
