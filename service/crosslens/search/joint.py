"""Rates the candidates of a search by several terms, as the product of its factors' probabilities.

A factor that is avoided gives one less its probability. Each is raised to the power of its weight,
as a share of the highest weight, so only the ratios of the weights matter.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from crosslens.collection.encodings import Encodings
from crosslens.inference.engine import Engine
from crosslens.inference.turns import give_way
from crosslens.search.corpus import Candidate, Corpus, Fit
from crosslens.search.labels import Evidence, Labels
from crosslens.search.queries import EncodedQuery, Factor
from crosslens.search.relevance import Rater
from crosslens_index.prefilters.protocol import exact_scores
from crosslens_models.encodings import ImageEncoding, vectors_of
from crosslens_models.relevance import logic_holds, shift_logits

_MAX_POWER = 1000  # This keeps the score finite, however small the highest weight is.
_LEAST_PROBABILITY = 1e-30  # Hits that fail one factor wholly are still ordered by the others.


class QueryLabels:
    """The labels of each of a query's factors. Only those of the wanted ones find hits."""

    def __init__(self, query: EncodedQuery, of_factors: Sequence[Labels | None]) -> None:
        self.of_factors = of_factors
        weights = [factor.weight for factor in query.factors] or [1]
        pairs = zip(of_factors, weights, strict=True)
        self._wanted = [labels for labels, weight in pairs if labels and weight > 0]
        self.has_things = [labels.has_thing if labels else [] for labels in of_factors]
        self.selections = [selection for labels in self._wanted for selection in labels.selections]

    def read(self, pks: Iterable[int]) -> dict[int, Evidence]:
        """Return the items that have evidence for any text, with the mentions for all of them."""
        pks, found = list(pks), dict[int, Evidence]()
        for labels in self._wanted:
            for pk, evidence in labels.read(pks).items():
                earlier = found[pk].mentions if pk in found else ()
                found[pk] = evidence._replace(mentions=[*earlier, *evidence.mentions])
        return found


class JointRater:
    """It has the methods of `Rater`, and one of those for each factor."""

    is_calibrated = True

    def __init__(self, query: EncodedQuery, engine: Engine, labels: QueryLabels | None) -> None:
        self._factors = query.factors
        of_factors = labels.of_factors if labels else [None] * len(query.factors)
        self._raters = [
            Rater(factor.query, engine, of_factor)
            for factor, of_factor in zip(query.factors, of_factors, strict=True)
        ]
        weights = np.array([factor.weight for factor in query.factors])
        self._is_wanted = weights > 0
        highest = weights.max() if weights.max() > 0 else -weights.min()
        self._powers = np.minimum(np.abs(weights), _MAX_POWER * highest) / highest

    def start(self, nearest: Sequence[Candidate], corpus: Corpus) -> None:
        for factor, rater in zip(self._factors, self._raters, strict=True):
            # A large collection makes a wanted thing less sure. It excuses no avoided one.
            if factor.weight > 0 and not factor.query.subject:
                rater.start(nearest, corpus)

    def of_cosines(self, cosines: Sequence[float]) -> np.ndarray:
        return np.zeros(len(cosines))

    def by_cosine(self, hits: Sequence[Candidate]) -> list[Candidate]:
        """These lie past the limit on reranking, so nothing is known to hold of them."""
        score = float(np.log(_LEAST_PROBABILITY) * self._powers.sum())
        return [
            hit._replace(score=score, relevance=0.0, merit=(0, score, hit.prefilter_score))
            for hit in hits
        ]

    def rerank(self, hits: Sequence[Candidate], encodings: Encodings) -> list[Candidate]:
        rows = [encodings.row_of[hit.sha256] for hit in hits]
        fits = [
            _fits(factor, rater, hits, encodings, rows)
            for factor, rater in zip(self._factors, self._raters, strict=True)
        ]
        held = np.array([[fit.probability for fit in of_factor] for of_factor in fits]).T
        held = np.where(self._is_wanted, held, 1 - held).clip(0, 1)
        relevances = (held**self._powers).prod(1).tolist()
        scores = (np.log(held.clip(_LEAST_PROBABILITY)) * self._powers).sum(1).tolist()
        return [
            hit._replace(
                score=score,
                reranked=True,
                relevance=relevance,
                fits=of_hit,
                merit=(relevance, score, hit.prefilter_score),
            )
            for hit, relevance, score, *of_hit in zip(hits, relevances, scores, *fits, strict=True)
        ]


def _fits(
    factor: Factor,
    rater: Rater,
    hits: Sequence[Candidate],
    encodings: Encodings,
    rows: list[int],
) -> list[Fit]:
    give_way()
    query = factor.query
    if query.rerank:
        rated = rater.rerank(hits, encodings)
        held, chances = np.array([hit.relevance for hit in rated]), [hit.chances for hit in rated]
    else:
        cosines = exact_scores(vectors_of(encodings.items), np.array(rows), query.vector)
        held, chances = rater.of_cosines(cosines.tolist()), [()] * len(hits)
    if query.subject and not factor.text:
        images = [image for row in rows if isinstance(image := encodings.items[row], ImageEncoding)]
        held = shift_logits(held, query.subject.logits(images))
    if factor.is_change and query.parsed and query.target == "images":
        # What looks like a photo with a dog is likelier to have one, so a doubt counts twice.
        held = held * logic_holds(query.parsed, np.array(chances))[1]
    return list(map(Fit, held.tolist(), chances))
