"""Step 3: the candidates are scored again, a round at a time, and get their relevance."""

from collections.abc import Callable, Iterator
from itertools import chain

from crosslens.inference.engine import Engine
from crosslens.metrics import Stopwatch
from crosslens.search.corpora.protocol import Shelf
from crosslens.search.judge import Judge
from crosslens.search.plan import Candidate, Comparison, Depth, Plan, best_first
from crosslens_models.bundle import Bundle

Round = list[Candidate]


def score(
    plan: Plan,
    rounds: Iterator[Round],
    shelf: Shelf,
    engine: Engine,
    bundle: Bundle,
    timed: Stopwatch,
) -> Iterator[Candidate]:
    """The reranked candidates, then the rest in the prefilter's order."""
    if plan.rerank and plan.deep is Depth.NOTHING:
        first, judge = next(rounds), Judge(plan, shelf, engine, bundle, timed)
        yield from judge(first[: plan.candidates]) + first[plan.candidates :]
    elif plan.rerank:
        judged = _judged_rounds(plan, rounds, Judge(plan, shelf, engine, bundle, timed))
        yield from _by_logic(judged) if plan.deep is Depth.ORDER else _by_cosine(plan, judged)
        if plan.min_relevance:
            return
    yield from chain.from_iterable(rounds)


def _judged_rounds(
    plan: Plan, rounds: Iterator[Round], judge: Callable[[Round], Round]
) -> Iterator[Round]:
    """Until the limit is reached, or a whole round falls under the cut-off."""
    left = plan.scored_at_most
    for found in rounds:
        yield (judged := judge(found[:left]) + found[left:])
        left -= len(found)
        least = plan.min_relevance or 0
        if left <= 0 or (judged and all((hit.relevance or 0) < least for hit in judged)):
            return


def _by_logic(rounds: Iterator[Round]) -> Iterator[Candidate]:
    """Where many of a round fit, the next will have more, and the misfits wait for those."""
    waiting: Round = []
    for found in rounds:
        fitting = [hit for hit in found if (hit.relevance or 0) >= 0.5]
        if 10 * len(fitting) >= len(found):
            yield from fitting
            waiting += [hit for hit in found if (hit.relevance or 0) < 0.5]
        else:
            yield from _in_order(waiting + found)
            waiting = []
    yield from _in_order(waiting)


def _in_order(hits: Round) -> Round:
    return sorted(best_first(hits), key=lambda hit: not hit.reranked)


def _by_cosine(plan: Plan, rounds: Iterator[Round]) -> Iterator[Candidate]:
    first = next(rounds)
    yield from first[: plan.candidates]
    for found in chain([first[plan.candidates :] + next(rounds, [])], rounds):
        yield from best_first(
            hit._replace(score=hit.prefilter_score, reranked=False) for hit in found
        )


def relevance(plan: Plan, candidate: Candidate, shelf: Shelf) -> float | None:
    """From 0 to 1. Between an image and a text, the curve is shifted by the text."""
    if candidate.relevance is not None or candidate.reranked or plan.plain_curve is None:
        return candidate.relevance
    sha256 = candidate.sha256
    shifter = shelf.encodings([sha256]).get(sha256) if _hits_shift(plan) else plan.query
    return round(float(plan.plain_curve(candidate.score, shifter)), 4) if shifter else None


def most_relevance_after(plan: Plan, candidate: Candidate) -> float:
    """That any hit can have which follows this one in the prefilter's order."""
    if candidate.reranked or candidate.relevance is not None or plan.plain_curve is None:
        return 1
    if _hits_shift(plan):
        return round(plan.plain_curve.at_most(candidate.score), 4)
    return round(float(plan.plain_curve(candidate.score, plan.query)), 4) if plan.query else 1


def _hits_shift(plan: Plan) -> bool:
    return plan.comparison is Comparison.ACROSS and plan.target == "texts"
