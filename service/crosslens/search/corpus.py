"""The data that is ranked: a stored collection, or encodings in memory."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Protocol, Self

import numpy as np
import sqlalchemy as sa
from more_itertools import divide

from crosslens.collection.collection import Collection
from crosslens.collection.encodings import Encodings, read_packed, unpack_for_scoring
from crosslens.collection.storage import Key, Row
from crosslens.inference.engine import Engine
from crosslens_index.catalogue import Reader, views
from crosslens_index.catalogue.filters import Filter, both, views_of_passing
from crosslens_index.catalogue.records import Packed, ViewOfItem
from crosslens_index.catalogue.schema import Kind
from crosslens_index.prefilters.by_region import ByRegion
from crosslens_index.prefilters.exact import ExactIndex
from crosslens_index.prefilters.filtered import FilteredSearch
from crosslens_index.prefilters.protocol import Neighbours
from crosslens_index.prefilters.vector_sets import REGION_SLOTS, IndexName
from crosslens_models.encodings import Encoding

# In a larger catalogue, candidates mostly come from the disk, which serves several reads at once.
_LIKELY_CACHED_ITEMS, _READERS = 250_000, 6
_CACHED_ENCODINGS = 500
_readers = ThreadPoolExecutor(_READERS, "read")


class Fit(NamedTuple):
    """How likely one factor of a query is to hold, and each of that factor's things."""

    probability: float
    chances: Sequence[float]


class Candidate(NamedTuple):
    """One view of an item, with its scores."""

    sha256: str  # This is the view's hash.
    item_pk: int
    id: str
    score: float
    prefilter_score: float
    reranked: bool = False
    relevance: float | None = None
    chances: Sequence[float] = ()  # These are the probabilities of the text's things.
    merit: tuple[float, ...] = ()  # This orders the hits. It starts with the unrounded relevance.
    reranker_score: float | None = (
        None  # A list's `score` follows its relevance, and this one doesn't.
    )
    fits: Sequence[Fit] = ()  # A joint query has one for each factor.


class Selection(NamedTuple):
    """Some items, which either pass a filter or are listed."""

    where: Filter | None
    item_pks: frozenset[int] | None


class Corpus(Protocol):
    """All that ranking needs of its data, which is items of one kind."""

    def nearest(self, vector: np.ndarray, count: int) -> Neighbours:
        """Return the keys of the views with the nearest global vectors, and their cosines."""

    def nearest_by_region(self, vector: np.ndarray, count: int) -> Neighbours:
        """Return the same, by each view's best region."""

    def nearest_labelled(self, vector: np.ndarray, count: int) -> list[tuple[Neighbours, bool]]:
        """Return the same for each selection of labelled items, and whether it has more.

        The selections share the `count`.
        """

    def views(self, keys: list[int]) -> Mapping[int, ViewOfItem]:
        """Map keys to their items, leaving out any that have just been deleted."""

    def encodings(self, hashes: list[str]) -> Encodings:
        """Return the views' encodings, leaving out any that are damaged."""

    def size(self) -> int:
        """Return about how many items there are, whether or not they pass a filter."""


class InMemoryCorpus:
    """Encodings that aren't stored, as in a match or an evaluation. An `id` is a row."""

    def __init__(
        self,
        encodings: Sequence[Encoding],
        texts: Sequence[str] | None = None,
        item_pks: Sequence[int] | None = None,
    ) -> None:
        """Rows with equal `texts` are scored once, so they tie exactly.

        An `item_pk` is the row too, unless the rows are those of stored items that have labels.
        """
        ids = [f"{row:09}" for row in range(len(encodings))]  # Ties go by id, and so by row.
        hashes = texts or ids
        self._views = list(map(ViewOfItem, hashes, item_pks or range(len(ids)), ids))
        self._by_hash = dict(zip(hashes, encodings, strict=True))
        self._rows = [self._by_hash[sha256] for sha256 in hashes]
        self._index = ExactIndex()
        self._index.apply([(row, encoding.vector) for row, encoding in enumerate(self._rows)])

    @cached_property
    def _regions(self) -> ByRegion:
        vectors = [
            (row * REGION_SLOTS + slot, vector)
            for row, encoding in enumerate(self._rows)
            if encoding.region_vectors is not None
            for slot, vector in enumerate(encoding.region_vectors)
        ]
        index = ExactIndex()
        index.apply(vectors)
        return ByRegion(index)

    def nearest(self, vector: np.ndarray, count: int) -> Neighbours:
        return self._index.search(vector, count)

    def nearest_by_region(self, vector: np.ndarray, count: int) -> Neighbours:
        return self._regions.search(vector, count)

    def nearest_labelled(self, vector: np.ndarray, count: int) -> list[tuple[Neighbours, bool]]:
        return []

    def views(self, keys: list[int]) -> dict[int, ViewOfItem]:
        return {key: self._views[key] for key in keys}

    def encodings(self, hashes: list[str]) -> Encodings:
        return Encodings.of({sha256: self._by_hash[sha256] for sha256 in hashes})

    def size(self) -> int:
        return len(self._views)


@dataclass(frozen=True)
class StoredCorpus:
    """A collection's items as one reader sees them. Its filtered views share what was read."""

    collection: Collection
    reader: Reader
    engine: Engine
    kind: Kind
    fixed_size: int | None = None  # Later pages keep the first one's, which shifts the relevance.
    _filtered: FilteredSearch | None = None
    _labelled: Sequence[FilteredSearch] = ()
    _cache: dict[str, Packed] = field(default_factory=dict)

    def filtered(self, where: Filter | None, labelled: Iterable[Selection]) -> Self:
        """Return the view of the items that pass a filter."""

        def among(selection: Selection) -> FilteredSearch:
            if selection.where:
                return FilteredSearch(self.reader, both(where, selection.where))
            passes = where or Filter(self.kind, sa.true(), sa.true())
            keys = views_of_passing(self.reader, passes, list(selection.item_pks or ()))
            return FilteredSearch(self.reader, passes, keys)

        filtered = FilteredSearch(self.reader, where) if where else None
        return replace(self, _filtered=filtered, _labelled=list(map(among, labelled)))

    def nearest(self, vector: np.ndarray, count: int) -> Neighbours:
        return self._search(self.kind, vector, count)

    def nearest_by_region(self, vector: np.ndarray, count: int) -> Neighbours:
        return self._search("regions", vector, count)

    def nearest_labelled(self, vector: np.ndarray, count: int) -> list[tuple[Neighbours, bool]]:
        prefilter = self.collection.prefilter(self.kind, self.reader)
        share = math.ceil(count / max(1, len(self._labelled)))
        found = (search.search(prefilter, vector, share + 1) for search in self._labelled)
        return [((keys[:share], cosines[:share]), len(keys) > share) for keys, cosines in found]

    def views(self, keys: list[int]) -> dict[int, ViewOfItem]:
        # This only warms the system's cache, since views must come from the search's own reader.
        self._read_in_parallel(lambda reader, share: views.resolve(reader, self.kind, share), keys)
        return views.resolve(self.reader, self.kind, keys)

    def encodings(self, hashes: list[str]) -> Encodings:
        rows = {sha256: self._cache[sha256] for sha256 in hashes if sha256 in self._cache}
        if missing := [sha256 for sha256 in hashes if sha256 not in rows]:
            space = self.reader.state.vector_space(self.kind)
            rows |= self.engine.caches.candidates(space, missing, self._read_packed)
            if len(self._cache) < _CACHED_ENCODINGS:
                self._cache.update(rows)
        # A score's last bits may depend on its row, so the order mustn't depend on the caches.
        return unpack_for_scoring(self.kind, {each: rows[each] for each in hashes if each in rows})

    def size(self) -> int:
        if self.fixed_size is not None:
            return self.fixed_size
        return self.collection.rough_count(self.kind, self.reader)

    def _search(self, index: IndexName, vector: np.ndarray, count: int) -> Neighbours:
        prefilter = self.collection.prefilter(index, self.reader)
        if self._filtered:
            return self._filtered.search(prefilter, vector, count)
        return prefilter.search(vector, count)

    def _read_packed(self, hashes: list[str]) -> dict[str, Packed]:
        rows = self._read_in_parallel(
            lambda reader, share: read_packed(reader, self.kind, share), hashes
        )
        return rows | read_packed(self.reader, self.kind, set(hashes) - set(rows))

    def _read_in_parallel(
        self, read: Callable[[Reader, list[Key]], dict[Key, Row]], keys: list[Key]
    ) -> dict[Key, Row]:
        """Read with several readers, which may see later writes. Skip a small catalogue."""

        def read_share(share: Iterable[Key]) -> dict[Key, Row]:
            with self.collection.read() as reader:
                return read(reader, list(share))

        if not self.reader.on_sqlite or self.size() <= _LIKELY_CACHED_ITEMS:
            return {}
        shares = _readers.map(read_share, divide(_READERS, keys))
        return {key: row for share in shares for key, row in share.items()}
