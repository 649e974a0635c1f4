"""Adds, replaces, changes and deletes items. The slow work comes first, then one short write."""

import time
import uuid
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from index.catalogue import AnItem, Writer
from index.records import ImageItem, Item, TextItem, Tombstone
from models.batches import Arrays
from models.errors import InputError
from models.images import Picture
from service.collection import Collection, require
from service.encoder import content_hash
from service.errors import PreconditionError
from service.model_queue import Priority
from service.validation import check_id, check_metadata, check_text, check_upload_size, printable

Captions = dict[str, Arrays]
MAX_CAPTIONS = 1000


def new_id() -> str:
    return uuid.uuid4().hex[:20]


def etag(item: Item) -> str:
    return f'"{item.version}"'


def _check_version(item: Item | None, if_match: str | None) -> None:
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


def file_facts(picture: Picture, size: int, modified: float) -> dict[str, Any]:
    return {
        "size": size,
        "width": picture.width,
        "height": picture.height,
        "type": picture.media_type,
        "modified": time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(modified)),
    }


def encode_captions(
    collection: Collection, captions: Sequence[str] | None, priority: Priority
) -> Captions | None:
    if captions is None:
        return None
    if len(captions) > MAX_CAPTIONS:
        raise InputError(
            f"An image may be given {MAX_CAPTIONS:,} captions at once. Add the rest as texts."
        )
    for caption in captions:
        check_text(caption, collection.settings)
    return dict(zip(captions, collection.encoder.texts(captions, priority), strict=True))


def _touch(writer: Writer, image_pk: int | None) -> None:
    """An image shows its captions, so its ETag changes with them."""
    if image_pk is not None and (image := writer.get(ImageItem, pk=image_pk)):
        writer.put(replace(image, version=0))


def set_captions(
    writer: Writer, image: ImageItem, captions: Captions | None, from_file: bool = False
) -> ImageItem:
    """Unchanged captions keep their ids. A caption file replaces only those that a file gave."""
    if captions is None:
        return image
    old = writer.find(TextItem, image_pk=image.pk)
    gone = [t for t in old if t.text not in captions and (t.from_file or not from_file)]
    new = [text for text in captions if text not in {t.text for t in old}]
    for item in gone:
        writer.delete(item)
    for text in new:
        caption = TextItem(
            id=new_id(),
            sha256=content_hash(text),
            text=text,
            image_pk=image.pk,
            from_file=from_file,
        )
        writer.put(caption, captions[text])
    return writer.put(replace(image, version=0)) if gone or new else image


def without_source(image: ImageItem) -> ImageItem:
    file = {k: v for k, v in image.file.items() if k not in ("path", "folder", "source")}
    return replace(image, file=file, source_pk=None, path=None, stamp=None, captions_hash=None)


def _bury(writer: Writer, image: ImageItem) -> None:
    if image.source_pk is not None and image.path is not None:
        writer.put_tombstone(
            Tombstone(image.source_pk, image.path, image.sha256, image.stamp or "")
        )


def _check_fields(collection: Collection, item_id: str | None, metadata: Any) -> None:
    if item_id is not None:
        check_id(item_id)
    if metadata is not None:
        check_metadata(metadata, collection.settings)


def put_image(
    collection: Collection,
    data: bytes,
    name: str,
    *,
    image_id: str | None = None,
    captions: Sequence[str] | None = None,
    metadata: dict[str, Any] | None = None,
    if_match: str | None = None,
) -> tuple[ImageItem, bool]:
    """Store an upload. Returns the item, and whether it is new."""
    _check_fields(collection, image_id, metadata)
    check_upload_size(len(data), collection.settings)
    if if_match is not None and image_id:  # Early too, so that a refusal stores no file.
        with collection.read() as reader:
            _check_version(reader.get(ImageItem, id=image_id), if_match)
    picture = collection.encoder.decode(data)
    encoded_captions = encode_captions(collection, captions, Priority.WRITE)
    encoding = collection.encoder.image(data, Priority.WRITE, picture)
    sha256, thumbnail = content_hash(data), picture.thumbnail()
    name = printable(name.replace("\\", "/").rpartition("/")[2])[:255] or "image"

    # Before the lock, which all writers wait for. Always, since that also mends a damaged file.
    originals = collection.storage.originals
    originals.put(sha256, data)
    collection.storage.thumbnails.put(sha256, thumbnail)
    with collection.write() as writer:
        old = (
            writer.get(ImageItem, id=image_id) if image_id else writer.get(ImageItem, sha256=sha256)
        )
        _check_version(old, if_match)
        image = old or ImageItem(id=image_id or new_id(), sha256=sha256, name=name)
        if old is not None and old.sha256 != sha256:
            _bury(writer, old)
            image = without_source(old)
        if old is None or (image_id and image.source_pk is None):
            file = {"name": name, **file_facts(picture, len(data), time.time())}
            if old is not None and old.sha256 == sha256:
                file["modified"] = old.file["modified"]  # So that a retry changes nothing.
            image = replace(image, sha256=sha256, name=name, file=file, exif=picture.exif)
        # Also where a folder has the same bytes: that file may go, and an upload must not.
        image = replace(
            image, uploaded=True, metadata=image.metadata if metadata is None else metadata
        )
        if sha256 not in originals:  # A delete of the same bytes came in between.
            originals.put(sha256, data)
        return set_captions(writer, writer.put(image, encoding), encoded_captions), old is None


def update_image(
    collection: Collection,
    image_id: str,
    *,
    captions: Sequence[str] | None = None,
    metadata: dict[str, Any] | None = None,
    merge: bool,
    if_match: str | None = None,
) -> ImageItem:
    _check_fields(collection, None, metadata)
    encoded_captions = encode_captions(collection, captions, Priority.WRITE)
    with collection.write() as writer:
        image = _updated(
            collection, require(writer, ImageItem, image_id), metadata, merge, if_match
        )
        return set_captions(writer, writer.put(image), encoded_captions)


def patch_text(
    collection: Collection, text_id: str, metadata: dict[str, Any] | None, if_match: str | None
) -> TextItem:
    _check_fields(collection, None, metadata)
    with collection.write() as writer:
        return writer.put(
            _updated(collection, require(writer, TextItem, text_id), metadata, True, if_match)
        )


def _updated(
    collection: Collection,
    item: AnItem,
    metadata: dict[str, Any] | None,
    merge: bool,
    if_match: str | None,
) -> AnItem:
    _check_version(item, if_match)
    if metadata is None:
        return item
    metadata = merge_patch(item.metadata, metadata) if merge else metadata
    check_metadata(metadata, collection.settings)
    return replace(item, metadata=metadata)


def put_text(
    collection: Collection,
    text: str,
    *,
    text_id: str | None = None,
    image_id: str | None = None,
    metadata: dict[str, Any] | None = None,
    if_match: str | None = None,
) -> tuple[TextItem, bool]:
    """With no id, the same text on the same image is the same item, so a retry is harmless."""
    _check_fields(collection, text_id, metadata)
    check_text(text, collection.settings)
    (encoding,), sha256 = collection.encoder.texts([text], Priority.WRITE), content_hash(text)
    with collection.write() as writer:
        image_pk = require(writer, ImageItem, image_id).pk if image_id else None
        identity = {"id": text_id} if text_id else {"sha256": sha256, "image_pk": image_pk}
        old = writer.get(TextItem, **identity)
        _check_version(old, if_match)
        item = old or TextItem(id=text_id or new_id(), sha256=sha256, text=text)
        item = replace(item, sha256=sha256, text=text, from_file=False)
        if image_id:
            item = replace(item, image_pk=image_pk, image_id=image_id)
        if metadata is not None:
            item = replace(item, metadata=metadata)
        if item != old:
            _touch(writer, item.image_pk)
            _touch(writer, old.image_pk if old else None)
        return writer.put(item, encoding), old is None


def delete(
    collection: Collection, item_type: type[Item], item_id: str, if_match: str | None = None
) -> None:
    with collection.write() as writer:
        item = require(writer, item_type, item_id)
        _check_version(item, if_match)
        writer.delete(item)
        if isinstance(item, ImageItem):
            _bury(writer, item)
        elif isinstance(item, TextItem):
            _touch(writer, item.image_pk)
