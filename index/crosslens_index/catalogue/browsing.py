"""List the items that pass a filter, sorted by a field or in the order they were added."""

from collections.abc import Generator, Iterator
from typing import Any

import sqlalchemy as sa
from more_itertools import chunked

from crosslens_index.catalogue.fields import Field, field_named, shortened
from crosslens_index.catalogue.filters import Filter, both, has_row, owner_of, passing_items, row_of
from crosslens_index.catalogue.schema import ITEMS, Kind, fields
from crosslens_index.catalogue.transactions import Condition, Reader
from crosslens_index.catalogue.values import Value

# Listing a broad filter's matches takes time in proportion to the collection. So this many items
# are first tested in their order, and the matches are listed only if those don't fill the page.
_TESTED_IN_ORDER, _BATCH_SIZE = 2000, 100


def browse(
    reader: Reader, kind: Kind, where: Filter | None, sort: str | None, orders_ties: bool = True
) -> Generator[int, None, None]:
    """Yield the items' keys, possibly more than once.

    With `orders_ties`, ties keep the order they were added in, for which they must all be read.
    """
    pk = ITEMS[kind].c.pk
    for query in _sorted_queries(kind, where, sort) if sort else [sa.select(pk)]:
        ordered = query.order_by(pk) if orders_ties else query
        if where is None:
            yield from _streamed(reader, ordered)
            continue
        tested = 0
        for batch in chunked(_streamed(reader, ordered.limit(_TESTED_IN_ORDER)), _BATCH_SIZE):
            passed = set(passing_items(reader, where, batch))
            yield from (key for key in batch if key in passed)
            tested += len(batch)
        if tested == _TESTED_IN_ORDER:
            yield from _streamed(reader, ordered.where(where.for_all))


def _streamed(reader: Reader, query: sa.Select[int]) -> Iterator[int]:
    with reader.run(query.execution_options(yield_per=_BATCH_SIZE)) as result:
        yield from result.scalars()


def tied_with(where: Filter | None, kind: Kind, name: str, value: Value | None) -> Filter:
    """Narrow a filter to the items that a sort by this field can't tell from one with `value`."""
    field = field_named(name, kind)
    row = row_of(kind, field)

    def passes(for_each: bool) -> Condition:
        if value is None:
            return ~_is_sortable(kind, field, for_each)
        if value.number is None:
            is_equal = row.is_one_of({value.type: [value.text]})
        else:
            is_equal = row.number == value.number
        return has_row(kind, field, is_equal, for_each) & _is_scalar(kind, field)

    return both(where, Filter(kind, passes(False), passes(True)))


def _may_be_a_list(field: Field) -> bool:
    return field.stored_as.startswith("metadata.") or field.type == list[str]


def _orders(field: Field) -> list[tuple[Condition, sa.Column[Any]]]:
    """Return the test and the column of each type that the field can have, in their order."""
    row = fields.c
    strings = row.type == "string", row.text
    if not (field.stored_as.startswith("metadata.") or field.type in (int, float)):
        return [strings]
    is_boolean = (row.type == "literal") & row.text.in_(["false", "true"])
    return [(row.number.is_not(None), row.number), (is_boolean, row.text), strings]


def _is_scalar(kind: Kind, field: Field) -> Condition:
    if _may_be_a_list(field):
        return ~has_row(kind, field, fields.c.type == "container", for_each=True)
    return sa.true()


def _is_sortable(kind: Kind, field: Field, for_each: bool) -> Condition:
    is_of_any_type = sa.or_(*(is_of_type for is_of_type, _ in _orders(field)))
    return has_row(kind, field, is_of_any_type, for_each) & _is_scalar(kind, field)


def _sorted_queries(kind: Kind, where: Filter | None, sort: str) -> Iterator[sa.Select[int]]:
    """Yield a query each for numbers, booleans, strings, and the items with none of those."""
    name, pk = sort.removeprefix("-"), ITEMS[kind].c.pk
    field = field_named(name, kind)

    def directed(column: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
        return column.desc() if sort.startswith("-") else column

    if not field.has_rows:
        yield sa.select(pk).order_by(directed(ITEMS[kind].c[field.stored_as]))
        return
    (owner_kind, owner), row = owner_of(kind, field), fields.c
    bounds = [bound for bounded, bound in (where.bounds if where else ()) if bounded == name]
    query = sa.select(pk).join_from(fields, ITEMS[kind], row.item_pk == owner)
    query = query.where(row.kind == owner_kind, row.name == shortened(field.stored_as))
    for is_of_type, column in _orders(field):
        yield query.where(_is_scalar(kind, field), is_of_type, *bounds).order_by(directed(column))
    if _may_be_a_list(field) or not bounds:
        yield sa.select(pk).where(~_is_sortable(kind, field, for_each=False))
