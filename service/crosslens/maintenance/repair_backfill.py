"""This backfill encodes again whatever was stored with no record of its precision.

Such vectors may come from an int8 that ruined some pictures, and nothing in them tells which.
Items, ids and metadata aren't touched.
"""

import logging
import math
import secrets
from collections.abc import Iterator

from crosslens.collection.collection import Collection
from crosslens.inference.engine import Engine
from crosslens.maintenance.backfill import Backfill, BackfillReport, Due
from crosslens.maintenance.reencode import reencode
from crosslens_index.catalogue import Reader, representations
from crosslens_index.catalogue.records import ITEM_TYPES
from crosslens_index.catalogue.schema import Kind

log = logging.getLogger(__name__)
_BATCH_SIZE = 8
_MIN_RETRY_SECONDS, _PAUSE_PER_SECOND_WASTED = 10, 50

ViewKey = tuple[Kind, str]  # The string is the view's hash.


def _batches(collection: Collection, kind: Kind) -> Iterator[list[ViewKey]]:
    def between(start: str, end: str) -> Iterator[list[ViewKey]]:
        def read(reader: Reader, after: str) -> list[ViewKey]:
            find = representations.hashes_of_unknown_precision
            return [(kind, sha256) for sha256 in find(reader, kind, after, end, _BATCH_SIZE)]

        return collection.pages(read, start, lambda key: key[1])

    # Start at a random hash and wrap around, so that replicas which run at once share the work.
    start = secrets.token_hex(32)
    yield from between(start, "f" * 64)
    yield from between("", start)


class RepairBackfill(Backfill[ViewKey]):
    field, title = "repair", "Encoding again"

    def __init__(self, engine: Engine, in_background: bool = False) -> None:
        self._engine, self._must_log = engine, in_background

    def due(self, collection: Collection, cursor: int = 0) -> Due[ViewKey]:
        if cursor:  # A new write always records its precision, so only a retry finds more.
            return Due(0, [], cursor)
        kinds = collection.bundle.sides_on_siglip  # No other encoder ever ran in int8.
        with collection.read() as reader:
            total = sum(representations.count_of_unknown_precision(reader, kind) for kind in kinds)
        if total and self._must_log:
            log.info("Encoding %d pictures and texts again, in the background.", total)
            self._must_log = False
        batches = (batch for kind in kinds for batch in _batches(collection, kind))
        return Due(total, batches if total else [], cursor=1)

    def do(self, collection: Collection, batch: list[ViewKey]) -> int:
        kind, hashes = batch[0][0], [sha256 for _, sha256 in batch]
        with collection.read() as reader:
            items = representations.items_viewing(reader, ITEM_TYPES[kind], hashes)
            fingerprint = reader.state.fingerprint(kind)
        if new := reencode(collection, self._engine, collection.bundle, items).representations:
            with collection.write() as writer:
                for sha256, representation in new.items():
                    representations.put(writer, fingerprint, sha256, representation)
                # An item may have been deleted while it was being encoded.
                representations.drop_unviewed(writer, kind, list(new))
        return len(new.keys() & hashes)

    def retry_seconds(self, report: BackfillReport, seconds_taken: float) -> float:
        if not report.total:
            return math.inf
        wasted = 0 if report.done else seconds_taken
        return max(_MIN_RETRY_SECONDS, _PAUSE_PER_SECOND_WASTED * wasted)
