"""A search of a stored collection: understand, retrieve and score, arrange, and present."""

import math
from collections.abc import Iterator
from itertools import chain
from typing import Any

from more_itertools import peekable

from crosslens.collection.collection import Collection
from crosslens.inference.engine import Engine
from crosslens.metrics import Stopwatch
from crosslens.search import ranking, relevance
from crosslens.search.arranging import Rounds, arrange
from crosslens.search.browsing import browse
from crosslens.search.corpus import Candidate, StoredCorpus
from crosslens.search.facets import count
from crosslens.search.presenting import present
from crosslens.search.queries import EncodedQuery, Request
from crosslens.search.ranking import Limits
from crosslens.search.schemas import SearchResults
from crosslens.search.understanding import understand
from crosslens.settings import Settings
from crosslens_index.catalogue.filters import Filter, both, without_videos
from crosslens_index.catalogue.keywords.lookup import Keywords, Tier, find_tiers, having


def search(
    request: Request, collection: Collection, engine: Engine, settings: Settings
) -> SearchResults:
    timed, options, counts = Stopwatch(), request.options, dict[str, Any]()
    with timed("total"):
        plan = understand(request, collection, engine, settings, timed)
        query, where, limits, arrangement = plan.query, plan.where, plan.limits, plan.arrangement
        with collection.read() as reader:
            corpus = StoredCorpus(collection, reader, engine, options.target)
            if not options.videos:
                where = without_videos(reader, options.target, where)
            if query is None:
                fit = relevance.OF_DATE_OR_PLACE if plan.interpretation else None
                page, relevant = browse(reader, where, arrangement, fit), None
            else:
                rounds = _retrieve_and_score(query, plan.keywords, limits, corpus, where, timed)
                page, relevant = arrange(rounds, reader, where, arrangement)
            if plan.facets is not None:
                with timed("facets"):
                    columns = collection.columns
                    counts = count(plan.facets, reader, columns, where, relevant, arrangement)
            hits = present(page, corpus, query, plan.text, options.explain)
    return SearchResults(
        results=hits,
        interpretation=plan.interpretation,
        truncated=query is not None and query.is_truncated,
        min_relevance=limits.min_relevance,
        **counts,
        timings_ms=timed.milliseconds,
    )


def _retrieve_and_score(
    query: EncodedQuery,
    keywords: Keywords | None,
    limits: Limits,
    corpus: StoredCorpus,
    where: Filter | None,
    timed: Stopwatch,
) -> Rounds:
    """Yield the hits of the keywords' tiers, and then all hits. An item may come several times."""
    tiers, filtered = list[Tier](), corpus.filtered(where)
    if keywords:
        with timed("keywords"):
            tiers = find_tiers(corpus.reader, corpus.kind, keywords, corpus.size())
    hits, progress = ranking.next_hits(query, limits, filtered, None, corpus.engine, timed)

    # A tier's scores are raised to that of the hit after it, so the last tier is ranked first.
    rounds = peekable([hits] if hits else [])
    for tier in reversed(tiers):
        floor = rounds.peek()[0].score if rounds else -math.inf
        tier_rounds = _rank_tier(tier, floor, query, limits, corpus, where, timed)
        rounds = peekable(chain(tier_rounds, rounds))

    wanted = where
    for hits in rounds:
        wanted = yield hits
    while progress:
        if wanted is not where:
            where, filtered = wanted, corpus.filtered(wanted)
        hits, progress = ranking.next_hits(query, limits, filtered, progress, corpus.engine, timed)
        wanted = yield hits


def _rank_tier(
    tier: Tier,
    min_score: float,
    query: EncodedQuery,
    limits: Limits,
    corpus: StoredCorpus,
    where: Filter | None,
    timed: Stopwatch,
) -> Iterator[list[Candidate]]:
    """Rank one tier's items on their own, so the model decides the order within it."""
    if tier.item_pks is None:
        where = both(where, having(corpus.reader, corpus.kind, tier.phrases))
    if relevance.KEYWORD_FLOORS[tier.evidence] >= (limits.min_relevance or 0):
        limits = limits._replace(min_relevance=None)
    corpus = corpus.filtered(where, tier.item_pks)
    for hits in ranking.rank(query, limits, corpus, corpus.engine, timed):
        yield [
            hit._replace(score=max(hit.score, min_score), phrases=tier.phrases)
            for hit in relevance.with_keyword_floor(query, hits, corpus, tier.evidence)
        ]
