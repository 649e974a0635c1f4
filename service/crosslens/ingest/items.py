"""Handles what images and texts have in common: ids, versions, metadata and deletion."""

import time
import uuid
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from crosslens.collection.collection import Collection
from crosslens.ingest.prepare import Represented
from crosslens.settings import Settings
from crosslens.validation import check_id, check_metadata, count_values
from crosslens_errors import PreconditionError
from crosslens_index.catalogue import (
    Reader,
    Writer,
    bin_entries,
    companions,
    locations,
    missing,
    sources,
    tombstones,
    views,
)
from crosslens_index.catalogue.bin_entries import Contents, Entry, Place
from crosslens_index.catalogue.records import (
    AnItem,
    ImageItem,
    Item,
    Missing,
    TextItem,
    Tombstone,
    View,
)


def new_id() -> str:
    return uuid.uuid4().hex[:20]


def etag(item: Item) -> str:
    return f'"{item.version}"'


def check_version(item: Item | None, if_match: str | None) -> None:
    if if_match is None:
        return
    tags = {tag.strip().strip('"') for tag in if_match.split(",")}
    if item is None or not tags & {"*", str(item.version)}:
        state = "doesn't exist" if item is None else f"now has the ETag {etag(item)}"
        raise PreconditionError(f"If-Match failed: the item {state}. Read it again, then retry.")


def merge_patch(target: Any, patch: Any) -> Any:
    """Apply a JSON merge patch (RFC 7396).

    >>> merge_patch({"a": 1, "b": {"c": 2}}, {"a": None, "b": {"d": 3}})
    {'b': {'c': 2, 'd': 3}}
    """
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = merge_patch(merged.get(key), value)
    return merged


def check_fields(item_id: str | None, metadata: Any, settings: Settings) -> None:
    if item_id is not None:
        check_id(item_id)
    if metadata is not None:
        check_metadata(metadata, settings)


def with_metadata(
    item: AnItem, metadata: dict[str, Any] | None, merge: bool, settings: Settings
) -> AnItem:
    if metadata is None:
        return item
    metadata = merge_patch(item.metadata, metadata) if merge else metadata
    check_metadata(metadata, settings, count_values(item.metadata))
    return replace(item, metadata=metadata)


def touch_image(writer: Writer, image_pk: int | None) -> None:
    """An image shows its captions, so its ETag changes with them."""
    if image_pk is not None and (image := writer.get(ImageItem, pk=image_pk)):
        writer.touch(image)


def add_tombstone(writer: Writer, image_pk: int) -> None:
    """Record the deletion of a folder's photo, so that no scan brings its file back."""
    location, image = locations.in_folder(writer, image_pk), writer.get(ImageItem, pk=image_pk)
    if image and location and location.source_pk and location.path:
        tombstone = Tombstone(location.source_pk, location.path, image.sha256, location.stamp or "")
        tombstones.put(writer, tombstone)
    if absent := missing.get(writer, pk=image_pk):
        missing.forget(writer, absent)
        place = absent.source_pk, absent.path
        tombstones.put(writer, Tombstone(*place, absent.sha256, absent.stamp, time.time()))


def update_item(writer: Writer, item: AnItem, represented: Represented | None = None) -> AnItem:
    stored = writer.put(item, represented)
    if isinstance(item, TextItem) and stored.version != item.version:
        touch_image(writer, item.image_pk)
    return stored


def _leave_place(writer: Writer, image_pk: int) -> Place | None:
    """Give a folder's photo its tombstone, and return where it was."""
    row = locations.in_folder(writer, image_pk) or missing.get(writer, pk=image_pk)
    if row is None:
        return None
    add_tombstone(writer, image_pk)
    at_path = tombstones.find(writer, source_pk=row.source_pk, path=row.path)
    names = {source.pk: source.name for source in sources.list_sources(writer)}
    return Place(
        names.get(row.source_pk or 0),
        row.path or b"",
        row.stamp or "",
        row.captions_hash,
        sidecars=None if isinstance(row, Missing) else row.sidecars,
        tombstone_pk=at_path[-1].pk if at_path else None,
        reason=row.reason if isinstance(row, Missing) else None,
    )


def _bin_image(
    writer: Writer,
    image: ImageItem,
    image_views: list[View],
    captions: list[TextItem],
    parent: Entry | None = None,
) -> Entry:
    kept = Contents(image, image_views, _leave_place(writer, image.pk))
    entry = bin_entries.add(writer, kept, parent, locations.is_uploaded(writer, image.pk))
    for caption in captions:
        bin_entries.add(writer, Contents(caption, [View(caption.sha256)]), entry)
    return entry


def delete_items(writer: Writer, items: Sequence[Item], to_bin: bool) -> None:
    """Delete exactly these. In the bin, a companion stays with its photo if that is among them."""
    mains = companions.mains_of(writer, [item.pk for item in items if item.kind == "images"])
    entries: dict[int | None, Entry] = {}
    for item in sorted(items, key=lambda item: item.pk in mains):
        if not to_bin:
            bin_entries.drop_id(writer, item.kind, item.id)
            if isinstance(item, ImageItem):
                add_tombstone(writer, item.pk)
        elif isinstance(item, ImageItem):
            image_views = list(views.of_item(writer, item).values())
            captions, main = writer.find(TextItem, image_pk=item.pk), mains.get(item.pk)
            entries[item.pk] = _bin_image(writer, item, image_views, captions, entries.get(main))
        else:
            bin_entries.add(writer, Contents(item, [View(item.sha256)]), None)
        writer.delete(item)
        if isinstance(item, TextItem):
            touch_image(writer, item.image_pk)


def with_companions(reader: Reader, image: ImageItem) -> list[ImageItem]:
    ids = companions.ids_by_main(reader, [image.pk]).get(image.pk, [])
    return [image, *(reader.require(ImageItem, companion_id) for companion_id in ids)]


def delete_item(writer: Writer, item: Item, to_bin: bool = False) -> None:
    """Delete an item for good, or move it to the bin with its companions."""
    if to_bin and isinstance(item, ImageItem):
        return delete_items(writer, with_companions(writer, item), to_bin)
    delete_items(writer, [item], to_bin)


def delete(
    collection: Collection,
    item_type: type[Item],
    item_id: str,
    if_match: str | None = None,
    to_bin: bool = False,
) -> None:
    """Delete the item with this id. Unless it goes to the bin, the id leaves the bin too."""
    with collection.write() as writer:
        if item := writer.get(item_type, id=item_id):
            check_version(item, if_match)
            return delete_item(writer, item, to_bin)
        absent = missing.get(writer, id=item_id) if item_type is ImageItem else None
        was_in_bin = not to_bin and bin_entries.drop_id(writer, item_type.kind, item_id)
        if not (absent or was_in_bin):
            writer.require(item_type, item_id)
        check_version(None, if_match)
        if absent and to_bin and (kept := missing.kept(writer, absent)):
            _bin_image(writer, *kept)
        elif absent:
            add_tombstone(writer, absent.pk)
