"""Find a view by its best region, however small a part of the picture that is."""

import numpy as np

from crosslens_index.prefilters.protocol import Neighbours, Prefilter, top_k
from crosslens_index.prefilters.vector_sets import REGION_SLOTS

_REGIONS_PER_VIEW = 3  # About this many of the regions near a query are in the same picture.


class ByRegion:
    """A prefilter of views that searches an index of their regions."""

    def __init__(self, regions: Prefilter) -> None:
        self._regions = regions

    def search(
        self, vector: np.ndarray, count: int, allowed: np.ndarray | None = None
    ) -> Neighbours:
        slots = (
            None
            if allowed is None
            else (allowed[:, None] * REGION_SLOTS + np.arange(REGION_SLOTS)).ravel()
        )
        depth = _REGIONS_PER_VIEW * count
        while True:
            keys, scores = self._regions.search(vector, depth, slots)
            views, first = np.unique(keys // REGION_SLOTS, return_index=True)
            if len(views) >= count or len(keys) < depth:
                return top_k(views, scores[first], count)
            depth *= _REGIONS_PER_VIEW
