"""Browsing lists the items that pass a filter. It queries the catalogue, and runs no model."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import groupby, islice
from typing import NamedTuple

from more_itertools import chunked, first, peekable, take, unique_everseen

from crosslens.inference.turns import give_way
from crosslens.search.arranging import Arrangement, Page, Rounds, arrange, main_photos
from crosslens.search.boosts import Boosts
from crosslens.search.corpus import Candidate
from crosslens.search.cursors import Cursor
from crosslens.search.sorting import sorted_items
from crosslens_index.catalogue import Reader, browsing, views
from crosslens_index.catalogue.filters import Filter, compile_filter, matching_items
from crosslens_index.catalogue.schema import Kind
from crosslens_index.catalogue.values import Value, read_values

_LISTED_AT_ONCE = 100
_MOST_TIED = 500  # More items with one value are sorted by the database, and not in memory.


def browse(
    reader: Reader,
    where: Filter | None,
    arrangement: Arrangement,
    cursor: Cursor,
    boosts: Boosts | None,
    relevance: float | None,
) -> Page:
    """Return a page of items, by `sort`, then by the boosts, and then as they were added."""
    order = _Order(reader, arrangement.kind, arrangement.sort or (), boosts)
    # Unless items are grouped or collapsed, their keys are enough to skip them.
    skipping = None if arrangement.merges_hits else cursor
    skipped = arrangement.offset if skipping else 0
    rest = arrangement._replace(sort=None, offset=arrangement.offset - skipped)
    # A query that is left open would hold SQLite's old version of the data.
    with closing(_list_items(order, where, skipping, skipped)) as rounds:
        page = arrange(rounds, reader, where, rest, cursor)
    return page._replace(hits=[hit._replace(relevance=relevance) for hit in page.hits])


class _Order(NamedTuple):
    reader: Reader
    kind: Kind
    sort: Sequence[str]
    boosts: Boosts | None

    def keys(self, where: Filter | None) -> Generator[int, None, None]:
        """Yield the keys of the items that pass the filter, possibly more than once."""
        reader, kind, sort, boosts = self
        if boosts and not sort:
            yield from boosts.best_first(matching_items(reader, where or compile_filter({}, kind)))
            return
        breaks_ties = bool(boosts) or len(sort) > 1
        with closing(
            browsing.browse(reader, kind, where, first(sort, None), not breaks_ties)
        ) as pks:
            yield from self._with_ties_broken(pks, where) if breaks_ties else pks

    def _with_ties_broken(self, pks: Iterator[int], where: Filter | None) -> Iterator[int]:
        """The index gives the first field's order, and the rest orders each run of equal values."""
        name, rest = self.sort[0].removeprefix("-"), self._replace(sort=self.sort[1:])
        runs: dict[int, int] = {}
        pairs = self._with_values(unique_everseen(pks), name)
        for number, (value, tied) in enumerate(groupby(pairs, lambda pair: pair[1])):
            run = [pk for pk, _ in islice(tied, _MOST_TIED + 1)]
            if not (is_long := len(run) > _MOST_TIED):
                runs |= dict.fromkeys(run, number)
            if is_long or len(runs) > _LISTED_AT_ONCE:
                yield from rest._within(runs)
                runs = {}
            if is_long:
                yield from rest.keys(browsing.tied_with(where, self.kind, name, value))
        yield from rest._within(runs)

    def _with_values(self, pks: Iterable[int], name: str) -> Iterator[tuple[int, Value | None]]:
        """Pair each item with the value that the database sorts it by."""
        for batch in chunked(pks, _LISTED_AT_ONCE):
            give_way()
            values = read_values(self.reader, self.kind, name, batch)
            for pk in batch:
                value = values.get(pk)
                if value and value.number is not None:
                    value = value._replace(text="")
                yield pk, None if value and value.type == "container" else value

    def _within(self, runs: dict[int, int]) -> list[int]:
        """Order the items within their runs, which are numbered."""
        pks = self.boosts.best_first(list(runs)) if self.boosts else sorted(runs)
        return sorted(sorted_items(self.reader, self.kind, pks, self.sort), key=runs.__getitem__)


def _list_items(order: _Order, where: Filter | None, cursor: Cursor | None, skipped: int) -> Rounds:
    """Yield the items in batches. Start again when asked for another filter."""
    reader, kind = order.reader, order.kind
    while True:
        with closing(order.keys(where)) as every_pk:
            pks: Iterator[int] = every_pk
            if cursor and skipped:
                mains = main_photos(reader, where, None) if kind == "images" else {}
                pks = unique_everseen(mains.get(pk, pk) for pk in every_pk)
                cursor.shown.update(islice(pks, skipped))
            pks, wanted = peekable(_unshown(pks, cursor) if cursor else pks), where
            while wanted is where:
                batch = views.whole_views(reader, kind, take(_LISTED_AT_ONCE, pks))
                wanted = yield [Candidate(*view, 0.0, 0.0) for view in batch], not pks
        where = wanted


def _unshown(pks: Iterable[int], cursor: Cursor) -> Iterator[int]:
    """Leave out the items that were shown, but for the last landmark before each other item."""
    landmarks: list[int] = []
    for pk in pks:
        if pk not in cursor.shown:
            yield from landmarks
            yield pk
            landmarks = []
        elif cursor.is_landmark(pk):
            landmarks = [pk]
    yield from landmarks
