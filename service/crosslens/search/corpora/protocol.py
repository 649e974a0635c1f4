"""What the steps of a search need of a corpus."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

import numpy as np

from crosslens.search.queries import ImageQuery, TextQuery
from crosslens_index.catalogue.columns import Column
from crosslens_index.catalogue.filters import Filter
from crosslens_index.catalogue.keywords.words import Phrase
from crosslens_index.catalogue.records import ImageItem, Item, OcrLine, TextItem, View, ViewOfItem
from crosslens_index.catalogue.schema import Kind
from crosslens_index.catalogue.values import Value
from crosslens_index.prefilters.protocol import Found
from crosslens_models.bundle import Bundle
from crosslens_models.encodings import Encoding


class Lookup(Protocol):
    """What only a shelf with a catalogue behind it can answer."""

    def items_with(self, phrases: Sequence[Phrase], most: int) -> set[int] | None:
        """Whatever the filter. None if they are more than `most`."""

    def with_id(self, item_id: str) -> set[int]: ...

    def shelf_of(self, items: Collection[int]) -> "Shelf": ...

    def shelf_with(self, phrases: Sequence[Phrase]) -> "Shelf": ...

    def picture_text(self, image: ImageItem) -> list[OcrLine]: ...

    def captions(self, image: ImageItem) -> list[TextItem]: ...

    def images(self, pks: Sequence[int]) -> Mapping[int, ImageItem]: ...

    def view(self, image: ImageItem, sha256: str) -> View | None: ...

    def companions(self) -> Mapping[int, int]:
        """Each with its main photo, whatever the filter."""

    def companion_ids(self, pks: Sequence[int]) -> Mapping[int, list[str]]: ...

    def groups_of_copies(self) -> Sequence[Sequence[int]]:
        """Whatever the filter."""

    def count(self) -> int:
        """Whatever the filter."""

    def passing(self) -> np.ndarray | None:
        """The items that pass the filter. None if there is no filter."""

    def column(self, field: str, by_month: bool = False) -> Column: ...

    def values(self, field: str, pks: Sequence[int]) -> Mapping[int, Value]: ...


class Shelf(Protocol):
    """The items of one kind that pass a filter, at one moment."""

    @property
    def lookup(self) -> Lookup | None: ...

    def listed(self, sort: str | None, passed_over: int = 0) -> Iterator[list[ViewOfItem]]:
        """Every item but those of the first shots, some at a time. One may come twice."""

    def nearest(self, vector: np.ndarray, count: int) -> Found:
        """Keys of views, as a prefilter gives them."""

    def nearest_by_region(self, probe: np.ndarray, count: int) -> Found:
        """The same, by each view's best region."""

    def size(self) -> int:
        """About how many items there are, whatever the filter."""

    def views(self, keys: list[int]) -> Mapping[int, ViewOfItem]:
        """Leaves out whatever has just been deleted."""

    def encodings(self, hashes: list[str]) -> Mapping[str, Encoding]:
        """Leaves out whatever is damaged."""

    def items(self, pks: list[int]) -> Sequence[Item]: ...

    def count_fitting(self, pks: list[int], budget: int) -> int:
        """How many of these items an answer can hold in so many bytes of memory."""

    def value(self, pk: int, field: str) -> Value | None: ...

    def main_of(self, pk: int) -> ViewOfItem | None:
        """The photo that this item is a companion of, if that passes the filter too."""

    def family_of(self, pk: int) -> str | None:
        """What it shares with its copies."""

    def skip(self, field: str, values: Collection[Value]) -> None:
        """From now on, items with these values needn't be found."""


class Corpus(Protocol):
    bundle: Bundle
    has_dates: bool

    def names_an_item(self, text: str, kind: Kind) -> bool:
        """Whether some item has the whole text as a value."""

    def places_named(self, name: str) -> Sequence[str]:
        """The cities, regions and countries of its photos that go by this name."""

    def sample_vectors(self, kind: Kind) -> np.ndarray: ...

    def encode(self, query: TextQuery | ImageQuery) -> Encoding: ...

    def shelf(
        self, kind: Kind, where: Filter | None, videos: bool
    ) -> AbstractContextManager[Shelf]: ...
