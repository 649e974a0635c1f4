"""A data set's photos and its captions, each as queries and as something to search."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from crosslens.inference.content import content_hash
from crosslens.inference.engine import Engine
from crosslens.search.corpora.given import GivenCorpus
from crosslens.search.queries import ImageQuery, Query, Request, TextQuery
from crosslens.search.schemas import Hit, SearchOptions
from crosslens.search.steps import search
from crosslens.settings import UNLIMITED
from crosslens_index.catalogue.records import ImageItem, Item, TextItem
from crosslens_models.bundle import Bundle
from crosslens_models.encodings import Encoding

_FIRST_PAGE = 100


@dataclass(frozen=True)
class Side:
    encodings: Sequence[Encoding]
    photos: np.ndarray  # Which photo each one is, or is a caption of.
    texts: Sequence[str] | None = None  # None for photos.

    def within(self, photos: range) -> Self:
        rows = np.flatnonzero((photos.start <= self.photos) & (self.photos < photos.stop)).tolist()
        texts = self.texts and [self.texts[row] for row in rows]
        return type(self)([self.encodings[row] for row in rows], self.photos[rows], texts)

    def query(self, row: int) -> Query:
        return TextQuery(self.texts[row]) if self.texts else ImageQuery(image_id=str(row))

    def item(self, row: int) -> Item:
        name = f"{row:09}"  # Ties go by id, and so by row.
        if self.texts:
            return TextItem(id=name, sha256=content_hash(self.texts[row]), text=self.texts[row])
        return ImageItem(id=name, sha256=name, name=name)


class Searcher:
    """Searches one side by the other. With no `candidates`, it scores every pair."""

    def __init__(
        self,
        engine: Engine,
        bundle: Bundle,
        asking: Side,
        asked: Side,
        rerank: bool = True,
        candidates: int | None = 100,
    ) -> None:
        queries = {asking.query(row): own for row, own in enumerate(asking.encodings)}
        items = list(map(asked.item, range(len(asked.photos))))
        self._corpus = GivenCorpus(bundle, items, asked.encodings, queries.__getitem__)
        self._engine, self._asking, self._size = engine, asking, len(items)
        self._options = SearchOptions(
            target=items[0].kind, rerank=rerank, candidates=candidates or len(items)
        )

    def _hits(self, row: int, **options: Any) -> list[Hit]:
        request = Request(self._asking.query(row), self._options.model_copy(update=options))
        return search(request, self._corpus, self._engine, UNLIMITED).results

    def every_hit(self, row: int, min_relevance: float | None = None) -> list[Hit]:
        """A hit's id is its row."""
        return self._hits(row, k=self._size, min_relevance=min_relevance)

    def ranking(self, row: int) -> Iterator[int]:
        """The asked side's rows, best first. It pages, as a user would."""
        offset, k = 0, _FIRST_PAGE
        while offset < self._size:
            yield from (int(hit.id) for hit in self._hits(row, offset=offset, k=k))
            offset, k = offset + k, 8 * k
