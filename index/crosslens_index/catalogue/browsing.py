"""Lists the items that pass a filter, by a field or in the order that they were added."""

from collections.abc import Generator, Iterator
from typing import Any

import sqlalchemy as sa
from more_itertools import chunked

from crosslens_index.catalogue.fields import field_named, shortened
from crosslens_index.catalogue.filters import Filter, has_row, owner_of
from crosslens_index.catalogue.reader import AMONG, Condition, Reader
from crosslens_index.catalogue.schema import ITEMS, Kind, fields

# Listing a broad filter's matches takes time in proportion to the collection. So this many items
# are first tested in their order, and the matches are listed only if those don't fill the page.
_TESTED_IN_ORDER, _AT_ONCE = 2000, 100


def browse(
    reader: Reader, kind: Kind, where: Filter | None, sort: str | None
) -> Generator[int, None, None]:
    """Keys of items. One may come twice. Ties are in the order that they were added."""
    pk = ITEMS[kind].c.pk
    for ordered in _in_order(kind, where, sort) if sort else [sa.select(pk).order_by(pk)]:
        if where is None:
            yield from _streamed(reader, ordered)
            continue
        tested, passing = 0, sa.select(pk).where(pk.in_(AMONG), where.for_each)
        for some in chunked(_streamed(reader, ordered.limit(_TESTED_IN_ORDER)), _AT_ONCE):
            passed = {own for (own,) in reader.rows_among(passing, some)}
            yield from (own for own in some if own in passed)
            tested += len(some)
        if tested == _TESTED_IN_ORDER:
            yield from _streamed(reader, ordered.where(where.for_all))


def _streamed(reader: Reader, query: sa.Select[int]) -> Iterator[int]:
    with reader.run(query.execution_options(yield_per=_AT_ONCE)) as result:
        yield from result.scalars()


def _in_order(kind: Kind, where: Filter | None, sort: str) -> Iterator[sa.Select[int]]:
    """Numbers, then false and true, then strings, and last the items with none of those."""
    name, pk = sort.removeprefix("-"), ITEMS[kind].c.pk
    field = field_named(name, kind)

    def by(column: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
        return column.desc() if sort.startswith("-") else column

    if not field.has_rows:
        yield sa.select(pk).order_by(by(ITEMS[kind].c[field.stored_as]), pk)
        return
    (its_kind, owner), row = owner_of(kind, field), fields.c
    bounds = [passes for own, passes in (where.bounds if where else ()) if own == name]
    is_scalar: Condition = sa.true()
    is_boolean = (row.type == "literal") & row.text.in_(["false", "true"])
    orders = [(row.type == "string", row.text)]
    if is_free := field.stored_as.startswith("metadata."):
        is_scalar = ~has_row(kind, field, row.type == "container", for_each=True)
    if is_free or field.type is int:
        orders = [(row.number.is_not(None), row.number), (is_boolean, row.text), *orders]
    valued = sa.select(pk).join_from(fields, ITEMS[kind], row.item_pk == owner)
    valued = valued.where(row.kind == its_kind, row.name == shortened(field.stored_as), is_scalar)
    for is_of_type, column in orders:
        yield valued.where(is_of_type, *bounds).order_by(by(column), pk)
    if is_free or not bounds:
        is_ordered = has_row(kind, field, sa.or_(*(own for own, _ in orders)), for_each=False)
        yield sa.select(pk).where(~(is_ordered & is_scalar)).order_by(pk)
