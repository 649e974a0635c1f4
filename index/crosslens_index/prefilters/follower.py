"""Keeps a FAISS prefilter equal to the catalogue: a snapshot, plus the changes since."""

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
from crosslens_index.prefilters.feeds import FEEDS, FeedName
from crosslens_index.prefilters.protocol import Changes, Found, best, one_faiss_thread
from crosslens_index.prefilters.snapshot import Snapshot, write_snapshot

log = logging.getLogger(__name__)
_CHANGES_WORTH_A_SNAPSHOT = 5000
_REST_AFTER_FAILURE_SECONDS = 300  # Each try may fill a nearly full disk for a while.


@dataclass(frozen=True)
class Tiers:
    """A large collection's snapshot is searched compressed, and everything else exactly."""

    exact: ExactIndex
    compressed: CompressedIndex | None = None

    def apply(self, changes: Changes) -> None:
        # In the opposite order to `search`, so that an item that is being replaced is never missed.
        self.exact.apply(changes)
        if self.compressed:
            self.compressed.remove(np.array([pk for pk, _ in changes], np.int64))

    def search(self, vector: np.ndarray, count: int, allowed: np.ndarray | None = None) -> Found:
        if self.compressed is None:
            return self.exact.search(vector, count, allowed)
        old = self.compressed.search(vector, count, allowed)
        pks, scores = map(
            np.concatenate, zip(self.exact.search(vector, count, allowed), old, strict=True)
        )
        pks, first = np.unique(pks, return_index=True)
        return best(pks, scores[first], count)


class Follower:
    def __init__(
        self, catalogue: Catalogue, name: FeedName, folder: Path, gpu: int | None, exact_limit: int
    ) -> None:
        self._catalogue, self._feed, self._path = (
            catalogue,
            FEEDS[name],
            folder / f"{name}.snapshot",
        )
        self._kind = kind = self._feed.kind
        self._gpu, self._exact_limit = gpu, exact_limit
        self._lock, self._saving = threading.Lock(), threading.Lock()
        self._snapshot = self._read_snapshot()
        with catalogue.read() as reader:
            self._owner = reader.state.vector_space(kind)
            backlog = self._feed.slots * views.count_changes(
                reader, kind, self._snapshot.sequence if self._snapshot else 0
            )
        if self._snapshot and not self._snapshot.has_index:
            backlog += len(self._snapshot.pks)
        if backlog > exact_limit:
            log.info("Building the index of the %s. A million take a few minutes.", name)
            self._write_snapshot()
        self._tiers, self._sequence = self._opened(self._snapshot)
        self._unsaved, self._rest_until = 0, 0.0

    @property
    def device(self) -> str:
        return "cpu" if self._tiers.compressed else self._tiers.exact.device

    @property
    def method(self) -> str:
        return "compressed" if self._tiers.compressed else "exact"

    def _read_snapshot(self) -> Snapshot | None:
        try:
            with self._path.open("rb") as file, self._catalogue.read() as reader:
                found, state = Snapshot(file), reader.state
            if found.owner != state.vector_space(self._kind) or found.sequence > state.sequence:
                raise ValueError("it belongs to other data")
            return found
        except FileNotFoundError:
            return None
        except (OSError, ValueError) as error:
            log.warning(
                "Rebuilding from the catalogue, since %s is unusable: %s", self._path, error
            )
            with suppress(OSError):
                self._path.unlink()
            return None

    def _opened(self, snapshot: Snapshot | None) -> tuple[Tiers, int]:
        exact = ExactIndex(self._gpu)
        if snapshot is None:
            return Tiers(exact), 0
        if snapshot.has_index and len(snapshot.pks) > self._exact_limit:
            # Regions only pick candidates, so their rough scores will do, and spare the disk.
            rescores = self._feed.slots == 1
            index = CompressedIndex(snapshot.read_index(), snapshot.pks, snapshot.vectors, rescores)
            return Tiers(exact, index), snapshot.sequence
        for pks, vectors in snapshot.rows():
            exact.apply(list(zip(pks.tolist(), vectors, strict=True)))
        return Tiers(exact), snapshot.sequence

    def _is_own(self, reader: Reader) -> bool:
        return reader.state.vector_space(self._kind) == self._owner

    def current(self, known: int | None = None) -> Tiers:
        """The prefilter, with every write that any process has finished, or those up to `known`."""
        with self._lock:
            if known is not None and known <= self._sequence:
                return self._tiers
        with self._lock, self._catalogue.read() as reader:
            if reader.state.sequence > self._sequence and self._is_own(reader):
                for chunk in self._feed.changes(reader, after=self._sequence):
                    self._tiers.apply(chunk)
                    self._unsaved += len(chunk)
                self._sequence = reader.state.sequence
            return self._tiers

    def _write_snapshot(self) -> bool:
        old = self._snapshot
        try:
            with self._catalogue.read() as reader:
                if not self._is_own(reader):
                    return False
                self._snapshot = write_snapshot(
                    self._path,
                    old,
                    self._feed.changes(reader, after=old.sequence if old else 0),
                    owner=self._owner,
                    sequence=reader.state.sequence,
                    exact_limit=self._exact_limit,
                )
        except StorageError as error:
            log.warning("No snapshot was saved, so the next start is slower: %s", error)
        return self._snapshot is not old

    def maintain(self, closing: bool = False) -> None:
        """Save a snapshot if that is worth it, and swap its index in. Searches go on meanwhile."""
        with self._saving, suppress(StorageError):
            tiers, slots = self.current(), self._feed.slots
            has_outgrown = len(tiers.exact) > self._exact_limit
            is_due = has_outgrown or self._unsaved >= _CHANGES_WORTH_A_SNAPSHOT * slots
            is_due = is_due and time.monotonic() > self._rest_until
            if not (is_due or (closing and self._unsaved and not tiers.compressed)):
                return
            with one_faiss_thread():
                if not self._write_snapshot():
                    self._rest_until = time.monotonic() + _REST_AFTER_FAILURE_SECONDS
                    return
            self._unsaved = 0
            if (has_outgrown or tiers.compressed) and not closing:
                opened = self._opened(self._snapshot)
                with self._lock:
                    self._tiers, self._sequence = opened

    def differences(self) -> int:
        """How many vectors differ from the catalogue's."""
        if (snapshot := self._snapshot) is None:
            return 0
        order, wrong = np.argsort(snapshot.pks), 0
        keys = np.append(snapshot.pks[order], -1)  # Where a key that is past them all lands.
        with self._catalogue.read() as reader:
            since = self._feed.changes(reader, after=snapshot.sequence)
            changed = {pk for chunk in since for pk, _ in chunk}
            unmet = ~np.isin(keys[:-1], list(changed))
            for chunk in self._feed.changes(reader, after=0):
                due = {pk: own for pk, own in chunk if own is not None and pk not in changed}
                places = np.searchsorted(keys[:-1], list(due))
                for (pk, vector), at in zip(due.items(), places.tolist(), strict=True):
                    if is_there := keys[at] == pk:
                        unmet[at] = False
                    wrong += not (is_there and np.array_equal(snapshot.vectors[order[at]], vector))
        return wrong + int(unmet.sum())

    def rebuild(self) -> None:
        with self._saving:
            self._snapshot = None
            self._write_snapshot()
            opened = self._opened(self._snapshot)
            with self._lock:
                self._tiers, self._sequence = opened

    def close(self) -> None:
        self.maintain(closing=True)
