"""Exact search with FAISS, on the GPU where there is one."""

import logging
import threading

import faiss
import numpy as np

from crosslens_index.prefilters.gpu import MAX_RESULTS, GpuCopy
from crosslens_index.prefilters.protocol import (
    NO_NEIGHBOURS,
    Changes,
    Neighbours,
    exact_scores,
    one_faiss_thread,
    top_k,
)

log = logging.getLogger(__name__)

_ROUNDING = 1e-5  # Inner products of unit vectors in float32 differ by less than this.


def _is_among(pks: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """`np.isin` would first make the keys unique, which takes longer than the search."""
    ordered = np.append(np.sort(allowed), np.iinfo(np.int64).max)
    return np.asarray(ordered[ordered.searchsorted(pks)] == pks)


class ExactIndex:
    """An exact inner-product index that threads can share.

    GPU indexes can't delete or select, so rows are only ever appended, and a removed row is marked
    dead until a compaction. The CPU holds the master copy, and takes the searches that the GPU's
    copy can't: filtered ones, and very deep ones.
    """

    def __init__(self, gpu: int | None = None) -> None:
        """Use a GPU that `usable_gpu` returned, or the CPU."""
        self._gpu = gpu
        self._copy: GpuCopy | None = None
        self._lock = threading.Lock()
        self._reset(np.empty(0, np.int64), np.empty((0, 0), np.float32))

    @property
    def device(self) -> str:
        return "cpu" if self._gpu is None else f"cuda:{self._gpu}"

    def __len__(self) -> int:
        return len(self._row_of)

    def _reset(self, pks: np.ndarray, vectors: np.ndarray) -> None:
        self._master: faiss.Index | None = None  # The first vector sets its width.
        self._drop_copy()
        self._pks = np.empty(0, np.int64)  # Each row has its key, or -1 if it is dead or unused.
        self._row_of: dict[int, int] = {}
        self._append(pks, vectors)

    def _append(self, pks: np.ndarray, vectors: np.ndarray) -> None:
        if not len(pks):
            return
        vectors = np.ascontiguousarray(vectors, np.float32)
        if self._master is None:
            self._master = faiss.IndexFlatIP(vectors.shape[1])
        start, end = self._master.ntotal, self._master.ntotal + len(pks)
        self._master.add(vectors)
        if end > len(self._pks):
            self._pks = np.concatenate([self._pks, np.full(end, -1)])
        self._pks[start:end] = pks
        self._row_of.update(zip(pks.tolist(), range(start, end), strict=True))
        try:
            if self._gpu is not None:
                self._copy = self._copy or GpuCopy(self._master.d, self._gpu)
                self._copy.add(vectors)
        except RuntimeError as error:
            self._fall_back_to_cpu(error)

    def _fall_back_to_cpu(self, error: RuntimeError) -> None:
        log.warning("FAISS failed on the GPU, and goes on on the CPU: %s", error)
        self._gpu = None
        self._drop_copy()

    def _drop_copy(self) -> None:
        if self._copy is not None:
            self._copy.release()
        self._copy = None

    def _live_rows(self) -> tuple[np.ndarray, np.ndarray]:
        rows = np.flatnonzero(self._pks >= 0)
        if self._master is None or not len(rows):
            return rows, np.empty((0, 0), np.float32)
        return self._pks[rows], self._master.reconstruct_batch(rows)

    def apply(self, changes: Changes) -> None:
        """Give each key its new vector, or remove it."""
        with self._lock:
            for pk, _ in changes:
                if (row := self._row_of.pop(pk, None)) is not None:
                    self._pks[row] = -1
            added = {pk: vector for pk, vector in changes if vector is not None}
            self._append(np.array(list(added), np.int64), np.array(list(added.values())))
            if self._master is not None and self._master.ntotal > 1.25 * len(self) + 256:
                self._reset(*self._live_rows())

    def search(
        self, vector: np.ndarray, count: int, allowed: np.ndarray | None = None
    ) -> Neighbours:
        query = np.ascontiguousarray(vector[None], np.float32)
        with self._lock:
            if self._master is None or not len(self):
                return NO_NEIGHBOURS
            wanted = self._pks >= 0 if allowed is None else _is_among(self._pks, allowed)
            depth = count + 8  # It grows until every row that may tie with the last is included.
            while True:
                rough, rows = self._nearest(query, depth, wanted, may_use_gpu=allowed is None)
                if len(rows) < depth or rough[-1] < rough[count - 1] - _ROUNDING:
                    break
                depth *= 4
            if not len(rows):
                return NO_NEIGHBOURS
            pks, vectors = self._pks[rows], self._master.reconstruct_batch(rows)
        return top_k(pks, exact_scores(vectors, np.arange(len(rows)), vector), count)

    def _nearest(
        self, query: np.ndarray, count: int, wanted: np.ndarray, may_use_gpu: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        assert self._master is not None
        if self._copy is not None and may_use_gpu and count <= MAX_RESULTS:
            try:
                depth = min(count + self._master.ntotal - len(self), MAX_RESULTS)
                scores, rows = self._copy.search(query, depth)
            except RuntimeError as error:
                self._fall_back_to_cpu(error)
            else:
                # Dead rows rarely crowd out the live ones, however many there are.
                if (kept := wanted[rows]).sum() >= min(count, len(self)):
                    return scores[kept][:count], rows[kept][:count]
        bitmap = np.packbits(wanted, bitorder="little")
        selector = faiss.IDSelectorBitmap(len(bitmap), faiss.swig_ptr(bitmap))
        parameters, depth = faiss.SearchParameters(sel=selector), min(count, self._master.ntotal)
        with one_faiss_thread():
            (scores,), (rows,) = self._master.search(query, depth, params=parameters)
        return scores[rows >= 0], rows[rows >= 0]
