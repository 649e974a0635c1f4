"""Moves a collection up from an earlier edition of a shipped bundle, between a server's requests.

It is a reindex that never gives an item up. While any item can't be encoded again, the earlier
edition goes on serving all of them.
"""

import logging
import math
import shutil
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from crosslens.collection.collection import Collection
from crosslens.collection.reloader import CollectionReloader
from crosslens.collection.stored_bundle import REINDEX_LOCK
from crosslens.inference.engine import Engine
from crosslens.inference.model_queue import client_left
from crosslens.inference.turns import behind_searches
from crosslens.maintenance.reindex import Reindex, drop_old_encodings
from crosslens.settings import MEGABYTE, Settings
from crosslens_errors import CrosslensError, ModelChangedError, OutageError, StorageFullError
from crosslens_index.catalogue import sources

log = logging.getLogger(__name__)
_MIN_REST_SECONDS, _MAX_REST_SECONDS, _REST_PER_SECOND_COUNTING = 5, 3600, 50
_LOG_SECONDS, _PAUSE_FOR_WRITERS_SECONDS = 300, 0.05
_RESERVED_BYTES = 256 * MEGABYTE  # The move leaves this much of the disk for users' writes.


@dataclass(frozen=True)
class UpgradeReport:
    """Of the `total` items, some are `done` for the current edition of `model`.

    Some are `waiting` because they can't be read. If the move is held up, `reason` says why.
    """

    model: str
    total: int = 0
    done: int = 0
    waiting: int = 0
    reason: str | None = None


class UpgradeWorker:
    """Every server and worker has one. They take turns by a lock, and one of them switches."""

    def __init__(
        self,
        reloader: CollectionReloader,
        engine: Engine,
        settings: Settings,
        must_wait: Callable[[], bool] = lambda: False,
    ) -> None:
        self._reloader, self._engine, self._settings = reloader, engine, settings
        self._must_wait = must_wait
        self._bundle: tuple[str, bool] | None = None
        self._progress = UpgradeReport("")
        self._sources: list[tuple[bytes, int | None]] = []
        self._retry_at, self._rest_seconds = 0.0, _MIN_REST_SECONDS
        self._log_at, self._logged_reason = 0.0, ""

    def must_wait(self) -> bool:
        return self._must_wait()

    @property
    def report(self) -> UpgradeReport | None:
        """Return the progress, or None if no move is due."""
        name = self._settings.upgrade_model and self._reloader.superseded_by
        return replace(self._progress, model=name) if name else None

    def is_under_way(self) -> bool:
        return (report := self.report) is not None and report.reason is None

    def work(self, stop: threading.Event) -> float | None:
        """Take the next step, if one is due and no other process is taking it.

        Return in how many seconds another is due, or None if nothing is left to do.
        """
        collection = self._reloader.current()
        if collection.stored_bundle != self._bundle:
            self._bundle, self._retry_at = collection.stored_bundle, 0
        self._step(collection, stop)
        # After a switch, the encodings of the earlier edition have yet to be dropped.
        if self.report or self._reloader.current() is not collection:
            return max(0, self._retry_at - time.monotonic())
        return None

    def _step(self, collection: Collection, stop: threading.Event) -> None:
        client_left.set(stop)  # The model then drops this thread's work, even within a video.
        with suppress(ModelChangedError):  # Another process has switched. The reloader follows it.
            self._finish_last_move(collection, stop)
            report = self.report
            if not report or stop.is_set() or self._must_wait() or not self._is_due(collection):
                return
            try:
                self._take_turn(collection, report.model, stop)
            except OutageError:
                raise  # The next round tries again, with no rest.
            except Exception as error:
                if not (stop.is_set() or isinstance(error, ModelChangedError)):
                    self._hold(str(error), is_bug=not isinstance(error, CrosslensError))

    def _finish_last_move(self, collection: Collection, stop: threading.Event) -> None:
        def has_old_encodings() -> bool:
            with collection.read() as reader:
                return reader.has_flag("old_encodings")

        if has_old_encodings():
            with collection.lock(REINDEX_LOCK, wait=False) as has_lock:
                for _ in drop_old_encodings(collection) if has_lock and has_old_encodings() else ():
                    if stop.wait(_PAUSE_FOR_WRITERS_SECONDS):
                        return

    def _is_due(self, collection: Collection) -> bool:
        """A rest ends early once a scan finds that a disk has come or gone."""
        with collection.read() as reader:
            current = [(source.root, source.not_seen) for source in sources.list_sources(reader)]
        if current != self._sources:
            self._sources, self._retry_at, self._rest_seconds = current, 0, _MIN_REST_SECONDS
        return time.monotonic() >= self._retry_at

    def _take_turn(self, collection: Collection, name: str, stop: threading.Event) -> None:
        reindex = self._load(collection, name)
        with collection.lock(REINDEX_LOCK, wait=False) as has_lock:
            began = time.monotonic()
            total, lacking = reindex.count()
            self._progress = replace(self._progress, total=total, done=total - lacking)
            if not has_lock:
                self._progress = UpgradeReport(name, total, total - lacking)
                rest = _REST_PER_SECOND_COUNTING * (time.monotonic() - began)
                self._retry_at = time.monotonic() + max(rest, _MIN_REST_SECONDS)
                return
            with behind_searches():
                self._encode(reindex, name, stop)
            if stop.is_set() or self._waits_for_files(reindex, name) or not reindex.has_caught_up:
                return
            with collection.write() as writer:
                if collection.is_bundle_replaced(writer) or reindex.encode_rest(writer):
                    return
                reindex.switch(writer)
        log.info("The data has moved up to the current edition of the model %r.", name)
        self._reloader.refresh()

    def _load(self, collection: Collection, name: str) -> Reindex:
        reindex = Reindex(collection, self._engine, name)
        # If the new model can't run on this machine, that must show before the switch.
        self._engine.prepare_texts(reindex.bundle)
        self._engine.prepare_images(reindex.bundle)
        return reindex

    def _encode(self, reindex: Reindex, name: str, stop: threading.Event) -> None:
        self._check_room()
        total, seen = self._progress.total, self._progress.done
        for tried in reindex.encode_pass():
            seen, waiting = seen + tried, len(reindex.causes)
            if (done := seen - waiting) > self._progress.done:  # Only progress ends a hold-up.
                self._progress = UpgradeReport(name, total := max(total, seen), done, waiting)
                if time.monotonic() >= self._log_at:
                    log.info("Moving up to the new model: %d of %d items.", done, total)
                    self._log_at = time.monotonic() + _LOG_SECONDS
            if stop.is_set():
                return
            self._check_room()

    def _check_room(self) -> None:
        settings = self._settings
        free = math.inf if settings.database_url else shutil.disk_usage(settings.data_dir).free
        if free < _RESERVED_BYTES:
            raise StorageFullError(
                "The catalogue's disk is nearly full, and must hold the vectors of both editions. "
                "Free some space."
            )

    def _waits_for_files(self, reindex: Reindex, name: str) -> bool:
        # An unreadable item may since have been deleted, or been encoded from a copy.
        waiting = len(reindex.causes) and min(len(reindex.causes), reindex.count()[1])
        self._progress = replace(self._progress, waiting=waiting)
        if waiting:
            self._hold(
                f"{waiting} of the items can't be encoded again, and stay searchable meanwhile. "
                f"{next(iter(reindex.causes.values()))} To move up without them, run "
                f"`crosslens reindex --model {name}`."
            )
        return bool(waiting)

    def _hold(self, reason: str, is_bug: bool = False) -> None:
        """Rest, and for twice as long each time."""
        if reason != self._logged_reason:
            self._logged_reason = reason
            log.warning("The move up to the new model waits. %s", reason, exc_info=is_bug)
        self._progress = replace(self._progress, reason=reason)
        self._retry_at = time.monotonic() + self._rest_seconds
        self._rest_seconds = min(2 * self._rest_seconds, _MAX_REST_SECONDS)
