"""Keeps a thread that has lost a lock from writing.

PostgreSQL takes the locks of a process that has gone silent. If that wakes, PostgreSQL refuses the
transaction that was open, but not the next one, and no other store knows of the lock at all. So
every store calls `confirm_locks` just before it writes.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class _Held(threading.local):
    def __init__(self) -> None:
        self.checks: list[Callable[[], None]] = []


_held = _Held()


@contextmanager
def holding_lock(check: Callable[[], None]) -> Iterator[None]:
    """Note that this thread has a lock. `check` raises an error if that has been lost."""
    checks = _held.checks
    checks.append(check)
    try:
        yield
    finally:
        checks.remove(check)


def confirm_locks() -> None:
    for check in _held.checks:
        check()
