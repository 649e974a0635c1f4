"""Watches the sources of all named collections with one thread, and scans them with a few more.

A thread for each source would also take an inotify instance, of which Linux gives a user 128.
"""

import logging
import math
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor

from crosslens.folders.events import TICK_SECONDS, FolderEvents, Tree
from crosslens.folders.watch import SourceWatch
from crosslens.settings import Settings

log = logging.getLogger(__name__)
_SCANS_AT_ONCE, _PAUSE_AFTER_FAILURE_SECONDS = 4, 30
# Each scan opens its collection, so the rest between full scans grows with the number of sources.
_REST_PER_SOURCE_SECONDS, _MAX_REST_SECONDS = 5, 3600


class SharedWatch:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._added = settings, list[SourceWatch]()
        self._due: dict[SourceWatch, float] = {}
        self._scans: dict[SourceWatch, Future[float]] = {}
        self._trees: dict[SourceWatch, Tree] = {}
        self._events: FolderEvents | None = None

    def add(self, watch: SourceWatch) -> None:
        """Follow a source until its `stop` is set."""
        self._added.append(watch)

    def run(self, stop: threading.Event) -> None:
        with ThreadPoolExecutor(_SCANS_AT_ONCE, "watch") as pool:
            while not stop.is_set():
                self._start_due_scans(pool)
                try:
                    self._renew_events(stop)
                    self._take_events(stop)
                except Exception:
                    log.exception("Watching the named collections' folders failed.")
                    self._events, self._trees = None, {}
                    stop.wait(_PAUSE_AFTER_FAILURE_SECONDS)
            for watch in self._due:
                watch.stop.set()
            pool.shutdown(cancel_futures=True)
        if self._events:
            self._events.close()

    def _start_due_scans(self, pool: ThreadPoolExecutor) -> None:
        while self._added:
            self._due[self._added.pop(0)] = 0
        for watch in [watch for watch, scan in self._scans.items() if scan.done()]:
            due = self._next_full_scan(self._scans.pop(watch).result())
            self._due[watch] = min(self._due[watch], due)  # A change may have come meanwhile.
        for watch in [watch for watch in self._due if watch not in self._scans]:
            if watch.stop.is_set():
                del self._due[watch]
            elif self._due[watch] <= time.monotonic():
                self._scans[watch], self._due[watch] = pool.submit(watch.scan_once), math.inf

    def _next_full_scan(self, own_wish: float) -> float:
        if (seconds := self._settings.watch_seconds) is not None:
            return own_wish if seconds else math.inf
        rest = min(_REST_PER_SOURCE_SECONDS * len(self._due), _MAX_REST_SECONDS)
        return max(own_wish, time.monotonic() + rest)

    def _renew_events(self, stop: threading.Event) -> None:
        """Watch the folders that the last scans found. The old watch ends after the new begins."""
        if self._settings.watch_seconds == 0:
            return
        trees = {watch: tree for watch in self._due if (tree := watch.tree)}
        if trees == self._trees and not (self._events and self._events.is_stale):
            return
        events = FolderEvents(list(trees.values()), self._settings.data_dir.resolve(), stop)
        if self._events:
            self._take_events(stop)
            self._events.close()
        for watch, tree in trees.items():
            watch.warn(events.warning_of(tree))
            # This finds what changed before the watch began.
            if tree != self._trees.get(watch):
                self._due[watch] = 0
        self._events, self._trees = events, trees

    def _take_events(self, stop: threading.Event) -> None:
        if self._events is None:
            stop.wait(TICK_SECONDS)
        elif self._events.wait():
            for watch, tree in self._trees.items():
                if tree.root in self._events.changed and watch in self._due:
                    self._due[watch] = 0
