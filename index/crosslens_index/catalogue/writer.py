"""Store and delete whole items, with their views, representations and index rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import get_args

import sqlalchemy as sa

from crosslens_index.catalogue import field_index, locations, representations, views
from crosslens_index.catalogue.records import AnItem, ImageItem, Item, Represented, TextItem, View
from crosslens_index.catalogue.schema import (
    ITEMS,
    BundleFlag,
    Kind,
    bin_views,
    bundle_files,
    images,
    missing_views,
    perceptual_hashes,
    picture_text,
    state,
)
from crosslens_index.catalogue.transactions import IN_LIST, WriteTransaction

_ADD = {kind: table.insert().returning(table.c.pk) for kind, table in ITEMS.items()}
_UPDATE = {kind: table.update().filter_by(pk=sa.bindparam("key")) for kind, table in ITEMS.items()}
_DELETE = {kind: table.delete().filter_by(pk=sa.bindparam("key")) for kind, table in ITEMS.items()}
_DROP_UNUSED_IMAGE_DATA = [
    table.delete().where(
        table.c.sha256.in_(IN_LIST),
        *(
            ~sa.exists().where(user.c.sha256 == table.c.sha256)
            for user in (images, missing_views, bin_views)
        ),
    )
    for table in (picture_text, perceptual_hashes)
]


def drop_unused_image_data(writer: WriteTransaction, hashes: Sequence[str]) -> None:
    """Drop the OCR text and perceptual hash of content that no image has, wherever it is."""
    for statement in _DROP_UNUSED_IMAGE_DATA:
        writer.run(statement, {"in_list": hashes})


class Writer(WriteTransaction):
    def __init__(self, connection: sa.Connection) -> None:
        super().__init__(connection)
        # The files with these hashes may no longer be used by any image.
        self.released: set[str] = set()

    def set_bundle(self, name: str, files: dict[str, bytes], fingerprints: dict[Kind, str]) -> None:
        columns = {f"{kind}_fingerprint": value for kind, value in fingerprints.items()}
        self.run(state.update().values(bundle=name, **columns))
        self.run(bundle_files.delete())
        self.set_bundle_files(files)
        self.__dict__.pop("state", None)  # The cached property is out of date.

    def set_bundle_files(self, files: dict[str, bytes]) -> None:
        """Replace the bundle's files, and keep its flags. A named collection stores none itself."""
        self.run(bundle_files.delete().where(bundle_files.c.name.not_in(get_args(BundleFlag))))
        for name, data in files.items():
            self.run(bundle_files.insert(), {"name": name, "data": data})

    def set_flag(self, flag: BundleFlag, is_set: bool) -> None:
        """Set or clear a flag of the stored bundle. Storing a bundle clears them all."""
        self.run(bundle_files.delete().filter_by(name=flag))
        if is_set:
            self.run(bundle_files.insert().values(name=flag, data=b""))

    def put(self, item: AnItem, represented: Represented | None = None) -> AnItem:
        """Insert an item, or update the one with its `pk`. New content needs its views."""
        table = ITEMS[item.kind]
        old = self.get(type(item), pk=item.pk) if item.pk else None
        if item.is_same(old):
            return item  # A retry changes nothing, not even the version.
        item = replace(item, version=self.state.sequence)
        values = {c.name: getattr(item, c.name) for c in table.c if c.name != "pk" or item.pk}
        if old is None:
            pk = self.run(_ADD[item.kind], values).scalar_one()
            item = replace(item, pk=pk)
        else:
            del values["pk"]
            self.run(_UPDATE[item.kind], {"key": item.pk, **values})
        field_index.put(self, item)
        if old is None or old.sha256 != item.sha256:
            assert represented, "New content needs its views."
            old_views = views.of_item(self, old) if old else {}
            self._put_representations(item, represented)
            views.replace(self, item, list(old_views), list(represented))
            if old is not None:
                self._release(old, old_views)
        return item

    def _put_representations(self, item: Item, represented: Represented) -> None:
        fingerprint = self.state.fingerprint(item.kind)
        for view, representation in represented.items():
            representations.put(self, fingerprint, view.sha256, representation)

    def amend(self, image: ImageItem) -> None:
        """Store what was read from an image's file. Its version stays, as no user changed it."""
        values = {name: getattr(image, name) for name in ("file", "exif", "facts")}
        self.run(_UPDATE[image.kind], {"key": image.pk, **values})
        field_index.put(self, image)

    def add_views(self, image: ImageItem, represented: Represented) -> None:
        self._put_representations(image, represented)
        known = {view.sha256 for view in views.of_item(self, image).values()}
        views.replace(self, image, [], [view for view in represented if view.sha256 not in known])

    def touch(self, item: AnItem) -> AnItem:
        """Give an item a new version, since something that belongs to it has changed."""
        return self.put(replace(item, version=0))

    def delete(self, item: Item) -> None:
        if isinstance(item, ImageItem):
            for caption in self.find(TextItem, image_pk=item.pk):
                self.delete(caption)
            locations.remove_all(self, item.pk)
        old_views = views.of_item(self, item)
        views.replace(self, item, list(old_views), [])
        self.run(_DELETE[item.kind], {"key": item.pk})
        field_index.remove(self, item)
        self._release(item, old_views)

    def _release(self, item: Item, old_views: Mapping[int, View]) -> None:
        hashes = [view.sha256 for view in old_views.values()]
        representations.drop_unviewed(self, item.kind, hashes)
        if isinstance(item, ImageItem):
            drop_unused_image_data(self, [item.sha256])
            self.released.add(item.sha256)
