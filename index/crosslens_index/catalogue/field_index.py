"""Files an item under its fields and its words, and logs that it did."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from crosslens_index.catalogue import ocr_text
from crosslens_index.catalogue.fields import rows_of
from crosslens_index.catalogue.keywords.item_texts import keywords_row
from crosslens_index.catalogue.reader import Reader
from crosslens_index.catalogue.records import Item
from crosslens_index.catalogue.schema import fields, filings, keywords

if TYPE_CHECKING:
    from crosslens_index.catalogue.writer import Writer

_IS_ITS_OWN = {
    table: (table.c.kind == sa.bindparam("its_kind")) & (table.c.item_pk == sa.bindparam("its_pk"))
    for table in (fields, filings, keywords)
}
_DELETE = {table: table.delete().where(own) for table, own in _IS_ITS_OWN.items()}
_WORDS = sa.select(keywords.c.kind, keywords.c.item_pk, keywords.c.image_pk, keywords.c.words)
_ITS_WORDS = _WORDS.where(_IS_ITS_OWN[keywords])


def _key(item: Item) -> dict[str, Any]:
    return {"its_kind": item.kind, "its_pk": item.pk}


def due_words(reader: Reader, items: Sequence[Item]) -> list[dict[str, Any]]:
    lines = ocr_text.read(reader, [item.sha256 for item in items if item.kind == "images"])
    return [keywords_row(item, lines.get(item.sha256, ())) for item in items]


def filed_words(reader: Reader, item: Item) -> dict[str, Any] | None:
    row = reader.run(_ITS_WORDS, _key(item)).first()
    return None if row is None else row._asdict()


def index_keywords(writer: "Writer", item: Item) -> None:
    if (row := due_words(writer, [item])[0]) != filed_words(writer, item):
        writer.run(_DELETE[keywords], _key(item))
        writer.run(keywords.insert(), row)


def _unfile_fields(writer: "Writer", item: Item) -> None:
    for table in (fields, filings):
        writer.run(_DELETE[table], _key(item))
    entry = {"kind": item.kind, "item_pk": item.pk, "sequence": writer.state.sequence}
    writer.run(filings.insert(), entry)


def file_item(writer: "Writer", item: Item) -> None:
    _unfile_fields(writer, item)
    writer.run(fields.insert(), rows_of(item))
    index_keywords(writer, item)


def unfile_item(writer: "Writer", item: Item) -> None:
    _unfile_fields(writer, item)
    writer.run(_DELETE[keywords], _key(item))
