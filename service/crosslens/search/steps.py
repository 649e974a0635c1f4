"""A search of a stored collection: understand, retrieve and score, arrange, and present."""

from typing import Any

from crosslens.collection.collection import Collection
from crosslens.inference.engine import Engine
from crosslens.metrics import Stopwatch
from crosslens.search.arranging import Rounds, arrange
from crosslens.search.browsing import browse
from crosslens.search.corpus import StoredCorpus
from crosslens.search.explain import interpretation
from crosslens.search.facets import count
from crosslens.search.labels import Labels
from crosslens.search.presenting import present
from crosslens.search.queries import Request
from crosslens.search.ranking import Ranking
from crosslens.search.relevance import OF_DATE_OR_PLACE
from crosslens.search.schemas import SearchResults
from crosslens.search.understanding import understand
from crosslens.settings import Settings
from crosslens_index.catalogue.filters import Filter, without_videos


def search(
    request: Request, collection: Collection, engine: Engine, settings: Settings
) -> SearchResults:
    timed, options, counts = Stopwatch(), request.options, dict[str, Any]()
    labels = None
    with timed("total"):
        plan = understand(request, collection, engine, settings, timed)
        query, where, limits, arrangement = plan.query, plan.where, plan.limits, plan.arrangement
        with collection.read() as reader:
            corpus = StoredCorpus(collection, reader, engine, options.target)
            if not options.videos:
                where = without_videos(reader, options.target, where)
            if query is None:
                fit = OF_DATE_OR_PLACE if plan.date_and_place else None
                page, relevant = browse(reader, where, arrangement, fit), None
            else:
                if plan.keywords:
                    with timed("keywords"):
                        labels = Labels(
                            plan.keywords, query.bundle, reader, options.target, corpus.size()
                        )
                rounds = _rounds(
                    Ranking(query, limits, engine, timed, labels), corpus, where, labels
                )
                page, relevant = arrange(rounds, reader, where, arrangement)
            if plan.facets is not None:
                with timed("facets"):
                    columns = collection.columns
                    counts = count(plan.facets, reader, columns, where, relevant, arrangement)
            hits = present(page, corpus, query, labels, plan.text, options.explain)
    parts = interpretation(
        query.parsed if query else None, plan.text, labels.has_thing if labels else ()
    )
    return SearchResults(
        results=hits,
        interpretation=parts + plan.date_and_place,
        truncated=any(part.is_truncated for part in (query, plan.keywords) if part),
        min_relevance=limits.min_relevance,
        **counts,
        timings_ms=timed.milliseconds,
    )


def _rounds(
    ranking: Ranking, corpus: StoredCorpus, where: Filter | None, labels: Labels | None
) -> Rounds:
    selections = labels.selections if labels else ()
    filtered = corpus.filtered(where, selections)
    while hits := ranking.next_hits(filtered):
        if (wanted := (yield hits)) is not where:
            where, filtered = wanted, corpus.filtered(wanted, selections)
