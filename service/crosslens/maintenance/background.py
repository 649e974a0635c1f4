"""The threads that work between a server's requests."""

import logging
import threading
from collections.abc import Callable, Sequence

from crosslens_errors import CrosslensError

log = logging.getLogger(__name__)
_CHORE_SECONDS, _REST_AFTER_FAILURE_SECONDS = 1, 30

# It ends soon after the event is set.
Task = Callable[[threading.Event], None]


def repeatedly(chore: Task) -> Task:
    def repeat(stop: threading.Event) -> None:
        while not stop.wait(_CHORE_SECONDS):
            try:
                chore(stop)
            except Exception as error:
                log.error("%s", error, exc_info=not isinstance(error, CrosslensError))
                stop.wait(_REST_AFTER_FAILURE_SECONDS)

    return repeat


class Background:
    def __init__(self, tasks: Sequence[Task]) -> None:
        self._stop = threading.Event()
        self._threads = [threading.Thread(target=task, args=[self._stop]) for task in tasks]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join()
