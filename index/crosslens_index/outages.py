"""Keeps the state of a server that is out of reach, and logs its outage in two lines."""

import logging
import threading
import time
from collections.abc import Callable

from crosslens_errors import OutageError

log = logging.getLogger(__name__)
_PROBE_SECONDS = 0.2


class Outage:
    def __init__(self, server: str, answers: Callable[[], bool] | None = None) -> None:
        """During an outage, a thread calls `answers` until it is true, so no request has to try."""
        self._server, self._answers = server, answers
        self._lock, self._closed, self._since = threading.Lock(), threading.Event(), 0.0
        self.message: str | None = None  # It is None while the server answers.

    def begin(self, cause: object) -> OutageError:
        """Note that a call has failed, and return the error for it."""
        reason = str(cause).partition("\n")[0][:200].rstrip(".")
        message = f"{self._server} can't be reached: {reason}."
        with self._lock:
            if self.message is None:
                self.message, self._since = message, time.monotonic()
                log.warning("%s", message)
                if self._answers:
                    threading.Thread(target=self._probe, args=[self._answers], daemon=True).start()
        return OutageError(message)

    def end(self) -> None:
        with self._lock:
            if self.message is not None:
                self.message, seconds = None, time.monotonic() - self._since
                log.warning("%s answers again, after %.0f s.", self._server, seconds)

    def _probe(self, answers: Callable[[], bool]) -> None:
        while not self._closed.wait(_PROBE_SECONDS):
            if answers():
                return self.end()

    def close(self) -> None:
        self._closed.set()
