"""Has the reranker score some candidates, in batches."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from more_itertools import chunked

from crosslens.inference.engine import Engine
from crosslens.metrics import Stopwatch
from crosslens.search.corpora.protocol import Shelf
from crosslens.search.plan import Candidate, Comparison, Depth, Plan, best_first
from crosslens_index.prefilters.protocol import exact_scores
from crosslens_models.bundle import Bundle
from crosslens_models.encodings import Encoding, ImageEncoding, TextEncoding
from crosslens_models.matchers.region_match import part_score
from crosslens_models.relevance import Curve, shifted

_AT_ONCE = 2000  # It bounds a deep search's memory.


class Judge:
    """Of one search. Its first batch settles how much the collection's size lowers relevance."""

    def __init__(
        self, plan: Plan, shelf: Shelf, engine: Engine, bundle: Bundle, timed: Stopwatch
    ) -> None:
        self._plan, self._shelf, self._timed = plan, shelf, timed
        self._engine, self._bundle = engine, bundle
        self._shift: float | None = None
        assert plan.query is not None, "Only a text or an image can be scored again."
        self._query = plan.query

    def __call__(self, candidates: list[Candidate]) -> list[Candidate]:
        """Best first. Leaves out any whose encoding is damaged."""
        # Views with the same content are scored once, which makes their tie exact.
        hashes = dict.fromkeys(own.sha256 for own in candidates)
        verdicts: dict[str, dict[str, Any]] = {}
        for some in chunked(hashes, _AT_ONCE):
            verdicts |= self._batch(some)
        return best_first(
            own._replace(reranked=True, **verdicts[own.sha256])
            for own in candidates
            if own.sha256 in verdicts
        )

    def _batch(self, hashes: list[str]) -> dict[str, dict[str, Any]]:
        with self._timed("load"):
            encodings = self._shelf.encodings(hashes)
        hashes = [own for own in hashes if own in encodings]
        if not (found := [encodings[own] for own in hashes]):
            return {}
        with self._timed("rerank"):
            scores, relevances = self._verdicts(found)
            columns = {"score": scores.tolist()}
            if relevances is not None:
                columns["relevance"] = relevances.round(4).tolist()
            if self._plan.deep is not Depth.NOTHING:  # It may have been retrieved by other vectors.
                vectors, query = np.array([own.vector for own in found]), self._query
                cosines = exact_scores(vectors, np.arange(len(found)), query.vector)
                columns["prefilter_score"] = cosines.tolist()
        return {own: {n: c[row] for n, c in columns.items()} for row, own in enumerate(hashes)}

    def _verdicts(self, found: Sequence[Encoding]) -> tuple[np.ndarray, np.ndarray | None]:
        plan, bundle, query = self._plan, self._bundle, self._query
        images, texts = cast(Sequence[ImageEncoding], found), cast(Sequence[TextEncoding], found)
        if plan.target == "texts" and not plan.interpret:
            texts = [bundle.literal(text) for text in texts]
        if isinstance(query, ImageEncoding):
            if plan.comparison is Comparison.BY_REGION:
                return np.array([part_score(query, image) for image in images]), None
            scores, chances = (own[0] for own in self._engine.rerank(bundle, [query], texts))
            each = list(map(bundle.relevance_of, scores, chances, texts))
            return scores, None if any(own is None for own in each) else np.array(each)
        if plan.target == "texts":
            scores, curve = bundle.compare_texts(query, texts), bundle.curve("reranked_texts")
            return scores, self._in_this_size(curve(scores, query), curve) if curve else None
        scores, chances = (own[:, 0] for own in self._engine.rerank(bundle, images, [query]))
        relevances = bundle.relevance_of(scores, chances, query)
        curve = bundle.curve("things" if query.is_list else "reranked")
        if relevances is None or curve is None:
            return scores, relevances
        return scores, self._in_this_size(relevances, curve)

    def _in_this_size(self, relevances: np.ndarray, curve: Curve) -> np.ndarray:
        if self._shift is None:
            self._shift = curve.crowding(self._shelf.size(), relevances) if curve.growth else 0
        return shifted(relevances, self._shift)
