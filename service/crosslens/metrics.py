"""The metrics that `/metrics` reports to Prometheus."""

import time
from collections.abc import Iterator, Mapping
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


class Metrics:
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
        self._encoded = Counter(
            "crosslens_encoded", "Inputs that the model ran on.", ["kind"], registry=registry
        )
        self._cache = Counter(
            "crosslens_region_cache", "Lookups of region features.", ["result"], registry=registry
        )
        self._items = Gauge("crosslens_items", "Items stored.", ["kind"], registry=registry)
        for kind in ("image", "text"):
            self._encoded.labels(kind)

    def count_request(self, method: str, route: str, status: int) -> None:
        self._requests.labels(method, route, status).inc()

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
