"""Counts items, or groups of them, by value, by range, by year or by month."""

import json
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numpy as np

from crosslens.collection.collection import Collection
from crosslens.inference.turns import give_way
from crosslens.search.arranging import Arrangement
from crosslens.search.schemas import Bucket, Facet
from crosslens_index.catalogue import Reader, companions, duplicates
from crosslens_index.catalogue.columns import Column, ColumnName, Columns
from crosslens_index.catalogue.fields import MAX_ORDERED_LENGTH
from crosslens_index.catalogue.filters import Filter, matching_items
from crosslens_index.catalogue.schema import Kind
from crosslens_index.catalogue.values import Value, read_values

_NO_BUCKET, _TIES_SORTED = -1, 2000
_MONTH = re.compile(r"\d{4}-(0[1-9]|1[0-2])")
_BY_DATE, _READERS = ("year", "month"), 3
_CONTAINER = Value("container", "")


def _column_of(facet: Facet, kind: Kind) -> ColumnName:
    return ColumnName(kind, facet.field, len("2024-07") if facet.by in _BY_DATE else None)


def read_new_columns(facets: Sequence[Facet], kind: Kind, collection: Collection) -> None:
    """Read them, and count the items, side by side. Each mostly waits for the disk."""

    def read(name: ColumnName) -> None:
        with collection.read() as reader:
            collection.columns.current(reader, name)

    names = {_column_of(facet, kind) for facet in facets}
    if not (new := [name for name in names if not collection.columns.has(name)]):
        return
    with ThreadPoolExecutor(_READERS, "columns") as pool:
        columns = pool.map(read, new)
        with collection.read() as reader:
            collection.columns.count(reader, kind)
        list(columns)


def count(
    facets: Sequence[Facet],
    reader: Reader,
    columns: Columns,
    where: Filter | None,
    relevant: list[int] | None,
    arrangement: Arrangement,
) -> dict[str, Any]:
    """Count the `relevant` items, or else all that pass the filter. Return the answer's fields."""
    kind, field = arrangement.kind, arrangement.group_by
    if relevant is not None:
        items: np.ndarray | None = np.array(relevant[: arrangement.max_counted], np.int64)
    else:
        items = matching_items(reader, where) if where else None
    size = columns.count(reader, kind) if items is None else len(items)
    groups = _groups(reader, columns, ColumnName(kind, field)) if field else None
    counter = _Counter(items, size, _merged_items(reader, items, arrangement), groups)
    buckets = {}
    for facet in facets:
        give_way()
        column = columns.current(reader, _column_of(facet, kind))
        if facet.ranges:
            counted = _by_range(column, counter, facet.ranges)
        elif facet.by in _BY_DATE:
            counted = _by_date(column, counter, len("2024" if facet.by == "year" else "2024-07"))
        else:
            counted = _by_value(column, counter, facet.limit)
        buckets[facet.name or facet.field] = counted
    return {"total": counter.total, "facets": buckets, "counted_all": len(relevant or ()) <= size}


def _merged_items(reader: Reader, items: np.ndarray | None, arrangement: Arrangement) -> np.ndarray:
    """Return those of the items, or of all, that are no hit of their own: companions and copies."""
    if arrangement.kind != "images":
        return np.empty(0, np.int64)
    pairs = np.array(list(companions.mains_of(reader).items()), np.int64).reshape(-1, 2)
    groups = duplicates.groups(reader).values() if arrangement.collapse_duplicates else ()
    numbered = [(pk, number) for number, group in enumerate(groups) for pk in group]
    members = np.array(numbered, np.int64).reshape(-1, 2)
    if items is not None:
        pairs = pairs[np.isin(pairs, items).all(1)]
        members = members[np.isin(members[:, 0], items)]
    return np.concatenate([pairs[:, 0], members[1:, 0][np.diff(members[:, 1]) == 0]])


def _groups(reader: Reader, columns: Columns, name: ColumnName) -> tuple[np.ndarray, np.ndarray]:
    """Return the items that are in a group, and their groups' numbers. A list is one value."""
    column = columns.current(reader, name)
    members, groups = column.items, column.codes
    if column.has_lists:
        nested = np.unique(members[groups == column.code_of(_CONTAINER)])
        values = read_values(reader, name.kind, name.field, nested.tolist())
        codes = {
            value: code for code, value in enumerate(set(values.values()), len(column.numbers))
        }
        is_plain = ~np.isin(members, nested)
        members = np.array([*members[is_plain], *values], np.int64)
        groups = np.array([*groups[is_plain], *map(codes.get, values.values())], np.int64)
    has_group = groups != column.code_of(Value("literal", "null"))
    return members[has_group], groups[has_group]


class _Counter:
    """Counts the `items`, or all if that is None, except those that are `left_out`."""

    def __init__(
        self,
        items: np.ndarray | None,
        size: int,
        left_out: np.ndarray,
        groups: tuple[np.ndarray, np.ndarray] | None,
    ) -> None:
        self._items, self._left_out, self._groups = items, left_out, groups
        self.total = size - len(left_out)
        if groups:
            members, numbers = groups
            numbers = numbers[self._is_counted(members)]
            self.total += int(np.count_nonzero(np.bincount(numbers))) - len(numbers)

    def _is_counted(self, items: np.ndarray) -> np.ndarray | slice:
        if self._items is None:
            return ~np.isin(items, self._left_out) if len(self._left_out) else slice(None)
        return np.isin(items, self._items) & ~np.isin(items, self._left_out)

    def __call__(self, column: Column, buckets: np.ndarray, size: int) -> np.ndarray:
        """`buckets` has the bucket of each of the column's values. Nothing counts twice in one."""
        counted = self._is_counted(column.items)
        items, codes = column.items[counted], column.codes[counted]
        if not (column.has_lists or self._groups):
            counts = np.bincount(codes, minlength=len(buckets))
            return np.bincount(buckets + 1, counts, size + 1)[1:].astype(int)
        if self._groups and len(items):
            members, groups = self._groups
            owners = np.arange(last := max(items.max(), members.max(initial=0)) + 1)
            owners[members] = last + groups
            items = owners[items]
        pairs = np.unique(items * (size + 1) + buckets[codes] + 1)
        return np.bincount(pairs % (size + 1), minlength=size + 1)[1:]


def _by_value(column: Column, counter: _Counter, limit: int) -> list[Bucket]:
    codes = np.arange(len(column.numbers))
    buckets = np.where(codes == column.code_of(_CONTAINER), _NO_BUCKET, codes)
    counts = counter(column, buckets, len(codes))
    if len(codes := counts.nonzero()[0]) > _TIES_SORTED:
        codes = codes[np.argpartition(-counts[codes], _TIES_SORTED)[:_TIES_SORTED]]

    def sort_key(code: int) -> tuple[int, str, float, str]:
        value = column.values[code]
        return -counts[code], value.type, value.number or 0, value.text

    best = sorted(codes.tolist(), key=sort_key)[:limit]
    return [Bucket(value=_as_json(column.values[code]), count=counts[code]) for code in best]


def _as_json(value: Value) -> Any:
    if len(value.text) > MAX_ORDERED_LENGTH:
        return value.text[:MAX_ORDERED_LENGTH] + "…"
    return value.text if value.type == "string" else json.loads(value.text)


def _by_range(column: Column, counter: _Counter, bounds: Sequence[float]) -> list[Bucket]:
    buckets = np.searchsorted(bounds, column.numbers, "right")
    buckets[np.isnan(column.numbers)] = _NO_BUCKET
    counts = counter(column, buckets, len(bounds) + 1)

    def label(bound: float | None) -> str:
        return "" if bound is None else repr(bound).removesuffix(".0")

    return [
        Bucket(value=f"{label(low)}..{label(high)}", count=size, min=low, max=high)
        for (low, high), size in zip(pairwise([None, *bounds, None]), counts, strict=True)
    ]


def is_month(value: Value) -> bool:
    """Return whether a value starts with a year and a month."""
    return value.type == "string" and bool(_MONTH.match(value.text))


def _by_date(column: Column, counter: _Counter, length: int) -> list[Bucket]:
    values = (column.values[code] for code in range(len(column.numbers)))
    dates = [value.text[:length] if is_month(value) else None for value in values]
    numbers = {date: number for number, date in enumerate(sorted(set(filter(None, dates))))}
    buckets = np.array([numbers[date] if date else _NO_BUCKET for date in dates], np.int64)
    counts = counter(column, buckets, len(numbers))
    return [
        Bucket(value=date, count=size) for date, size in zip(numbers, counts, strict=True) if size
    ]
