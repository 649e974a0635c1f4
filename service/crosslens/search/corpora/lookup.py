"""What a search asks of the catalogue beside vectors: words, orders and counts."""

from collections import abc
from collections.abc import Callable, Sequence

import numpy as np
import sqlalchemy as sa

from crosslens.search.corpora.protocol import Shelf
from crosslens_index.catalogue import Reader, companions, duplicates, ocr_text, views
from crosslens_index.catalogue.columns import Column, ColumnName, Columns
from crosslens_index.catalogue.filters import Filter, both, matching_items, views_of_passing
from crosslens_index.catalogue.keywords.lookup import having, items_with
from crosslens_index.catalogue.keywords.words import Phrase
from crosslens_index.catalogue.records import ImageItem, OcrLine, TextItem, View
from crosslens_index.catalogue.schema import Kind
from crosslens_index.catalogue.values import Value, read_values
from crosslens_index.prefilters.filtered import FilteredSearch


class StoredLookup:
    def __init__(
        self,
        reader: Reader,
        kind: Kind,
        where: Filter | None,
        columns: Columns,
        narrow: Callable[[FilteredSearch], Shelf],
    ) -> None:
        self._reader, self._kind, self._where = reader, kind, where
        self._columns, self._narrow = columns, narrow

    def items_with(self, phrases: Sequence[Phrase], most: int) -> set[int] | None:
        return items_with(self._reader, self._kind, phrases, most)

    def with_id(self, item_id: str) -> set[int]:
        return set(self._reader.ids(self._kind, id=item_id))

    def shelf_of(self, items: abc.Collection[int]) -> Shelf:
        where = self._where or Filter(self._kind, sa.true(), sa.true())
        keys = views_of_passing(self._reader, where, list(items))
        return self._narrow(FilteredSearch(self._reader, where, keys))

    def shelf_with(self, phrases: Sequence[Phrase]) -> Shelf:
        where = both(self._where, having(self._reader, self._kind, phrases))
        return self._narrow(FilteredSearch(self._reader, where))

    def picture_text(self, image: ImageItem) -> list[OcrLine]:
        return ocr_text.read(self._reader, [image.sha256]).get(image.sha256, [])

    def captions(self, image: ImageItem) -> list[TextItem]:
        return self._reader.captions([image.pk])[image.pk]

    def images(self, pks: Sequence[int]) -> dict[int, ImageItem]:
        return self._reader.by_pk(ImageItem, pks)

    def view(self, image: ImageItem, sha256: str) -> View | None:
        every = views.of_item(self._reader, image).values()
        return next((own for own in every if own.sha256 == sha256), None)

    def companions(self) -> dict[int, int]:
        return companions.mains_of(self._reader)

    def companion_ids(self, pks: Sequence[int]) -> dict[int, list[str]]:
        return companions.ids_by_main(self._reader, pks)

    def groups_of_copies(self) -> list[list[int]]:
        return list(duplicates.groups(self._reader).values())

    def count(self) -> int:
        return self._columns.count(self._reader, self._kind)

    def passing(self) -> np.ndarray | None:
        return matching_items(self._reader, self._where) if self._where else None

    def column(self, field: str, by_month: bool = False) -> Column:
        return self._columns.current(self._reader, ColumnName(self._kind, field, by_month))

    def values(self, field: str, pks: Sequence[int]) -> dict[int, Value]:
        return read_values(self._reader, self._kind, field, pks)
