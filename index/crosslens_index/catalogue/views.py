"""An item's views, whose keys the prefilters hold, and the log of their changes."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from itertools import zip_longest
from typing import TYPE_CHECKING

import sqlalchemy as sa

from crosslens_index.catalogue.reader import AMONG, Reader
from crosslens_index.catalogue.records import Item, TextItem, View, ViewOfItem
from crosslens_index.catalogue.schema import ITEMS, ITEMS_WITH_VIEWS, VIEWS, Kind, changes, views

if TYPE_CHECKING:
    from crosslens_index.catalogue.writer import Writer

_OWNERS = {
    kind: sa.select(view.c.pk, view.c.sha256, ITEMS[kind].c.pk, ITEMS[kind].c.id)
    .select_from(ITEMS_WITH_VIEWS[kind])
    .where(view.c.pk.in_(AMONG))
    for kind, view in VIEWS.items()
}


def of_item(reader: Reader, item: Item) -> dict[int, View]:
    """By key, in the order that they were stored."""
    if isinstance(item, TextItem):
        return {item.pk: View(item.sha256)}
    rows = reader.run(sa.select(views).filter_by(image_pk=item.pk).order_by(views.c.pk))
    return {row.pk: View(row.sha256, row.box and tuple(row.box), row.at) for row in rows}


def resolve(reader: Reader, kind: Kind, keys: Sequence[int]) -> dict[int, ViewOfItem]:
    """Maps a prefilter's keys back to items. Leaves out whatever has just been deleted."""
    return {row[0]: ViewOfItem(*row[1:]) for row in reader.rows_among(_OWNERS[kind], keys)}


def wholes(reader: Reader, kind: Kind, item_pks: Sequence[int]) -> list[ViewOfItem]:
    """Each item's whole view, in the order given."""
    table = ITEMS[kind]
    query = sa.select(table.c.sha256, table.c.pk, table.c.id).where(table.c.pk.in_(AMONG))
    found = {row.pk: ViewOfItem(*row) for row in reader.rows_among(query, item_pks)}
    return [found[pk] for pk in item_pks]


def replace(writer: "Writer", item: Item, keys: Sequence[int], new: Sequence[View]) -> None:
    """The new views take the old keys, so a search that overlaps the write misses no item."""
    if isinstance(item, TextItem):
        return log_changes(writer, item.kind, [item.pk])
    changed = []
    for key, view in zip_longest(keys, new):
        if view is None:
            writer.run(views.delete().filter_by(pk=key))
        elif key is None:
            added = views.insert().values(image_pk=item.pk, **asdict(view))
            key = writer.run(added.returning(views.c.pk)).scalar_one()
        else:
            writer.run(views.update().filter_by(pk=key).values(asdict(view)))
        changed.append(key)
    log_changes(writer, item.kind, changed)


def log_changes(writer: "Writer", kind: Kind, keys: Iterable[int]) -> None:
    for key in keys:
        writer.run(changes.delete().filter_by(kind=kind, view_pk=key))
        writer.run(changes.insert().values(kind=kind, view_pk=key, sequence=writer.state.sequence))


def count_changes(reader: Reader, kind: Kind, after: int) -> int:
    since = changes.c.kind == kind, changes.c.sequence > after
    return reader.run(sa.select(sa.func.count()).where(*since)).scalar_one()
