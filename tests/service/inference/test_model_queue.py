import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from crosslens.inference import turns
from crosslens.inference.model_queue import ModelQueue, Priority, client_left
from crosslens.inference.turns import LONG_SECONDS, Turn, current_turn, give_way
from crosslens_errors import BusyError
from crosslens_models.backbones.preemption import allow_preemption
from tests.support.servers import wait_until


class BlockedQueue:
    """The queue's thread is busy with background work until the `with` block ends."""

    def __init__(self, gives_way=False):
        self.queue, self.pool, self.ran = ModelQueue(), ThreadPoolExecutor(8), []
        self.started, self.release, self.gives_way = threading.Event(), threading.Event(), gives_way

    def _block(self, items):
        self.started.set()
        self.release.wait()
        if self.gives_way:
            allow_preemption()
        self.ran.append("blocked")
        return items

    def record(self, items):
        if "bad" in items:
            raise ValueError("bad")
        self.ran.append(items)
        return items

    def send(self, item, priority, left=None):
        def send():
            client_left.set(left)
            return self.queue.map(self.record, [item], priority, 4)

        before, future = self.queue.waiting(), self.pool.submit(send)
        wait_until(lambda: self.queue.waiting() > before)
        return future

    def __enter__(self):
        self.pool.submit(self.queue.map, self._block, [0], Priority.BACKGROUND, 1)
        self.started.wait()
        return self

    def __exit__(self, *_):
        self.release.set()
        self.pool.shutdown()
        self.queue.close()


@pytest.mark.parametrize("gives_way", [False, True])
def test_searches_go_first_in_one_batch_even_between_layers(gives_way):
    with BlockedQueue(gives_way) as blocked:
        for item, priority in (
            ("w", Priority.WRITE),
            ("s1", Priority.SEARCH),
            ("s2", Priority.SEARCH),
        ):
            blocked.send(item, priority)
    assert blocked.ran == [*["blocked", ["s1", "s2"]][:: -1 if gives_way else 1], ["w"]]


def test_one_bad_item_fails_alone():
    with BlockedQueue() as blocked:
        good, bad = (blocked.send(item, Priority.SEARCH) for item in ("good", "bad"))
    assert (good.result(), type(bad.exception())) == (["good"], ValueError)


def test_work_whose_client_has_left_is_dropped():
    with BlockedQueue() as blocked:
        dropped = blocked.send("s", Priority.SEARCH, left := threading.Event())
        left.set()
    assert (blocked.ran, type(dropped.exception())) == (["blocked"], BusyError)


def test_callers_take_turns():
    with BlockedQueue() as blocked:
        blocked.pool.submit(blocked.queue.map, blocked.record, ["a", "b", "c"], Priority.SEARCH, 1)
        wait_until(blocked.queue.waiting)
        blocked.send("s", Priority.SEARCH)
    assert blocked.ran[:2] == ["blocked", ["a"]] and blocked.ran[2][0] == "s"


@contextmanager
def search_of(seconds, is_search=True):
    """Act as a search that has worked for so long."""
    token = current_turn.set(turn := Turn(seconds))
    turn.begin(is_search)
    try:
        yield turn
    finally:
        turn.end()
        current_turn.reset(token)


@pytest.mark.parametrize("in_the_model", [False, True])
def test_a_long_search_keeps_still_until_a_short_one_has_ended(in_the_model, monkeypatch):
    for name in ("LONG_SECONDS", "_MAX_PAUSE_SECONDS"):  # A busy machine mustn't end the pause.
        monkeypatch.setattr(turns, name, 100)
    queue, ran, working, arrived = ModelQueue(), [], threading.Event(), threading.Event()

    def work(items):
        working.set()
        arrived.wait()
        (allow_preemption if in_the_model else give_way)()
        ran.append("long")
        return items

    def long_search():
        with search_of(200):
            queue.map(work, [0], Priority.SEARCH, 1) if in_the_model else work([0])

    with ThreadPoolExecutor() as pool:
        pool.submit(long_search)
        working.wait()
        with search_of(0):
            arrived.set()
            for step in ("encode", "rerank"):
                queue.map(lambda items: [ran.extend(items)], [step], Priority.SEARCH, 1)
    queue.close()
    assert ran == ["encode", "rerank", "long"]


def test_a_stuck_search_holds_nobody_up_for_long(monkeypatch):
    with search_of(LONG_SECONDS - 0.05) as working, search_of(200):
        give_way()
        assert working.seconds >= LONG_SECONDS
    monkeypatch.setattr(turns, "_MAX_PAUSE_SECONDS", 0.05)
    with search_of(0) as waiting, search_of(200) as long:
        waiting.stop_clock()
        give_way()
        assert waiting.is_ahead_of(long)


def test_many_searches_that_interrupt_each_other_all_end():
    def work(items):
        for _ in range(5):
            threading.Event().wait(0.0005)
            allow_preemption()
        return items

    def search(number):
        priority = Priority(number % 5 % 3)
        with search_of(number % 7 / 10, priority == Priority.SEARCH):
            return queue.map(work, range(3), priority, 2)

    queue = ModelQueue()
    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(search, range(64), timeout=60)) == [[0, 1, 2]] * 64
    queue.close()
