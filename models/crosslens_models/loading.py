"""Loads and saves bundles."""

from pathlib import Path

import torch
from pydantic import ValidationError
from safetensors import SafetensorError
from safetensors.torch import load, save

from crosslens_errors import ModelError
from crosslens_models.backbones.runtime import Runtime
from crosslens_models.bundle import Bundle
from crosslens_models.bundle_files import BundleConfig, parse_config, read_files, write_config
from crosslens_models.part_kinds import PARTS, build_part


def bundle_from_files(files: dict[str, bytes], source: object, runtime: Runtime) -> Bundle:
    config = parse_config(files, source)
    try:
        parts = {role: build_part(role, getattr(config, role), runtime) for role in PARTS}
        bundle = Bundle(config.name, relevance=config.relevance, **parts)
        bundle.load_state_dict(load(files["model.safetensors"]))
    except (RuntimeError, SafetensorError, ValidationError) as error:
        raise ModelError(f"The bundle in {source} can't be loaded: {error}") from error
    return bundle


def load_bundle(name: str | Path, runtime: Runtime) -> Bundle:
    return bundle_from_files(read_files(name), name, runtime)


def placed_for_serving(bundle: Bundle) -> Bundle:
    """Move the encoders of things to the CPU. Their towers, the detector and the scorer stay.

    They are small, and start from arrays that are on the host already. The text's also branches on
    its own results, so that on a GPU it would wait for the device a hundred times a query.
    """
    if bundle.finds_things:
        for encoder in (bundle.image_encoder, bundle.text_encoder):
            encoder.cpu().device = torch.device("cpu")
    return bundle


def save_bundle(bundle: Bundle, folder: Path, dtype: torch.dtype = torch.float16) -> None:
    parts = {role: getattr(bundle, role).settings() for role in PARTS}
    tensors = {
        name: (tensor.to(dtype) if tensor.is_floating_point() else tensor).cpu().contiguous()
        for name, tensor in bundle.state_dict().items()
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.safetensors").write_bytes(save(tensors))  # `save_file` sets mode 600.
    write_config(BundleConfig(name=bundle.name, relevance=bundle.relevance, **parts), folder)
