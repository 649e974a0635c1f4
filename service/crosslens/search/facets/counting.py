"""Counts items, or groups of them, by value, by range, by year or by month."""

import json
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from crosslens.search.corpora.protocol import Lookup
from crosslens.search.facets.schemas import Bucket, Facet
from crosslens_index.catalogue.columns import Column
from crosslens_index.catalogue.fields import MAX_ORDERED_LENGTH
from crosslens_index.catalogue.values import Value

_NONE, _TIES_SORTED = -1, 2000
_MONTH = re.compile(r"\d{4}-(0[1-9]|1[0-2])")


class Counts(NamedTuple):
    total: int
    facets: dict[str, list[Bucket]]


class _Counter:
    """Of some items or of all, but for a few of those."""

    def __init__(
        self, lookup: Lookup, items: np.ndarray | None, left_out: np.ndarray, group_by: str | None
    ) -> None:
        self._items, self._left_out, self._groups = items, left_out, None
        self.total = (lookup.count() if items is None else len(items)) - len(left_out)
        if group_by:
            self._groups = members, groups = _groups(lookup, group_by)
            groups = groups[self._counted(members)]
            self.total += int(np.count_nonzero(np.bincount(groups))) - len(groups)

    def _counted(self, items: np.ndarray) -> np.ndarray | slice:
        if self._items is None:
            return ~np.isin(items, self._left_out) if len(self._left_out) else slice(None)
        return np.isin(items, self._items) & ~np.isin(items, self._left_out)

    def __call__(self, column: Column, buckets: np.ndarray, size: int) -> np.ndarray:
        """`buckets` has the bucket of each of the column's values. Nothing counts twice in one."""
        items, codes = column.items[counted := self._counted(column.items)], column.codes[counted]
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


def _groups(lookup: Lookup, field: str) -> tuple[np.ndarray, np.ndarray]:
    """The items that are in a group, and a number for each one's. A whole list is one value."""
    column = lookup.column(field)
    members, groups = column.items, column.codes
    if column.has_lists:
        nested = np.unique(members[groups == column.code_of(Value("container", ""))])
        wholes, is_plain = lookup.values(field, nested.tolist()), ~np.isin(members, nested)
        numbers = {own: at for at, own in enumerate(set(wholes.values()), len(column.numbers))}
        members = np.array([*members[is_plain], *wholes], np.int64)
        groups = np.array([*groups[is_plain], *map(numbers.get, wholes.values())], np.int64)
    has_one = groups != column.code_of(Value("literal", "null"))
    return members[has_one], groups[has_one]


def _shown(value: Value) -> Any:
    if len(value.text) > MAX_ORDERED_LENGTH:
        return value.text[:MAX_ORDERED_LENGTH] + "…"
    return value.text if value.type == "string" else json.loads(value.text)


def _by_value(column: Column, count: _Counter, limit: int) -> list[Bucket]:
    codes = np.arange(len(column.numbers))
    buckets = np.where(codes == column.code_of(Value("container", "")), _NONE, codes)
    counts = count(column, buckets, len(codes))
    if len(codes := counts.nonzero()[0]) > _TIES_SORTED:
        codes = codes[np.argpartition(-counts[codes], _TIES_SORTED)[:_TIES_SORTED]]

    def place(code: int) -> tuple[int, str, float, str]:
        value = column.values[code]
        return -counts[code], value.type, value.number or 0, value.text

    best = sorted(codes.tolist(), key=place)[:limit]
    return [Bucket(value=_shown(column.values[code]), count=counts[code]) for code in best]


def _by_range(column: Column, count: _Counter, bounds: Sequence[float]) -> list[Bucket]:
    places = np.searchsorted(bounds, column.numbers, "right")
    counts = count(column, np.where(np.isnan(column.numbers), _NONE, places), len(bounds) + 1)

    def spelt(bound: float | None) -> str:
        return "" if bound is None else repr(bound).removesuffix(".0")

    return [
        Bucket(value=f"{spelt(low)}..{spelt(high)}", count=own, min=low, max=high)
        for (low, high), own in zip(pairwise([None, *bounds, None]), counts, strict=True)
    ]


def _by_date(column: Column, count: _Counter, length: int) -> list[Bucket]:
    names = [
        own.text[:length] if own.type == "string" and _MONTH.fullmatch(own.text) else None
        for own in column.values[: len(column.numbers)]
    ]
    places = {name: at for at, name in enumerate(sorted(set(filter(None, names))))}
    buckets = np.array([places[name] if name else _NONE for name in names], np.int64)
    counts = count(column, buckets, len(places))
    return [Bucket(value=name, count=counts[at]) for name, at in places.items() if counts[at]]


def count_facets(
    facets: Sequence[Facet],
    lookup: Lookup,
    items: np.ndarray | None,
    left_out: np.ndarray,
    group_by: str | None,
) -> Counts:
    count, found = _Counter(lookup, items, left_out, group_by), {}
    for facet in facets:
        column = lookup.column(facet.field, by_month=facet.by in ("year", "month"))
        if facet.ranges:
            buckets = _by_range(column, count, facet.ranges)
        elif facet.by in ("year", "month"):
            buckets = _by_date(column, count, len("2024" if facet.by == "year" else "2024-07"))
        else:
            buckets = _by_value(column, count, facet.limit)
        found[facet.name or facet.field] = buckets
    return Counts(count.total, found)
