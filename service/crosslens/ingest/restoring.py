"""Brings an item back from the bin, with its captions and companions, in one write."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple

from pydantic import BaseModel, Field

from crosslens.collection import originals
from crosslens.collection.collection import Collection
from crosslens.inference.content import Content, stamp_of
from crosslens.inference.engine import Engine
from crosslens.inference.model_queue import Priority
from crosslens.ingest.items import new_id, touch_image
from crosslens.ingest.prepare import prepare_texts, prepare_views
from crosslens.validation import printable
from crosslens_errors import ConflictError, InputError, NotFoundError, StorageError
from crosslens_index.catalogue import (
    Reader,
    Writer,
    bin_entries,
    locations,
    missing,
    representations,
    sources,
    tombstones,
)
from crosslens_index.catalogue.bin_entries import Contents, Entry, Place
from crosslens_index.catalogue.records import (
    AnItem,
    ImageItem,
    Location,
    Reason,
    Represented,
    Source,
    TextItem,
    Tombstone,
)


class Restored(BaseModel):
    id: str = Field(description="The id that the item now has.")
    missing: bool = Field(
        description="Whether its file is away, so that it shows only once a scan finds that."
    )


class _Spot(NamedTuple):
    """Where a deleted photo's file is now, or was last."""

    source: Source | None
    path: bytes
    stamp: str
    tombstone: Tombstone | None
    has_file: bool


def _find_spot(reader: Reader, sha256: str, place: Place) -> _Spot:
    source = next(iter(sources.list_sources(reader, name=place.source)), None)
    # If the file was added again and deleted again, it has a new tombstone at the old path.
    found = tombstones.find(reader, pk=place.tombstone_pk, sha256=sha256) or tombstones.find(
        reader, source_pk=source and source.pk, path=place.path, sha256=sha256
    )
    tombstone, (path, stamp) = found[-1] if found else None, (place.path, place.stamp)
    if tombstone:
        source = next(iter(sources.list_sources(reader, pk=tombstone.source_pk)), source)
        path, stamp = tombstone.path, tombstone.stamp
    has_file = tombstone is not None and tombstone.since is None
    if source and not has_file:
        with suppress(OSError):
            has_file = stamp_of(source.file(path).stat()) == stamp
    return _Spot(source, path, stamp, tombstone, has_file)


@contextmanager
def _open_original(collection: Collection, entry: Entry, kept: Contents) -> Iterator[Content]:
    """Open the bytes that a deleted image had, and no others."""
    assert isinstance(kept.item, ImageItem)
    with collection.read() as reader:
        spot = kept.place and _find_spot(reader, entry.sha256, kept.place)
    if entry.is_uploaded:
        opened = originals.open_upload(collection, kept.item)
    elif spot and spot.source:
        file = originals.FolderFile(spot.source.file(spot.path), spot.stamp, scanned=0)
        opened = originals.open_in_folder(file, kept.item)
    else:
        raise NotFoundError(f"The file of {kept.item.name!r} is gone.")
    with opened as content:
        yield content


def require_entry(reader: Reader, item_id: str, number: int | None) -> Entry:
    """Return the entry with this number, or else the last that was deleted under this id."""
    entries = bin_entries.find(reader, ~bin_entries.is_expired(), id=item_id)
    # An image goes before its own caption, which may have the same id.
    entries.sort(key=lambda entry: entry.parent_pk is not None)
    if entry := next((entry for entry in entries if number in (None, entry.pk)), None):
        return entry
    raise NotFoundError(
        f"The bin has no {f'entry {number}' if number else 'item'} with the id {item_id!r}. It "
        f"keeps items for {bin_entries.KEPT_DAYS} days. GET /v1/bin lists them."
    )


def thumbnail(collection: Collection, engine: Engine, entry: Entry) -> bytes:
    """Return the stored thumbnail, or make it again if it is lost, as it is after a backup."""
    if entry.kind != "images":
        raise NotFoundError(f"{entry.id!r} is a text, and has no thumbnail.")
    if data := collection.read_thumbnail(entry.sha256):
        return data
    with collection.read() as reader:
        kept = bin_entries.contents(reader, entry)
    with _open_original(collection, entry, kept) as content:
        data = engine.decode(collection.bundle, content).thumbnail()
    with suppress(StorageError):
        collection.keep_thumbnail(entry.sha256, data)
    return data


def _encode_lacking(
    collection: Collection, engine: Engine, item_id: str, number: int | None
) -> dict[int, Represented]:
    """Encode the entries that were deleted under another model, if their files can be read."""
    with collection.read() as reader:
        entries = bin_entries.with_children(reader, require_entry(reader, item_id, number))
        every = {entry: bin_entries.contents(reader, entry) for entry in entries}
        lacking = {
            e: kept for e, kept in every.items() if not representations.of_views(reader, *kept[:2])
        }
    bundle, encoded = collection.bundle, dict[int, Represented]()
    for entry, kept in lacking.items():
        if isinstance(kept.item, TextItem):
            texts = prepare_texts(engine, bundle, [kept.item.text], Priority.WRITE)
            encoded[entry.pk] = texts[kept.item.text]
            continue
        with (
            suppress(NotFoundError, InputError),
            _open_original(collection, entry, kept) as content,
        ):
            encoded[entry.pk] = prepare_views(engine, bundle, content, kept.views, Priority.WRITE)
    return encoded


def _at(image: ImageItem, source: Source, path: bytes) -> ImageItem:
    name = PurePosixPath(printable(os.fsdecode(path)))
    folder = "/".join(name.parts[:-1])
    place = {"path": str(name), "name": name.name, "folder": folder, "source": source.name}
    return replace(image, name=str(name), file=image.file | place)


class _Restoring:
    def __init__(self, writer: Writer, encoded: dict[int, Represented], new_ids: bool) -> None:
        self.writer, self.encoded, self.new_ids = writer, encoded, new_ids

    def _with_free_id(self, item: AnItem) -> AnItem:
        is_missing = isinstance(item, ImageItem) and missing.get(self.writer, id=item.id)
        if not (is_missing or self.writer.get(type(item), id=item.id)):
            return item
        if not self.new_ids:
            raise ConflictError(
                f"Another {item.kind[:-1]} now has the id {item.id!r}, so nothing was restored. "
                "Restore it with `new_ids`, or first move the other one to the bin."
            )
        return replace(item, id=new_id())

    def _represented(self, entry: Entry, kept: Contents) -> Represented | None:
        return self.encoded.get(entry.pk) or representations.of_views(
            self.writer, kept.item, kept.views
        )

    def _put(self, item: AnItem, represented: Represented | None) -> AnItem:
        if represented is None:
            raise ConflictError(
                f"{item.id!r} has no vectors of the current model, and no file to make them from. "
                "It stays in the bin. Upload its file again, and then restore it."
            )
        return self.writer.put(item, represented)

    def text(self, entry: Entry) -> Restored:
        writer, kept = self.writer, bin_entries.contents(self.writer, entry)
        text = kept.item
        assert isinstance(text, TextItem)
        if text.image_pk and not writer.get(ImageItem, pk=text.image_pk):
            raise ConflictError(
                f"This is a caption of the image {text.image_id!r}, which is in the bin or "
                "missing. Bring that back first."
            )
        text = self._put(self._with_free_id(text), self._represented(entry, kept))
        touch_image(writer, text.image_pk)
        return Restored(id=text.id, missing=False)

    def image(self, entry: Entry) -> Restored:
        writer, kept = self.writer, bin_entries.contents(self.writer, entry)
        assert isinstance(kept.item, ImageItem)
        image, represented = self._with_free_id(kept.item), self._represented(entry, kept)
        children = bin_entries.find(writer, parent_pk=entry.pk)[::-1]
        captions = [child for child in children if child.kind == "texts"]
        location = None
        if kept.place:
            image, location = self._return_to_folder(entry, kept, image, captions, represented)
        is_missing = bool(kept.place) and not (location or entry.is_uploaded)
        if not is_missing:
            self._put(image, represented)
            if entry.is_uploaded:
                locations.put(writer, Location(image.pk))
            if location:
                locations.put(writer, location)
            for caption in captions:
                self.text(caption)
        for companion in children:
            if companion.kind == "images":
                self.image(companion)
        return Restored(id=image.id, missing=is_missing)

    def _return_to_folder(
        self,
        entry: Entry,
        kept: Contents,
        image: ImageItem,
        captions: list[Entry],
        represented: Represented | None,
    ) -> tuple[ImageItem, Location | None]:
        """Return the image with its location. One that can have none is stored as missing."""
        writer, place = self.writer, kept.place
        assert place
        source, path, stamp, tombstone, has_file = _find_spot(writer, image.sha256, place)
        holders = locations.at_paths(writer, source.pk, [path]) if source else []
        if holders and holders[0].sha256 == image.sha256:
            other = writer.by_pk(ImageItem, [holders[0].image_pk])[holders[0].image_pk]
            raise ConflictError(
                f"The file of {entry.id!r} has been indexed again, as {other.id!r}, so nothing "
                "was restored. First move that one to the bin."
            )
        if tombstone:
            tombstones.remove(writer, tombstone)
        has_moved = (source and source.name, path) != (place.source, place.path)
        # A scan reads the captions and sidecars of a file that has moved again.
        read = (None, None) if has_moved else (place.captions_hash, place.sidecars)
        location = Location(image.pk, source.pk if source else None, path, stamp, *read)
        if source and has_file and not holders:
            if represented or entry.is_uploaded:
                return _at(image, source, path), location
            reason: Reason = "unencoded"
        else:
            reason = place.reason or "gone"
        image = locations.leave_folder(writer, image)
        missing.add(writer, image, location, reason)
        if not entry.is_uploaded:
            items = (bin_entries.contents(writer, caption).item for caption in captions)
            texts = [self._with_free_id(item) for item in items if isinstance(item, TextItem)]
            missing.keep(writer, image, kept.views, texts)
        return image, None


def restore(
    collection: Collection,
    engine: Engine,
    item_id: str,
    number: int | None = None,
    new_ids: bool = False,
) -> Restored:
    """Restore all or nothing. With `new_ids`, whatever has lost its id gets a new one."""
    encoded = _encode_lacking(collection, engine, item_id, number)
    with collection.write() as writer:
        entry, work = require_entry(writer, item_id, number), _Restoring(writer, encoded, new_ids)
        restored = work.image(entry) if entry.kind == "images" else work.text(entry)
        bin_entries.drop(writer, bin_entries.with_children(writer, entry))
        return restored
