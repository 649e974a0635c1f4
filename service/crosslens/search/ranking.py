"""Retrieves candidates and puts them in order. Searches, matches and evaluations all rank here.

A ranking goes in rounds, each four times as deep as the last, so a search goes only as deep as its
page needs. A round releases the hits that later rounds are unlikely to beat, and the others wait.
Nothing here depends on the page, so pages don't overlap even where the prefilter is approximate.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, takewhile
from typing import NamedTuple

import numpy as np
from more_itertools import chunked

from crosslens.inference.engine import Engine
from crosslens.inference.turns import give_way
from crosslens.metrics import Stopwatch
from crosslens.search.corpus import Candidate, Corpus
from crosslens.search.joint import JointRater, QueryLabels
from crosslens.search.queries import EncodedQuery
from crosslens.search.relevance import LIKELY, Rater
from crosslens_index.catalogue.records import ViewOfItem
from crosslens_index.prefilters.protocol import exact_scores
from crosslens_models.encodings import vectors_of

_NO_COSINE = -1.0  # A view that only another vector found has this until it is scored.
_AT_ONCE = 2000  # This bounds a deep search's memory, and its work between two pauses.
_SURE = 0.99  # A hit this relevant never waits.
# A round releases this share of its depth, unless likely hits may follow. That they do is shown by
# so many likely hits, as a share of `candidates`.
_RELEASED_SHARE, _MANY_LIKELY = 1 / 4, 1 / 10


class Limits(NamedTuple):
    candidates: int  # The first round is this deep.
    max_scored: int  # A deep search reranks no more hits than this, besides labelled ones.
    min_relevance: float | None = None


class _Retrieved(NamedTuple):
    """The new candidates of a round, and signs of what the next round will bring."""

    hits: list[Candidate]
    last_cosine: float | None  # It is None once the collection is exhausted.
    late: set[int]  # These items came only in the second half of the model's retrievers.
    late_labelled: set[int]  # These came in the second half of a label's items, and more follow.


def rank(
    query: EncodedQuery,
    limits: Limits,
    corpus: Corpus,
    engine: Engine,
    timed: Stopwatch,
    labels: QueryLabels | None = None,
) -> Iterator[list[Candidate]]:
    """Yield the hits of each round that has any, best first."""
    ranking = Ranking(query, limits, engine, timed, labels)
    while hits := ranking.next_hits(corpus):
        yield hits


class Ranking:
    def __init__(
        self,
        query: EncodedQuery,
        limits: Limits,
        engine: Engine,
        timed: Stopwatch,
        labels: QueryLabels | None = None,
    ) -> None:
        self._query, self._limits, self._timed, self._labels = query, limits, timed, labels
        self._rater = (
            JointRater(query, engine, labels)
            if query.factors
            else Rater(query, engine, labels.of_factors[0] if labels else None)
        )
        self._depth = limits.candidates
        self._budget = limits.max_scored if query.is_deep else limits.candidates * query.rerank
        self._retrieved: set[int] = set()
        self._waiting: list[Candidate] = []
        self._last_relevance, self._last_score = 1.0, math.inf
        self.is_over = False

    def next_hits(self, corpus: Corpus) -> list[Candidate]:
        """Return the next hits, or none at the end. The corpus may narrow from call to call."""
        hits: list[Candidate] = []
        while not (hits or self.is_over):
            give_way()
            retrieved = self._retrieve(corpus)
            give_way()
            rated = self._rate(retrieved.hits, corpus)
            give_way()
            ordered = sorted(self._waiting + rated, key=lambda hit: hit.id)
            ordered.sort(key=lambda hit: hit.merit, reverse=True)
            bar = self._bar(retrieved, rated, ordered)
            ready = list(takewhile(lambda hit: (hit.relevance or 0) >= bar, ordered))  # noqa: B023
            hits, self._waiting = self._release(ready), ordered[len(ready) :]
            self.is_over = retrieved.last_cosine is None or len(hits) < len(ready)
            self._depth *= 4
        return hits

    def _retrieve(self, corpus: Corpus) -> _Retrieved:
        """Find the views that are nearest to the query or to its things, and the labelled ones."""
        query, depth, things = self._query, self._depth, self._query.thing_vectors
        with self._timed("prefilter"):
            nearest, scores = (values.tolist() for values in corpus.nearest(query.vector, depth))
            cosines, lists = dict(zip(nearest, scores, strict=True)), [nearest]
            has_more, late_labelled = len(nearest) >= depth, set[int]()
            # What the things find must be scored, to get its cosine. They share twice the depth.
            if has_more and 4 * depth <= self._budget:
                count = max(1, 2 * depth // max(2, len(things)))
                for vector in things:
                    give_way()
                    lists.append(corpus.nearest_by_region(vector, count)[0][:count].tolist())
                for vector in (examples := query.example_vectors):
                    give_way()
                    count = max(1, depth // len(examples))
                    lists.append(corpus.nearest(vector, count)[0][:count].tolist())
                cosines = dict.fromkeys(chain(*lists[1:]), _NO_COSINE) | cosines
            for (keys, of_keys), is_cut in (
                corpus.nearest_labelled(query.vector, depth) if has_more else ()
            ):
                cosines |= zip(keys.tolist(), of_keys.tolist(), strict=True)
                late_labelled.update(keys[len(keys) // 2 :].tolist() if is_cut else ())
        views: dict[int, ViewOfItem] = {}
        with self._timed("load"):
            for batch in chunked((key for key in cosines if key not in self._retrieved), _AT_ONCE):
                give_way()
                views |= corpus.views(batch)
        give_way()
        hits = [Candidate(*view, cosines[key], cosines[key]) for key, view in views.items()]
        hits.sort(key=lambda hit: (-hit.score, hit.id))
        if not self._retrieved:
            self._rater.start(hits, corpus)
        self._retrieved.update(cosines)
        late = set().union(*lists).difference(*(keys[: len(keys) // 2] for keys in lists))
        return _Retrieved(
            hits,
            min(scores) if has_more else None,
            *(
                {views[key].item_pk for key in keys if key in views}
                for keys in (late, late_labelled)
            ),
        )

    def _rate(self, hits: list[Candidate], corpus: Corpus) -> list[Candidate]:
        """Rerank the hits within the budget, and all labelled ones. The rest keep their cosine."""
        labelled = {}
        if self._labels:
            with self._timed("keywords"):
                labelled = self._labels.read(hit.item_pk for hit in hits)
        reranked, others = hits[: self._budget], list[Candidate]()
        for hit in hits[self._budget :]:
            (reranked if self._query.rerank and hit.item_pk in labelled else others).append(hit)
        self._budget = max(0, self._budget - len(hits)) if self._query.is_deep else 0
        rated = [
            hit for batch in chunked(reranked, _AT_ONCE) for hit in self._rerank(batch, corpus)
        ]
        return rated + self._rater.by_cosine(others) if others else rated

    def _rerank(self, hits: list[Candidate], corpus: Corpus) -> list[Candidate]:
        """Leave out any hit whose encoding is damaged."""
        query = self._query
        with self._timed("load"):
            encodings = corpus.encodings([hit.sha256 for hit in hits])
        if not (hits := [hit for hit in hits if hit.sha256 in encodings.row_of]):
            return []
        with self._timed("rerank"):
            if query.is_deep:  # Other vectors may have retrieved the hits.
                rows = np.array([encodings.row_of[hit.sha256] for hit in hits])
                asked = query.encoding.vector if query.encoding else query.vector
                cosines = exact_scores(vectors_of(encodings.items), rows, asked).tolist()
                hits = [
                    Candidate(hit.sha256, hit.item_pk, hit.id, hit.score, cosine)
                    for hit, cosine in zip(hits, cosines, strict=True)
                ]
            return self._rater.rerank(hits, encodings)

    def _bar(
        self, retrieved: _Retrieved, rated: Sequence[Candidate], ordered: Sequence[Candidate]
    ) -> float:
        """Return the relevance from which a hit is released.

        It is the best that the next round is expected to bring. It is lowered so that the first
        page needs no second round, but no weak hit goes ahead of the likely ones that may follow.
        """
        if retrieved.last_cosine is None:
            return 0
        late = retrieved.late_labelled | (retrieved.late if self._budget else set())
        expected = max(
            self._rater.of_cosines([retrieved.last_cosine]).item(),
            max((hit.relevance or 0 for hit in rated if hit.item_pk in late), default=0),
        )
        likely = sum((hit.relevance or 0) >= LIKELY for hit in rated) if late else 0
        has_more_likely = expected >= LIKELY or likely >= _MANY_LIKELY * self._limits.candidates
        quota = ordered[: math.ceil(_RELEASED_SHARE * self._depth)]
        bar = min(expected, _SURE, *(hit.relevance or 0 for hit in quota[-1:]))
        return max(bar, LIKELY * has_more_likely)

    def _release(self, hits: Sequence[Candidate]) -> list[Candidate]:
        """Return the hits up to the cut-off, each with no more than the one before it."""
        scores, released = np.array([hit.score for hit in hits]), []
        if not self._rater.is_calibrated:  # A labelled hit takes the score of the hit after it.
            is_labelled = np.array([bool(hit.relevance) for hit in hits], bool)
            scores[is_labelled] = np.maximum.accumulate(scores[::-1])[::-1][is_labelled]
        for hit, score in zip(hits, scores.tolist(), strict=True):
            self._last_score = min(self._last_score, score)
            self._last_relevance = min(self._last_relevance, round(hit.relevance or 0, 4))
            if self._last_relevance < (self._limits.min_relevance or 0):
                break
            relevance = self._last_relevance if self._rater.is_calibrated else None
            released.append(hit._replace(score=self._last_score, relevance=relevance))
        return released
