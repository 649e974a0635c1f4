"""A query's dates and places split a collection into tiers, by how probably each item fits them.

Each tier is ranked by itself, so the few photos from a place are never crowded out by the many
whose place is unknown. A tier is ranked only once its best hit could be the next.
"""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from crosslens.search.arranging import Rounds
from crosslens.search.corpus import Candidate
from crosslens.search.ranking import Limits
from crosslens.search.relevance import LIKELY
from crosslens_index.catalogue.filters import Filter, both


class Tier(NamedTuple):
    where: Filter
    fit: float  # It is the probability that the required dates and places hold.
    evidence: float  # It is the same for those that are only evidence.

    def weigh(self, relevance: float) -> float:
        """Evidence changes the order, and makes no likely hit an unlikely one."""
        joint = relevance * self.fit
        if joint < LIKELY:
            return round(joint * (1 + self.evidence) / 2, 4)
        return round(LIKELY + (joint - LIKELY) * self.evidence, 4)


@dataclass
class _Stream:
    """The hits of one tier."""

    tier: Tier
    bound: float  # No hit that is yet to be ranked is more relevant. It is -1 at the end.
    rounds: Rounds | None = None
    narrowed: tuple[Filter | None, Filter] | None = None
    waiting: deque[tuple[float, Candidate]] = field(default_factory=deque)

    def advance(self, rank: Callable[[Filter], Rounds], where: Filter | None, least: float) -> None:
        if not self.narrowed or self.narrowed[0] is not where:
            self.narrowed = where, both(where, self.tier.where)
        if self.rounds:
            hits, is_last = self.rounds.send(self.narrowed[1])
        else:
            self.rounds = rank(self.narrowed[1])
            hits, is_last = next(self.rounds)
        for hit in hits:
            if hit.relevance is not None:  # With none, the tiers follow one another.
                hit = hit._replace(relevance=(relevance := self.tier.weigh(hit.relevance)))
                self.bound = relevance
            if self.bound >= least:
                self.waiting.append((self.bound, hit))
        if is_last or self.bound < least:
            self.bound = -1


def ranked_by_tier(
    tiers: Sequence[Tier],
    rank: Callable[[Filter | None], Rounds],
    where: Filter | None,
    limits: Limits,
) -> Rounds:
    """`rank` starts a ranking of the items that pass a filter. With no tiers, there is just one."""
    return _merged(tiers, rank, where, limits.min_relevance or 0) if tiers else rank(where)


def _merged(
    tiers: Sequence[Tier], rank: Callable[[Filter], Rounds], where: Filter | None, least: float
) -> Rounds:
    score = math.inf
    streams = [_Stream(tier, tier.weigh(1)) for tier in tiers if tier.weigh(1) >= least]
    while True:
        if (best := max(streams, key=lambda stream: stream.bound, default=None)) and best.bound >= 0:
            best.advance(rank, where, least)
        bound, ready, hits = max((stream.bound for stream in streams), default=-1), [], []
        for stream in streams:
            while stream.waiting and stream.waiting[0][0] >= bound:
                ready.append(stream.waiting.popleft())
        for _, hit in sorted(ready, key=lambda pair: -pair[0]):
            hits.append(hit._replace(score=(score := min(score, hit.score))))
        if hits or bound < 0:
            where = yield hits, bound < 0
