"""The class behind each `kind` of part that a bundle's config may name."""

from typing import Any

from crosslens_errors import ModelError
from crosslens_models.backbones.runtime import Runtime
from crosslens_models.detectors.detectron import Detectron
from crosslens_models.detectors.precomputed import Precomputed
from crosslens_models.detectors.siglip_rcnn import SiglipRcnn
from crosslens_models.matchers.fused import FusedRegions, FusedScorer, FusedWords
from crosslens_models.matchers.mmca import MmcaRegions, MmcaScorer, MmcaWords
from crosslens_models.matchers.stacked import StackedRegions, StackedScorer, StackedWords
from crosslens_models.matchers.things.image_encoder import ThingImageEncoder
from crosslens_models.matchers.things.scorer import ThingScorer
from crosslens_models.matchers.things.text_encoder import ThingTextEncoder
from crosslens_models.parts import Config, Part

PARTS: dict[str, dict[str, type[Part]]] = {
    "detector": {
        "siglip-rcnn": SiglipRcnn,
        "bottom-up": Detectron,
        "detectron2": Detectron,
        "precomputed": Precomputed,
    },
    "image_encoder": {
        "fused": FusedRegions,
        "scan": StackedRegions,
        "mmca": MmcaRegions,
        "things": ThingImageEncoder,
    },
    "text_encoder": {
        "fused": FusedWords,
        "scan": StackedWords,
        "mmca": MmcaWords,
        "things": ThingTextEncoder,
    },
    "scorer": {
        "fused": FusedScorer,
        "scan": StackedScorer,
        "mmca": MmcaScorer,
        "things": ThingScorer,
    },
}


def build_part(role: str, config: Config | dict[str, Any], runtime: Runtime) -> Any:
    settings = config if isinstance(config, dict) else config.model_dump()
    part = PARTS[role].get(str(settings.get("kind")))
    if part is None:
        known = ", ".join(PARTS[role])
        raise ModelError(f"Unknown {role} kind {settings.get('kind')!r}. Known kinds: {known}.")
    return part(part.config_type(**settings), runtime).to(runtime.device)
