"""A search of a stored collection: understand, retrieve and score, arrange, and present."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from crosslens.collection.collection import Collection
from crosslens.inference.engine import Engine
from crosslens.metrics import Stopwatch
from crosslens.search.arranging import Rounds, arrange
from crosslens.search.boosts import BoostedOrder, Boosts
from crosslens.search.browsing import browse
from crosslens.search.corpus import StoredCorpus
from crosslens.search.cursors import Cursor
from crosslens.search.date_and_place_tiers import tiers_of
from crosslens.search.explain import interpret_query
from crosslens.search.facets import count, read_new_columns
from crosslens.search.field_checks import check_fields
from crosslens.search.joint import QueryLabels
from crosslens.search.labels import Labels
from crosslens.search.options import check_options
from crosslens.search.presenting import present
from crosslens.search.queries import Request
from crosslens.search.ranking import Ranking
from crosslens.search.schemas import SearchResults
from crosslens.search.tiers import ranked_by_tier
from crosslens.search.understanding import Plan, understand
from crosslens.settings import Settings
from crosslens_index.catalogue.filters import Filter, without_videos


def search(
    request: Request, collection: Collection, engine: Engine, settings: Settings
) -> SearchResults:
    timed, options, counts = Stopwatch(), request.options, dict[str, Any]()
    labels, kind, columns = None, options.target, collection.columns
    with timed("total"):
        check_options(request)
        plan = understand(request, collection, engine, settings, timed)
        query, where, limits, arrangement = plan.query, plan.where, plan.limits, plan.arrangement
        most_hits = settings.max_results if query or arrangement.merges_hits else sys.maxsize
        if plan.facets:
            with timed("facets"):
                read_new_columns(plan.facets, kind, collection)
        with collection.read() as reader:
            if not options.videos:
                where = without_videos(reader, kind, where)
            size = collection.rough_count(kind, reader) if query else 0
            cursor = Cursor(request, reader, collection.id, size)
            notes = check_fields(request, reader, where)
            # Relevance depends on the collection's size, so later pages keep the first one's.
            corpus = StoredCorpus(collection, reader, engine, kind, fixed_size=cursor.start.size)
            boosts = Boosts(options.boost, reader, columns, kind) if options.boost else None
            room = max(0, most_hits - len(cursor.shown))
            arrangement = arrangement._replace(k=min(options.k, room))
            tiers = tiers_of(plan.mentions, reader, options)
            if query is None:
                listed = tiers.for_browsing(limits.min_relevance)
                page = browse(reader, tiers.narrow(where), arrangement, cursor, boosts, listed)
            else:
                labels = _labels(plan, corpus, options.keyword_fields, timed)
                ranking = partial(Ranking, query, limits, engine, timed, labels)
                boosted = boosts and BoostedOrder(boosts, settings.max_results, limits.candidates)
                rounds = ranked_by_tier(
                    tiers.tiers, partial(_rounds, ranking, corpus, labels), where, limits
                )
                page = arrange(rounds, reader, where, arrangement, cursor, boosted, tiers.possible)
            if plan.facets is not None:
                with timed("facets"):
                    where = tiers.for_counting(tiers.narrow(where), limits.min_relevance)
                    counts = count(plan.facets, reader, columns, where, page.counted, arrangement)
            hits = present(
                page.hits, corpus, query, labels, plan.text, options.explain, options.fields
            )
    if is_at_limit := page.has_more and len(cursor.shown) >= most_hits:
        notes.append(
            f"More hits may follow, but a search ends after {most_hits:,}. Narrow it, or raise "
            "CROSSLENS_MAX_RESULTS."
        )
    if page.is_sort_cut:
        notes.append(f"Only the best {arrangement.sort_depth:,} hits were sorted.")
    parts = interpret_query(query, plan.text, labels.has_things if labels else ())
    return SearchResults(
        results=hits,
        next_cursor=cursor.encode() if page.has_more and not is_at_limit else None,
        notes=notes,
        interpretation=parts + plan.date_and_place,
        truncated=any(part.is_truncated for part in (query, *plan.keywords) if part),
        min_relevance=limits.min_relevance,
        **counts,
        timings_ms=timed.milliseconds,
    )


def _labels(
    plan: Plan, corpus: StoredCorpus, only: list[str] | None, timed: Stopwatch
) -> QueryLabels | None:
    if not (plan.query and any(plan.keywords)):
        return None
    with timed("keywords"):
        within = plan.query.bundle, corpus.reader, corpus.kind, corpus.size(), only
        return QueryLabels(
            plan.query, [words and Labels(words, *within) for words in plan.keywords]
        )


def _rounds(
    start: Callable[[], Ranking],
    corpus: StoredCorpus,
    labels: QueryLabels | None,
    where: Filter | None,
) -> Rounds:
    ranking, selections = start(), labels.selections if labels else ()
    filtered = corpus.filtered(where, selections)
    while True:
        if (wanted := (yield ranking.next_hits(filtered), ranking.is_over)) is not where:
            where, filtered = wanted, corpus.filtered(wanted, selections)
