"""Checks, encodes and stores an image's captions."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import Field

from crosslens.collection.collection import Collection
from crosslens.inference.content import content_hash
from crosslens.inference.engine import Engine
from crosslens.inference.model_queue import Priority
from crosslens.ingest.items import delete_items, new_id
from crosslens.ingest.prepare import Represented, prepare_texts
from crosslens.settings import Settings
from crosslens.validation import ID_PATTERN, RequestModel, check_text
from crosslens_errors import ConflictError, InputError
from crosslens_index.catalogue import Writer, bin_entries, missing
from crosslens_index.catalogue.records import ImageItem, TextItem

Captions = dict[str, Represented]
MAX_CAPTIONS = 1000


class CaptionEdit(RequestModel):
    id: str | None = Field(None, pattern=ID_PATTERN, description="Left out, the caption is new.")
    text: str | None = Field(description="Null deletes the caption.")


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


def prepare_missing_captions(
    collection: Collection, engine: Engine, priority: Priority, **identity: str | int
) -> Captions:
    """Encode a missing photo's captions, since the model may have changed while it was away."""
    with collection.read() as reader:
        row = missing.get(reader, **identity)
        kept = missing.kept(reader, row) if row else None
    texts = [caption.text for caption in kept[2]] if kept else None
    return prepare_captions(collection, engine, texts, priority) or {}


def set_captions(
    writer: Writer,
    image: ImageItem,
    captions: Captions | None,
    from_file: bool = False,
    only_adds: bool = False,
    to_bin: bool = False,
) -> ImageItem:
    """Unchanged captions keep their ids. A caption file replaces only those that a file gave.

    A file or a sheet may have lost a caption by mistake. So that one goes to the bin, and gets its
    id and metadata back if it returns.
    """
    if captions is None:
        return image
    old, to_bin = writer.find(TextItem, image_pk=image.pk), to_bin or from_file
    replaceable = [] if only_adds else [item for item in old if item.from_file or not from_file]
    gone = [item for item in replaceable if item.text not in captions]
    new = [text for text in captions if text not in {item.text for item in old}]
    if not to_bin:
        for item in gone:
            writer.delete(item)
    elif gone:
        delete_items(writer, gone, to_bin=True)
    entries = bin_entries.find(writer, image_id=image.id) if to_bin and new else []
    in_bin = {entry.sha256: entry for entry in reversed(entries) if _can_return(writer, entry)}
    for text in new:
        item = TextItem(id=new_id(), sha256=content_hash(text), text=text, from_file=from_file)
        if entry := in_bin.get(item.sha256):
            kept = bin_entries.contents(writer, entry).item
            item = replace(item, id=kept.id, metadata=kept.metadata)
        writer.put(replace(item, image_pk=image.pk), captions[text])
        bin_entries.drop(writer, [entry] if entry else [])
    return writer.touch(image) if gone or new else image


def edit_captions(
    writer: Writer, image: ImageItem, edits: Sequence[CaptionEdit], prepared: Captions, to_bin: bool
) -> ImageItem:
    """Add, reword and delete single captions. A reworded one keeps its id and its metadata."""
    captions = {caption.id: caption for caption in writer.find(TextItem, image_pk=image.pk)}
    before = dict(captions)
    for edit in edits:
        old = captions.get(edit.id or "")
        if edit.text is None:
            if old:  # Otherwise it is gone already, as it is in a retry.
                delete_items(writer, [captions.pop(old.id)], to_bin)
            continue
        if edit.id and not old:
            raise ConflictError(
                f"The image has no caption with the id {edit.id!r}, so nothing was changed. Leave "
                "the id out to add the text."
            )
        if edit.text in (caption.text for caption in ([old] if old else captions.values())):
            continue
        sha256 = content_hash(edit.text)
        new = old or TextItem(id=new_id(), sha256=sha256, text=edit.text, image_pk=image.pk)
        new = replace(new, sha256=sha256, text=edit.text, from_file=False)
        captions[new.id] = writer.put(new, prepared[edit.text])
    return image if captions == before else writer.touch(image)


def _can_return(writer: Writer, entry: bin_entries.Entry) -> bool:
    """A caption that went to the bin with an image belongs to that image."""
    return entry.parent_pk is None and writer.get(TextItem, id=entry.id) is None
