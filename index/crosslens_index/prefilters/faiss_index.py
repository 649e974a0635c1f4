"""Keep a FAISS index in sync with the catalogue, as a snapshot plus the changes since."""

import logging
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crosslens_errors import StorageError
from crosslens_index.catalogue import Catalogue, Reader, views
from crosslens_index.prefilters.compressed import CompressedIndex
from crosslens_index.prefilters.exact import ExactIndex
from crosslens_index.prefilters.protocol import Changes, Neighbours, one_faiss_thread, top_k
from crosslens_index.prefilters.snapshot import Snapshot, write_snapshot
from crosslens_index.prefilters.vector_sets import VECTOR_SETS, IndexName

log = logging.getLogger(__name__)
_CHANGES_WORTH_A_SNAPSHOT = 5000
_BACKOFF_SECONDS = 300  # Each failed snapshot may fill a nearly full disk for a while.


@dataclass(frozen=True)
class TieredIndex:
    """A compressed index of a large collection's snapshot, and an exact index of all the rest."""

    exact: ExactIndex
    compressed: CompressedIndex | None = None

    def apply(self, changes: Changes) -> None:
        # `search` goes in the opposite order, so it never misses an item that is being replaced.
        self.exact.apply(changes)
        if self.compressed:
            self.compressed.remove(np.array([pk for pk, _ in changes], np.int64))

    def search(
        self, vector: np.ndarray, count: int, allowed: np.ndarray | None = None
    ) -> Neighbours:
        if self.compressed is None:
            return self.exact.search(vector, count, allowed)
        old = self.compressed.search(vector, count, allowed)
        new = self.exact.search(vector, count, allowed)
        pks, scores = map(np.concatenate, zip(new, old, strict=True))
        pks, first = np.unique(pks, return_index=True)
        return top_k(pks, scores[first], count)


class FaissIndex:
    def __init__(
        self, catalogue: Catalogue, name: IndexName, folder: Path, gpu: int | None, exact_limit: int
    ) -> None:
        self._catalogue, self._path = catalogue, folder / f"{name}.snapshot"
        self._vector_set, self._kind = VECTOR_SETS[name], VECTOR_SETS[name].kind
        self._gpu, self._exact_limit = gpu, exact_limit
        self._lock, self._saving = threading.Lock(), threading.Lock()
        self._snapshot = self._read_snapshot()
        with catalogue.read() as reader:
            self._space = reader.state.vector_space(self._kind)
            saved = self._snapshot.sequence if self._snapshot else 0
            backlog = self._vector_set.slots * views.count_changes(reader, self._kind, after=saved)
        if self._snapshot and not self._snapshot.has_index:
            backlog += len(self._snapshot.pks)
        if backlog > exact_limit:
            log.info("Building the index of the %s. A million take a few minutes.", name)
            self._write_snapshot()
        self._index, self._sequence = self._load(self._snapshot)
        self._unsaved, self._retry_at = 0, 0.0

    @property
    def device(self) -> str:
        return "cpu" if self._index.compressed else self._index.exact.device

    @property
    def method(self) -> str:
        return "compressed" if self._index.compressed else "exact"

    def _read_snapshot(self) -> Snapshot | None:
        try:
            with self._path.open("rb") as file, self._catalogue.read() as reader:
                snapshot, state = Snapshot(file), reader.state
            is_ahead = snapshot.sequence > state.sequence
            if is_ahead or snapshot.space != state.vector_space(self._kind):
                raise ValueError("it belongs to other data")
            return snapshot
        except FileNotFoundError:
            return None
        except (OSError, ValueError) as error:
            log.warning(
                "Rebuilding from the catalogue, since %s is unusable: %s", self._path, error
            )
            with suppress(OSError):
                self._path.unlink()
            return None

    def _load(self, snapshot: Snapshot | None) -> tuple[TieredIndex, int]:
        exact = ExactIndex(self._gpu)
        if snapshot is None:
            return TieredIndex(exact), 0
        if snapshot.has_index and len(snapshot.pks) > self._exact_limit:
            # Regions only pick candidates, so their rough scores will do, and spare the disk.
            rescores = self._vector_set.slots == 1
            index = CompressedIndex(snapshot.read_index(), snapshot.pks, snapshot.vectors, rescores)
            return TieredIndex(exact, index), snapshot.sequence
        for pks, vectors in snapshot.rows():
            exact.apply(list(zip(pks.tolist(), vectors, strict=True)))
        return TieredIndex(exact), snapshot.sequence

    def _is_same_space(self, reader: Reader) -> bool:
        return reader.state.vector_space(self._kind) == self._space

    def current(self, known: int | None = None) -> TieredIndex:
        """Return the index with every committed write, or at least those up to number `known`."""
        with self._lock:
            if known is not None and known <= self._sequence:
                return self._index
        with self._lock, self._catalogue.read() as reader:
            if reader.state.sequence > self._sequence and self._is_same_space(reader):
                for chunk in self._vector_set.changes(reader, after=self._sequence):
                    self._index.apply(chunk)
                    self._unsaved += len(chunk)
                self._sequence = reader.state.sequence
            return self._index

    def _write_snapshot(self) -> bool:
        old = self._snapshot
        try:
            with self._catalogue.read() as reader:
                if not self._is_same_space(reader):
                    return False
                self._snapshot = write_snapshot(
                    self._path,
                    old,
                    self._vector_set.changes(reader, after=old.sequence if old else 0),
                    space=self._space,
                    sequence=reader.state.sequence,
                    exact_limit=self._exact_limit,
                )
        except StorageError as error:
            log.warning("No snapshot was saved, so the next start is slower: %s", error)
        return self._snapshot is not old

    def _swap_in_snapshot(self) -> None:
        loaded = self._load(self._snapshot)
        with self._lock:
            self._index, self._sequence = loaded

    def maintain(self, closing: bool = False) -> None:
        """Save a snapshot if that is worth it, and swap its index in. Searches go on meanwhile."""
        with self._saving, suppress(StorageError):
            index, slots = self.current(), self._vector_set.slots
            has_outgrown = len(index.exact) > self._exact_limit
            is_due = has_outgrown or self._unsaved >= _CHANGES_WORTH_A_SNAPSHOT * slots
            is_due = is_due and time.monotonic() > self._retry_at
            if not (is_due or (closing and self._unsaved and not index.compressed)):
                return
            with one_faiss_thread():
                if not self._write_snapshot():
                    self._retry_at = time.monotonic() + _BACKOFF_SECONDS
                    return
            self._unsaved = 0
            if (has_outgrown or index.compressed) and not closing:
                self._swap_in_snapshot()

    def differences(self) -> int:
        """Return how many of the snapshot's vectors differ from the catalogue's."""
        if (snapshot := self._snapshot) is None:
            return 0
        order, wrong = np.argsort(snapshot.pks), 0
        keys = np.append(snapshot.pks[order], -1)  # A key past all the others lands on the -1.
        with self._catalogue.read() as reader:
            since = self._vector_set.changes(reader, after=snapshot.sequence)
            changed = {pk for chunk in since for pk, _ in chunk}
            unmatched = ~np.isin(keys[:-1], list(changed))
            for chunk in self._vector_set.changes(reader, after=0):
                expected = {pk: v for pk, v in chunk if v is not None and pk not in changed}
                positions = np.searchsorted(keys[:-1], list(expected)).tolist()
                for (pk, vector), position in zip(expected.items(), positions, strict=True):
                    if keys[position] == pk:
                        unmatched[position] = False
                        wrong += not np.array_equal(snapshot.vectors[order[position]], vector)
                    else:
                        wrong += 1
        return wrong + int(unmatched.sum())

    def rebuild(self) -> None:
        with self._saving:
            self._snapshot = None
            self._write_snapshot()
            self._swap_in_snapshot()

    def close(self) -> None:
        self.maintain(closing=True)
