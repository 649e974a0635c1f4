"""Finds and reads a bundle's two files, without importing torch."""

import json
from pathlib import Path
from typing import Any, Literal

import huggingface_hub
from pydantic import BaseModel

from crosslens_errors import ModelError
from crosslens_models.downloads import delete_leftovers
from crosslens_models.hub import parse_hub_id
from crosslens_models.relevance import Curve, Pairing

BUILT_IN = Path(__file__).parent / "weights"
_ALIASES = {"open": "fine"}
FILES = ("config.json", "model.safetensors")


class BundleConfig(BaseModel, extra="forbid"):
    format: Literal[1] = 1
    name: str
    detector: dict[str, Any]
    image_encoder: dict[str, Any]
    text_encoder: dict[str, Any]
    scorer: dict[str, Any]
    relevance: dict[Pairing, Curve] = {}


def built_in_names() -> list[str]:
    return sorted([*(path.parent.name for path in BUILT_IN.glob("*/config.json")), *_ALIASES])


def find_bundle(name: str | Path) -> Path:
    """Return the folder of a built-in name, a path or a hub id (`owner/name[@revision]`)."""
    if name in built_in_names():
        return BUILT_IN / _ALIASES.get(name, name)
    if Path(name).is_dir():
        return Path(name)
    advice = f"Give one of {', '.join(built_in_names())}, a bundle's folder, or a hub id."
    hub_id = parse_hub_id(str(name))
    if hub_id is None:
        raise ModelError(f"There is no model {str(name)!r}. {advice}")
    try:
        delete_leftovers(hub_id.repo)
        return Path(
            huggingface_hub.snapshot_download(
                hub_id.repo, revision=hub_id.revision, allow_patterns=list(FILES)
            )
        )
    except Exception as error:  # The hub client's errors share no base class.
        raise ModelError(f"{name} is no folder, and the hub answered: {error}. {advice}") from error


def read_files(name: str | Path) -> dict[str, bytes]:
    folder = find_bundle(name)
    try:
        return {file: (folder / file).read_bytes() for file in FILES}
    except OSError as error:
        raise ModelError(f"{folder} is not a Crosslens bundle: {error}") from error


def parse_config(files: dict[str, bytes], source: object) -> BundleConfig:
    try:
        settings = json.loads(files["config.json"])
        if isinstance(settings, dict) and settings.get("format", 1) != 1:
            raise ModelError(f"{source} is in format {settings['format']}. Upgrade Crosslens.")
        return BundleConfig.model_validate(settings)
    except ValueError as error:
        raise ModelError(f"{source} is not a Crosslens bundle: {error}") from error


def write_config(config: BundleConfig, folder: Path) -> None:
    (folder / "config.json").write_text(config.model_dump_json(indent=1) + "\n", "utf-8")
