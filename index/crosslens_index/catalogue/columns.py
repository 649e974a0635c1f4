"""Keep one field of every item in arrays, since a database counts a million rows slowly."""

import secrets
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, SupportsIndex
from weakref import WeakValueDictionary

import numpy as np
import sqlalchemy as sa
from cachetools import LRUCache

from crosslens_index.catalogue.field_usage import field_types
from crosslens_index.catalogue.fields import MAX_ORDERED_LENGTH, field_named, shortened
from crosslens_index.catalogue.filters import owner_of, row_of
from crosslens_index.catalogue.records import State
from crosslens_index.catalogue.schema import ITEMS, Kind, field_changes, fields, texts
from crosslens_index.catalogue.transactions import IN_LIST, Reader
from crosslens_index.catalogue.values import Value

_MAX_ROWS, _MAX_CHANGES = 20_000_000, 50_000
_TYPES = "string", "number", "literal", "container"
_STORED_TYPES = {"boolean": "literal", "null": "literal"}
_BETWEEN_TEXTS = f"<{secrets.token_hex(8)}>"  # No stored text can be made to hold it.
_ROWS_PER_VALUE = 20  # A distinct value takes about as much memory as this many rows.


class Values:
    """A column's distinct values, by their codes. It only ever grows.

    They are kept as strings, since a million tuples take seconds to make and to collect.
    """

    def __init__(self) -> None:
        self._keys, self._codes = list[str](), dict[str, int]()
        self.numbers: list[float | None] = []

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, code: SupportsIndex) -> Value:
        of_type, _, text = self._keys[code].partition(":")
        return Value(of_type, text, self.numbers[code])

    def code_of(self, value: Value) -> int:
        return self._codes.get(f"{value.type}:{value.text}", -1)

    def add(self, of_type: str, texts: Iterable[str], numbers: Iterable[float | None]) -> list[int]:
        """Return the values' codes."""
        codes = []
        for text, number in zip(texts, numbers, strict=True):
            code = self._codes.setdefault(key := f"{of_type}:{text}", new := len(self._keys))
            if code == new:
                self.numbers.append(number)
                self._keys.append(key)
            codes.append(code)
        return codes


@dataclass(frozen=True, eq=False)
class Column:
    """A dictionary-encoded field, with a row for each value of each item.

    A list has a row, and so has each of its elements. A code is an index into `values` and
    `numbers`. Newer versions of a column share its `values`.
    """

    sequence: int = -1
    items: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    codes: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    values: Values = field(default_factory=Values)
    numbers: np.ndarray = field(default_factory=lambda: np.empty(0))  # Other types are NaN.
    has_lists: bool = False

    def code_of(self, value: Value) -> int:
        return self.values.code_of(value)


class ColumnName(NamedTuple):
    kind: Kind
    field: str
    length: int | None = None  # Strings are cut to it, so that dates have few values.


def _select_values(name: ColumnName, of_type: str, for_each: bool) -> sa.Select[str, str, str]:
    """Select a type's values, their numbers, and the lists of their items' keys, as three texts.

    Within one type, the index has the rows in the order of their values, which spares a sort. A row
    for each of a million values would take longer than all the rest.
    """
    spec, table = field_named(name.field, name.kind), ITEMS[name.kind]
    row, (owner_kind, owner) = row_of(name.kind, spec), owner_of(name.kind, spec)
    text = row.text
    if name.length and of_type == "string":
        text = sa.func.substr(text, sa.literal_column("1"), sa.literal_column(str(name.length)))
    pk = table.c.pk if owner_kind != name.kind or not spec.has_rows else fields.c.item_pk
    keys = sa.func.aggregate_strings(sa.cast(pk, sa.Text), ",")
    # A number's text is exact, as a cast is not, unless it has been shortened.
    cast = sa.cast(sa.func.min(row.number), sa.Text)
    exact = sa.case((sa.func.length(text) > MAX_ORDERED_LENGTH, cast), else_=text)
    number = exact if of_type == "number" else sa.cast(None, sa.Text)
    query = sa.select(
        sa.func.coalesce(text, "").label("text"), number.label("number"), keys.label("pks")
    )
    query = query.where(row.type == of_type).group_by(text)
    if owner_kind != name.kind:
        query = query.select_from(table.join(fields, fields.c.item_pk == owner))
    if spec.has_rows:
        names = fields.c.name + "" if for_each else fields.c.name
        query = query.where(fields.c.kind == owner_kind, names == shortened(spec.stored_as))
    values = (query.where(pk.in_(IN_LIST)) if for_each else query).subquery()
    return sa.select(
        sa.func.aggregate_strings(values.c.text, _BETWEEN_TEXTS),
        sa.func.aggregate_strings(values.c.number, " "),
        sa.func.aggregate_strings(values.c.pks, ";"),
    )


def _read_rows(
    reader: Reader, name: ColumnName, pks: list[int] | None, values: Values
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the rows of these items, or of all, in batches of their items and their codes."""
    types: Sequence[str] = _TYPES
    if pks is None:  # Each type takes a pass over the field's whole index.
        used = field_types(reader, name.kind, name.field)
        types = list(dict.fromkeys(_STORED_TYPES.get(each, each) for each in used))
    for of_type in types:
        query = _select_values(name, of_type, for_each=pks is not None)
        rows = reader.run(query).all() if pks is None else reader.rows_in(query, pks)
        for cut_texts, numbers, keys in (row for row in rows if row[-1]):
            # Some versions of SQLite give null for one empty text.
            of_values = (cut_texts or "").split(_BETWEEN_TEXTS)
            as_floats = map(float, numbers.split()) if numbers else [None] * len(of_values)
            counts = [of_value.count(",") + 1 for of_value in keys.split(";")]
            codes = np.repeat(values.add(of_type, of_values, as_floats), counts)
            yield np.fromstring(keys.replace(";", ","), np.int64, sep=","), codes


def _changed_items(reader: Reader, name: ColumnName, after: int) -> list[int]:
    def since(kind: Kind) -> sa.Select[int]:
        is_new = field_changes.c.kind == kind, field_changes.c.sequence > after
        return sa.select(field_changes.c.item_pk).where(*is_new).limit(_MAX_CHANGES)

    pks = set(reader.run(since(name.kind)).scalars())
    if name.kind == "texts" and field_named(name.field, name.kind).of_image:
        captions = sa.select(texts.c.pk).where(texts.c.image_pk.in_(since("images").limit(None)))
        pks.update(reader.run(captions.limit(_MAX_CHANGES)).scalars())
    return list(pks)


def _updated(reader: Reader, name: ColumnName, old: Column | None) -> Column:
    changed = _changed_items(reader, name, old.sequence) if old else []
    if old and not changed:
        return replace(old, sequence=reader.state.sequence)
    is_update = 0 < len(changed) < _MAX_CHANGES
    old = old if old and is_update else Column()
    kept, values = ~np.isin(old.items, changed), old.values
    none = old.items[:0], old.codes[:0]
    rows = _read_rows(reader, name, changed if is_update else None, values)
    items, codes = map(np.concatenate, zip(none, *rows, strict=True))
    has_repeats = not np.diff(np.sort(items)).all()
    return Column(
        reader.state.sequence,
        np.concatenate([old.items[kept], items]),
        np.concatenate([old.codes[kept], codes]),
        values,
        np.append(old.numbers, np.array(values.numbers[len(old.numbers) :], float)),
        old.has_lists or values.code_of(Value("container", "")) >= 0 or has_repeats,
    )


def _cache_size(column: Column) -> int:
    return min(_MAX_ROWS, 10_000 + len(column.items) + _ROWS_PER_VALUE * len(column.values))


class Columns:
    """An LRU cache of columns. Each is read once, then updated with every process's writes."""

    def __init__(self) -> None:
        self._lock, self._counts = threading.Lock(), dict[Kind, tuple[State, int]]()
        self._cache = LRUCache[tuple[str, ColumnName], Column](_MAX_ROWS, _cache_size)
        self._updating = WeakValueDictionary[ColumnName, threading.Lock]()

    def count(self, reader: Reader, kind: Kind) -> int:
        state, count = self._counts.get(kind, (None, 0))
        if state != reader.state:
            self._counts[kind] = reader.state, (count := reader.count(kind))
        return count

    def has(self, name: ColumnName) -> bool:
        with self._lock:
            return any(name == cached for _, cached in self._cache)

    def current(self, reader: Reader, name: ColumnName) -> Column:
        """Return the column with every write that the reader sees, and perhaps later ones."""
        key = reader.state.collection, name
        with self._lock:
            updating = self._updating.setdefault(name, threading.Lock())
        with updating:  # One column's first reading holds up no other.
            with self._lock:
                column = self._cache.get(key)
            if column is None or column.sequence < reader.state.sequence:
                column = _updated(reader, name, column)
                with self._lock:
                    self._cache[key] = column
            return column
