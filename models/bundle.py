"""A bundle is a whole model: a folder with `config.json` and `model.safetensors`."""

import hashlib
import json
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from huggingface_hub import snapshot_download
from PIL import Image
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import nn

from models.array_cache import ArrayCache
from models.batches import DESCRIPTIVE, Arrays, Batch, collate, crossed
from models.detectors.detectron import Detectron
from models.detectors.precomputed import Precomputed
from models.detectors.siglip_rcnn import SiglipRcnn
from models.errors import InputError, ModelError
from models.matchers.fused import FusedRegions, FusedScorer, FusedWords
from models.matchers.mmca import MmcaRegions, MmcaScorer, MmcaWords
from models.matchers.scan_model import ScanRegions, ScanScorer, ScanWords
from models.parts import Attention, Config, Detector, ImageEncoder, Part, Scorer, TextEncoder
from models.relevance import Curve, Pairing
from models.runtime import Runtime

BUILT_IN = Path(__file__).parent / "weights"
FILES = ("config.json", "model.safetensors")

PARTS: dict[str, dict[str, type[Part]]] = {
    "detector": {
        "siglip-rcnn": SiglipRcnn,
        "bottom-up": Detectron,
        "detectron2": Detectron,
        "precomputed": Precomputed,
    },
    "image_encoder": {"fused": FusedRegions, "scan": ScanRegions, "mmca": MmcaRegions},
    "text_encoder": {"fused": FusedWords, "scan": ScanWords, "mmca": MmcaWords},
    "scorer": {"fused": FusedScorer, "scan": ScanScorer, "mmca": MmcaScorer},
}
_PAIRS_AT_ONCE = 512  # Bounds the memory of one scoring step.


class Manifest(BaseModel, extra="forbid"):
    format: Literal[1] = 1
    name: str
    detector: dict[str, Any]
    image_encoder: dict[str, Any]
    text_encoder: dict[str, Any]
    scorer: dict[str, Any]
    relevance: dict[Pairing, Curve] = {}


def build_part(role: str, config: Config | dict[str, Any], runtime: Runtime) -> Any:
    settings = config if isinstance(config, dict) else config.model_dump()
    part = PARTS[role].get(str(settings.get("kind")))
    if part is None:
        known = ", ".join(PARTS[role])
        raise ModelError(f"Unknown {role} kind {settings.get('kind')!r}. Known kinds: {known}.")
    return part(part.config_type(**settings), runtime).to(runtime.device)


def fingerprint(*parts: Part) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(json.dumps(part.config.identity(), sort_keys=True).encode())
        for name, tensor in sorted(part.state_dict().items()):
            digest.update(name.encode() + tensor.cpu().numpy().tobytes())
    return digest.hexdigest()[:16]


class Bundle(nn.Module):
    def __init__(
        self,
        name: str,
        detector: Detector,
        image_encoder: ImageEncoder,
        text_encoder: TextEncoder,
        scorer: Scorer,
        relevance: dict[Pairing, Curve] | None = None,
    ) -> None:
        super().__init__()
        self.name, self.relevance, self.runtime = name, relevance or {}, scorer.runtime
        self.detector, self.image_encoder = detector, image_encoder
        self.text_encoder, self.scorer = text_encoder, scorer
        self.eval()

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        """Vectors are stored under `image` and `text`, so a new scorer re-encodes nothing."""
        return {
            "image": fingerprint(self.detector, self.image_encoder),
            "text": fingerprint(self.text_encoder),
            "scorer": fingerprint(self.scorer),
        }

    @torch.no_grad()
    def encode_images(self, images: Sequence[Image.Image]) -> list[Arrays]:
        return self.encode_detections(self.detector.detect(images))

    @torch.no_grad()
    def encode_detections(self, detections: Sequence[Arrays]) -> list[Arrays]:
        expected = getattr(self.image_encoder.config, "feature_width", 768)
        for width in {item["features"].shape[1] for item in detections} - {expected}:
            raise InputError(
                f"The regions have {width} features, and the model {self.name!r} takes {expected}. "
                "Use a model that was trained on this detector's features."
            )
        encoded = self.image_encoder(collate(detections, self.runtime.device))
        return _unbatched(encoded, detections, "regions", "region_mask", self.image_encoder.storage)

    @torch.no_grad()
    def encode_texts(self, texts: Sequence[str], cache: ArrayCache | None = None) -> list[Arrays]:
        inputs = self.text_encoder.inputs(texts, cache)
        encoded = self.text_encoder(collate(inputs, self.runtime.device))
        return _unbatched(encoded, inputs, "words", "word_mask", self.text_encoder.storage)

    @torch.no_grad()
    def score(self, images: Sequence[Arrays], texts: Sequence[Arrays]) -> np.ndarray:
        """The reranker's score of every image with every text: (images, texts)."""
        device, scores = self.runtime.device, np.empty((len(images), len(texts)), np.float32)
        for top in range(0, len(images), _PAIRS_AT_ONCE):
            rows = slice(top, top + _PAIRS_AT_ONCE)
            image_batch, step = collate(images[rows], device), _PAIRS_AT_ONCE // len(images[rows])
            for left in range(0, len(texts), step):
                pairs = crossed(image_batch, collate(texts[left : left + step], device))
                scores[rows, left : left + step] = self.scorer(*pairs).cpu().numpy()
        return scores

    @torch.no_grad()
    def attention(self, image: Arrays, text: Arrays) -> Attention:
        device = self.runtime.device
        found = self.scorer.attention(collate([image], device), collate([text], device))
        from_regions = None if found.region_to_words is None else found.region_to_words[0].cpu()
        return Attention(found.word_to_regions[0].cpu(), from_regions)

    def save(self, folder: Path, dtype: torch.dtype = torch.float16) -> None:
        configs = {role: getattr(self, role).config.model_dump(mode="json") for role in PARTS}
        manifest = Manifest(name=self.name, relevance=self.relevance, **configs)
        tensors = {
            name: (tensor.to(dtype) if tensor.is_floating_point() else tensor).cpu().contiguous()
            for name, tensor in self.state_dict().items()
        }
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "model.safetensors").write_bytes(save(tensors))  # `save_file` makes it private.
        write_manifest(manifest, folder)


def _unbatched(
    encoded: Batch, sources: Sequence[Arrays], parts: str, mask: str, storage: str
) -> list[Arrays]:
    """One item's arrays for each row, without padding, in the types that they are stored in."""
    lengths = encoded.pop(mask).sum(1).tolist()
    float_type = torch.float32 if storage == "float32" else torch.float16
    stored = {name: tensor.to(float_type) for name, tensor in encoded.items()}
    if storage == "int8":
        peaks = encoded[parts].abs().amax(-1, keepdim=True).clamp_min(1e-12)
        stored[parts] = (encoded[parts] / peaks * 127).round().to(torch.int8)
    arrays = {name: tensor.cpu().numpy() for name, tensor in stored.items()}
    ragged_axes = {parts: 1, "weights": 1, "gram": 2}
    return [
        {name: source[name] for name in DESCRIPTIVE & source.keys()}
        | {
            name: np.array(rows[row][(slice(length),) * ragged_axes.get(name, 0)])
            for name, rows in arrays.items()
        }
        for row, (source, length) in enumerate(zip(sources, lengths, strict=True))
    ]


def built_in_names() -> list[str]:
    return sorted(path.parent.name for path in BUILT_IN.glob("*/config.json"))


def find_bundle(name: str | Path) -> Path:
    """The folder of a built-in name, a path or a hub id (`owner/name[@revision]`)."""
    if name in built_in_names():
        return BUILT_IN / name
    if Path(name).is_dir():
        return Path(name)
    advice = f"Give one of {', '.join(built_in_names())}, a bundle's folder, or a hub id."
    hub_id = re.fullmatch(r"(\w[\w.-]*/[\w.-]+)(?:@(.+))?", str(name))
    if hub_id is None:
        raise ModelError(f"There is no model {str(name)!r}. {advice}")
    try:
        return Path(snapshot_download(hub_id[1], revision=hub_id[2], allow_patterns=list(FILES)))
    except Exception as error:  # The hub client's errors share no base class.
        raise ModelError(f"{name} is no folder, and the hub answered: {error}. {advice}") from error


def read_files(name: str | Path) -> dict[str, bytes]:
    folder = find_bundle(name)
    try:
        return {file: (folder / file).read_bytes() for file in FILES}
    except OSError as error:
        raise ModelError(f"{folder} is not a Crosslens bundle: {error}") from error


def parse_manifest(files: dict[str, bytes], source: object) -> Manifest:
    try:
        settings = json.loads(files["config.json"])
        if isinstance(settings, dict) and settings.get("format", 1) != 1:
            raise ModelError(f"{source} is in format {settings['format']}. Upgrade Crosslens.")
        return Manifest.model_validate(settings)
    except ValueError as error:
        raise ModelError(f"{source} is not a Crosslens bundle: {error}") from error


def write_manifest(manifest: Manifest, folder: Path) -> None:
    (folder / "config.json").write_text(manifest.model_dump_json(indent=1) + "\n", "utf-8")


def bundle_from_files(files: dict[str, bytes], source: object, runtime: Runtime) -> Bundle:
    manifest = parse_manifest(files, source)
    try:
        parts = {role: build_part(role, getattr(manifest, role), runtime) for role in PARTS}
        bundle = Bundle(manifest.name, relevance=manifest.relevance, **parts)
        bundle.load_state_dict(load(files["model.safetensors"]))
    except (RuntimeError, SafetensorError, ValidationError) as error:
        raise ModelError(f"The bundle in {source} can't be loaded: {error}") from error
    return bundle


def load_bundle(name: str | Path, runtime: Runtime) -> Bundle:
    return bundle_from_files(read_files(name), name, runtime)
