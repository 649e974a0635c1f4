"""The interface of a prefilter, and the scoring functions that the indexes share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

import faiss
import numpy as np
from more_itertools import sliced

Neighbours = tuple[np.ndarray, np.ndarray]  # These are keys and their scores, best first.
Changes = Sequence[tuple[int, np.ndarray | None]]  # A deleted key has None for its vector.
NO_NEIGHBOURS: Neighbours = np.empty(0, np.int64), np.empty(0)
_ROWS_AT_ONCE = 4096
_SCORED_AT_ONCE = 2**16  # So many numbers fit in a core's cache in float64.


class Prefilter(Protocol):
    def search(
        self, vector: np.ndarray, count: int, allowed: np.ndarray | None = None
    ) -> Neighbours:
        """Return the best `count` keys, or all if there are fewer, and any ties with the last."""


def in_chunks(rows: np.ndarray) -> Iterator[np.ndarray]:
    """Yield slices of an array, so that a large mapped one is never in memory at once."""
    return sliced(rows, _ROWS_AT_ONCE)


def top_k(pks: np.ndarray, scores: np.ndarray, count: int) -> Neighbours:
    """Return the `count` best keys and their scores, and any that tie with the last.

    >>> top_k(np.array([7, 8, 9]), np.array([0.1, 0.5, 0.5]), 1)
    (array([8, 9]), array([0.5, 0.5]))
    """
    if not len(pks):
        return NO_NEIGHBOURS
    last = min(count, len(pks)) - 1
    best = np.flatnonzero(-scores <= np.partition(-scores, last)[last])
    order = best[np.argsort(-scores[best], kind="stable")]
    return pks[order], scores[order]


def exact_scores(vectors: np.ndarray, rows: np.ndarray, query: np.ndarray) -> np.ndarray:
    """Return inner products in float64, so that none depends on its row, index or device."""
    query, at_once = query.astype(np.float64), max(1, _SCORED_AT_ONCE // len(query))
    blocks = (vectors[chunk].astype(np.float64) for chunk in sliced(rows, at_once))
    return np.concatenate([np.empty(0), *(np.einsum("nd,d->n", block, query) for block in blocks)])


@contextmanager
def one_faiss_thread() -> Iterator[None]:
    """Keep FAISS from starting an OpenMP pool for each caller, which would starve the model."""
    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(threads)
