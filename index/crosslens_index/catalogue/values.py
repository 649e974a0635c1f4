"""The values that hits are sorted and grouped by, from the `fields` table: no item is parsed."""

import hashlib
import json
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa
from more_itertools import chunked

from crosslens_index.catalogue.fields import (
    MAX_ORDERED_LENGTH,
    field_named,
    shortened,
    typed,
    value_of,
)
from crosslens_index.catalogue.filters import Filter, both, has_row, row_of
from crosslens_index.catalogue.reader import AMONG, Condition, Reader
from crosslens_index.catalogue.records import ITEM_TYPES
from crosslens_index.catalogue.schema import ITEMS, Kind, fields, texts

_PARSED_AT_ONCE = 16


class Value(NamedTuple):
    """As `typed` spells it. The `text` of an object or a list is its hash."""

    type: str
    text: str
    number: float | None = None

    def order(self) -> int | float | str | None:
        if self.type in ("string", "container"):
            return self.text if self.type == "string" else None
        exact: int | float | None = len(self.text) <= MAX_ORDERED_LENGTH and json.loads(self.text)
        return exact or self.number or 0


def as_value(value: Any) -> Value | None:
    if isinstance(value, dict | list):
        spelt = json.dumps(value, sort_keys=True).encode()
        return Value("container", hashlib.sha256(spelt).hexdigest())
    return None if value is None else Value(**typed(value))


def read_values(reader: Reader, kind: Kind, name: str, pks: Sequence[int]) -> dict[int, Value]:
    """Leaves out the items that have none."""
    field, table = field_named(name, kind), ITEMS[kind]
    if not field.has_rows:
        query = sa.select(table.c.pk, table.c[field.stored_as]).where(table.c.pk.in_(AMONG))
        return {pk: Value("string", text) for pk, text in reader.rows_among(query, pks)}
    if kind == "texts" and field.of_image:
        pairs = sa.select(texts.c.pk, texts.c.image_pk).where(texts.c.pk.in_(AMONG))
        owners = {pk: image for pk, image in reader.rows_among(pairs, pks) if image}
        theirs = _read(reader, "images", field.stored_as, list(set(owners.values())))
        return {pk: theirs[image] for pk, image in owners.items() if image in theirs}
    return _read(reader, kind, field.stored_as, pks)


def _read(reader: Reader, kind: Kind, name: str, pks: Sequence[int]) -> dict[int, Value]:
    found: dict[int, Value] = {}
    least = [sa.func.min(column) for column in (fields.c.type, fields.c.text, fields.c.number)]
    # Joined to nothing, the name has no index, which leaves the planner only the item's.
    own = fields.c.item_pk.in_(AMONG), fields.c.kind == kind, fields.c.name + "" == shortened(name)
    query = sa.select(fields.c.item_pk, sa.func.count(), *least).where(*own)
    nested = []
    for pk, rows, *value in reader.rows_among(query.group_by(fields.c.item_pk), pks):
        if rows > 1 or value[0] == "container":
            nested.append(pk)
        elif value[:2] != ["literal", "null"]:
            found[pk] = Value(*value)
    for some in chunked(nested, _PARSED_AT_ONCE):
        for pk, item in reader.by_pk(ITEM_TYPES[kind], some).items():
            if whole := as_value(value_of(name, item)):
                found[pk] = whole
    return found


def without(where: Filter | None, kind: Kind, name: str, values: Collection[Value]) -> Filter:
    """Also leaves out the items that have one of these values, unless it is an object or a list."""
    field, by_type = field_named(name, kind), dict[str, list[str]]()
    for own in values:
        if own.type != "container":
            by_type.setdefault(own.type, []).append(own.text)
    row = row_of(kind, field)
    equal = [(row.type == key) & row.text.in_(own) for key, own in by_type.items()]
    is_other = sa.not_(sa.or_(sa.false(), *equal))

    def passes(each: bool) -> Condition:
        return has_row(kind, field, is_other, each) | ~has_row(kind, field, sa.true(), each)

    return both(where, Filter(kind, passes(False), passes(True)))
