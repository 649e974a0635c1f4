"""A data set's photos and its captions, each as queries and as something to search."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from crosslens.inference.engine import Engine
from crosslens.metrics import Stopwatch
from crosslens.search.corpus import Candidate, InMemoryCorpus
from crosslens.search.queries import Comparison, encoded_query
from crosslens.search.ranking import Limits, rank
from crosslens.search.schemas import SearchOptions
from crosslens_models.bundle import Bundle
from crosslens_models.encodings import Encoding


@dataclass(frozen=True)
class Side:
    encodings: Sequence[Encoding]
    photos: np.ndarray  # Each row is the photo of this number, or a caption of it.
    texts: Sequence[str] | None = None  # Photos have none.

    def within(self, photos: range) -> Self:
        rows = np.flatnonzero((photos.start <= self.photos) & (self.photos < photos.stop)).tolist()
        texts = self.texts and [self.texts[row] for row in rows]
        return type(self)([self.encodings[row] for row in rows], self.photos[rows], texts)


class Searcher:
    """Ranks one side by the other, as a search does. With no `candidates`, it scores every pair."""

    def __init__(
        self,
        engine: Engine,
        bundle: Bundle,
        queries: Side,
        items: Side,
        rerank: bool = True,
        candidates: int | None = 100,
    ) -> None:
        self.corpus = InMemoryCorpus(items.encodings, items.texts)
        self._engine, self._bundle, self._queries = engine, bundle, queries
        self._options = SearchOptions(target="texts" if items.texts else "images", rerank=rerank)
        self._candidates = candidates or len(items.encodings)

    def ranking(self, row: int, min_relevance: float | None = None) -> Iterator[int]:
        """Yield the items' rows for one query, best first. It ranks only as deep as it is read."""
        return (hit.item_pk for hit in self.hits(row, min_relevance))

    def hits(self, row: int, min_relevance: float | None = None) -> Iterator[Candidate]:
        """Yield the same, with the score and the relevance that an answer would show."""
        encoding = self._queries.encodings[row]
        query = encoded_query(self._bundle, encoding, Comparison.CROSS_MODAL, self._options)
        limits = Limits(self._candidates, sys.maxsize, min_relevance)
        for hits in rank(query, limits, self.corpus, self._engine, Stopwatch()):
            yield from hits
