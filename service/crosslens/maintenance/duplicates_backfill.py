"""This backfill compares the pictures that look alike, and groups those that are copies."""

from crosslens.collection.collection import Collection
from crosslens.ingest.duplicates import group_with_copies
from crosslens.maintenance.backfill import Backfill, Due
from crosslens.settings import Settings
from crosslens_index.catalogue import duplicates


class DuplicatesBackfill(Backfill[str]):
    field, title = "duplicates", "Comparing pictures that look alike"

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def due(self, collection: Collection, cursor: int = 0) -> Due[str]:
        with collection.read() as reader:
            sequence, hashes = reader.state.sequence, duplicates.uncompared(reader, cursor)
        return Due(len(hashes), ([sha256] for sha256 in hashes), sequence)

    def do(self, collection: Collection, batch: list[str]) -> int:
        return sum(group_with_copies(collection, self._settings, sha256) for sha256 in batch)
