"""Retrieves candidates and reranks them. Searches, matches and evaluations all rank here.

A ranking goes in rounds, each four times as deep as the last, so a search goes only as deep as its
page needs. The depths don't depend on the page, so pages don't overlap even where the prefilter is
approximate.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from more_itertools import chunked

from crosslens.inference.engine import Engine
from crosslens.metrics import Stopwatch
from crosslens.search.corpus import Candidate, Corpus
from crosslens.search.queries import Comparison, EncodedQuery
from crosslens.search.relevance import LIKELY, cut_off, reranked_relevance
from crosslens_index.prefilters.protocol import exact_scores
from crosslens_models.bundle import RerankScores
from crosslens_models.encodings import Encoding, ImageEncoding, TextEncoding
from crosslens_models.matchers.region_match import part_score

_NO_COSINE = -1.0  # A view that only a region found has this until it is scored.
_SCORED_AT_ONCE = 2000  # This bounds a deep search's memory.


class Limits(NamedTuple):
    candidates: int  # The first round is this deep.
    max_scored: int  # A deep search reranks no more hits than this.
    min_relevance: float | None = None


class Progress(NamedTuple):
    """What one round hands on to the next."""

    depth: int
    budget: int  # So many more hits may be reranked.
    retrieved: frozenset[int] = frozenset()
    waiting: Sequence[Candidate] = ()  # These were scored, but a later round may outrank them.
    size_shift: float | None = None


def rank(
    query: EncodedQuery, limits: Limits, corpus: Corpus, engine: Engine, timed: Stopwatch
) -> Iterator[list[Candidate]]:
    """Yield the hits of each round that has any, best first."""
    hits, progress = next_hits(query, limits, corpus, None, engine, timed)
    while hits:
        yield hits
        if progress is None:
            return
        hits, progress = next_hits(query, limits, corpus, progress, engine, timed)


def next_hits(
    query: EncodedQuery,
    limits: Limits,
    corpus: Corpus,
    progress: Progress | None,
    engine: Engine,
    timed: Stopwatch,
) -> tuple[list[Candidate], Progress | None]:
    """Rank until a round has hits. Return them, and the progress if more may follow.

    With no `progress`, the ranking starts. Each call may be given a narrower corpus than the last.
    """
    if progress is None:
        budget = limits.max_scored if _is_deep(query) else limits.candidates
        progress = Progress(limits.candidates, budget if query.rerank else 0)
    hits: list[Candidate] = []
    while progress and not hits:
        hits, progress = _rank_round(query, limits, corpus, progress, engine, timed)
    return hits, progress


def _rank_round(
    query: EncodedQuery,
    limits: Limits,
    corpus: Corpus,
    progress: Progress,
    engine: Engine,
    timed: Stopwatch,
) -> tuple[list[Candidate], Progress | None]:
    """Retrieve one round's candidates, score those within the budget, order them, and cut off."""
    budget, waiting, min_relevance = progress.budget, progress.waiting, limits.min_relevance
    candidates, keys, depth = _retrieve(query, corpus, progress, limits.max_scored, timed)
    has_more = depth >= progress.depth

    scored, size_shift = _score(
        query, candidates[:budget], corpus, progress.size_shift, engine, timed
    )
    hits = scored + candidates[budget:]

    if budget and _is_deep(query):
        budget = max(0, budget - len(candidates))
        # With a cut-off, a deep search ends with its budget, or when a whole round falls short.
        best = max((hit.relevance or 0 for hit in hits), default=1)
        if min_relevance and (not budget or best < min_relevance):
            has_more = False
        head = 0 if progress.retrieved else limits.candidates
        hits, waiting = _order(query, hits, list(waiting), head, is_last=not (has_more and budget))
    else:
        budget = 0

    if min_relevance:
        hits, can_pass = cut_off(query, hits, corpus, min_relevance)
        has_more = has_more and can_pass
    return hits, Progress(4 * depth, budget, keys, waiting, size_shift) if has_more else None


def _is_deep(query: EncodedQuery) -> bool:
    """Return whether the hits past the first `candidates` must be reranked too.

    To the cosine, "no cars" means cars. It orders photos of one thing well enough, but it can't
    cut them off.
    """
    return query.parsed is not None and (query.parsed.has_logic or query.parsed.is_list)


def _retrieve(
    query: EncodedQuery, corpus: Corpus, progress: Progress, max_scored: int, timed: Stopwatch
) -> tuple[list[Candidate], frozenset[int], int]:
    """Find the views that are nearest to the query as a whole, or to its things.

    Return the new ones, the keys of all so far, and the depth that the global search reached.
    """
    depth, retrieved, things = progress.depth, progress.retrieved, query.thing_vectors
    with timed("prefilter"):
        keys, scores = corpus.nearest(query.vector, depth)
        cosines = dict(zip(keys.tolist(), scores.tolist(), strict=True))
        # What the things find must be scored, to get its cosine. They share twice the depth.
        if len(keys) >= depth and len(retrieved) + 4 * len(keys) <= max_scored:
            count = max(1, 2 * depth // max(2, len(things)))
            for vector in things:
                by_region = corpus.nearest_by_region(vector, count)[0][:count].tolist()
                cosines = dict.fromkeys(by_region, _NO_COSINE) | cosines
    with timed("load"):
        views = corpus.views([key for key in cosines if key not in retrieved])
    hits = _best_first(Candidate(*view, cosines[key], cosines[key]) for key, view in views.items())
    return hits, retrieved.union(cosines), len(keys)


def _score(
    query: EncodedQuery,
    hits: list[Candidate],
    corpus: Corpus,
    size_shift: float | None,
    engine: Engine,
    timed: Stopwatch,
) -> tuple[list[Candidate], float | None]:
    """Rerank the hits and give them their relevance. Leave out any whose encoding is damaged."""
    # Views with the same content are scored once, which makes their tie exact.
    updates: dict[str, dict[str, Any]] = {}
    for batch in chunked(dict.fromkeys(hit.sha256 for hit in hits), _SCORED_AT_ONCE):
        with timed("load"):
            stored = corpus.encodings(batch)
        if not (hashes := [sha256 for sha256 in batch if sha256 in stored]):
            continue
        with timed("rerank"):
            encodings = [stored[sha256] for sha256 in hashes]
            if query.target == "texts" and not query.interpret:
                encodings = [query.bundle.literal(cast(TextEncoding, text)) for text in encodings]
            scores, pairs = _run_reranker(query, encodings, engine)
            relevances, size_shift = reranked_relevance(
                query, encodings, scores, pairs, corpus, size_shift
            )
            columns = {"score": scores.tolist()} | ({"relevance": relevances} if relevances else {})
            if query.encoding and _is_deep(query):  # Other vectors may have retrieved the hits.
                vectors = np.array([encoding.vector for encoding in encodings])
                cosines = exact_scores(vectors, np.arange(len(vectors)), query.encoding.vector)
                columns["prefilter_score"] = cosines.tolist()
        for row, sha256 in enumerate(hashes):
            updates[sha256] = {name: column[row] for name, column in columns.items()}
    scored = (
        hit._replace(reranked=True, **updates[hit.sha256]) for hit in hits if hit.sha256 in updates
    )
    return _best_first(scored), size_shift


def _run_reranker(
    query: EncodedQuery, encodings: Sequence[Encoding], engine: Engine
) -> tuple[np.ndarray, RerankScores | None]:
    """Return the scores and, between images and texts, all that the reranker says."""
    bundle, asked = query.bundle, query.encoding
    images, texts = cast(list[ImageEncoding], encodings), cast(list[TextEncoding], encodings)
    if isinstance(asked, ImageEncoding):
        if query.comparison is Comparison.BY_REGION:
            return np.array([part_score(asked, image) for image in images]), None
        pairs = engine.rerank(bundle, [asked], texts)
        return pairs.scores[0], pairs
    assert asked is not None, "Only a text or an image can be reranked."
    if query.target == "texts":
        return bundle.compare_texts(asked, texts), None
    pairs = engine.rerank(bundle, images, [asked])
    return pairs.scores[:, 0], pairs


def _order(
    query: EncodedQuery, hits: list[Candidate], waiting: list[Candidate], head: int, is_last: bool
) -> tuple[list[Candidate], list[Candidate]]:
    """Split a deep round's hits into those that come next, in order, and those that wait.

    With logic in the query, the reranker orders every round. Without, it orders only the `head` of
    the first, and the cosine orders the rest.
    """
    if query.parsed and query.parsed.has_logic:
        # Where many of a round fit, the next will have more, and the misfits wait for those.
        ready, order = [hit for hit in hits if (hit.relevance or 0) >= LIKELY], _by_score
        if 10 * len(ready) < len(hits):
            return order(waiting + hits), []
        waiting = waiting + [hit for hit in hits if (hit.relevance or 0) < LIKELY]
    elif head:
        ready, waiting, order = hits[:head], hits[head:], _by_cosine
    else:
        return _by_cosine(waiting + hits), []
    return (ready + order(waiting), []) if is_last else (ready, waiting)


def _best_first(hits: Iterable[Candidate]) -> list[Candidate]:
    return sorted(hits, key=lambda hit: (-hit.score, hit.id))


def _by_score(hits: list[Candidate]) -> list[Candidate]:
    return sorted(_best_first(hits), key=lambda hit: not hit.reranked)


def _by_cosine(hits: list[Candidate]) -> list[Candidate]:
    return _best_first(hit._replace(score=hit.prefilter_score, reranked=False) for hit in hits)
