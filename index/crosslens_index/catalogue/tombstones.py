"""Record the folders' files that were deleted through the API, so that no scan adds them again."""

from dataclasses import asdict
from typing import Any

import sqlalchemy as sa

from crosslens_index.catalogue.records import Tombstone
from crosslens_index.catalogue.schema import tombstones
from crosslens_index.catalogue.transactions import Condition, Reader, WriteTransaction

_TOMBSTONES = sa.select(tombstones).order_by(tombstones.c.pk)


def find(reader: Reader, *where: Condition, **equal: Any) -> list[Tombstone]:
    rows = reader.select(_TOMBSTONES, tombstones, *where, **equal)
    return [Tombstone(**row) for row in rows.mappings()]


def put(writer: WriteTransaction, tombstone: Tombstone) -> None:
    """Insert a tombstone, or update the one with its key if that still exists."""
    values = {name: value for name, value in asdict(tombstone).items() if name != "pk"}
    change = tombstones.update().filter_by(pk=tombstone.pk) if tombstone.pk else tombstones.insert()
    writer.run(change.values(values))


def remove(writer: WriteTransaction, tombstone: Tombstone) -> None:
    writer.run(tombstones.delete().filter_by(pk=tombstone.pk))
