"""Apply a filter to a prefilter's candidates before they are cut to the best few."""

import numpy as np

from crosslens_index.catalogue.filters import Filter, matching_views, passing_views
from crosslens_index.catalogue.transactions import Reader
from crosslens_index.prefilters.protocol import Neighbours, Prefilter, top_k

# Listing a broad filter's matches takes time in proportion to the collection. So the nearest items
# are tested first, oversampled by these factors, and only a narrow filter's matches are listed.
_OVERSAMPLING = (2, 16)


class FilteredSearch:
    def __init__(self, reader: Reader, where: Filter, allowed: np.ndarray | None = None) -> None:
        """Pass the keys of the matching views as `allowed`, if they are already known."""
        self._reader, self._where, self._allowed = reader, where, allowed

    def search(self, prefilter: Prefilter, vector: np.ndarray, count: int) -> Neighbours:
        for factor in _OVERSAMPLING if self._allowed is None else ():
            pks, scores = prefilter.search(vector, factor * count)
            passes = np.isin(pks, passing_views(self._reader, self._where, pks.tolist()))
            if passes.sum() >= count:
                return top_k(pks[passes], scores[passes], count)
            if passes.sum() * _OVERSAMPLING[-1] < count * factor / 2:
                break  # So few pass that the largest factor wouldn't do either.
        if self._allowed is None:
            self._allowed = matching_views(self._reader, self._where)
        return prefilter.search(vector, count, self._allowed)
