"""Finds what in a catalogue is damaged, or doesn't follow from its items.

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

from crosslens_index.catalogue import views
from crosslens_index.catalogue.field_index import due_words, file_item, filed_words
from crosslens_index.catalogue.fields import rows_of
from crosslens_index.catalogue.reader import Reader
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
from crosslens_index.catalogue.writer import Writer


def file_faults(reader: Reader) -> list[str]:
    """Damage to SQLite's file."""
    if not reader.on_sqlite:
        return []
    for table in tables.sorted_tables:  # It fails if a column is gone.
        reader.run(sa.select(table).limit(0))
    found = reader.run(sa.text("PRAGMA integrity_check(10)")).scalars().all()
    orphans = reader.run(sa.text("PRAGMA foreign_key_check")).scalars().all()
    # Newer SQLites also compare the index of keywords with its table. That one can be rebuilt.
    lines = [str(line) for line in found if line != "ok" and "fts5" not in str(line).lower()]
    return lines or [f"a row of {table} refers to nothing" for table in sorted(set(orphans))]


def _last_change(reader: Reader) -> int:
    return reader.run(sa.select(sa.func.max(changes.c.sequence))).scalar() or 0


def is_count_behind(reader: Reader) -> bool:
    return reader.state.sequence < _last_change(reader)


def catch_up_count(writer: Writer) -> None:
    writer.run(state.update().values(sequence=max(writer.state.sequence, _last_change(writer))))


def compare_copies(
    reader: Reader, kind: Kind, items: Sequence[Item]
) -> tuple[list[Item], list[Item]]:
    """Those that have changed by themselves, and those that a search or a filter would miss."""
    pk, pks = ITEMS[kind].c.pk, [item.pk for item in items]
    logged = sa.exists().where(changes.c.kind == kind, changes.c.view_pk == VIEWS[kind].c.pk)
    query = sa.select(pk).select_from(ITEMS_WITH_VIEWS[kind]).where(pk.in_(pks), ~logged)
    unlogged, filed = set(reader.run(query).scalars()), defaultdict(list)
    for row in reader.run(
        sa.select(fields).where(fields.c.item_pk.in_(pks), fields.c.kind == kind)
    ):
        filed[row.item_pk].append(row._asdict())
    changed, unlisted = [], []
    for item, words in zip(items, due_words(reader, items), strict=True):
        due, found = rows_of(item), filed[item.pk]
        if _counted(found, "name", "text") - _counted(due, "name", "text") or not _is_whole(item):
            changed.append(item)
        elif (
            item.pk in unlogged
            or _counted(found, *due[0]) != _counted(due, *due[0])
            or filed_words(reader, item) != words
        ):
            unlisted.append(item)
    return changed, unlisted


def _counted(rows: list[dict[str, Any]], *columns: str) -> Counter[tuple[Any, ...]]:
    return Counter(tuple(row[name] for name in columns) for row in rows)


def _is_whole(item: Item) -> bool:
    if isinstance(item, TextItem):
        return hashlib.sha256(item.text.encode()).hexdigest() == item.sha256
    assert isinstance(item, ImageItem)
    has_its_name = item.name.endswith(item.file.get("name", ""))
    return has_its_name and item.file.get("path", item.name) == item.name


def relist(writer: Writer, item: Item) -> None:
    file_item(writer, item)
    views.log_changes(writer, item.kind, views.of_item(writer, item))


def stored_id(reader: Reader, kind: Kind, pk: int) -> str:
    return _raw(reader, ITEMS[kind].c.id, pk)


def _raw(reader: Reader, column: sa.Column[Any], pk: int) -> str:
    query = sa.select(sa.cast(column, sa.LargeBinary if reader.on_sqlite else sa.Text))
    found = reader.run(query.where(column.table.c.pk == pk)).scalar()
    return found.decode(errors="replace") if isinstance(found, bytes) else str(found or "")


def keep_as_text(writer: Writer, kind: Kind, pk: int) -> bool:
    """Makes an item readable again. What is no longer JSON goes under the key `damaged`."""
    table, kept = ITEMS[kind], {}
    for column in table.c:
        if isinstance(column.type, sa.JSON) and (text := _raw(writer, column, pk)):
            kept[column.name] = {"damaged": text.replace("\0", "\ufffd")}
            with suppress(ValueError, RecursionError):
                if isinstance(json.loads(text), dict) and "\ufffd" not in text:
                    del kept[column.name]
    if kept:
        writer.run(table.update().filter_by(pk=pk).values(kept))
    return bool(kept)
