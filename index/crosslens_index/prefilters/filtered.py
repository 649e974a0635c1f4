"""Apply a filter to a prefilter's candidates before they are cut to the best few."""

import math

import numpy as np

from crosslens_index.catalogue.filters import Filter, matching_views, passing_views
from crosslens_index.catalogue.transactions import Reader
from crosslens_index.prefilters.protocol import Neighbours, Prefilter, top_k

# Listing a broad filter's matches takes time in proportion to the collection. So the nearest items
# are tested first, oversampled within these factors, and only a narrow filter's matches are listed.
_LEAST_OVERSAMPLING, _MOST_OVERSAMPLING = 2, 24
_MARGIN = 1.5  # The next try goes this much deeper than the share that has passed would need.


class FilteredSearch:
    def __init__(self, reader: Reader, where: Filter, allowed: np.ndarray | None = None) -> None:
        """Pass the keys of the matching views as `allowed`, if they are already known."""
        self._reader, self._where, self._allowed = reader, where, allowed
        self._tested, self._passed = set[int](), set[int]()

    def search(self, prefilter: Prefilter, vector: np.ndarray, count: int) -> Neighbours:
        depth, deepest = _LEAST_OVERSAMPLING * count, _MOST_OVERSAMPLING * count
        while self._allowed is None:
            pks, scores = prefilter.search(vector, depth)
            passes = self._passes(pks.tolist())
            if (passed := int(passes.sum())) >= count:
                return top_k(pks[passes], scores[passes], count)
            needed = depth * count / passed if passed else math.inf
            if len(pks) < depth or _MARGIN * needed > deepest:
                self._allowed = matching_views(self._reader, self._where)
            else:
                depth = math.ceil(_MARGIN * needed)
        return prefilter.search(vector, count, self._allowed)

    def _passes(self, keys: list[int]) -> np.ndarray:
        untested = [key for key in keys if key not in self._tested]
        self._passed.update(passing_views(self._reader, self._where, untested))
        self._tested.update(untested)
        return np.array([key in self._passed for key in keys], bool)
