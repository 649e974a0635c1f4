"""A light, steady load of searches, uploads and queued batches, which notes every answer."""

import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import httpx

from tests.support.api import batch, upload
from tests.support.photos import blotches
from tests.support.servers import wait_until

_MOST_ROUNDS, _MOST_SECONDS = 1000, 600
_seeds = itertools.count()


@dataclass
class Request:
    kind: str
    began: float
    seconds: float | None = None
    status: int | None = None  # It stays None if no answer comes.


class Load:
    def __init__(self, http):
        self._http, self._stop = http, threading.Event()
        self.requests, self.uploads, self.jobs = [], {}, {}

    def __enter__(self):
        # A write that a frozen replica has taken hangs, so each kind has two clients.
        pauses = {self.search: 1.5, self.upload: 5, self.queue: 10}
        self._pool = ThreadPoolExecutor(2 * len(pauses))
        self._clients = [
            self._pool.submit(self._repeat, send, pause, delay)
            for send, pause in pauses.items()
            for delay in (0, pause / 2)
        ]
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._pool.shutdown()
        for each in self._clients:
            each.result()

    def _repeat(self, send, pause, delay):
        deadline = time.monotonic() + _MOST_SECONDS
        for seconds in (delay, *[pause] * _MOST_ROUNDS):
            if self._stop.wait(seconds) or time.monotonic() > deadline:
                return
            send()

    def timed(self, kind, send):
        self.requests.append(request := Request(kind, time.monotonic()))
        try:
            request.status = (response := send()).status_code
        except httpx.TransportError:
            response = None
        request.seconds = time.monotonic() - request.began
        return request, response

    def search(self, http=None):
        query = {"query": "a red cup"}
        return self.timed(
            "search", lambda: (http or self._http).post("/v1/search/text", json=query)
        )[0]

    def upload(self, http=None):
        name, data = f"upload-{(seed := next(_seeds))}", blotches(seed)
        request, _ = self.timed("upload", lambda: upload(http or self._http, data, id=name))
        if request.status in (200, 201):
            self.uploads[name] = data
        return request

    def queue(self, http=None):
        files = {f"line-{seed}": blotches(seed) for seed in itertools.islice(_seeds, 2)}
        lines, headers = [{"id": name, "file": name} for name in files], {"Prefer": "respond-async"}
        request, response = self.timed(
            "batch", lambda: batch(http or self._http, lines, files, headers)
        )
        if request.status == 202:
            self.jobs[response.headers["location"]] = files
        return request

    def ended(self, *kinds):
        """Wait for every request of these kinds that has begun, and return them all."""
        begun = [request for request in self.requests if request.kind in kinds]
        wait_until(lambda: all(request.seconds is not None for request in begun))
        return begun
