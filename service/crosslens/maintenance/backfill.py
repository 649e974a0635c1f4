"""A backfill makes what stored items lack, in small writes, so it can be stopped and resumed."""

import math
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from tqdm import tqdm

from crosslens.collection.collection import Collection
from crosslens.collection.reloader import CollectionReloader
from crosslens.inference.turns import behind_searches
from crosslens_errors import InputError, NotFoundError

Key = TypeVar("Key")
_RETRY_SECONDS, _POLL_SECONDS = 3600, 1


@dataclass(frozen=True)
class BackfillReport:
    """Of the `total`, some are `done`, and some are `waiting` because their file can't be read."""

    total: int = 0
    done: int = 0
    waiting: int = 0


@dataclass(frozen=True)
class Due(Generic[Key]):
    total: int
    batches: Iterable[list[Key]]
    cursor: int  # Give this to `due` to find only what has become due since.


class Backfill(ABC, Generic[Key]):
    field: str  # This field of `/v1/info` has its report.
    title: str

    @abstractmethod
    def due(self, collection: Collection, cursor: int = 0) -> Due[Key]: ...

    @abstractmethod
    def do(self, collection: Collection, batch: list[Key]) -> int:
        """Process a batch, and return how many of its keys are done."""

    def retry_seconds(self, report: BackfillReport, seconds_taken: float) -> float:
        """Return how long after this pass a server should start over."""
        return _RETRY_SECONDS if report.waiting else math.inf

    def run(self, collection: Collection, due: Due[Key] | None = None) -> Iterator[BackfillReport]:
        """Make one pass, with a report before the first batch and after each."""
        due, done, tried = due or self.due(collection), 0, 0
        yield BackfillReport(due.total)
        for batch in due.batches:
            # These errors mean that the file is away, changed or damaged.
            with behind_searches(), suppress(InputError, NotFoundError):
                done += self.do(collection, batch)
            tried += len(batch)
            yield BackfillReport(due.total, done, tried - done)

    def run_with_progress_bar(self, collection: Collection) -> BackfillReport:
        with tqdm(desc=self.title, delay=1, mininterval=1) as progress:
            for report in self.run(collection):
                progress.total = report.total
                progress.update(report.done + report.waiting - progress.n)
        return report


class BackfillWorker:
    """A worker runs a backfill in the background, and pauses while `must_wait` is true."""

    def __init__(
        self,
        backfill: Backfill[Any],
        reloader: CollectionReloader,
        must_wait: Callable[[], bool] = lambda: False,
    ) -> None:
        self.backfill, self._reloader, self.must_wait = backfill, reloader, must_wait
        self.report = BackfillReport()
        self._cursor, self._waiting_before_cursor, self._retry_at = 0, 0, math.inf

    def work(self, stop: threading.Event, seconds: float = math.inf) -> float:
        """Make one pass over what has become due, or over everything if a retry is due.

        With `seconds`, it breaks off instead of pausing, and once it has worked for that long.
        Return in how many seconds it has more to do, if nothing is written until then.
        """
        if self.must_wait():
            return 0
        if (start := time.monotonic()) > self._retry_at:
            self._cursor, self._waiting_before_cursor, self._retry_at = 0, 0, math.inf
        collection = self._reloader.current()
        due = self.backfill.due(collection, self._cursor)
        done, waiting = self.report.done, self._waiting_before_cursor
        for report in self.backfill.run(collection, due):
            total = done + waiting + report.total
            self.report = BackfillReport(total, done + report.done, waiting + report.waiting)
            # A pass that starts over meets the unreadable items again, so it must get past some.
            is_over = report.done and time.monotonic() - start > seconds
            if is_over or (seconds < math.inf and self.must_wait()):
                return 0
            while self.must_wait() and not stop.is_set():
                stop.wait(_POLL_SECONDS)
            if stop.is_set() or self._reloader.current() is not collection:
                return 0
        self._cursor, self._waiting_before_cursor = due.cursor, self.report.waiting
        end = time.monotonic()
        self._retry_at = min(self._retry_at, end + self.backfill.retry_seconds(report, end - start))
        return self._retry_at - end
