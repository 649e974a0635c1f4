"""Deletes the cached regions that belong to no stored item.

A deletion clears the caches itself. This finds what that can't reach: the deletions of another
process, those made while Redis was down or a search was reading, and uploads that failed.
"""

import threading
import time
from contextlib import suppress
from functools import partial

from crosslens.collection.reloader import CollectionReloader
from crosslens.inference.caches import Caches
from crosslens_errors import UnavailableError
from crosslens_index.catalogue import views

_REST_FACTOR = 50  # Sweeping takes at most one part in so many of a core's time.


class CacheSweep:
    def __init__(self, reloader: CollectionReloader, caches: Caches) -> None:
        self._reloader, self._caches = reloader, caches
        self._swept_at: tuple[int, int] | None = None
        self._suspects: set[str] = set()

    def sweep(self) -> None:
        """A stray goes only when it is found twice, since an upload is cached before it commits."""
        caches = self._caches
        caches.expire_examples()
        with self._reloader.current().read() as reader:
            version = reader.state.sequence, caches.additions
            if version == self._swept_at and not self._suspects:
                return
            strays = caches.strays(reader.state, partial(views.stored_among, reader))
        if strays is not None:
            caches.delete(strays & self._suspects)
            self._swept_at, self._suspects = version, strays

    def work(self, stop: threading.Event) -> None:
        start = time.thread_time()
        with suppress(UnavailableError):  # Requests report that, and the next sweep catches up.
            self.sweep()
        stop.wait(_REST_FACTOR * (time.thread_time() - start))
