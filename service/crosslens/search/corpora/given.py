"""Items in memory, as a search sees them."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

import numpy as np

from crosslens.search.corpora.protocol import Shelf
from crosslens.search.queries import ImageQuery, TextQuery
from crosslens_index.catalogue.fields import value_of
from crosslens_index.catalogue.filters import Filter
from crosslens_index.catalogue.records import Item, ViewOfItem
from crosslens_index.catalogue.schema import Kind
from crosslens_index.catalogue.values import Value, as_value
from crosslens_index.prefilters.by_region import ByRegion
from crosslens_index.prefilters.exact import ExactIndex
from crosslens_index.prefilters.feeds import SLOTS
from crosslens_index.prefilters.protocol import Found
from crosslens_models.bundle import Bundle
from crosslens_models.encodings import Encoding


class GivenCorpus:
    """Items of one kind that aren't stored, as in a match or an evaluation. It is its own shelf."""

    lookup, has_dates = None, False

    def __init__(
        self,
        bundle: Bundle,
        items: Sequence[Item],
        encodings: Sequence[Encoding],
        encode: Callable[[TextQuery | ImageQuery], Encoding],
    ) -> None:
        self.bundle, self._items, self._encode = bundle, items, encode
        self._by_hash = {item.sha256: own for item, own in zip(items, encodings, strict=True)}
        self._index = ExactIndex()
        self._index.apply(
            [(key, self._by_hash[own.sha256].vector) for key, own in enumerate(items)]
        )

    def encode(self, query: TextQuery | ImageQuery) -> Encoding:
        return self._encode(query)

    def names_an_item(self, text: str, kind: Kind) -> bool:
        return False

    def places_named(self, name: str) -> Sequence[str]:
        return ()

    def sample_vectors(self, kind: Kind) -> np.ndarray:
        return np.array([own.vector for own in self._by_hash.values()], np.float32)

    def listed(self, sort: str | None, passed_over: int = 0) -> Iterator[list[ViewOfItem]]:
        assert sort is None, "Browsing by a field runs in the catalogue."
        yield list(self.views(list(range(passed_over, len(self._items)))).values())

    @contextmanager
    def shelf(self, kind: Kind, where: Filter | None, videos: bool) -> Iterator[Shelf]:
        assert where is None, "Filters run in the catalogue."
        yield self

    def nearest(self, vector: np.ndarray, count: int) -> Found:
        return self._index.search(vector, count)

    @cached_property
    def _regions(self) -> ByRegion:
        index, views = ExactIndex(), (self._by_hash[item.sha256] for item in self._items)
        index.apply(
            [
                (key * SLOTS + slot, probe)
                for key, view in enumerate(views)
                for slot, probe in enumerate(
                    () if view.region_vectors is None else view.region_vectors
                )
            ]
        )
        return ByRegion(index)

    def nearest_by_region(self, probe: np.ndarray, count: int) -> Found:
        return self._regions.search(probe, count)

    def size(self) -> int:
        return len(self._items)

    def views(self, keys: list[int]) -> dict[int, ViewOfItem]:
        return {key: ViewOfItem(self._items[key].sha256, key, self._items[key].id) for key in keys}

    def encodings(self, hashes: list[str]) -> dict[str, Encoding]:
        return {sha256: self._by_hash[sha256] for sha256 in hashes}

    def items(self, pks: list[int]) -> list[Item]:
        return [self._items[pk] for pk in pks]

    def count_fitting(self, pks: list[int], budget: int) -> int:
        return len(pks)

    def value(self, pk: int, field: str) -> Value | None:
        return as_value(value_of(field, self._items[pk]))

    def main_of(self, pk: int) -> None:
        return None

    def family_of(self, pk: int) -> None:
        return None

    def skip(self, field: str, values: Collection[Value]) -> None:
        """There are too few for it to matter."""
