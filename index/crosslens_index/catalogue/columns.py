"""Keep one field of every item in arrays, since a database counts a million rows slowly."""

import threading
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from cachetools import LRUCache

from crosslens_index.catalogue.fields import field_named, shortened
from crosslens_index.catalogue.filters import owner_of, row_of
from crosslens_index.catalogue.records import State
from crosslens_index.catalogue.schema import ITEMS, Kind, field_changes, fields, texts
from crosslens_index.catalogue.transactions import IN_LIST, VALUES_AT_ONCE, Reader
from crosslens_index.catalogue.values import Value

_MAX_ROWS, _MAX_CHANGES = 20_000_000, 50_000
_ROWS_PER_VALUE = 20  # A distinct value takes about as much memory as this many rows.


@dataclass(frozen=True, eq=False)
class Column:
    """A dictionary-encoded field, with a row for each value of each item.

    A list has a row, and so has each of its elements. A code is an index into `values` and
    `numbers`. Newer versions of a column share `values` and `known`, and only add to them.
    """

    sequence: int = -1
    items: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    codes: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    values: list[Value] = field(default_factory=list)
    known: dict[Value, int] = field(default_factory=dict)
    numbers: np.ndarray = field(default_factory=lambda: np.empty(0))  # Other types are NaN.
    has_lists: bool = False

    def code_of(self, value: Value) -> int:
        return self.known.get(value, -1)


class ColumnName(NamedTuple):
    kind: Kind
    field: str
    length: int | None = None  # Strings are cut to it, so that dates have few values.


def _rows(name: ColumnName, for_each: bool) -> sa.Select[int, str, str, float]:
    spec, table = field_named(name.field, name.kind), ITEMS[name.kind]
    row, (owner_kind, owner) = row_of(name.kind, spec), owner_of(name.kind, spec)
    text = sa.func.substr(row.text, 1, name.length) if name.length else row.text
    pk = table.c.pk if owner_kind != name.kind or not spec.has_rows else fields.c.item_pk
    query = sa.select(pk, row.type, sa.func.coalesce(text, ""), row.number)
    if owner_kind != name.kind:
        query = query.join_from(table, fields, fields.c.item_pk == owner)
    if spec.has_rows:
        names = fields.c.name + "" if for_each else fields.c.name
        query = query.where(fields.c.kind == owner_kind, names == shortened(spec.stored_as))
    return query.where(pk.in_(IN_LIST)) if for_each else query


def _changed_items(reader: Reader, name: ColumnName, after: int) -> list[int]:
    def since(kind: Kind) -> sa.Select[int]:
        is_new = field_changes.c.kind == kind, field_changes.c.sequence > after
        return sa.select(field_changes.c.item_pk).where(*is_new).limit(_MAX_CHANGES)

    pks = set(reader.run(since(name.kind)).scalars())
    if name.kind == "texts" and field_named(name.field, name.kind).of_image:
        captions = sa.select(texts.c.pk).where(texts.c.image_pk.in_(since("images").limit(None)))
        pks.update(reader.run(captions.limit(_MAX_CHANGES)).scalars())
    return list(pks)


def _number(value: Value) -> float:
    return np.nan if value.number is None else value.number


def _updated(reader: Reader, name: ColumnName, old: Column | None) -> Column:
    changed = _changed_items(reader, name, old.sequence) if old else []
    if old and not changed:
        return replace(old, sequence=reader.state.sequence)
    if old and len(changed) < _MAX_CHANGES:
        rows, kept = reader.rows_in(_rows(name, True), changed), ~np.isin(old.items, changed)
    else:
        old, kept = Column(), np.empty(0, bool)
        rows = iter(reader.run(_rows(name, False).execution_options(yield_per=VALUES_AT_ONCE)))
    items, codes, known = [], [], old.known
    for row in rows:
        if (code := known.get(row[1:])) is None:  # type: ignore[call-overload]
            old.values.append(Value(*row[1:]))
            code = known[old.values[-1]] = len(old.values) - 1
        items.append(row[0])
        codes.append(code)
    return Column(
        reader.state.sequence,
        np.concatenate([old.items[kept], np.array(items, np.int64)]),
        np.concatenate([old.codes[kept], np.array(codes, np.int64)]),
        old.values,
        known,
        np.append(old.numbers, [_number(value) for value in old.values[len(old.numbers) :]]),
        old.has_lists or Value("container", "") in known or len(set(items)) < len(items),
    )


def _cache_size(column: Column) -> int:
    return min(_MAX_ROWS, 10_000 + len(column.items) + _ROWS_PER_VALUE * len(column.values))


class Columns:
    """An LRU cache of columns. Each is read once, then updated with every process's writes."""

    def __init__(self) -> None:
        self._lock, self._counts = threading.Lock(), dict[Kind, tuple[State, int]]()
        self._cache = LRUCache[tuple[str, ColumnName], Column](_MAX_ROWS, _cache_size)

    def count(self, reader: Reader, kind: Kind) -> int:
        state, count = self._counts.get(kind, (None, 0))
        if state != reader.state:
            self._counts[kind] = reader.state, (count := reader.count(kind))
        return count

    def current(self, reader: Reader, name: ColumnName) -> Column:
        """Return the column with every write that the reader sees, and perhaps later ones."""
        key = reader.state.collection, name
        with self._lock:
            column = self._cache.get(key)
            if column is None or column.sequence < reader.state.sequence:
                column = self._cache[key] = _updated(reader, name, column)
            return column
