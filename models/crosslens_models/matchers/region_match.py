"""Matches a cut-out part of one image against the regions of another."""

import numpy as np

from crosslens_models.encodings import ImageEncoding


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
