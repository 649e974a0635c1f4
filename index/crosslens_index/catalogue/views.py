"""Store each item's views, whose keys the prefilters hold, and log their changes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from itertools import zip_longest
from typing import Any

import sqlalchemy as sa

from crosslens_index.catalogue.records import Item, TextItem, View, ViewOfItem
from crosslens_index.catalogue.schema import ITEMS, ITEMS_WITH_VIEWS, VIEWS, Kind, changes, views
from crosslens_index.catalogue.transactions import IN_LIST, Reader, WriteTransaction

_VIEWS = sa.select(views).order_by(views.c.pk)
_ADD_VIEW = views.insert().returning(views.c.pk)
_DELETE_CHANGE = changes.delete().filter_by(
    kind=sa.bindparam("kind"), view_pk=sa.bindparam("view_pk")
)
_OWNERS = {
    kind: sa.select(view.c.pk, view.c.sha256, ITEMS[kind].c.pk, ITEMS[kind].c.id)
    .select_from(ITEMS_WITH_VIEWS[kind])
    .where(view.c.pk.in_(IN_LIST))
    for kind, view in VIEWS.items()
}
_WHOLE_VIEWS = {
    kind: sa.select(table.c.sha256, table.c.pk, table.c.id).where(table.c.pk.in_(IN_LIST))
    for kind, table in ITEMS.items()
}


def from_row(row: Mapping[Any, Any]) -> View:
    return View(row["sha256"], row["box"] and tuple(row["box"]), row["at"])


def of_item(reader: Reader, item: Item) -> dict[int, View]:
    """Return an item's views by key, in the order they were stored."""
    if isinstance(item, TextItem):
        return {item.pk: View(item.sha256)}
    rows = reader.select(_VIEWS, views, image_pk=item.pk)
    return {row["pk"]: from_row(row) for row in rows.mappings()}


def resolve(reader: Reader, kind: Kind, keys: Sequence[int]) -> dict[int, ViewOfItem]:
    """Map a prefilter's keys back to items, leaving out those that have just been deleted."""
    rows = reader.rows_in(_OWNERS[kind], keys)
    return {key: ViewOfItem(sha256, pk, item_id) for key, sha256, pk, item_id in rows}


def stored_among(reader: Reader, hashes: Sequence[str]) -> set[str]:
    """Return those of the hashes that a view of an image or a text has."""
    columns = (table.c.sha256 for table in VIEWS.values())
    queries = (sa.select(column).where(column.in_(IN_LIST)) for column in columns)
    return {row.sha256 for query in queries for row in reader.rows_in(query, hashes)}


def whole_views(reader: Reader, kind: Kind, item_pks: Sequence[int]) -> list[ViewOfItem]:
    """Return each item's whole view, in the order of `item_pks`."""
    by_pk = {row.pk: ViewOfItem(*row) for row in reader.rows_in(_WHOLE_VIEWS[kind], item_pks)}
    return [by_pk[pk] for pk in item_pks]


def replace(writer: WriteTransaction, item: Item, keys: Sequence[int], new: Sequence[View]) -> None:
    """Store new views under the old keys, so that a search during the write misses no item."""
    if isinstance(item, TextItem):
        return log_changes(writer, item.kind, [item.pk])
    changed = []
    for key, view in zip_longest(keys, new):
        if view is None:
            writer.run(views.delete().filter_by(pk=key))
        elif key is None:
            key = writer.run(_ADD_VIEW, {"image_pk": item.pk, **asdict(view)}).scalar_one()
        else:
            writer.run(views.update().filter_by(pk=key).values(asdict(view)))
        changed.append(key)
    log_changes(writer, item.kind, changed)


def log_changes(writer: WriteTransaction, kind: Kind, keys: Iterable[int]) -> None:
    for key in keys:
        view = {"kind": kind, "view_pk": key}
        writer.run(_DELETE_CHANGE, view)
        writer.insert(changes, {**view, "sequence": writer.state.sequence})


def count_changes(reader: Reader, kind: Kind, after: int) -> int:
    return reader.count_rows(changes, changes.c.kind == kind, changes.c.sequence > after)
