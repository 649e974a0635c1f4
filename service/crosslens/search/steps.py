"""A search, in five steps. The routes, the commands and `evaluate` all come through here."""

from collections.abc import Iterator

from crosslens.inference.engine import Engine
from crosslens.metrics import Stopwatch
from crosslens.search.arranging import arrange, count, cut_off
from crosslens.search.corpora.protocol import Corpus, Shelf
from crosslens.search.keywords.tiers import keywords_first
from crosslens.search.plan import Candidate, Plan
from crosslens.search.presenting import present, understood
from crosslens.search.queries import Request
from crosslens.search.retrieving import retrieve
from crosslens.search.schemas import SearchResults
from crosslens.search.scoring import score
from crosslens.search.understanding import understand
from crosslens.settings import Settings


def search(request: Request, corpus: Corpus, engine: Engine, settings: Settings) -> SearchResults:
    """The middle steps are lazy, so the search goes only as deep as its page needs."""
    timed, bundle = Stopwatch(), corpus.bundle

    def rank(plan: Plan, shelf: Shelf) -> Iterator[Candidate]:
        rounds = retrieve(plan, shelf, timed)
        return cut_off(plan, score(plan, rounds, shelf, engine, bundle, timed), shelf)

    with timed("total"):
        plan = understand(request, corpus, settings, timed)
        with corpus.shelf(plan.target, plan.filter, plan.videos) as shelf:
            ranked = keywords_first(plan, shelf, rank, timed)
            counted, counts = count(plan, ranked, shelf, timed)
            hits = present(plan, arrange(plan, counted, shelf), shelf, engine, bundle)
    return SearchResults(
        results=hits,
        interpretation=understood(plan),
        truncated=plan.truncated,
        min_relevance=plan.min_relevance,
        **counts,
        timings_ms=timed.milliseconds,
    )
