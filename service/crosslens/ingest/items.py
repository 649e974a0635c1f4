"""What writes of images and of texts have in common: ids, versions, metadata and deletion."""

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
        found = "doesn't exist" if item is None else f"now has the ETag {etag(item)}"
        raise PreconditionError(f"If-Match failed: the item {found}. Read it again, then retry.")


def merge_patch(target: Any, patch: Any) -> Any:
    """RFC 7396.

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


def check_given(item_id: str | None, metadata: Any, settings: Settings) -> None:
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
    """So that no scan brings its file back."""
    place, image = locations.in_folder(writer, image_pk), writer.get(ImageItem, pk=image_pk)
    if image and place and place.source_pk and place.path:
        tombstones.put(
            writer, Tombstone(place.source_pk, place.path, image.sha256, place.stamp or "")
        )
    if away := missing.get(writer, pk=image_pk):
        missing.forget(writer, away)
        if away.source_pk:
            tombstones.put(
                writer, Tombstone(away.source_pk, away.path, away.sha256, away.stamp, time.time())
            )


def store(writer: Writer, item: AnItem, represented: Represented | None = None) -> AnItem:
    """One that exists."""
    stored = writer.put(item, represented)
    if isinstance(item, TextItem) and stored.version != item.version:
        touch_image(writer, item.image_pk)
    return stored


def remove(writer: Writer, item: Item) -> None:
    if isinstance(item, ImageItem):
        add_tombstone(writer, item.pk)
    writer.delete(item)
    if isinstance(item, TextItem):
        touch_image(writer, item.image_pk)


def delete(
    collection: Collection, item_type: type[Item], item_id: str, if_match: str | None = None
) -> None:
    with collection.write() as writer:
        away = missing.get(writer, id=item_id) if item_type is ImageItem else None
        if away and writer.get(ImageItem, id=item_id) is None:
            check_version(None, if_match)
            return add_tombstone(writer, away.pk)
        item = writer.require(item_type, item_id)
        check_version(item, if_match)
        remove(writer, item)
