"""Finds and mends what in a catalogue doesn't follow from its items."""

import sqlalchemy as sa

from index.catalogue import Reader, Writer
from index.records import Item
from index.schema import ITEMS, Kind, changes, fields


def file_faults(reader: Reader) -> list[str]:
    """Damage to SQLite's file, which only a backup can mend."""
    if reader.connection.dialect.name != "sqlite":
        return []
    found = reader.connection.exec_driver_sql("PRAGMA integrity_check(10)").scalars()
    return [line for line in found if line != "ok"]


def unlisted_keys(reader: Reader, kind: Kind) -> list[int]:
    """Items that the prefilter or the filters would never learn of."""
    pk = ITEMS[kind].c.pk
    logged, filed = (
        sa.exists().where(t.c.kind == kind, t.c.item_pk == pk) for t in (changes, fields)
    )
    return list(reader.connection.execute(sa.select(pk).where(~logged | ~filed)).scalars())


def relist(writer: Writer, item: Item) -> None:
    writer.set_fields(item)
    writer.log_change(item)
