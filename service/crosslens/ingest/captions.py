"""Gives an image its captions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from crosslens.collection.collection import Collection
from crosslens.inference.content import content_hash
from crosslens.inference.engine import Engine
from crosslens.inference.model_queue import Priority
from crosslens.ingest.items import merge_patch, new_id, store
from crosslens.ingest.prepare import Represented, prepare_texts
from crosslens.settings import Settings
from crosslens.validation import check_text
from crosslens_errors import InputError
from crosslens_index.catalogue import Writer, missing
from crosslens_index.catalogue.records import ImageItem, TextItem

Captions = dict[str, Represented]
Columns = dict[
    str, dict[str, Any]
]  # For each caption, its line's other cells. Empty ones are None.
MAX_CAPTIONS = 1000


def check_captions(captions: Sequence[str] | None, settings: Settings) -> None:
    if captions and len(captions) > MAX_CAPTIONS:
        raise InputError(
            f"An image may be given {MAX_CAPTIONS:,} captions at once. Add the rest as texts."
        )
    for caption in captions or ():
        check_text(caption, settings)


def prepare_captions(
    collection: Collection, engine: Engine, captions: Sequence[str] | None, priority: Priority
) -> Captions | None:
    if captions is None:
        return None
    return prepare_texts(engine, collection.bundle, captions, priority, collection)


def prepare_kept(
    collection: Collection, engine: Engine, priority: Priority, **equal: str | int
) -> Captions:
    """Those of a missing photo, if there is one. The model may have changed while it was away."""
    with collection.read() as reader:
        row = missing.get(reader, **equal)
        kept = missing.kept(reader, row) if row else None
    texts = [caption.text for caption in kept[2]] if kept else None
    return prepare_captions(collection, engine, texts, priority) or {}


def set_captions(
    writer: Writer,
    image: ImageItem,
    captions: Captions | None,
    from_file: bool = False,
    only_adds: bool = False,
) -> ImageItem:
    """Unchanged captions keep their ids. A caption file replaces only those that a file gave."""
    if captions is None:
        return image
    old = writer.find(TextItem, image_pk=image.pk)
    replaced = [] if only_adds else [t for t in old if t.from_file or not from_file]
    gone = [t for t in replaced if t.text not in captions]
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
    return writer.touch(image) if gone or new else image


def _agreed(rows: Sequence[dict[str, Any]]) -> dict[str, Any]:
    first = rows[0].items() if rows else ()
    return {name: value for name, value in first if all(row.get(name) == value for row in rows)}


def given_columns(writer: Writer, image: ImageItem) -> dict[str, Any]:
    """What a caption file last gave the image."""
    return _agreed([t.metadata for t in writer.find(TextItem, image_pk=image.pk, from_file=True)])


def set_columns(writer: Writer, image_pk: int, columns: Columns, before: dict[str, Any]) -> None:
    """The image gets what its lines agree on, except where it has a value from someone else."""
    for caption in writer.find(TextItem, image_pk=image_pk, from_file=True):
        patched = merge_patch(caption.metadata, columns.get(caption.text, {}))
        store(writer, replace(caption, metadata=patched))
    image, agreed = writer.by_pk(ImageItem, [image_pk])[image_pk], _agreed(list(columns.values()))
    names = dict.fromkeys(name for row in columns.values() for name in row)
    patch = {n: agreed.get(n) for n in names if image.metadata.get(n) in (None, before.get(n))}
    writer.put(replace(image, metadata=merge_patch(image.metadata, patch)))
