"""One thread runs the models. Searches go first, and calls of one function share a batch."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack
from contextvars import ContextVar
from enum import IntEnum
from functools import partial
from typing import Any, NamedTuple, TypeVar

from more_itertools import chunked

from crosslens.inference.turns import LONG_SECONDS, Turn, current_turn, give_way
from crosslens_errors import BusyError
from crosslens_models import downloads
from crosslens_models.backbones.preemption import preempted_by

In = TypeVar("In")
Out = TypeVar("Out")

# The event is set when the current request's client has left, so that its work is dropped.
client_left: ContextVar[threading.Event | None] = ContextVar("client_left", default=None)
_STARVATION_SECONDS = 2  # After this, other work starts even if searches never stop coming.
_POLL_SECONDS = 0.002
_MAX_DEPTH = 3  # So many interrupted batches may lie under the one that runs.


class Priority(IntEnum):
    SEARCH = 0
    WRITE = 1
    BACKGROUND = 2


class _Job(NamedTuple):
    function: Callable[[list[Any]], Sequence[Any]]
    batch_size: int
    item: Any
    future: Future[Any]
    abandoned: threading.Event | None
    turn: Turn


class ModelQueue:
    def __init__(self) -> None:
        self._waiting: list[deque[_Job]] = [deque() for _ in Priority]
        self._passed_over_since = [time.monotonic() for _ in Priority]
        self._changed = threading.Condition()
        self._closed = False
        self._thread = threading.Thread(target=self._work, name="models", daemon=True)
        self._thread.start()

    def map(
        self,
        function: Callable[[list[In]], Sequence[Out]],
        items: Sequence[In],
        priority: Priority,
        batch_size: int,
    ) -> list[Out]:
        """Run `function` on the items, in batches that may also hold other callers' items.

        A caller has only one batch in the queue at a time, so callers take turns.
        """
        turn, left, results = current_turn.get() or Turn(LONG_SECONDS), client_left.get(), []
        for batch in chunked(items, batch_size):
            give_way()
            jobs = [_Job(function, batch_size, item, Future(), left, turn) for item in batch]
            turn.stop_clock()
            try:
                self._add(jobs, priority)
                wait([job.future for job in jobs])
            finally:
                turn.start_clock()
            results += [job.future.result() for job in jobs]
        return results

    def waiting(self) -> int:
        return sum(map(len, self._waiting))

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        with downloads.abandoned():
            self._thread.join()

    def _add(self, jobs: list[_Job], priority: Priority) -> None:
        with self._changed:
            if self._closed:
                raise BusyError("The model is stopping or changing. Try again shortly.")
            if not self._waiting[priority]:
                self._passed_over_since[priority] = time.monotonic()
            self._waiting[priority].extend(jobs)
            self._changed.notify()

    def _work(self) -> None:
        while (priority := self._next_priority()) is not None:
            self._run(self._take_batch(priority), priority, 0)
            self._passed_over_since[priority] = time.monotonic()

    def _next_priority(self) -> Priority | None:
        with self._changed:
            self._changed.wait_for(lambda: self._closed or any(self._waiting))
            ready = [priority for priority in Priority if self._waiting[priority]]
            overdue = time.monotonic() - _STARVATION_SECONDS
            starved = [level for level in ready if self._passed_over_since[level] < overdue]
            return next(iter(starved or ready), None)

    def _take_batch(self, priority: Priority, ahead_of: Turn | None = None) -> list[_Job]:
        batch, others = list[_Job](), list[_Job]()
        with self._changed:
            jobs = self._waiting[priority]
            while jobs and not (batch and len(batch) == batch[0].batch_size):
                job = jobs.popleft()
                if job.abandoned and job.abandoned.is_set():
                    job.future.set_exception(BusyError("The client left before its turn."))
                    continue
                is_due = ahead_of is None or job.turn.is_ahead_of(ahead_of)
                fits = not batch or job.function == batch[0].function
                (batch if is_due and fits else others).append(job)
            jobs.extendleft(reversed(others))
        return batch

    def _interrupt(self, batch: list[_Job], priority: Priority, depth: int) -> None:
        """Let the searches that are ahead of a batch finish, between two layers of its pass."""
        turn, *others = sorted({job.turn for job in batch}, key=lambda turn: turn.seconds)

        def serve_searches(_awaited: Turn) -> None:
            with self._changed:
                if not (urgent := self._take_batch(Priority.SEARCH, ahead_of=turn)):
                    self._changed.wait(_POLL_SECONDS)
            self._run(urgent, Priority.SEARCH, depth + 1)

        with ExitStack() as pauses:
            for other in others:
                pauses.enter_context(other.paused())
            turn.give_way(serve_searches)
            if priority != Priority.SEARCH:  # Even a long search gets a turn before a write.
                pauses.enter_context(turn.paused())
                for _ in range(len(self._waiting[Priority.SEARCH])):
                    self._run(self._take_batch(Priority.SEARCH), Priority.SEARCH, depth + 1)

    def _run(self, batch: list[_Job], priority: Priority, depth: int) -> None:
        if not batch:
            return
        for job in batch:
            job.turn.start_clock()
        interrupt = partial(self._interrupt, batch, priority, depth)
        try:
            with preempted_by(interrupt if depth < _MAX_DEPTH else None):
                results = batch[0].function([job.item for job in batch])
        except Exception as error:
            if len(batch) == 1:
                batch[0].future.set_exception(error)
                return
        else:
            for job, result in zip(batch, results, strict=True):
                job.future.set_result(result)
            return
        # Halving finds the one bad item, and also gets past a GPU that ran out of memory.
        self._run(batch[: len(batch) // 2], priority, depth)
        self._run(batch[len(batch) // 2 :], priority, depth)
