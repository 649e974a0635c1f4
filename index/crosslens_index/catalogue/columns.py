"""One field of every item, as arrays in memory, since a database counts a million rows slowly."""

import threading
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from cachetools import LRUCache

from crosslens_index.catalogue.fields import field_named, shortened
from crosslens_index.catalogue.filters import owner_of, row_of
from crosslens_index.catalogue.reader import AMONG, VALUES_AT_ONCE, Reader
from crosslens_index.catalogue.records import State
from crosslens_index.catalogue.schema import ITEMS, Kind, fields, filings, texts
from crosslens_index.catalogue.values import Value

_MOST_ROWS, _MOST_CHANGES = 20_000_000, 50_000
_ROWS_A_VALUE = 20  # A distinct value takes about as much memory.
_MONTH_LENGTH = len("2024-07")


@dataclass(frozen=True, eq=False)
class Column:
    """A row for each value of each item. A list's elements have one each, and so has the list."""

    sequence: int = -1
    items: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    codes: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    values: list[Value] = field(default_factory=list)  # By code. Later columns append to it.
    known: dict[Value, int] = field(default_factory=dict)
    numbers: np.ndarray = field(default_factory=lambda: np.empty(0))  # By code. NaN for the rest.
    has_lists: bool = False

    def code_of(self, value: Value) -> int:
        return self.known.get(value, -1)


class ColumnName(NamedTuple):
    kind: Kind
    field: str
    by_month: bool = False  # Then strings are cut to their first seven characters.


def _rows(name: ColumnName, for_each: bool) -> sa.Select[int, str, str, float]:
    own, table = field_named(name.field, name.kind), ITEMS[name.kind]
    row, (its_kind, owner) = row_of(name.kind, own), owner_of(name.kind, own)
    text = sa.func.substr(row.text, 1, _MONTH_LENGTH) if name.by_month else row.text
    pk = table.c.pk if its_kind != name.kind or not own.has_rows else fields.c.item_pk
    query = sa.select(pk, row.type, sa.func.coalesce(text, ""), row.number)
    if its_kind != name.kind:
        query = query.join_from(table, fields, fields.c.item_pk == owner)
    if own.has_rows:
        names = fields.c.name + "" if for_each else fields.c.name
        query = query.where(fields.c.kind == its_kind, names == shortened(own.stored_as))
    return query.where(pk.in_(AMONG)) if for_each else query


def _changed(reader: Reader, name: ColumnName, after: int) -> list[int]:
    def since(kind: Kind) -> sa.Select[int]:
        is_new = filings.c.kind == kind, filings.c.sequence > after
        return sa.select(filings.c.item_pk).where(*is_new).limit(_MOST_CHANGES)

    found = set(reader.run(since(name.kind)).scalars())
    if name.kind == "texts" and field_named(name.field, name.kind).of_image:
        captions = sa.select(texts.c.pk).where(texts.c.image_pk.in_(since("images").limit(None)))
        found.update(reader.run(captions.limit(_MOST_CHANGES)).scalars())
    return list(found)


def _number(value: Value) -> float:
    return np.nan if value.number is None else value.number


def _caught_up(reader: Reader, name: ColumnName, old: Column | None) -> Column:
    changed = _changed(reader, name, old.sequence) if old else []
    if old and not changed:
        return replace(old, sequence=reader.state.sequence)
    if old and len(changed) < _MOST_CHANGES:
        rows, kept = reader.rows_among(_rows(name, True), changed), ~np.isin(old.items, changed)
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
        np.append(old.numbers, [_number(own) for own in old.values[len(old.numbers) :]]),
        old.has_lists or Value("container", "") in known or len(set(items)) < len(items),
    )


class Columns:
    """Those used lately. Each is read once, and then follows the writes of every process."""

    def __init__(self) -> None:
        self._lock, self._counts = threading.Lock(), dict[Kind, tuple[State, int]]()
        self._kept = LRUCache[tuple[str, ColumnName], Column](
            _MOST_ROWS,
            lambda own: min(_MOST_ROWS, 10_000 + len(own.items) + _ROWS_A_VALUE * len(own.values)),
        )

    def count(self, reader: Reader, kind: Kind) -> int:
        state, count = self._counts.get(kind, (None, 0))
        if state != reader.state:
            self._counts[kind] = reader.state, (count := reader.count(kind))
        return count

    def current(self, reader: Reader, name: ColumnName) -> Column:
        """With every write that the reader sees, and perhaps some later ones."""
        key = reader.state.collection, name
        with self._lock:
            column = self._kept.get(key)
            if column is None or column.sequence < reader.state.sequence:
                column = self._kept[key] = _caught_up(reader, name, column)
            return column
