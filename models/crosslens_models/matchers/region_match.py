"""Matches a cut-out part of one image against the regions of another."""

import numpy as np

from crosslens_models.encodings import ImageEncoding
from crosslens_models.relevance import Curve

# A part's logit is this share of what two whole images would get for the mean of its two cosines.
# Regions that are centred have lower cosines, which the second makes up for. Both were fitted on
# COCO's boxes, with `benchmarks/searching/examples.py`.
_SHARE, _LOST_BY_CENTRING = 0.85, 0.108


def _unit_regions(image: ImageEncoding) -> np.ndarray:
    regions = image.regions.reshape(len(image.regions), -1).astype(np.float32)
    return regions / np.linalg.norm(regions, axis=1, keepdims=True).clip(1e-12)


def best_region(part: ImageEncoding, image: ImageEncoding) -> tuple[int, float]:
    """Return the image's region that is nearest to the part's largest region, and their cosine."""
    assert part.boxes is not None  # A part is always detected, and never precomputed.
    sides = part.boxes[:, 2:] - part.boxes[:, :2]
    cosines = _unit_regions(image) @ _unit_regions(part)[sides.prod(1).argmax()]
    return int(cosines.argmax()), float(cosines.max())


def part_score(part: ImageEncoding, image: ImageEncoding) -> float:
    whole = float(part.vector.astype(np.float32) @ image.vector.astype(np.float32))
    return whole + best_region(part, image)[1]


def part_curve(of_images: Curve, has_centred_regions: bool) -> Curve:
    """Return the curve of `part_score`, given a bundle's curve for the cosine of whole images."""
    return Curve(
        slope=_SHARE * of_images.slope / 2,
        length=_SHARE * of_images.length,
        hubness=_SHARE * of_images.hubness,
        bias=_SHARE * (of_images.bias + of_images.slope * _LOST_BY_CENTRING * has_centred_regions),
    )
