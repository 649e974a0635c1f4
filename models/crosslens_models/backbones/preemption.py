"""Lets a long pass of a model be interrupted between its layers, for more urgent work."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_urgent_work: ContextVar[Callable[[], None] | None] = ContextVar("urgent_work", default=None)


@contextmanager
def preempted_by(work: Callable[[], None] | None) -> Iterator[None]:
    token = _urgent_work.set(work)
    try:
        yield
    finally:
        _urgent_work.reset(token)


def allow_preemption() -> None:
    """Run the urgent work that is waiting, if there is any."""
    if work := _urgent_work.get():
        with preempted_by(None):
            work()
