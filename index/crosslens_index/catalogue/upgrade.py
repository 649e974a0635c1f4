"""Files the items of a catalogue from before format 0004 under what that format added.

It only adds, since the old rows are the evidence by which `crosslens check` finds damage.
"""

from contextlib import suppress

import sqlalchemy as sa
from more_itertools import chunked
from tqdm import tqdm

from crosslens_errors import DamagedError
from crosslens_index.catalogue.fields import rows_of
from crosslens_index.catalogue.keywords.item_texts import keywords_row
from crosslens_index.catalogue.reader import Reader
from crosslens_index.catalogue.records import ITEM_TYPES, Item
from crosslens_index.catalogue.schema import ITEMS, Kind, fields, keywords

_NEW_FIELDS, _ITEMS_AT_ONCE = ("date", "text"), 2000
_FOLD = fields.update().where(
    fields.c.item_pk == sa.bindparam("its_item_pk"),
    fields.c.kind == sa.bindparam("its_kind"),
    fields.c.name + "" == sa.bindparam("its_name"),
    fields.c.text == sa.bindparam("its_text"),
)


def _readable(reader: Reader, kind: Kind, pks: list[int]) -> list[Item]:
    """`crosslens check` names the others, so they mustn't keep the catalogue from opening."""
    with suppress(DamagedError):
        return list(reader.by_pk(ITEM_TYPES[kind], pks).values())
    return [item for pk in pks for item in _readable(reader, kind, [pk])] if pks[1:] else []


def file_older_items(reader: Reader) -> None:
    for kind, table in ITEMS.items():
        pks = reader.run(sa.select(table.c.pk).order_by(table.c.pk)).scalars().all()
        for some in chunked(tqdm(pks, "Indexing keywords", delay=5), _ITEMS_AT_ONCE):
            items = _readable(reader, kind, some)
            rows = [row for item in items for row in rows_of(item)]
            folded = [
                {f"its_{name}": own for name, own in row.items()}
                for row in rows
                if row["folded"] is not None and row["name"] not in _NEW_FIELDS
            ]
            for statement, values in (
                (_FOLD.values(folded=sa.bindparam("its_folded")), folded),
                (fields.insert(), [row for row in rows if row["name"] in _NEW_FIELDS]),
                (keywords.insert(), list(map(keywords_row, items))),
            ):
                if values:
                    reader.run(statement, values)
