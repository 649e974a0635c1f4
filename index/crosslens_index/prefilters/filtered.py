"""Prefilters narrowed by a filter, before their candidates are cut."""

import numpy as np

from crosslens_index.catalogue.filters import Filter, matching_views, passing_views
from crosslens_index.catalogue.reader import Reader
from crosslens_index.prefilters.protocol import Found, Prefilter, best

# Listing a broad filter's matches takes time in proportion to the collection. So the nearest items
# are tested first, this many times as many as are wanted, and only a narrow filter is listed.
_WIDENINGS = (2, 16)


class FilteredSearch:
    def __init__(self, reader: Reader, where: Filter, allowed: np.ndarray | None = None) -> None:
        """`allowed` has the keys that pass, if they are known."""
        self._reader, self._where, self._allowed = reader, where, allowed

    def search(self, prefilter: Prefilter, vector: np.ndarray, count: int) -> Found:
        for widening in _WIDENINGS if self._allowed is None else ():
            pks, scores = prefilter.search(vector, widening * count)
            passes = np.isin(pks, passing_views(self._reader, self._where, pks.tolist()))
            if passes.sum() >= count:
                return best(pks[passes], scores[passes], count)
            if passes.sum() * _WIDENINGS[-1] < count * widening / 2:
                break
        if self._allowed is None:
            self._allowed = matching_views(self._reader, self._where)
        return prefilter.search(vector, count, self._allowed)
