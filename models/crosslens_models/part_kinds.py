"""The class behind each `kind` of part that a bundle's config may name.

A class is imported on first use, so a bundle needs only the packages of its own parts.
"""

from pkgutil import resolve_name
from typing import Any

from crosslens_errors import ModelError
from crosslens_models.backbones.runtime import Runtime
from crosslens_models.parts import Config, Part

PARTS = {
    "detector": {
        "siglip-rcnn": "detectors.siglip_rcnn:SiglipRcnn",
        "bottom-up": "detectors.detectron:Detectron",
        "detectron2": "detectors.detectron:Detectron",
        "precomputed": "detectors.precomputed:Precomputed",
    },
    "image_encoder": {
        "fused": "matchers.fused:FusedRegions",
        "scan": "matchers.stacked:StackedRegions",
        "mmca": "matchers.mmca:MmcaRegions",
        "things": "matchers.things.image_encoder:ThingImageEncoder",
    },
    "text_encoder": {
        "fused": "matchers.fused:FusedWords",
        "scan": "matchers.stacked:StackedWords",
        "mmca": "matchers.mmca:MmcaWords",
        "things": "matchers.things.text_encoder:ThingTextEncoder",
    },
    "scorer": {
        "fused": "matchers.fused:FusedScorer",
        "scan": "matchers.stacked:StackedScorer",
        "mmca": "matchers.mmca:MmcaScorer",
        "things": "matchers.things.scorer:ThingScorer",
    },
}


def build_part(role: str, config: Config | dict[str, Any], runtime: Runtime) -> Any:
    settings = config if isinstance(config, dict) else config.model_dump()
    if (class_path := PARTS[role].get(str(settings.get("kind")))) is None:
        known = ", ".join(PARTS[role])
        raise ModelError(f"Unknown {role} kind {settings.get('kind')!r}. Known kinds: {known}.")
    part: type[Part] = resolve_name(f"crosslens_models.{class_path}")
    return part(part.config_type(**settings), runtime).to(runtime.device)
