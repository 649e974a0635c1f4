"""Step 2: the candidates, which are the views nearest to the query as a whole, or to its things."""

from collections.abc import Iterator

from crosslens.metrics import Stopwatch
from crosslens.search.corpora.protocol import Shelf
from crosslens.search.plan import Candidate, Comparison, Plan, best_first

_NO_COSINE = -1.0  # Of a view that only a region found, until it is scored.


def retrieve(plan: Plan, shelf: Shelf, timed: Stopwatch) -> Iterator[list[Candidate]]:
    """Every view, in rounds that each search deeper.

    The depths don't depend on the page that is asked for, so pages don't overlap even where the
    prefilter is approximate.
    """
    if plan.comparison is Comparison.NONE:
        relevance = 1.0 if any(plan.circumstances) else None  # They are all that was asked for.
        for some in shelf.listed(plan.sort, plan.passed_over):
            yield [Candidate(*view, 0.0, 0.0, relevance=relevance) for view in some]
        return
    depth, given = plan.candidates, set[int]()
    while True:
        with timed("prefilter"):
            keys, cosines = shelf.nearest(plan.vector, depth)
            found = dict(zip(keys.tolist(), cosines.tolist(), strict=True))
            # The things share twice the depth. What they find must be scored, to get its cosine.
            if len(keys) >= depth and len(given) + 4 * len(keys) <= plan.scored_at_most:
                for probe in plan.region_vectors:
                    count = max(1, 2 * depth // max(2, len(plan.region_vectors)))
                    by_region = shelf.nearest_by_region(probe, count)[0][:count].tolist()
                    found = dict.fromkeys(by_region, _NO_COSINE) | found
        new = {key: cosine for key, cosine in found.items() if key not in given}
        with timed("load"):
            views = shelf.views(list(new))
        yield best_first(Candidate(*view, new[key], new[key]) for key, view in views.items())
        if len(keys) < depth:
            return
        given.update(new)
        depth = 4 * len(keys)
