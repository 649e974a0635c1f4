"""Handles what images and texts have in common: ids, versions, metadata and deletion."""

import time
import uuid
from dataclasses import replace
from typing import Any

from crosslens.collection.collection import Collection
from crosslens.ingest.prepare import Represented
from crosslens.settings import Settings
from crosslens.validation import check_id, check_metadata, count_values
from crosslens_errors import PreconditionError
from crosslens_index.catalogue import Writer, locations, missing, tombstones
from crosslens_index.catalogue.records import AnItem, ImageItem, Item, TextItem, Tombstone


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
        if absent.source_pk:
            tombstone = Tombstone(
                absent.source_pk, absent.path, absent.sha256, absent.stamp, time.time()
            )
            tombstones.put(writer, tombstone)


def update_item(writer: Writer, item: AnItem, represented: Represented | None = None) -> AnItem:
    stored = writer.put(item, represented)
    if isinstance(item, TextItem) and stored.version != item.version:
        touch_image(writer, item.image_pk)
    return stored


def delete_item(writer: Writer, item: Item) -> None:
    if isinstance(item, ImageItem):
        add_tombstone(writer, item.pk)
    writer.delete(item)
    if isinstance(item, TextItem):
        touch_image(writer, item.image_pk)


def delete(
    collection: Collection, item_type: type[Item], item_id: str, if_match: str | None = None
) -> None:
    with collection.write() as writer:
        absent = missing.get(writer, id=item_id) if item_type is ImageItem else None
        if absent and writer.get(ImageItem, id=item_id) is None:
            check_version(None, if_match)
            return add_tombstone(writer, absent.pk)
        item = writer.require(item_type, item_id)
        check_version(item, if_match)
        delete_item(writer, item)
