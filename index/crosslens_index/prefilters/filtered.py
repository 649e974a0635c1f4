"""Apply a filter to a prefilter's candidates before they are cut to the best few."""

import math

import numpy as np

from crosslens_index.catalogue.filters import Filter, matching_views, passing_views
from crosslens_index.catalogue.transactions import Reader
from crosslens_index.prefilters.protocol import Neighbours, Prefilter, top_k

_LEAST_OVERSAMPLING = 2
_MARGIN = 1.5  # The next try goes this much deeper than the share that has passed would need.
_LISTED_FOR_ONE_TESTED = 2  # So many matches are listed and scored while one item is tested.


class FilteredSearch:
    """Tests the nearest items first, and lists every match once that is the lesser work."""

    def __init__(
        self, reader: Reader, where: Filter, size: int, allowed: np.ndarray | None = None
    ) -> None:
        """The collection has about `size` items. `allowed` has the matching views, if known."""
        self._reader, self._where, self._size, self._allowed = reader, where, size, allowed
        self._tested, self._passed = set[int](), set[int]()

    def search(self, prefilter: Prefilter, vector: np.ndarray, count: int) -> Neighbours:
        depth = _LEAST_OVERSAMPLING * count
        while self._allowed is None:
            pks, scores = prefilter.search(vector, depth)
            passes = self._passes(pks.tolist())
            if (passed := int(passes.sum())) >= count:
                return top_k(pks[passes], scores[passes], count)
            to_list = self._size * passed / depth
            to_test = _MARGIN * depth * count / passed if passed else math.inf
            if len(pks) < depth or to_list <= _LISTED_FOR_ONE_TESTED * to_test:
                self._allowed = matching_views(self._reader, self._where)
            else:
                depth = math.ceil(to_test)
        return prefilter.search(vector, count, self._allowed)

    def _passes(self, keys: list[int]) -> np.ndarray:
        untested = [key for key in keys if key not in self._tested]
        self._passed.update(passing_views(self._reader, self._where, untested))
        self._tested.update(untested)
        return np.array([key in self._passed for key in keys], bool)
