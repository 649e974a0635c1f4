"""The threads that work between a server's requests."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from crosslens_errors import CrosslensError, ModelChangedError, OutageError

log = logging.getLogger(__name__)
_INTERVAL_SECONDS, _PAUSE_AFTER_FAILURE_SECONDS = 1, 30

# A task must return soon after its event is set.
Task = Callable[[threading.Event], object]


def repeatedly(task: Task) -> Task:
    def repeat(stop: threading.Event) -> None:
        while not stop.wait(_INTERVAL_SECONDS):
            try:
                task(stop)
            except (OutageError, ModelChangedError):
                pass  # The next round tries again.
            except Exception as error:
                log.error("%s", error, exc_info=not isinstance(error, CrosslensError))
                stop.wait(_PAUSE_AFTER_FAILURE_SECONDS)

    return repeat


@contextmanager
def in_background(tasks: Sequence[Task]) -> Iterator[None]:
    """Run each task on a thread until the block ends."""
    stop = threading.Event()
    threads = [threading.Thread(target=task, args=[stop]) for task in tasks]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join()
