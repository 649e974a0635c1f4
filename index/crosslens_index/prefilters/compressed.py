"""Search in a large collection: FAISS on short codes, then exact scores from the mapped file."""

import math

import faiss
import numpy as np

from crosslens_index.prefilters.protocol import (
    Found,
    best,
    exact_scores,
    in_chunks,
    one_faiss_thread,
)

# Text queries lie far from image vectors, so they need more lists and more re-scoring than usual.
_PROBES_PER_ROOT_OF_LISTS, _LEAST_PROBES = 8, 128
_RESCORED_PER_RESULT = 4
_TRAINING_ROWS_PER_LIST = 40


def list_count(size: int) -> int:
    return max(1, min(round(math.sqrt(size)), size // _TRAINING_ROWS_PER_LIST))


def probed_lists(lists: int) -> int:
    return max(_LEAST_PROBES, _PROBES_PER_ROOT_OF_LISTS * math.isqrt(lists))


def train(vectors: np.ndarray) -> faiss.Index:
    """An empty inverted index, with two bits for each dimension."""
    (size, width), lists = vectors.shape, list_count(len(vectors))
    codes = width if width % 2 else width // 2
    index = faiss.index_factory(width, f"IVF{lists},PQ{codes}x4fsr", faiss.METRIC_INNER_PRODUCT)
    index.cp.min_points_per_centroid = index.pq.cp.min_points_per_centroid = 1
    wanted = max(4096, _TRAINING_ROWS_PER_LIST * lists)
    rows = np.sort(np.random.default_rng(0).choice(size, wanted, replace=wanted > size))
    index.train(vectors[rows].astype(np.float32))
    return index


def is_outworn(index: faiss.Index, size: int, new: int) -> bool:
    """Once the collection has grown fourfold, or a fifth of the codes would be stale.

    Stale codes stay until then, and give at worst a needless candidate: after `remove_ids`,
    FAISS's fast-scan lists garble the next codes that are added.
    """
    return bool(list_count(size) >= 2 * index.nlist or index.ntotal + new > 1.25 * size)


def add(index: faiss.Index, pks: np.ndarray, vectors: np.ndarray) -> None:
    for keys, some in zip(in_chunks(pks), in_chunks(vectors), strict=True):
        index.add_with_ids(some.astype(np.float32), keys)


class CompressedIndex:
    """Never added to, so that searches need no lock. Removed rows are only marked."""

    def __init__(
        self, index: faiss.Index, pks: np.ndarray, vectors: np.ndarray, rescores: bool
    ) -> None:
        self._index, self._vectors, self._rescores = index, vectors, rescores
        self.probed_lists = probed_lists(index.nlist)
        self._rows = np.argsort(pks).astype(np.min_scalar_type(len(pks)))  # In the keys' order.
        self._keys, self._alive = pks[self._rows], np.ones(len(pks), bool)

    def _find(self, pks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The places in `_keys` of the living, each once, and where in `pks` each came first."""
        places = np.searchsorted(self._keys, pks).clip(max=len(self._keys) - 1)
        given = np.flatnonzero((self._keys[places] == pks) & self._alive[places])
        places, first = np.unique(places[given], return_index=True)
        return places, given[first]

    def remove(self, pks: np.ndarray) -> None:
        self._alive[self._find(pks)[0]] = False

    def _exactly(self, places: np.ndarray, vector: np.ndarray, count: int) -> Found:
        scores = exact_scores(self._vectors, self._rows[places], vector)
        return best(self._keys[places], scores, count)

    def search(self, vector: np.ndarray, count: int, allowed: np.ndarray | None = None) -> Found:
        if allowed is not None:
            return self._exactly(self._find(allowed)[0], vector, count)
        query, lists = vector[None].astype(np.float32), self._index.nlist
        depth = (_RESCORED_PER_RESULT if self._rescores else 2) * count
        enough, probes = depth // 2, self.probed_lists
        while depth < len(self._keys):
            with one_faiss_thread():
                wide = faiss.SearchParametersIVF(nprobe=min(probes, lists))
                (rough,), (pks,) = self._index.search(query, depth, params=wide)
            places, given = self._find(pks)
            if len(places) >= enough:
                if self._rescores:
                    return self._exactly(places, vector, count)
                return best(pks[given], rough[given], count)
            depth, probes = 4 * depth, 4 * probes
        return self._exactly(np.flatnonzero(self._alive), vector, count)
