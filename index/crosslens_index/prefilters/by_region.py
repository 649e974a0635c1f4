"""Find a view by its best region, however small a part of the picture that is."""

import numpy as np

from crosslens_index.prefilters.feeds import SLOTS
from crosslens_index.prefilters.protocol import Found, Prefilter, top_k

_REGIONS_PER_VIEW = 3  # About this many of the regions near a query are in the same picture.


class ByRegion:
    """A prefilter of views that searches an index of their regions."""

    def __init__(self, regions: Prefilter) -> None:
        self._regions = regions

    def search(self, vector: np.ndarray, count: int, allowed: np.ndarray | None = None) -> Found:
        slots = None if allowed is None else (allowed[:, None] * SLOTS + np.arange(SLOTS)).ravel()
        depth = _REGIONS_PER_VIEW * count
        while True:
            keys, scores = self._regions.search(vector, depth, slots)
            views, first = np.unique(keys // SLOTS, return_index=True)
            if len(views) >= count or len(keys) < depth:
                return top_k(views, scores[first], count)
            depth *= _REGIONS_PER_VIEW
