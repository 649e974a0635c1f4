"""Encodes again whatever was stored with no record of its precision.

Such vectors may come from an int8 that ruined some pictures, and nothing in them tells which. Each
page is a write of its own, so a repair resumes. Items, ids and metadata aren't touched.
"""

import logging
import math
import secrets
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

from crosslens.collection.collection import Collection
from crosslens.collection.live import Live
from crosslens.inference.engine import Engine
from crosslens.maintenance.reencode import reencode
from crosslens_index.catalogue import Reader, representations
from crosslens_index.catalogue.records import ITEM_TYPES
from crosslens_index.catalogue.schema import Kind

log = logging.getLogger(__name__)
_PAGE = 8
_LEAST_REST_SECONDS, _REST_PER_SECOND_WASTED = 10, 50


@dataclass(frozen=True)
class RepairReport:
    """Counts of distinct pictures and texts. Those that are `waiting` have no readable file."""

    total: int
    done: int = 0
    waiting: int = 0


def _count(collection: Collection, kinds: list[Kind]) -> int:
    with collection.read() as reader:
        return sum(representations.count_of_unknown_precision(reader, kind) for kind in kinds)


def _pages(collection: Collection, kind: Kind) -> Iterator[list[str]]:
    def between(start: str, up_to: str) -> Iterator[list[str]]:
        def read(reader: Reader, after: str) -> list[str]:
            return representations.hashes_of_unknown_precision(reader, kind, after, up_to, _PAGE)

        return collection.pages(read, start, lambda sha256: sha256)

    # From a random place and around, so that replicas which repair at once share the work.
    start = secrets.token_hex(32)
    yield from between(start, "f" * 64)
    yield from between("", start)


def repair(collection: Collection, engine: Engine) -> Iterator[RepairReport]:
    """One pass. It reports before the first page and after each, and may be left at any of them."""
    bundle = collection.bundle
    kinds = bundle.sides_on_siglip  # No other ever ran in int8.
    yield (report := RepairReport(_count(collection, kinds)))
    for kind in kinds if report.total else ():
        for hashes in _pages(collection, kind):
            with collection.read() as reader:
                items = representations.items_viewing(reader, ITEM_TYPES[kind], hashes)
                fingerprint = reader.state.fingerprint(kind)
            new = reencode(collection, engine, bundle, items).representations
            if new:
                with collection.write() as writer:
                    for sha256, representation in new.items():
                        representations.put(writer, fingerprint, sha256, representation)
                    representations.drop_unviewed(writer, kind, list(new))  # Deleted meanwhile.
            done = len(new.keys() & hashes)
            waiting = report.waiting + len(hashes) - done
            yield (report := replace(report, done=report.done + done, waiting=waiting))


class BackgroundRepair:
    """A server's. It tries again from time to time while any file is away."""

    def __init__(self, live: Live, engine: Engine) -> None:
        self._live, self._engine = live, engine
        self.report: RepairReport | None = None
        self._rest_until = 0.0

    def work(self, stop: threading.Event) -> None:
        if time.monotonic() < self._rest_until:
            return
        start, before = time.monotonic(), self.report.done if self.report else 0
        for now in repair(self._live.current(), self._engine):
            if now.total and not self.report:
                log.info("Encoding %d pictures and texts again, in the background.", now.total)
            if now.total or self.report:
                self.report = RepairReport(before + now.total, before + now.done, now.waiting)
            if stop.is_set():
                return
        wasted = 0 if now.done else time.monotonic() - start
        rest = max(_LEAST_REST_SECONDS, _REST_PER_SECOND_WASTED * wasted)
        self._rest_until = time.monotonic() + rest if now.total else math.inf
