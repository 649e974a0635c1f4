"""Searches a data set's photos by any texts, as a server would."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from crosslens.evaluation.sides import Searcher, Side
from crosslens.inference.engine import Engine
from crosslens_models.bundle import Bundle
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.data.sequences import with_progress
from crosslens_models.encodings import ImageEncoding

_CUT_OFF = 0.5


@dataclass(frozen=True)
class TextSearch:
    engine: Engine
    bundle: Bundle
    images: Sequence[ImageEncoding]
    cache: FeatureCache
    candidates: int | None = 100

    @property
    def is_calibrated(self) -> bool:
        return self.bundle.curve("plain") is not None

    def searcher(self, queries: Sequence[str], rerank: bool = True) -> Searcher:
        encodings = self.cache.encoded_texts(queries, self.bundle, "query" if rerank else "literal")
        texts = Side(encodings, np.arange(len(queries)), queries)
        images = Side(self.images, np.arange(len(self.images)))
        return Searcher(self.engine, self.bundle, texts, images, rerank, self.candidates)

    def rankings(self, queries: Sequence[str]) -> Iterator[list[np.ndarray]]:
        """Yield each query's two orders of all photos: by the plain cosine, and reranked."""
        searchers = [self.searcher(queries, rerank) for rerank in (False, True)]
        for row in with_progress(range(len(queries)), "Ranking"):
            yield [np.fromiter(searcher.ranking(row), int) for searcher in searchers]

    def matches(self, queries: Sequence[str]) -> np.ndarray:
        """Return whether each photo has a relevance of 0.5 or more, as (queries, photos)."""
        searcher, matched = self.searcher(queries), np.zeros((len(queries), len(self.images)), bool)
        for row in with_progress(range(len(queries)), "Cutting off"):
            matched[row, list(searcher.ranking(row, min_relevance=_CUT_OFF))] = True
        return matched
