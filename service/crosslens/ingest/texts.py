"""Adds, replaces and changes texts."""

from dataclasses import replace
from typing import Any

from crosslens.collection.collection import Collection
from crosslens.inference.content import content_hash
from crosslens.inference.engine import Engine
from crosslens.inference.model_queue import Priority
from crosslens.ingest import items
from crosslens.ingest.prepare import prepare_texts
from crosslens.settings import Settings
from crosslens.validation import check_text
from crosslens_index.catalogue.records import ImageItem, TextItem


def put_text(
    collection: Collection,
    engine: Engine,
    settings: Settings,
    text: str,
    *,
    text_id: str | None = None,
    image_id: str | None = None,
    metadata: dict[str, Any] | None = None,
    if_match: str | None = None,
) -> tuple[TextItem, bool]:
    """With no id, the same text on the same image is the same item, so a retry is harmless."""
    items.check_fields(text_id, metadata, settings)
    check_text(text, settings)
    prepared = prepare_texts(engine, collection.bundle, [text], Priority.WRITE, collection)
    sha256 = content_hash(text)
    with collection.write() as writer:
        image_pk = writer.require(ImageItem, image_id).pk if image_id else None
        identity = {"id": text_id} if text_id else {"sha256": sha256, "image_pk": image_pk}
        old = writer.get(TextItem, **identity)
        items.check_version(old, if_match)
        item = old or TextItem(id=text_id or items.new_id(), sha256=sha256, text=text)
        item = replace(item, sha256=sha256, text=text, from_file=False)
        if image_id:
            item = replace(item, image_pk=image_pk, image_id=image_id)
        if metadata is not None:
            item = replace(item, metadata=metadata)
        if not item.is_same(old):
            items.touch_image(writer, item.image_pk)
            items.touch_image(writer, old.image_pk if old else None)
        return writer.put(item, prepared[text]), old is None


def update_text(
    collection: Collection,
    engine: Engine,
    settings: Settings,
    text_id: str,
    *,
    text: str | None = None,
    metadata: dict[str, Any] | None = None,
    merge: bool = True,
    if_match: str | None = None,
) -> TextItem:
    items.check_fields(None, metadata, settings)
    represented = None
    if text is not None:
        check_text(text, settings)
        prepared = prepare_texts(engine, collection.bundle, [text], Priority.WRITE, collection)
        represented = prepared[text]
    with collection.write() as writer:
        items.check_version(item := writer.require(TextItem, text_id), if_match)
        if text is not None and text != item.text:
            item = replace(item, text=text, sha256=content_hash(text), from_file=False)
        item = items.with_metadata(item, metadata, merge, settings)
        return items.update_item(writer, item, represented)
