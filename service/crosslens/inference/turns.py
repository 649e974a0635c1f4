"""Requests take turns: one that has worked for long pauses while the short searches finish.

They compete for the model's thread, the cores and Python's global lock, so a fair order in the
model's queue isn't enough. A long request must also keep still between a search's calls.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

LONG_SECONDS = 0.5  # Nobody waits for a search that has worked for this long.
# A request works for this long before its first pause, and between two pauses.
_FIRST_SECONDS, _SLICE_SECONDS = 0.05, 0.01
_MAX_PAUSE_SECONDS = 1  # A search's clock stands still while it waits, so it may never run out.

_searches: set["Turn"] = set()


class Turn:
    """Counts the seconds that a request has worked, without those that it has waited."""

    def __init__(self, seconds: float = 0) -> None:
        # While the clock runs, the second value is the moment when it started.
        self._clock: tuple[float, float | None] = seconds, None
        self._next_pause, self._is_paused, self._ended = _FIRST_SECONDS, False, threading.Event()

    @property
    def seconds(self) -> float:
        seconds, since = self._clock
        return seconds if since is None else seconds + time.monotonic() - since

    def start_clock(self) -> None:
        self._clock = self.seconds, time.monotonic()

    def stop_clock(self) -> None:
        self._clock = self.seconds, None

    def begin(self, is_search: bool) -> None:
        self.start_clock()
        if is_search:
            _searches.add(self)

    def end(self) -> None:
        _searches.discard(self)
        self._ended.set()

    def wait(self, seconds: float) -> None:
        self._ended.wait(seconds)

    def is_ahead_of(self, other: "Turn") -> bool:
        """A paused search is ahead of nobody, so no two requests can wait for each other."""
        is_shorter = self.seconds < min(other.seconds, LONG_SECONDS)
        return is_shorter and not self._is_paused and self in _searches

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._is_paused = True
        self.stop_clock()
        try:
            yield
        finally:
            self._is_paused = False
            self.start_clock()

    def give_way(self, wait_for: Callable[["Turn"], None]) -> None:
        """Wait for the searches that are ahead now. Later ones wait, so nobody starves."""
        if self.seconds < self._next_pause:
            return
        if ahead := [search for search in _searches.copy() if search.is_ahead_of(self)]:
            deadline = time.monotonic() + _MAX_PAUSE_SECONDS
            with self.paused():
                for search in ahead:
                    while search.is_ahead_of(self) and time.monotonic() < deadline:
                        wait_for(search)
            self._next_pause = self.seconds + _SLICE_SECONDS


current_turn: ContextVar[Turn | None] = ContextVar("current_turn", default=None)


@contextmanager
def behind_searches() -> Iterator[None]:
    """Make background work give way as a long request does."""
    turn = Turn(LONG_SECONDS)
    turn.begin(is_search=False)
    token = current_turn.set(turn)
    try:
        yield
    finally:
        current_turn.reset(token)


def give_way() -> None:
    """Call this often in a request's long loops, where it holds no lock that a search needs."""
    if turn := current_turn.get():
        turn.give_way(lambda search: search.wait(_SLICE_SECONDS))
