"""Boosts change the order of hits, and never their relevance.

An item earns a share of each boost's weight, and its relevance counts 2 ** (their sum) times.
"""

import heapq
import math
import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from typing import final

import numpy as np

from crosslens.search.corpus import Candidate
from crosslens.search.relevance import LIKELY
from crosslens.search.schemas import Boost
from crosslens_index.catalogue import Reader
from crosslens_index.catalogue.columns import Column, ColumnName, Columns
from crosslens_index.catalogue.filters import (
    Filter,
    compile_filter,
    matching_items,
    passing_items,
)
from crosslens_index.catalogue.schema import Kind
from crosslens_index.catalogue.values import Value

_DAY, _DAY_LENGTH = re.compile(r"\d{4}-\d\d-\d\d"), len("2024-07-01")
_TESTED_ONE_BY_ONE = 10_000
_LEAST_RELEVANCE = 1e-4  # Relevance is rounded to this.


@final
class Boosts:
    def __init__(
        self, boosts: Sequence[Boost], reader: Reader, columns: Columns, kind: Kind
    ) -> None:
        self._shares: list[tuple[float, Callable[[np.ndarray], np.ndarray]]] = []
        for boost in boosts:
            if boost.field is None:
                shares = partial(_passes, reader, compile_filter(boost.filter, kind))
            else:
                column = columns.current(reader, ColumnName(kind, boost.field, _DAY_LENGTH))
                # Under a negative weight, to lack the field must not be the best that can happen.
                shares = partial(_looked_up, _ranks(column), 0.5 * (boost.weight < 0))
            self._shares.append((boost.weight, shares))
        self.most = sum(max(0, boost.weight) for boost in boosts)

    def of(self, pks: Sequence[int] | np.ndarray) -> np.ndarray:
        """Return the sum of the weights that each item earns."""
        keys = np.asarray(pks, np.int64)
        return sum((weight * shares(keys) for weight, shares in self._shares), np.zeros(len(keys)))

    def best_first(self, pks: Sequence[int] | np.ndarray) -> list[int]:
        keys = np.sort(np.asarray(pks, np.int64))
        ordered: list[int] = keys[np.argsort(-self.of(keys), kind="stable")].tolist()
        return ordered


def boosting_number(value: Value) -> float | None:
    """Return the number that a value is boosted by, if it is a number, a boolean or a date."""
    if value.type == "literal":
        return {"true": 1.0, "false": 0.0}.get(value.text)
    if value.type == "string" and (day := _DAY.match(value.text)):
        return float(day[0].replace("-", ""))
    return value.number


def _passes(reader: Reader, where: Filter, pks: np.ndarray) -> np.ndarray:
    if len(pks) > _TESTED_ONE_BY_ONE:
        return np.isin(pks, matching_items(reader, where))
    return np.isin(pks, passing_items(reader, where, pks.tolist()))


def _ranks(column: Column) -> np.ndarray:
    """Return, under each item's key, its value's rank among the field's values, from 0 to 1.

    A rank needs no unit, and an outlier can't flatten the rest. A list counts by its highest
    element. An item with no value gets NaN, and so does the last key, which no item has.
    """
    numbers = column.numbers.copy()
    for code in np.flatnonzero(np.isnan(numbers)):
        numbers[code] = boosting_number(column.values[code])
    # The column also remembers values that no item has any more.
    is_held = ~np.isnan(numbers) & (np.bincount(column.codes, minlength=len(numbers)) > 0)
    distinct, ranks = np.unique(numbers[is_held], return_inverse=True)
    of_codes = np.full(len(numbers), np.nan)
    of_codes[is_held] = ranks / (len(distinct) - 1) if len(distinct) > 1 else distinct != 0
    of_items = np.full(column.items.max(initial=0) + 2, np.nan)
    np.fmax.at(of_items, column.items, of_codes[column.codes])
    return of_items


def _looked_up(ranks: np.ndarray, missing: float, pks: np.ndarray) -> np.ndarray:
    return np.nan_to_num(ranks.take(pks, mode="clip"), nan=missing)


class BoostedOrder:
    """Takes hits in order of relevance, and gives them back in the order of the boosts.

    Likely hits stay ahead of all unlikely ones. A hit is held until no later one can overtake it,
    or until too many are held. Neither depends on the page, so pages agree with one long list.
    """

    def __init__(self, boosts: Boosts, most_likely: int, most_unlikely: int) -> None:
        self._boosts, self._most_held = boosts, {False: most_likely, True: most_unlikely}
        self._held: list[tuple[bool, float, int, Candidate]] = []
        self._numbers = count()
        self._first: list[Candidate] = []
        self._scale: tuple[float, float] | None = None

    def __call__(self, hits: list[Candidate], is_last: bool) -> list[Candidate]:
        if self._scale is None and (first := self._first + hits):
            # Scores with no relevance are scaled from the last of the first candidates to the best.
            wanted = self._most_held[True]
            if first[0].relevance is None and len(first) < wanted and not is_last:
                self._first = first
                return []
            lowest = first[:wanted][-1].score
            hits, self._scale = first, (lowest, first[0].score - lowest or 1)
        released, earned = [], self._boosts.of([hit.item_pk for hit in hits]).tolist()
        for hit, weight in zip(hits, earned, strict=True):
            relevance = max(_LEAST_RELEVANCE, self._relevance(hit))
            is_unlikely, cost = relevance < LIKELY, -math.log2(relevance)
            heapq.heappush(self._held, (is_unlikely, cost - weight, next(self._numbers), hit))
            best_to_come = is_unlikely, cost - self._boosts.most
            while self._held and (
                self._held[0][:2] <= best_to_come or len(self._held) > self._most_held[is_unlikely]
            ):
                released.append(heapq.heappop(self._held)[-1])
        return released + [held[-1] for held in sorted(self._held)] if is_last else released

    def _relevance(self, hit: Candidate) -> float:
        lowest, spread = self._scale or (0, 1)
        return (hit.score - lowest) / spread if hit.relevance is None else hit.relevance
