"""One write to the catalogue, and the storing of an item with all that hangs on it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from crosslens_index.catalogue import duplicates, locations, ocr_text, representations, views
from crosslens_index.catalogue.field_index import file_item, unfile_item
from crosslens_index.catalogue.reader import Reader
from crosslens_index.catalogue.records import (
    AnItem,
    ImageItem,
    Item,
    Representation,
    TextItem,
    View,
)
from crosslens_index.catalogue.schema import ITEMS, Kind, bundle_files, state


class Writer(Reader):
    """It happens whole or not at all, and has one sequence number."""

    def __init__(self, connection: sa.Connection) -> None:
        super().__init__(connection)
        self.run(state.update().values(sequence=state.c.sequence + 1))
        # Hashes of images whose files may have lost their last user.
        self.released: set[str] = set()

    def driver_connection(self) -> Any:
        """For a library that must write in this same transaction."""
        return self.connection.connection.driver_connection

    def set_bundle(self, name: str, files: dict[str, bytes], fingerprints: dict[Kind, str]) -> None:
        sides = {f"{kind}_fingerprint": own for kind, own in fingerprints.items()}
        self.run(state.update().values(bundle=name, **sides))
        self.run(bundle_files.delete())
        self.run(bundle_files.insert(), [{"name": n, "data": data} for n, data in files.items()])
        self.__dict__.pop("state", None)

    def put(self, item: AnItem, represented: Mapping[View, Representation] | None = None) -> AnItem:
        """Insert an item, or update the one with its `pk`. New content needs its views."""
        table = ITEMS[item.kind]
        old = self.get(type(item), pk=item.pk) if item.pk else None
        if item.is_same(old):
            return item  # A retry changes nothing, not even the version.
        item = replace(item, version=self.state.sequence)
        values = {c.name: getattr(item, c.name) for c in table.c if c.name != "pk" or item.pk}
        if old is None:
            pk = self.run(table.insert().values(values).returning(table.c.pk)).scalar_one()
            item = replace(item, pk=pk)
        else:
            del values["pk"]
            self.run(table.update().where(table.c.pk == item.pk).values(values))
        file_item(self, item)
        if old is None or old.sha256 != item.sha256:
            assert represented, "New content needs its views."
            before = views.of_item(self, old) if old else {}
            self._keep(item, represented)
            views.replace(self, item, list(before), list(represented))
            if old is not None:
                self._release(old, before)
        return item

    def _keep(self, item: Item, represented: Mapping[View, Representation]) -> None:
        for view, representation in represented.items():
            representations.put(
                self, self.state.fingerprint(item.kind), view.sha256, representation
            )

    def amend(self, image: ImageItem) -> None:
        """Stores what was read from its file. Its version stays, since no user has changed it."""
        read = {name: getattr(image, name) for name in ("file", "exif", "facts")}
        self.run(ITEMS["images"].update().filter_by(pk=image.pk).values(read))
        file_item(self, image)

    def add_views(self, image: ImageItem, represented: Mapping[View, Representation]) -> None:
        self._keep(image, represented)
        known = {own.sha256 for own in views.of_item(self, image).values()}
        views.replace(self, image, [], [own for own in represented if own.sha256 not in known])

    def touch(self, item: AnItem) -> AnItem:
        """Give it a new version, since something that belongs to it has changed."""
        return self.put(replace(item, version=0))

    def delete(self, item: Item) -> None:
        if isinstance(item, ImageItem):
            for caption in self.find(TextItem, image_pk=item.pk):
                self.delete(caption)
            locations.remove_all(self, item.pk)
        table, before = ITEMS[item.kind], views.of_item(self, item)
        views.replace(self, item, list(before), [])
        self.run(table.delete().where(table.c.pk == item.pk))
        unfile_item(self, item)
        self._release(item, before)

    def _release(self, item: Item, its_views: Mapping[int, View]) -> None:
        hashes = [view.sha256 for view in its_views.values()]
        representations.drop_unviewed(self, item.kind, hashes)
        if isinstance(item, ImageItem):
            ocr_text.drop_unused(self, [item.sha256])
            duplicates.drop_unused(self, [item.sha256])
            self.released.add(item.sha256)
