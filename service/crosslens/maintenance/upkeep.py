"""Does the background work of all collections, with a fixed number of threads.

Each kind of work has one thread for the default collection, and one that goes round the others.
That opens a collection only if it has been written to, or if its work has asked to come back.
"""

import logging
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from crosslens.collection import lifecycle
from crosslens.collection.bin_expiry import drop_expired
from crosslens.collection.collections import Collections
from crosslens.collection.reloader import CollectionReloader
from crosslens.folders.shared_watch import SharedWatch
from crosslens.maintenance.background import Task, repeatedly
from crosslens.maintenance.cache_sweep import CacheSweep
from crosslens.maintenance.workers import MakeWorkers, Workers
from crosslens.settings import Settings
from crosslens_errors import CrosslensError, ModelChangedError, OutageError, StorageError
from crosslens_index.catalogue.collections import NoSuchCollectionError

log = logging.getLogger(__name__)
_BIN_SECONDS, _PAUSE_AFTER_FAILURE_SECONDS = 3600, 30
_TURN_SECONDS = 10  # A backfill then gives the next collection its turn.
_PAUSE_AFTER_OPENING_SECONDS = 0.05  # This keeps a start with many collections from opening all.


@dataclass
class _Chore:
    """One kind of work for one collection. It may return the seconds until it is due again."""

    work: Callable[[threading.Event], float | None]
    must_wait: Callable[[], bool] = bool
    revision: int | None = None
    due_at: float = 0
    failure: str | None = None

    def run_if_due(self, reloader: CollectionReloader, stop: threading.Event) -> None:
        revision = reloader.revision
        has_news = revision != self.revision and self.failure is None
        if not (has_news or time.monotonic() >= self.due_at) or self.must_wait():
            return
        try:
            with reloader.held():
                seconds = self.work(stop)
            self.failure = None
        except NoSuchCollectionError:
            seconds = None
        except ModelChangedError:  # Another process has switched. The reloader follows it.
            seconds = 0
        except OutageError:
            seconds = 0
        except Exception as error:
            if str(error) != self.failure and not stop.is_set():
                name, is_bug = reloader.record.name, not isinstance(error, CrosslensError)
                log.error("In the collection %r: %s", name, error, exc_info=is_bug)
            self.failure, seconds = str(error), _PAUSE_AFTER_FAILURE_SECONDS
        self.revision = revision
        self.due_at = time.monotonic() + (math.inf if seconds is None else seconds)
        if reloader.is_open and reloader.last_request is None:
            stop.wait(_PAUSE_AFTER_OPENING_SECONDS)


def _follow_model(reloader: CollectionReloader, _stop: threading.Event) -> float:
    reloader.refresh()  # This opens nothing, and may fail silently.
    return _PAUSE_AFTER_FAILURE_SECONDS


def _expire_bin(reloader: CollectionReloader, _stop: threading.Event) -> float:
    drop_expired(reloader.current())
    return _BIN_SECONDS


class Upkeep:
    def __init__(
        self, collections: Collections, settings: Settings, make_workers: MakeWorkers | None = None
    ) -> None:
        """Without `make_workers`, it follows other processes' changes but catches up on nothing."""
        self._collections, self._shared_watch = collections, SharedWatch(settings)
        self._make_workers = make_workers or (lambda *_: Workers())
        self._lock = threading.Lock()
        self._default = self._make_workers(collections.default, self._shared_watch)
        self._named: dict[CollectionReloader, tuple[Workers, dict[str, _Chore]]] = {}

    def workers_of(self, reloader: CollectionReloader) -> Workers:
        return self._default if reloader.record.is_default else self._state_of(reloader)[0]

    def _state_of(self, reloader: CollectionReloader) -> tuple[Workers, dict[str, _Chore]]:
        with self._lock:
            if reloader not in self._named:
                workers = self._make_workers(reloader, self._shared_watch)
                self._named[reloader] = workers, _chores(reloader, workers)
            return self._named[reloader]

    def _follow_collections(self, _stop: threading.Event) -> None:
        with self._lock:
            known = set(self._named)
        try:
            self._collections.follow()
        except StorageError as error:  # Requests report that, and the next round catches up.
            log.debug("The list of collections can't be read: %s", error)
        for reloader in known.difference(self._collections.named()):
            with self._lock:
                workers, _ = self._named.pop(reloader)
            if workers.watch:
                workers.watch.close()

    def _go_round(self, kind: str, stop: threading.Event) -> None:
        for reloader in self._collections.named():
            if not stop.is_set():
                self._state_of(reloader)[1][kind].run_if_due(reloader, stop)

    def tasks(self, serves: bool = True) -> list[Task]:
        """Return the tasks to run in the background. Only a process that `serves` has searches."""
        collections, default, workers = self._collections, self._collections.default, self._default
        repeated: list[Task] = [
            self._follow_collections,
            lambda _: collections.close_idle(),
            lambda _: lifecycle.finish_deletions(collections.root),
            lambda _: default.refresh(),
            *(worker.work for worker in workers.backfills),
            *([workers.upgrade.work] if workers.upgrade else []),
        ]
        kinds = list(_chores(default, workers))
        if serves:
            repeated += [
                lambda _: default.current().maintain_prefilters(),
                lambda _: drop_expired(default.current()),
                CacheSweep(collections).work,
            ]
        else:
            kinds = [kind for kind in kinds if kind not in ("prefilters", "bin")]
        repeated += [partial(self._go_round, kind) for kind in kinds]
        watches = [workers.watch.run, self._shared_watch.run] if workers.watch else []
        return [*map(repeatedly, repeated), *watches]


def _chores(reloader: CollectionReloader, workers: Workers) -> dict[str, _Chore]:
    first_revision = list[int | None]()

    def maintain_prefilters(_stop: threading.Event) -> None:
        """A start doesn't load the indexes of every collection, but a write has them follow."""
        first_revision[:] = first_revision or [reloader.revision]
        if reloader.last_request or first_revision != [reloader.revision]:
            reloader.current().maintain_prefilters()

    chores = {
        "model": _Chore(partial(_follow_model, reloader)),
        "prefilters": _Chore(maintain_prefilters),
        "bin": _Chore(partial(_expire_bin, reloader)),
    }
    for worker in workers.backfills:
        work = partial(worker.work, seconds=_TURN_SECONDS)
        chores[f"backfill {worker.backfill.field}"] = _Chore(work, worker.must_wait)
    if upgrade := workers.upgrade:
        chores["upgrade"] = _Chore(upgrade.work, upgrade.must_wait)
    if watch := workers.watch:
        chores["sources"] = _Chore(lambda _: watch.follow_sources())
    return chores
