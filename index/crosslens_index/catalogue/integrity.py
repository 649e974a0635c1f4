"""Find and repair what is damaged in a catalogue, or disagrees with its items.

SQLite has no checksums. Its indexes, the `fields` table and the hashes repeat what users gave, so
damage shows as a disagreement.
"""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import sqlalchemy as sa

from crosslens_index.catalogue import field_index, views
from crosslens_index.catalogue.fields import rows_of
from crosslens_index.catalogue.records import ImageItem, Item, TextItem
from crosslens_index.catalogue.schema import (
    ITEMS,
    ITEMS_WITH_VIEWS,
    VIEWS,
    Kind,
    changes,
    fields,
    state,
    tables,
)
from crosslens_index.catalogue.transactions import Reader, WriteTransaction


def file_faults(reader: Reader) -> list[str]:
    """Describe any damage to SQLite's file."""
    if not reader.on_sqlite:
        return []
    for table in tables.sorted_tables:  # The query fails if a column is gone.
        reader.run(sa.select(table).limit(0))
    report = reader.run(sa.text("PRAGMA integrity_check(10)")).scalars().all()
    orphans = reader.run(sa.text("PRAGMA foreign_key_check")).scalars().all()
    # Newer SQLites also compare the index of keywords with its table. That index can be rebuilt.
    lines = [str(line) for line in report if line != "ok" and "fts5" not in str(line).lower()]
    return lines or [f"a row of {table} refers to nothing" for table in sorted(set(orphans))]


def is_sequence_behind(reader: Reader) -> bool:
    return reader.state.sequence < reader.largest(changes.c.sequence)


def repair_sequence(writer: WriteTransaction) -> None:
    sequence = max(writer.state.sequence, writer.largest(changes.c.sequence))
    writer.run(state.update().values(sequence=sequence))


def find_inconsistent_items(
    reader: Reader, kind: Kind, items: Sequence[Item]
) -> tuple[list[Item], list[Item]]:
    """Return the items that are damaged, and those that a search or a filter would miss."""
    pk, pks = ITEMS[kind].c.pk, [item.pk for item in items]
    logged = sa.exists().where(changes.c.kind == kind, changes.c.view_pk == VIEWS[kind].c.pk)
    query = sa.select(pk).select_from(ITEMS_WITH_VIEWS[kind]).where(pk.in_(pks), ~logged)
    unlogged, stored_rows = set(reader.run(query).scalars()), defaultdict(list)
    rows = sa.select(fields).where(fields.c.item_pk.in_(pks), fields.c.kind == kind)
    for row in reader.run(rows):
        stored_rows[row.item_pk].append(row._asdict())
    damaged, unindexed = [], []
    for item, keywords in zip(items, field_index.expected_keywords(reader, items), strict=True):
        expected, stored = rows_of(item), stored_rows[item.pk]
        lost_values = _counted(stored, "name", "text") - _counted(expected, "name", "text")
        if lost_values or not _is_consistent(item):
            damaged.append(item)
        elif (
            item.pk in unlogged
            or _counted(stored, *expected[0]) != _counted(expected, *expected[0])
            or field_index.stored_keywords(reader, item) != keywords
        ):
            unindexed.append(item)
    return damaged, unindexed


def _counted(rows: list[dict[str, Any]], *columns: str) -> Counter[tuple[Any, ...]]:
    return Counter(tuple(row[name] for name in columns) for row in rows)


def _is_consistent(item: Item) -> bool:
    if isinstance(item, TextItem):
        return hashlib.sha256(item.text.encode()).hexdigest() == item.sha256
    assert isinstance(item, ImageItem)
    name_matches = item.name.endswith(item.file.get("name", ""))
    return name_matches and item.file.get("path", item.name) == item.name


def rebuild_item_indexes(writer: WriteTransaction, item: Item) -> None:
    """Put an item into the field index again, and have the prefilters read its vectors again."""
    field_index.put(writer, item)
    views.log_changes(writer, item.kind, views.of_item(writer, item))


def stored_id(reader: Reader, kind: Kind, pk: int) -> str:
    return _raw(reader, ITEMS[kind].c.id, pk)


def _raw(reader: Reader, column: sa.Column[Any], pk: int) -> str:
    query = sa.select(sa.cast(column, sa.LargeBinary if reader.on_sqlite else sa.Text))
    value = reader.run(query.where(column.table.c.pk == pk)).scalar()
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value or "")


def salvage_json(writer: WriteTransaction, kind: Kind, pk: int) -> bool:
    """Make an item readable, by keeping invalid JSON as text under the key `damaged`."""
    table, repaired = ITEMS[kind], {}
    for column in table.c:
        if isinstance(column.type, sa.JSON) and (text := _raw(writer, column, pk)):
            repaired[column.name] = {"damaged": text.replace("\0", "\ufffd")}
            with suppress(ValueError, RecursionError):
                if isinstance(json.loads(text), dict) and "\ufffd" not in text:
                    del repaired[column.name]
    if repaired:
        writer.run(table.update().filter_by(pk=pk).values(repaired))
    return bool(repaired)
