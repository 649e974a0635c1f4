"""Find which fields the items have, and with which types, without reading every row of `fields`."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

import sqlalchemy as sa

from crosslens_index.catalogue.fields import field_named, shortened
from crosslens_index.catalogue.filters import owner_of
from crosslens_index.catalogue.schema import ITEMS, Kind, fields
from crosslens_index.catalogue.transactions import IN_LIST, Condition, Reader

# A container is a list or an object. The elements of a list add their own types to its field.
ValueType = Literal["string", "number", "boolean", "null", "container"]
VALUE_TYPES: tuple[ValueType, ...] = get_args(ValueType)

SAMPLE_SIZE = 5000
_RARE = 100  # A field that fewer items of the sample have is counted exactly.
_GOLDEN = 2_654_435_769  # This is 2**32 divided by the golden ratio.

_text, _number, _type = fields.c.text, fields.c.number, fields.c.type
_IS_OF_FIELD = fields.c.name == sa.bindparam("name"), fields.c.kind == sa.bindparam("kind")


def _first_row(order: sa.ColumnElement[object], *where: Condition) -> sa.Select[int]:
    """The order makes the planner use an index, and not scan the table for an early match."""
    return sa.select(fields.c.item_pk).where(*_IS_OF_FIELD, *where).order_by(order).limit(1)


_FIRST_ROW: dict[ValueType | None, sa.Select[int]] = {
    None: _first_row(_text),
    "string": _first_row(_text, _type == "string"),
    "number": _first_row(_number, _number.is_not(None)),
    "boolean": _first_row(_text, _text.in_(["true", "false"]), _type == "literal"),
    "null": _first_row(_text, _text == "null", _type == "literal"),
    "container": _first_row(_text, _text.is_(None)),
}
_NEXT_NAME = sa.select(sa.func.min(fields.c.name)).where(fields.c.name > sa.bindparam("after"))
_ITEM_COUNT = sa.func.count(fields.c.item_pk.distinct())
_ITEMS_WITH_FIELD = sa.select(_ITEM_COUNT).where(*_IS_OF_FIELD)
# Appending "" hides the index on the name, so the planner must use the index on the item.
_name = fields.c.name + sa.literal_column("''")
_SAMPLE_COUNTS = (
    sa.select(_name, _ITEM_COUNT)
    .where(fields.c.item_pk.in_(IN_LIST), fields.c.kind == sa.bindparam("kind"))
    .group_by(_name)
)


class FieldUsage(NamedTuple):
    name: str
    types: list[ValueType]
    items: int
    is_estimate: bool


def has_field(reader: Reader, kind: Kind, name: str, of_type: ValueType | None = None) -> bool:
    """Return whether any item has this field, or a value of this type in it.

    It takes a few lookups in an index. Only ruling out strings takes time in proportion to the
    field's values. For a field that captions take from their images, any image counts.
    """
    field = field_named(name, kind)
    if not field.has_rows:
        any_item = sa.select(ITEMS[kind].c.pk).limit(1)
        return of_type in (None, "string") and reader.run(any_item).first() is not None
    return _has_rows(reader, owner_of(kind, field)[0], shortened(field.stored_as), of_type)


def field_types(reader: Reader, kind: Kind, name: str) -> list[ValueType]:
    """Return the types of a field's values. The list is empty if no item has the field."""
    return [of_type for of_type in VALUE_TYPES if has_field(reader, kind, name, of_type)]


def _has_rows(reader: Reader, kind: Kind, name: str, of_type: ValueType | None) -> bool:
    return reader.run(_FIRST_ROW[of_type], {"name": name, "kind": kind}).first() is not None


def stored_names(reader: Reader, after: str, limit: int) -> list[str]:
    """Return the next names of the fields of either kind. Each is one lookup in an index."""
    names: list[str] = []
    while len(names) < limit and (after := reader.run(_NEXT_NAME, {"after": after}).scalar() or ""):
        names.append(after)
    return names


def usage(reader: Reader, kind: Kind, names: Sequence[str]) -> list[FieldUsage]:
    """Describe those of these fields that items of this kind have.

    In a large collection, the count of a common field is estimated from a random sample of items.
    """
    total = reader.count(kind)
    sample = _sample(reader, kind, total)
    counts = Counter[str]()
    for name, count in reader.rows_in(_SAMPLE_COUNTS, sample, kind=kind):
        counts[name] += count
    found = []
    for name in names:
        if not _has_rows(reader, kind, name, None):
            continue
        count = counts[name]
        if is_estimate := len(sample) < total and count >= _RARE:
            count = round(count * total / len(sample))
        elif len(sample) < total:
            count = reader.run(_ITEMS_WITH_FIELD, {"name": name, "kind": kind}).scalar_one()
        types = [each for each in VALUE_TYPES if _has_rows(reader, kind, name, each)]
        found.append(FieldUsage(name, types, count, is_estimate))
    return found


def _sample(reader: Reader, kind: Kind, total: int) -> list[int]:
    """Return the keys of about `SAMPLE_SIZE` items, or of all if there are no more."""
    pk = ITEMS[kind].c.pk
    # Fibonacci hashing spreads the sample evenly, even where every nth item is alike.
    is_drawn = pk * _GOLDEN % 2**32 < 2**32 * SAMPLE_SIZE // max(total, SAMPLE_SIZE)
    return list(reader.run(sa.select(pk).where(is_drawn)).scalars())
