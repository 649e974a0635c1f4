"""Search a large collection with FAISS's IVF-PQ, then re-score exactly from the mapped vectors."""

import math

import faiss
import numpy as np

from crosslens_index.prefilters.protocol import (
    Neighbours,
    exact_scores,
    in_chunks,
    one_faiss_thread,
    top_k,
)

# Text queries lie far from image vectors, so they need more lists and more re-scoring than usual.
_NPROBE_PER_SQRT_NLIST, _MIN_NPROBE = 8, 128
_RESCORED_PER_RESULT = 4
_TRAINING_ROWS_PER_LIST = 40


def list_count(size: int) -> int:
    return max(1, min(round(math.sqrt(size)), size // _TRAINING_ROWS_PER_LIST))


def nprobe_for(lists: int) -> int:
    return max(_MIN_NPROBE, _NPROBE_PER_SQRT_NLIST * math.isqrt(lists))


def train(vectors: np.ndarray) -> faiss.Index:
    """Return a trained, empty inverted index that takes two bits for each dimension."""
    (size, width), lists = vectors.shape, list_count(len(vectors))
    codes = width if width % 2 else width // 2
    index = faiss.index_factory(width, f"IVF{lists},PQ{codes}x4fsr", faiss.METRIC_INNER_PRODUCT)
    index.cp.min_points_per_centroid = index.pq.cp.min_points_per_centroid = 1
    sample_size = max(4096, _TRAINING_ROWS_PER_LIST * lists)
    rows = np.sort(np.random.default_rng(0).choice(size, sample_size, replace=sample_size > size))
    index.train(vectors[rows].astype(np.float32))
    return index


def needs_training(index: faiss.Index, size: int, new: int) -> bool:
    """Return whether the collection has grown fourfold, or a fifth of the codes would be stale.

    Stale codes stay until then, and give at worst a needless candidate: after `remove_ids`,
    FAISS's fast-scan lists garble the next codes that are added.
    """
    return bool(list_count(size) >= 2 * index.nlist or index.ntotal + new > 1.25 * size)


def add(index: faiss.Index, pks: np.ndarray, vectors: np.ndarray) -> None:
    for keys, chunk in zip(in_chunks(pks), in_chunks(vectors), strict=True):
        index.add_with_ids(chunk.astype(np.float32), keys)


class CompressedIndex:
    """An index that is never added to, so searches need no lock. Removed rows are only marked."""

    def __init__(
        self, index: faiss.Index, pks: np.ndarray, vectors: np.ndarray, rescores: bool
    ) -> None:
        self._index, self._vectors, self._rescores = index, vectors, rescores
        self.nprobe = nprobe_for(index.nlist)
        self._rows = np.argsort(pks).astype(np.min_scalar_type(len(pks)))  # They sort by key.
        self._keys, self._alive = pks[self._rows], np.ones(len(pks), bool)

    def _find(self, pks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the positions of the distinct live keys in `_keys`, and their first in `pks`."""
        keys, first = np.unique(pks, return_index=True)  # Sorted keys are found faster.
        positions = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        is_live = (self._keys[positions] == keys) & self._alive[positions]
        return positions[is_live], first[is_live]

    def remove(self, pks: np.ndarray) -> None:
        self._alive[self._find(pks)[0]] = False

    def _search_exactly(self, positions: np.ndarray, vector: np.ndarray, count: int) -> Neighbours:
        scores = exact_scores(self._vectors, self._rows[positions], vector)
        return top_k(self._keys[positions], scores, count)

    def search(
        self, vector: np.ndarray, count: int, allowed: np.ndarray | None = None
    ) -> Neighbours:
        if allowed is not None:
            return self._search_exactly(self._find(allowed)[0], vector, count)
        query, lists = vector[None].astype(np.float32), self._index.nlist
        depth = (_RESCORED_PER_RESULT if self._rescores else 2) * count
        enough, nprobe = depth // 2, self.nprobe
        while depth < len(self._keys):
            with one_faiss_thread():
                parameters = faiss.SearchParametersIVF(nprobe=min(nprobe, lists))
                (rough_scores,), (pks,) = self._index.search(query, depth, params=parameters)
            positions, present = self._find(pks)
            if len(positions) >= enough:
                if self._rescores:
                    return self._search_exactly(positions, vector, count)
                return top_k(pks[present], rough_scores[present], count)
            depth, nprobe = 4 * depth, 4 * nprobe
        return self._search_exactly(np.flatnonzero(self._alive), vector, count)
