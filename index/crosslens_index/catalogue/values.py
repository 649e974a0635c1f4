"""Read the values that hits are sorted and grouped by from `fields`, without parsing items."""

import hashlib
import json
from collections.abc import Collection, Iterator, Sequence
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
from crosslens_index.catalogue.filters import Filter, both, has_row, owner_of, row_of
from crosslens_index.catalogue.records import ITEM_TYPES
from crosslens_index.catalogue.schema import ITEMS, Kind, fields, images, texts
from crosslens_index.catalogue.transactions import IN_LIST, Condition, Reader

_PARSED_AT_ONCE = 16
_OF_FIELD = sa.select(fields.c.item_pk, fields.c.type, fields.c.text, fields.c.number).where(
    fields.c.name == sa.bindparam("name"),
    fields.c.kind == sa.bindparam("kind"),
    fields.c.text.is_not(None),
)
_WITH_TEXT = (
    _OF_FIELD.where(fields.c.text == sa.bindparam("text")).order_by(fields.c.item_pk).limit(1)
)
# One row is mostly enough, so it comes first.
_SAMPLES = [
    _OF_FIELD.order_by(order).limit(count)
    for order, count in ((fields.c.text, 1), (fields.c.text.desc(), 200), (fields.c.text, 200))
]


class Value(NamedTuple):
    """A value in the form that `typed` gives. The `text` of an object or a list is its hash."""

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
        encoded = json.dumps(value, sort_keys=True).encode()
        return Value("container", hashlib.sha256(encoded).hexdigest())
    return None if value is None else Value(**typed(value))


def read_values(reader: Reader, kind: Kind, name: str, pks: Sequence[int]) -> dict[int, Value]:
    """Return a field's value for each of these items that has one."""
    field, table = field_named(name, kind), ITEMS[kind]
    if not field.has_rows:
        query = sa.select(table.c.pk, table.c[field.stored_as]).where(table.c.pk.in_(IN_LIST))
        return {pk: Value("string", text) for pk, text in reader.rows_in(query, pks)}
    if kind == "texts" and field.of_image:
        pairs = sa.select(texts.c.pk, texts.c.image_pk).where(texts.c.pk.in_(IN_LIST))
        owners = {pk: image for pk, image in reader.rows_in(pairs, pks) if image}
        of_images = _read(reader, "images", field.stored_as, list(set(owners.values())))
        return {pk: of_images[image] for pk, image in owners.items() if image in of_images}
    return _read(reader, kind, field.stored_as, pks)


def _read(reader: Reader, kind: Kind, name: str, pks: Sequence[int]) -> dict[int, Value]:
    values: dict[int, Value] = {}
    minima = [sa.func.min(column) for column in (fields.c.type, fields.c.text, fields.c.number)]
    # Appending "" hides the index on the name, so the planner must use the index on the item.
    query = sa.select(fields.c.item_pk, sa.func.count(), *minima).where(
        fields.c.item_pk.in_(IN_LIST), fields.c.kind == kind, fields.c.name + "" == shortened(name)
    )
    nested = []  # Objects and lists must be read from their items.
    for pk, rows, *value in reader.rows_in(query.group_by(fields.c.item_pk), pks):
        if rows > 1 or value[0] == "container":
            nested.append(pk)
        elif value[:2] != ["literal", "null"]:
            values[pk] = Value(*value)
    for batch in chunked(nested, _PARSED_AT_ONCE):
        for pk, item in reader.by_pk(ITEM_TYPES[kind], batch).items():
            if whole := as_value(value_of(name, item)):
                values[pk] = whole
    return values


def sample_values(reader: Reader, kind: Kind, name: str) -> Iterator[tuple[int, Value]]:
    """Yield some of a field's first and last values in the index, each with its owner's key.

    The elements of a list are among them, and the list itself isn't.
    """
    field = field_named(name, kind)
    if not field.has_rows:
        first = sa.select(ITEMS[kind].c.pk, ITEMS[kind].c[field.stored_as]).limit(1)
        yield from ((pk, Value("string", text)) for pk, text in reader.run(first).all())
        return
    of_field = {"name": shortened(field.stored_as), "kind": owner_of(kind, field)[0]}
    for query in _SAMPLES:
        yield from ((pk, Value(*value)) for pk, *value in reader.run(query, of_field).all())


def is_held(reader: Reader, kind: Kind, name: str, text: str) -> bool:
    """Return whether any item has this text in a field of its own. It takes one lookup."""
    value = {"name": shortened(name), "kind": kind, "text": shortened(text)}
    return reader.run(_WITH_TEXT, value).first() is not None


def without_captions_of(where: Filter | None, sha256: str) -> Filter:
    """Narrow a filter of texts to those that are no caption of an image with these bytes."""
    is_other = ~sa.exists().where(images.c.pk == texts.c.image_pk, images.c.sha256 == sha256)
    return both(where, Filter("texts", is_other, is_other))


def without(where: Filter | None, kind: Kind, name: str, values: Collection[Value]) -> Filter:
    """Narrow a filter to the items with none of these values. Objects and lists are ignored."""
    field, by_type = field_named(name, kind), dict[str, list[str]]()
    for value in values:
        if value.type != "container":
            by_type.setdefault(value.type, []).append(value.text)
    is_other = sa.not_(row_of(kind, field).is_one_of(by_type))

    def passes(each: bool) -> Condition:
        return has_row(kind, field, is_other, each) | ~has_row(kind, field, sa.true(), each)

    return both(where, Filter(kind, passes(False), passes(True)))
