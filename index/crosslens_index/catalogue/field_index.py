"""Keep the tables `fields` and `keywords`, which filters and keyword searches read, up to date."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from more_itertools import chunked
from tqdm import tqdm

from crosslens_errors import DamagedError
from crosslens_index.catalogue import ocr_text
from crosslens_index.catalogue.fields import rows_of
from crosslens_index.catalogue.keywords.item_texts import keywords_row
from crosslens_index.catalogue.records import ITEM_TYPES, Item
from crosslens_index.catalogue.schema import ITEMS, Kind, field_changes, fields, keywords
from crosslens_index.catalogue.transactions import Reader, WriteTransaction

_FIELDS_SINCE_0004, _BATCH_SIZE = ("date", "text"), 2000


def _is_of_item(table: sa.Table) -> sa.ColumnElement[bool]:
    # An UPDATE reserves the columns' names for its own parameters, so these have a prefix.
    return (table.c.kind == sa.bindparam("p_kind")) & (table.c.item_pk == sa.bindparam("p_item_pk"))


_DELETE = {
    table: table.delete().where(_is_of_item(table)) for table in (fields, field_changes, keywords)
}
_KEYWORDS = sa.select(keywords.c.kind, keywords.c.item_pk, keywords.c.image_pk, keywords.c.words)
_KEYWORDS_OF_ITEM = _KEYWORDS.where(_is_of_item(keywords))
_SET_FOLDED = (
    fields.update()
    .where(_is_of_item(fields), fields.c.name + "" == sa.bindparam("p_name"))
    .where(fields.c.text == sa.bindparam("p_text"))
    .values(folded=sa.bindparam("p_folded"))
)


def _key(item: Item) -> dict[str, Any]:
    return {"p_kind": item.kind, "p_item_pk": item.pk}


def expected_keywords(reader: Reader, items: Sequence[Item]) -> list[dict[str, Any]]:
    """Return the row that each item should have in `keywords`, which includes its OCR text."""
    lines = ocr_text.read(reader, [item.sha256 for item in items if item.kind == "images"])
    return [keywords_row(item, lines.get(item.sha256, ())) for item in items]


def stored_keywords(reader: Reader, item: Item) -> dict[str, Any] | None:
    row = reader.run(_KEYWORDS_OF_ITEM, _key(item)).first()
    return None if row is None else row._asdict()


def index_keywords(writer: WriteTransaction, item: Item) -> None:
    if (row := expected_keywords(writer, [item])[0]) != stored_keywords(writer, item):
        writer.run(_DELETE[keywords], _key(item))
        writer.insert(keywords, row)


def _clear_fields(writer: WriteTransaction, item: Item) -> None:
    for table in (fields, field_changes):
        writer.run(_DELETE[table], _key(item))
    change = {"kind": item.kind, "item_pk": item.pk, "sequence": writer.state.sequence}
    writer.insert(field_changes, change)


def put(writer: WriteTransaction, item: Item) -> None:
    _clear_fields(writer, item)
    writer.insert(fields, rows_of(item))
    index_keywords(writer, item)


def remove(writer: WriteTransaction, item: Item) -> None:
    _clear_fields(writer, item)
    writer.run(_DELETE[keywords], _key(item))


def _readable(reader: Reader, kind: Kind, pks: list[int]) -> list[Item]:
    """Skip damaged items, so that the catalogue still opens and `crosslens check` names them."""
    with suppress(DamagedError):
        return list(reader.by_pk(ITEM_TYPES[kind], pks).values())
    return [item for pk in pks for item in _readable(reader, kind, [pk])] if len(pks) > 1 else []


def _batches(reader: Reader, title: str) -> Iterator[list[Item]]:
    for kind, table in ITEMS.items():
        pks = reader.run(sa.select(table.c.pk).order_by(table.c.pk)).scalars().all()
        for batch in chunked(tqdm(pks, title, delay=5), _BATCH_SIZE):
            if items := _readable(reader, kind, batch):
                yield items


def fill_keywords(reader: Reader) -> None:
    """Index every item's words, if a migration has emptied their table for a new format."""
    if not reader.run(sa.select(keywords.c.pk).limit(1)).first():
        for items in _batches(reader, "Indexing keywords"):
            reader.run(keywords.insert(), expected_keywords(reader, items))


def index_older_items(reader: Reader) -> None:
    """Add what format 0004 introduced to the items of an older catalogue, during its migration.

    The old rows stay, since `crosslens check` finds damage by comparing them with the items.
    """
    for items in _batches(reader, "Indexing fields"):
        rows = [row for item in items for row in rows_of(item)]
        folded = [
            {f"p_{column}": value for column, value in row.items()}
            for row in rows
            if row["folded"] is not None and row["name"] not in _FIELDS_SINCE_0004
        ]
        for statement, values in (
            (_SET_FOLDED, folded),
            (fields.insert(), [row for row in rows if row["name"] in _FIELDS_SINCE_0004]),
        ):
            if values:
                reader.run(statement, values)
