"""The first stage: the views whose global vectors are nearest to a query's."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

import faiss
import numpy as np
from more_itertools import sliced

Found = tuple[np.ndarray, np.ndarray]  # Keys and their scores, best first.
Changes = Sequence[tuple[int, np.ndarray | None]]  # Each key's new vector, or None if it is gone.
NOTHING: Found = np.empty(0, np.int64), np.empty(0)
_ROWS_AT_ONCE = 4096


class Prefilter(Protocol):
    def search(self, vector: np.ndarray, count: int, allowed: np.ndarray | None = None) -> Found:
        """The best `count`, and all that tie with the last. Fewer only if there are no more."""


def in_chunks(rows: np.ndarray) -> Iterator[np.ndarray]:
    """So that a large, mapped array is never in memory at once."""
    return sliced(rows, _ROWS_AT_ONCE)


def best(pks: np.ndarray, scores: np.ndarray, count: int) -> Found:
    """
    >>> best(np.array([7, 8, 9]), np.array([0.1, 0.5, 0.5]), 1)
    (array([8, 9]), array([0.5, 0.5]))
    """
    if not len(pks):
        return NOTHING
    order = np.argsort(-scores, kind="stable")
    order = order[scores[order] >= scores[order[min(count, len(order)) - 1]]]
    return pks[order], scores[order]


def exact_scores(vectors: np.ndarray, rows: np.ndarray, query: np.ndarray) -> np.ndarray:
    """In float64, so that a score depends on neither the row, the index nor the device."""
    query = query.astype(np.float64)
    blocks = (vectors[some].astype(np.float64) for some in in_chunks(rows))
    return np.concatenate([np.empty(0), *(np.einsum("nd,d->n", own, query) for own in blocks)])


@contextmanager
def one_faiss_thread() -> Iterator[None]:
    """Each calling thread would else start a team of its own, and fight the model's for cores."""
    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(threads)
