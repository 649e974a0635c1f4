"""Step 4: the cut-off, the counts, one hit for each item and group, the order, and the page."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import numpy as np

from crosslens.metrics import Stopwatch
from crosslens.search.corpora.protocol import Shelf
from crosslens.search.facets.counting import count_facets
from crosslens.search.narrowing.folding import folded, folded_away
from crosslens.search.plan import Candidate, Comparison, Plan
from crosslens.search.scoring import most_relevance_after, relevance
from crosslens_index.catalogue.values import Value

_REPEATS, _MOST_SKIPPED = 200, 10_000


def cut_off(plan: Plan, hits: Iterator[Candidate], shelf: Shelf) -> Iterator[Candidate]:
    for hit in hits:
        if not plan.min_relevance or (relevance(plan, hit, shelf) or 0) >= plan.min_relevance:
            yield hit
        elif most_relevance_after(plan, hit) < plan.min_relevance:
            return


def count(
    plan: Plan, hits: Iterator[Candidate], shelf: Shelf, timed: Stopwatch
) -> tuple[Iterator[Candidate], dict[str, Any]]:
    """The folded hits, and the answer's fields that count them."""
    hits = folded(plan, hits, shelf)
    if plan.facets is None or (lookup := shelf.lookup) is None:
        return hits, {}
    relevant = list(islice(hits, plan.scored_at_most + 1)) if plan.min_relevance else []
    with timed("facets"):
        pks = [hit.item_pk for hit in relevant[: plan.scored_at_most]]
        items = np.array(pks, np.int64) if plan.min_relevance else lookup.passing()
        left_out = folded_away(plan, lookup, items)
        counts = count_facets(plan.facets, lookup, items, left_out, plan.group_by)
    return chain(relevant, hits), counts._asdict() | {"counted_all": len(pks) == len(relevant)}


def arrange(plan: Plan, hits: Iterator[Candidate], shelf: Shelf) -> list[Candidate]:
    if plan.group_by:
        hits = _first_of_each(hits, shelf, plan.group_by)
    if plan.sort and plan.comparison is not Comparison.NONE:  # Browsing gives them in order.
        hits = _sorted(list(islice(hits, plan.sort_depth)), shelf, plan.sort)
    return list(islice(hits, plan.offset, plan.offset + plan.k))


def _first_of_each(hits: Iterator[Candidate], shelf: Shelf, field: str) -> Iterator[Candidate]:
    """Where hit after hit is of a known group, the retrievers are told to pass over those."""
    seen, repeats, skipped = set[Value](), 0, 0
    for hit in hits:
        value = shelf.value(hit.item_pk, field)
        if value is None or value not in seen:
            seen.update([value] if value else [])
            yield hit
        elif (repeats := repeats + 1) >= _REPEATS and skipped < len(seen) <= _MOST_SKIPPED:
            shelf.skip(field, seen)
            repeats, skipped = 0, len(seen)


def _sorted(hits: list[Candidate], shelf: Shelf, sort: str) -> Iterator[Candidate]:
    """Numbers, then strings. Hits without either come last, and ties keep their rank."""
    found = {hit: shelf.value(hit.item_pk, sort.removeprefix("-")) for hit in hits}
    values: dict[Candidate, Any] = {hit: own and own.order() for hit, own in found.items()}
    for kind in (int | float, str):
        typed = [hit for hit in hits if isinstance(values[hit], kind)]
        yield from sorted(typed, key=values.__getitem__, reverse=sort.startswith("-"))
    yield from (hit for hit in hits if values[hit] is None)
