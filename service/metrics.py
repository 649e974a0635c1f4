"""What `/metrics` reports."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.requests = Counter(
            "crosslens_requests",
            "Answers sent.",
            ["method", "route", "status"],
            registry=self.registry,
        )
        self.stages = Histogram(
            "crosslens_search_seconds",
            "Time in each stage of a search.",
            ["stage"],
            registry=self.registry,
        )
        self.encoded = Counter(
            "crosslens_encoded", "Inputs that the model ran on.", ["kind"], registry=self.registry
        )
        self.cache = Counter(
            "crosslens_region_cache",
            "Lookups of region features.",
            ["result"],
            registry=self.registry,
        )
        self.items = Gauge("crosslens_items", "Items stored.", ["kind"], registry=self.registry)
        for kind in ("image", "text"):
            self.encoded.labels(kind)
