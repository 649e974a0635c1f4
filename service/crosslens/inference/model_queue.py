"""One thread runs the models. Searches go first, and calls of one function share a batch."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextvars import ContextVar
from enum import IntEnum
from typing import Any, NamedTuple, TypeVar

from crosslens_errors import BusyError
from crosslens_models.backbones.preemption import preempted_by

In = TypeVar("In")
Out = TypeVar("Out")

# The event is set when the current request's client has left, so that its work is dropped.
client_left: ContextVar[threading.Event | None] = ContextVar("client_left", default=None)
_STARVATION_SECONDS = 2  # After this, other work starts even if searches never stop coming.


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
        """Run `function` on the items, in batches that may also hold other callers' items."""
        if not items:
            return []
        jobs = [_Job(function, batch_size, item, Future(), client_left.get()) for item in items]
        with self._changed:
            if self._closed:
                raise BusyError("The model is stopping or changing. Try again shortly.")
            if not self._waiting[priority]:
                self._passed_over_since[priority] = time.monotonic()
            self._waiting[priority].extend(jobs)
            self._changed.notify()
        return [job.future.result() for job in jobs]

    def call(self, function: Callable[[], Out]) -> Out:
        return self.map(lambda _: [function()], [None], Priority.SEARCH, 1)[0]

    def waiting(self) -> int:
        return sum(map(len, self._waiting))

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join()

    def _work(self) -> None:
        while (priority := self._next_priority()) is not None:
            with preempted_by(None if priority == Priority.SEARCH else self._run_searches):
                self._run(self._take_batch(priority))
            self._passed_over_since[priority] = time.monotonic()

    def _next_priority(self) -> Priority | None:
        with self._changed:
            self._changed.wait_for(lambda: self._closed or any(self._waiting))
            ready = [priority for priority in Priority if self._waiting[priority]]
            overdue = time.monotonic() - _STARVATION_SECONDS
            starved = [level for level in ready if self._passed_over_since[level] < overdue]
            return next(iter(starved or ready), None)

    def _run_searches(self) -> None:
        for _ in range(len(self._waiting[Priority.SEARCH])):
            self._run(self._take_batch(Priority.SEARCH))

    def _take_batch(self, priority: Priority) -> list[_Job]:
        batch, others = list[_Job](), list[_Job]()
        with self._changed:
            jobs = self._waiting[priority]
            while jobs and not (batch and len(batch) == batch[0].batch_size):
                job = jobs.popleft()
                if job.abandoned and job.abandoned.is_set():
                    job.future.set_exception(BusyError("The client left before its turn."))
                else:
                    (others if batch and job.function != batch[0].function else batch).append(job)
            jobs.extendleft(reversed(others))
        return batch

    def _run(self, batch: list[_Job]) -> None:
        if not batch:
            return
        try:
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
        self._run(batch[: len(batch) // 2])
        self._run(batch[len(batch) // 2 :])
