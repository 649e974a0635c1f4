"""Stands in for the detector of a model that knows only features made elsewhere."""

from collections.abc import Sequence
from typing import Literal

from PIL import Image

from crosslens_errors import InputError
from crosslens_models.encodings import Detections
from crosslens_models.parts import Config, Detector


class PrecomputedConfig(Config, frozen=True):
    kind: Literal["precomputed"] = "precomputed"


class Precomputed(Detector):
    config_type = PrecomputedConfig

    def detect(self, images: Sequence[Image.Image]) -> list[Detections]:
        raise InputError(
            "This model has no detector, so it can't read image files. Give it precomputed "
            "features, or name the detector that made them in the bundle's config.json."
        )
