"""A collection, as a search sees it."""

import copy
import io
from collections import abc
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from more_itertools import chunked, divide, unique_everseen

from crosslens.collection.collection import Collection
from crosslens.collection.encodings import read_encodings, read_image_encoding
from crosslens.collection.originals import open_original
from crosslens.collection.storage import Key, Row
from crosslens.inference.content import Content
from crosslens.inference.engine import Engine
from crosslens.inference.model_queue import Priority
from crosslens.search.corpora.lookup import StoredLookup
from crosslens.search.corpora.place_names import PLACE_FIELDS, spelt_like
from crosslens.search.corpora.protocol import Shelf
from crosslens.search.queries import ImageQuery, TextQuery
from crosslens.settings import Settings
from crosslens.validation import check_text, check_upload_size
from crosslens_errors import InputError
from crosslens_index.catalogue import Reader, companions, duplicates, views
from crosslens_index.catalogue.answer_sizes import count_fitting
from crosslens_index.catalogue.browsing import browse
from crosslens_index.catalogue.columns import ColumnName
from crosslens_index.catalogue.filters import Filter, passing_items, without_videos
from crosslens_index.catalogue.keywords.lookup import items_with
from crosslens_index.catalogue.keywords.words import phrase_of, whole_value
from crosslens_index.catalogue.records import ITEM_TYPES, ImageItem, Item, TextItem, ViewOfItem
from crosslens_index.catalogue.schema import Kind
from crosslens_index.catalogue.values import Value, read_values, without
from crosslens_index.prefilters.feeds import FeedName
from crosslens_index.prefilters.filtered import FilteredSearch
from crosslens_index.prefilters.protocol import Found
from crosslens_models.encodings import AnEncoding, Encoding, ImageEncoding, TextEncoding

# In a larger catalogue, candidates mostly come from the disk, which serves several reads at once.
_LIKELY_CACHED_ITEMS, _READERS = 250_000, 6
_REMEMBERED_ENCODINGS, _ALWAYS_FITTING, _LISTED_AT_ONCE = 500, 20, 100
_readers = ThreadPoolExecutor(_READERS, "read")


class StoredCorpus:
    has_dates = True

    def __init__(self, collection: Collection, engine: Engine, settings: Settings) -> None:
        self._collection, self._engine, self._settings = collection, engine, settings
        self.bundle = collection.bundle

    def encode(self, query: TextQuery | ImageQuery) -> Encoding:
        if isinstance(query, ImageQuery):
            return self.encode_image(query)
        check_text(query.text, self._settings)
        # A query is rarely a stored text, so the catalogue isn't asked.
        return self._engine.encode_texts(self.bundle, [query.text], Priority.SEARCH)[0]

    def encode_texts(self, texts: Sequence[str]) -> list[TextEncoding]:
        for text in texts:
            check_text(text, self._settings)
        return self._engine.encode_texts(self.bundle, texts, Priority.SEARCH, self._collection)

    def encode_stored_text(self, text_id: str) -> TextEncoding:
        with self._collection.read() as reader:
            text = reader.require(TextItem, text_id).text
        return self._engine.encode_texts(self.bundle, [text], Priority.SEARCH, self._collection)[0]

    def encode_image(self, query: ImageQuery) -> ImageEncoding:
        def encode(content: Content) -> ImageEncoding:
            return self._engine.encode_image(
                self.bundle, content, Priority.SEARCH, self._collection, query.box
            )

        if (query.file is None) == (query.image_id is None):
            raise InputError("Give either a `file` or an `image_id`, and not both.")
        if query.file is not None:
            check_upload_size(query.file.seek(0, io.SEEK_END), self._settings)
            return encode(Content.of_stream(query.file, self._settings.max_decoded_bytes))
        with self._collection.read() as reader:
            image = reader.require(ImageItem, query.image_id or "")
            if query.box is None:
                return read_image_encoding(reader, image)
        with open_original(self._collection, image) as content:
            return encode(content)

    def names_an_item(self, text: str, kind: Kind) -> bool:
        with self._collection.read() as reader:
            return items_with(reader, kind, [whole_value(phrase_of(text))], 0) is None

    def places_named(self, name: str) -> list[str]:
        return spelt_like(name, self._places)

    @cached_property
    def _places(self) -> list[str]:
        with self._collection.read() as reader:
            current = self._collection.columns.current
            columns = [current(reader, ColumnName("images", own, False)) for own in PLACE_FIELDS]
        return [
            own.values[at].text for own in columns for at in np.bincount(own.codes).nonzero()[0]
        ]

    def sample_vectors(self, kind: Kind) -> np.ndarray:
        return self._collection.sample_vectors(kind)

    @contextmanager
    def shelf(self, kind: Kind, where: Filter | None, videos: bool) -> Iterator[Shelf]:
        with self._collection.read() as reader, ExitStack() as cursors:
            where = where if videos else without_videos(reader, kind, where)
            yield _StoredShelf(self._collection, reader, self._engine, kind, where, cursors)


class _StoredShelf:
    def __init__(
        self,
        collection: Collection,
        reader: Reader,
        engine: Engine,
        kind: Kind,
        where: Filter | None,
        cursors: ExitStack,
    ) -> None:
        self._collection, self._reader, self._engine, self._kind = collection, reader, engine, kind
        self._narrowed = FilteredSearch(reader, where) if where else None
        self._where = self._unskipped = where
        self._cursors = cursors
        self._encodings: dict[str, Encoding] = {}
        self._values: dict[object, dict[int, Any]] = {}
        self._retrieved: list[int] = []

    @property
    def lookup(self) -> StoredLookup:
        columns = self._collection.columns
        return StoredLookup(self._reader, self._kind, self._where, columns, self._part)

    def _part(self, narrowed: FilteredSearch) -> Shelf:
        part = copy.copy(self)  # It shares what has been read.
        part._narrowed = narrowed
        return part

    def listed(self, sort: str | None, passed_over: int = 0) -> Iterator[list[ViewOfItem]]:
        where = self._unskipped
        # A cursor that is left open would hold SQLite's old version of the data.
        pks = self._cursors.enter_context(closing(browse(self._reader, self._kind, where, sort)))
        wanted = islice(self._shots(pks), passed_over, None) if passed_over else pks
        for some in chunked(wanted, _LISTED_AT_ONCE):
            self._retrieved[:] = some
            yield views.wholes(self._reader, self._kind, some)
            if self._unskipped is not where:
                pks.close()
                yield from self.listed(sort)
                return

    def _shots(self, pks: Iterable[int]) -> Iterator[int]:
        """Each item once, and a companion as its photo."""
        mains = self.lookup.companions() if self._kind == "images" else {}
        if self._where:
            passing = set(passing_items(self._reader, self._where, list(set(mains.values()))))
            mains = {own: main for own, main in mains.items() if main in passing}
        return unique_everseen(mains.get(pk, pk) for pk in pks)

    def nearest(self, vector: np.ndarray, count: int) -> Found:
        return self._nearest(self._kind, vector, count)

    def nearest_by_region(self, probe: np.ndarray, count: int) -> Found:
        return self._nearest("regions", probe, count)

    def _nearest(self, feed: FeedName, vector: np.ndarray, count: int) -> Found:
        prefilter = self._collection.prefilter(feed, self._reader)
        if self._narrowed:
            return self._narrowed.search(prefilter, vector, count)
        return prefilter.search(vector, count)

    def size(self) -> int:
        return self._collection.rough_count(self._kind, self._reader)

    def _read_ahead(
        self, read: Callable[[Reader, list[Key]], dict[Key, Row]], keys: list[Key]
    ) -> dict[Key, Row]:
        """By several readers, which see a later moment. In a small catalogue it gives nothing."""

        def read_share(share: Iterable[Key]) -> dict[Key, Row]:
            with self._collection.read() as reader:
                return read(reader, list(share))

        if not self._reader.on_sqlite or self.size() <= _LIKELY_CACHED_ITEMS:
            return {}
        shares = _readers.map(read_share, divide(_READERS, keys))
        return {key: row for share in shares for key, row in share.items()}

    def views(self, keys: list[int]) -> dict[int, ViewOfItem]:
        # This only fills the system's cache, since a view must be of the search's own moment.
        self._read_ahead(lambda reader, some: views.resolve(reader, self._kind, some), keys)
        found = views.resolve(self._reader, self._kind, keys)
        self._retrieved += [view.item_pk for view in found.values()]
        return found

    def encodings(self, hashes: list[str]) -> dict[str, Encoding]:
        known = {own: self._encodings[own] for own in hashes if own in self._encodings}
        if missing := [sha256 for sha256 in hashes if sha256 not in known]:
            if self._kind == "images":
                known |= self._read(ImageEncoding, missing)
            else:
                known |= self._read(TextEncoding, missing)
            if len(self._encodings) < _REMEMBERED_ENCODINGS:
                self._encodings |= known
        return known

    def _read(self, encoding_type: type[AnEncoding], hashes: list[str]) -> Mapping[str, AnEncoding]:
        def read(some: list[str]) -> dict[str, AnEncoding]:
            found = self._read_ahead(lambda own, few: read_encodings(own, encoding_type, few), some)
            return found | read_encodings(self._reader, encoding_type, set(some) - set(found))

        space = self._reader.state.vector_space(self._kind)
        return self._engine.candidates(encoding_type, space, hashes, read)

    def items(self, pks: list[int]) -> list[Item]:
        found = self._reader.by_pk(ITEM_TYPES[self._kind], pks)
        return [found[pk] for pk in pks]

    def count_fitting(self, pks: list[int], budget: int) -> int:
        if len(pks) <= _ALWAYS_FITTING:
            return len(pks)
        return count_fitting(self._reader, self._kind, pks, budget)

    def _of_round(
        self, name: object, pk: int, read: Callable[[list[int]], Mapping[int, Row]]
    ) -> Row | None:
        known = self._values.setdefault(name, {})
        if pk not in known:  # The others of its round will be asked for next.
            pks = [pk, *(own for own in self._retrieved if own not in known and own != pk)]
            known.update(dict.fromkeys(pks) | dict(read(pks)))
        return known[pk]

    def value(self, pk: int, field: str) -> Value | None:
        return self._of_round(
            field, pk, lambda pks: read_values(self._reader, self._kind, field, pks)
        )

    def main_of(self, pk: int) -> ViewOfItem | None:
        def read(pks: list[int]) -> dict[int, ViewOfItem]:
            mains = companions.mains_of(self._reader, pks)
            passing = list(set(mains.values()))
            if self._where:
                passing = passing_items(self._reader, self._where, passing)
            found = {own.item_pk: own for own in views.wholes(self._reader, "images", passing)}
            return {own: found[main] for own, main in mains.items() if main in found}

        return self._of_round(companions, pk, read) if self._kind == "images" else None

    def family_of(self, pk: int) -> str | None:
        if self._kind != "images":
            return None
        return self._of_round(duplicates, pk, lambda pks: duplicates.groups_of(self._reader, pks))

    def skip(self, field: str, values: abc.Collection[Value]) -> None:
        self._unskipped = without(self._where, self._kind, field, values)
        self._narrowed = FilteredSearch(self._reader, self._unskipped)
