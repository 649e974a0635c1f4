"""The metrics that `/metrics` reports to Prometheus."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)

_UPLOAD_ROUTES = ("/v1/images", "/v1/texts", "/v1/batch")
_UPLOAD_BUCKETS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)


class Metrics:
    """No label names a collection or a key, since the report is of the whole server."""

    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._requests = Counter(
            "crosslens_requests", "Answers sent.", ["method", "route", "status"], registry=registry
        )
        self._stages = Histogram(
            "crosslens_search_seconds",
            "Time in each stage of a search.",
            ["stage"],
            registry=registry,
        )
        self._empty = Counter(
            "crosslens_empty_searches", "Searches that found nothing.", registry=registry
        )
        self._uploads = Histogram(
            "crosslens_upload_seconds",
            "Time from the start of a successful upload to its answer.",
            ["route"],
            buckets=_UPLOAD_BUCKETS,
            registry=registry,
        )
        self._waiting = Gauge(
            "crosslens_waiting_requests",
            "Requests that wait for the model or use it.",
            registry=registry,
        )
        self._encoded = Counter(
            "crosslens_encoded", "Inputs that the model ran on.", ["kind"], registry=registry
        )
        self._cache = Counter(
            "crosslens_region_cache", "Lookups of region features.", ["result"], registry=registry
        )
        self._items = Gauge(
            "crosslens_items", "Items in the default collection.", ["kind"], registry=registry
        )
        for kind in ("image", "text"):
            self._encoded.labels(kind)

    def count_request(self, method: str, route: str, status: int) -> None:
        self._requests.labels(method, route, status).inc()

    def time_request(self, method: str, route: str, status: int, seconds: float) -> None:
        if method == "POST" and route in _UPLOAD_ROUTES and 200 <= status < 300:
            self._uploads.labels(route).observe(seconds)

    def watch_waiting(self, count: Callable[[], int]) -> None:
        self._waiting.set_function(count)

    def count_empty(self) -> None:
        self._empty.inc()

    def count_encoded(self, kind: str, count: int = 1) -> None:
        self._encoded.labels(kind).inc(count)

    def count_lookups(self, result: str, count: int = 1) -> None:
        self._cache.labels(result).inc(count)

    def time_search(self, milliseconds: Mapping[str, float]) -> None:
        for stage, spent in milliseconds.items():
            self._stages.labels(stage).observe(spent / 1000)

    def report(self, items: Mapping[str, int]) -> bytes:
        for kind, count in items.items():
            self._items.labels(kind).set(count)
        return generate_latest(self._registry)


@dataclass
class Stopwatch:
    """A stopwatch adds up the time that one search spends in each stage."""

    milliseconds: dict[str, float] = field(default_factory=dict)

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        spent = 1000 * (time.perf_counter() - start)
        self.milliseconds[stage] = round(self.milliseconds.get(stage, 0) + spent, 2)
