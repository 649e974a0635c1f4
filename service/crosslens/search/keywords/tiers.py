"""The items that keywords put first, in tiers. Within a tier, the model decides the order."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from more_itertools import peekable

from crosslens.metrics import Stopwatch
from crosslens.search.corpora.protocol import Lookup, Shelf
from crosslens.search.keywords.asking import Keywords
from crosslens.search.plan import Candidate, Plan
from crosslens.search.scoring import relevance
from crosslens_index.catalogue.keywords.words import Phrase, whole_value

_LEAST, _MOST = 3, 2000
_FEW, _UNCOMMON = 1 / 50, 1 / 4  # Shares of the collection.
# The least relevance of an item that the query names, or has all its words, or its rare ones.
_NAMED, _WORDED, _HINTED = 1.0, 0.9, 0.5


class _Tier(NamedTuple):
    items: set[int] | None  # None for those with the phrases, however many they are.
    phrases: tuple[Phrase, ...]
    least_relevance: float = 0


def _tiers(asked: Keywords, lookup: Lookup, size: int) -> Iterator[_Tier]:
    few, uncommon = (min(_MOST, max(_LEAST, int(share * size))) for share in (_FEW, _UNCOMMON))
    terms, unusual = asked.terms, asked.unusual
    is_all_unusual = bool(unusual) and len(unusual) == len(terms)

    def having(phrases: tuple[Phrase, ...], most: int) -> set[int]:
        return lookup.items_with(phrases, most) or set()

    if asked.whole:
        named = having((whole_value(asked.whole),), _MOST if is_all_unusual else few)
        yield _Tier(by_id := lookup.with_id(asked.text.strip()), (asked.whole,), _NAMED)
        yield _Tier(named - by_id, (asked.whole,), _NAMED)
    if asked.quoted:
        yield _Tier(None, asked.quoted, 0 if terms else _WORDED)
    if not unusual:
        return
    yield _Tier(having(terms, _MOST if is_all_unusual else few), terms, _WORDED)
    if not is_all_unusual:
        found = having(unusual, uncommon)
        is_a_hint = len(found) <= few and not asked.has_conditions
        yield _Tier(found, unusual, _HINTED if is_a_hint else 0)
    if len(unusual) > 1:
        counts = Counter(item for term in unusual for item in having((term,), few))
        for count in range(len(unusual), (len(unusual) - 1) // 2, -1):
            yield _Tier({item for item, own in counts.items() if own == count}, unusual)


def keywords_first(
    plan: Plan,
    shelf: Shelf,
    rank: Callable[[Plan, Shelf], Iterator[Candidate]],
    timed: Stopwatch,
) -> Iterator[Candidate]:
    """The tiers' hits, and then all hits. An item may come more than once."""
    ranked = rank(plan, shelf)
    if plan.keywords is None or (lookup := shelf.lookup) is None:
        return ranked
    with timed("keywords"):
        tiers, taken = [], set[int]()
        for tier in _tiers(plan.keywords, lookup, shelf.size()):
            if tier.items is None or tier.items - taken:
                tiers.append(tier)
                taken |= tier.items or set()
    for tier in reversed(tiers):
        is_listed = tier.items is not None
        part = lookup.shelf_of(tier.items or ()) if is_listed else lookup.shelf_with(tier.phrases)
        all_pass = tier.least_relevance >= (plan.min_relevance or 0)
        hits = rank(replace(plan, min_relevance=None) if all_pass else plan, part)
        later = peekable(ranked)
        floor = later.peek().score if later else -math.inf
        ranked = chain(_raised(plan, hits, part, tier, floor), later)
    return ranked


def _raised(
    plan: Plan, hits: Iterator[Candidate], part: Shelf, tier: _Tier, least_score: float
) -> Iterator[Candidate]:
    """A score is raised only as far as it must be, for scores to keep falling down the list."""
    for hit in hits:
        own = relevance(plan, hit, part)
        yield hit._replace(
            score=max(hit.score, least_score),
            relevance=None if own is None else max(own, tier.least_relevance),
            phrases=tier.phrases,
        )
