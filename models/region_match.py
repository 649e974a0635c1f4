"""Matches a cut-out part of one image against the regions of another."""

import numpy as np

from models.batches import Arrays


def _unit_regions(image: Arrays) -> np.ndarray:
    regions = image["regions"].reshape(len(image["regions"]), -1).astype(np.float32)
    return regions / np.linalg.norm(regions, axis=1, keepdims=True).clip(1e-12)


def best_region(part: Arrays, image: Arrays) -> tuple[int, float]:
    """The image's region nearest to the part as a whole, which is the part's largest region."""
    sides = part["boxes"][:, 2:] - part["boxes"][:, :2]
    cosines = _unit_regions(image) @ _unit_regions(part)[sides.prod(1).argmax()]
    return int(cosines.argmax()), float(cosines.max())
