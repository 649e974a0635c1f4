"""List the items that pass a filter, sorted by a field or in the order they were added."""

from collections.abc import Generator, Iterator
from typing import Any

import sqlalchemy as sa
from more_itertools import chunked

from crosslens_index.catalogue.fields import field_named, shortened
from crosslens_index.catalogue.filters import Filter, has_row, owner_of, passing_items
from crosslens_index.catalogue.schema import ITEMS, Kind, fields
from crosslens_index.catalogue.transactions import Condition, Reader

# Listing a broad filter's matches takes time in proportion to the collection. So this many items
# are first tested in their order, and the matches are listed only if those don't fill the page.
_TESTED_IN_ORDER, _BATCH_SIZE = 2000, 100


def browse(
    reader: Reader, kind: Kind, where: Filter | None, sort: str | None
) -> Generator[int, None, None]:
    """Yield the items' keys, possibly more than once. Ties keep the order they were added in."""
    pk = ITEMS[kind].c.pk
    for ordered in _sorted_queries(kind, where, sort) if sort else [sa.select(pk).order_by(pk)]:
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


def _sorted_queries(kind: Kind, where: Filter | None, sort: str) -> Iterator[sa.Select[int]]:
    """Yield a query each for numbers, booleans, strings, and the items with none of those."""
    name, pk = sort.removeprefix("-"), ITEMS[kind].c.pk
    field = field_named(name, kind)

    def directed(column: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
        return column.desc() if sort.startswith("-") else column

    if not field.has_rows:
        yield sa.select(pk).order_by(directed(ITEMS[kind].c[field.stored_as]), pk)
        return
    (owner_kind, owner), row = owner_of(kind, field), fields.c
    bounds = [bound for bounded, bound in (where.bounds if where else ()) if bounded == name]
    is_scalar: Condition = sa.true()
    is_boolean = (row.type == "literal") & row.text.in_(["false", "true"])
    orders = [(row.type == "string", row.text)]
    if is_metadata := field.stored_as.startswith("metadata."):
        is_scalar = ~has_row(kind, field, row.type == "container", for_each=True)
    if is_metadata or field.type is int:
        orders = [(row.number.is_not(None), row.number), (is_boolean, row.text), *orders]
    query = sa.select(pk).join_from(fields, ITEMS[kind], row.item_pk == owner)
    query = query.where(row.kind == owner_kind, row.name == shortened(field.stored_as), is_scalar)
    for is_of_type, column in orders:
        yield query.where(is_of_type, *bounds).order_by(directed(column), pk)
    if is_metadata or not bounds:
        is_sortable = has_row(kind, field, sa.or_(*(test for test, _ in orders)), for_each=False)
        yield sa.select(pk).where(~(is_sortable & is_scalar)).order_by(pk)
