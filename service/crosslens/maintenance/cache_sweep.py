"""Deletes the cached regions that belong to no stored item.

A deletion clears the caches itself. This finds what that can't reach: the deletions of another
process, those made while Redis was down or a search was reading, and uploads that failed.
"""

import threading
import time
from contextlib import suppress
from functools import partial
from weakref import WeakKeyDictionary

from crosslens.collection.collections import Collections
from crosslens.collection.reloader import CollectionReloader
from crosslens_errors import CrosslensError, UnavailableError
from crosslens_index.catalogue import views

_REST_FACTOR = 50  # Sweeping takes at most one part in so many of a core's time.
_Version = tuple[int | None, int]


class CacheSweep:
    def __init__(self, collections: Collections) -> None:
        self._collections = collections
        self._swept_at = WeakKeyDictionary[CollectionReloader, _Version]()
        self._suspects = WeakKeyDictionary[CollectionReloader, set[str]]()

    def sweep(self) -> None:
        """A stray goes only when it is found twice, since an upload is cached before it commits."""
        default = self._collections.default
        default.engine.caches.expire_examples()
        with default.current().read() as reader:
            default.revision = reader.state.sequence
        due: dict[str, tuple[CollectionReloader, _Version]] = {}
        for reloader in (default, *self._collections.named()):
            version = reloader.revision, reloader.engine.caches.additions
            if version != self._swept_at.get(reloader) or self._suspects.get(reloader):
                due[reloader.record.place] = reloader, version
        for place, keys in ((due and default.engine.caches.keys_by_place(due)) or {}).items():
            reloader, version = due[place]
            with suppress(CrosslensError):  # One that is deleted or damaged holds up no other.
                strays = _strays(reloader, keys) if keys else set()
                reloader.engine.caches.delete(strays & self._suspects.get(reloader, set()))
                self._swept_at[reloader], self._suspects[reloader] = version, strays

    def work(self, stop: threading.Event) -> None:
        start = time.thread_time()
        with suppress(UnavailableError):  # Requests report that, and the next sweep catches up.
            self.sweep()
        stop.wait(_REST_FACTOR * (time.thread_time() - start))


def _strays(reloader: CollectionReloader, keys: list[str]) -> set[str]:
    with reloader.use() as collection, collection.read() as reader:
        stored_among = partial(views.stored_among, reader)
        return reloader.engine.caches.strays(reader.state, keys, stored_among)
