"""The two stages. Searches and `crosslens evaluate` both rank through here."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from index.prefilter import Found
from index.schema import Kind
from models.batches import Arrays
from models.bundle import Bundle

# The candidates' arrays -> their scores.
Reranker = Callable[[Sequence[Arrays]], np.ndarray]


class Items(Protocol):
    def ids(self, pks: list[int]) -> Mapping[int, str]:
        """Leaves out whatever has just been deleted."""

    def arrays(self, pks: list[int]) -> list[Arrays]: ...


@dataclass(frozen=True)
class Ranked:
    pk: int
    id: str
    score: float
    prefilter_score: float
    reranked: bool = False


@dataclass
class Stopwatch:
    milliseconds: dict[str, float] = field(default_factory=dict)

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        spent = 1000 * (time.perf_counter() - start)
        self.milliseconds[stage] = round(self.milliseconds.get(stage, 0) + spent, 2)


def _best_first(hits: list[Ranked]) -> list[Ranked]:
    return sorted(hits, key=lambda hit: (-hit.score, hit.id))


def rank(
    nearest: Callable[[int], Found],
    items: Items,
    reranker: Reranker | None,
    candidates: int,
    timed: Stopwatch | None = None,
) -> Iterator[Ranked]:
    """Every item, best first: the reranked candidates, then the rest in the prefilter's order.

    Taking more searches again, deeper. The depths don't depend on the page that is asked for, so
    pages don't overlap even where the prefilter is approximate.
    """
    timed = timed or Stopwatch()
    depth, given = candidates, set[int]()
    while True:
        # Stage 1: the nearest by global vector.
        with timed("prefilter"):
            pks, cosines = nearest(depth)
        new = {
            pk: c for pk, c in zip(pks.tolist(), cosines.tolist(), strict=True) if pk not in given
        }
        with timed("load"):
            hits = _best_first(
                [Ranked(pk, name, new[pk], new[pk]) for pk, name in items.ids(list(new)).items()]
            )

        # Stage 2: cross attention over the first of them, in one batch.
        if reranker and hits and not given:
            head = hits[:candidates]
            with timed("load"):
                arrays = items.arrays([hit.pk for hit in head])
            with timed("rerank"):
                scores = reranker(arrays).tolist()
            rescored = zip(head, scores, strict=True)
            hits[:candidates] = _best_first(
                [replace(h, score=s, reranked=True) for h, s in rescored]
            )

        yield from hits
        if len(pks) < depth:
            return
        given.update(new)
        depth = 4 * len(pks)


def cross_attention(bundle: Bundle, query: Arrays, target: Kind) -> Reranker:
    def score(candidates: Sequence[Arrays]) -> np.ndarray:
        # Items with the same content share their arrays. Scoring them once makes their tie exact.
        distinct = {id(arrays): arrays for arrays in candidates}
        pair = (
            ([*distinct.values()], [query])
            if target == "images"
            else ([query], [*distinct.values()])
        )
        scores = dict(zip(distinct, bundle.score(*pair).ravel(), strict=True))
        return np.array([scores[id(arrays)] for arrays in candidates])

    return score
