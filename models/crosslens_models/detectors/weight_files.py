"""Reads detector weights strictly, and without running anything that a file names."""

import codecs
import collections
import pickle
import re
from collections.abc import Mapping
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
    "numpy._core.multiarray._reconstruct": getattr(multiarray, "_reconstruct"),  # noqa: B009
    "numpy._core.numeric._frombuffer": getattr(numeric, "_frombuffer"),  # noqa: B009
    "_codecs.encode": codecs.encode,
    "collections.OrderedDict": collections.OrderedDict,
}
# A zip archive, and the pickled magic number that torch.save once began with.
_TORCH_FILE = re.compile(rb"PK\x03\x04|\x80[\x02-\x05](\x95.{8})?\x8a\x0al\xfc\x9cF", re.DOTALL)


def forbidden_global(path: Path, name: str) -> ModelError:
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
            raise forbidden_global(self.path, full) from None


def load_torch_file(path: Path, allowed: list[Any]) -> Any:
    """`torch.load` that never falls back to full pickle."""
    try:
        with torch.serialization.safe_globals(allowed):
            try:
                return torch.load(path, map_location="cpu", weights_only=True)
            except UnicodeDecodeError:  # A Python 2 string that isn't UTF-8.
                return torch.load(path, map_location="cpu", weights_only=True, encoding="latin1")
    except Exception as error:  # A damaged file raises anything from EOFError to KeyError.
        if name := re.search(r"GLOBAL (\S+)", str(error)):
            raise forbidden_global(path, name[1]) from None
        if "Unsupported operand 84" in str(error):
            raise ModelError(
                f"{path} holds a Python 2 string of 256 bytes or more, which can't be loaded "
                "safely. "
                "Where you trust it, shorten the paths in its 'opt' and save it again."
            ) from None
        raise ModelError(
            f"{path} is not a file of torch.save, or is damaged ({type(error).__name__})."
        ) from error


def locate(location: str) -> Path:
    """A path, or a hub id whose repository has `pytorch_model.bin`."""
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


def read_weights(path: Path) -> dict[str, Tensor]:
    with path.open("rb") as file:
        if _TORCH_FILE.match(file.read(32)):
            found = load_torch_file(path, [])
        else:
            file.seek(0)
            unpickler = _ArrayUnpickler(file, encoding="latin1")
            unpickler.path = path
            try:
                found = unpickler.load()
            except ModelError:
                raise
            except Exception as error:
                raise ModelError(
                    f"{path} is neither a pickle nor a torch file, or is damaged: {error}"
                ) from error
    found = found.get("model", found) if isinstance(found, dict) else None
    if not isinstance(found, dict) or not all(
        isinstance(v, np.ndarray | Tensor) for v in found.values()
    ):
        raise ModelError(f"{path} holds no dictionary of weights.")
    return {
        str(key): torch.tensor(value) if isinstance(value, np.ndarray) else value
        for key, value in found.items()
        if not str(key).endswith("num_batches_tracked")
    }


def check_keys(found: Mapping[str, Tensor], expected: Mapping[str, Tensor], source: object) -> None:
    """A half-random model still gives answers, so every difference is an error."""
    faults = {
        "missing": sorted(expected.keys() - found.keys()),
        "surplus": sorted(found.keys() - expected.keys()),
        "misshapen": [
            f"{key} is {tuple(found[key].shape)}, not {tuple(wanted.shape)}"
            for key, wanted in expected.items()
            if key in found and found[key].shape != wanted.shape
        ],
    }
    if listed := [
        f"{len(keys)} {fault} ({'; '.join(keys[:5])})" for fault, keys in faults.items() if keys
    ]:
        raise ModelError(f"The keys of {source} don't fit the model: {', '.join(listed)}.")
