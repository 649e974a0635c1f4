import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from crosslens.inference.model_queue import ModelQueue, Priority, client_left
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
