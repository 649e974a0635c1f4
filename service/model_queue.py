"""The one thread that runs the models: searches first, and like work in batches."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from enum import IntEnum
from typing import Any, NamedTuple, TypeVar

from service.errors import BusyError

In = TypeVar("In")
Out = TypeVar("Out")


class Priority(IntEnum):
    SEARCH = 0
    WRITE = 1
    BACKGROUND = 2


class _Job(NamedTuple):
    function: Callable[[list[Any]], Sequence[Any]]
    batch_size: int
    item: Any
    future: Future[Any]


class ModelQueue:
    def __init__(self) -> None:
        self._waiting: list[deque[_Job]] = [deque() for _ in Priority]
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
        """Items that wait for the same function share a batch, whoever sent them."""
        jobs = [_Job(function, batch_size, item, Future()) for item in items]
        with self._changed:
            if self._closed:
                raise BusyError("The service is stopping. Try again when it is back.")
            self._waiting[priority].extend(jobs)
            self._changed.notify()
        return [job.future.result() for job in jobs]

    def call(self, function: Callable[[], Out]) -> Out:
        return self.map(lambda _: [function()], [None], Priority.SEARCH, 1)[0]

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join()

    def _work(self) -> None:
        while batch := self._next_batch():
            self._run(batch)

    def _next_batch(self) -> list[_Job]:
        with self._changed:
            self._changed.wait_for(lambda: self._closed or any(self._waiting))
            jobs = next(filter(None, self._waiting), None)
            if jobs is None:
                return []
            first = jobs[0]
            batch: list[_Job] = []
            while jobs and jobs[0].function == first.function and len(batch) < first.batch_size:
                batch.append(jobs.popleft())
            return batch

    def _run(self, batch: list[_Job]) -> None:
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
