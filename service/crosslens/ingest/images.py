"""Adds, replaces and changes uploaded images."""

import io
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import IO, Any

from crosslens.collection.collection import Collection
from crosslens.inference.content import Content
from crosslens.inference.engine import Engine
from crosslens.inference.model_queue import Priority
from crosslens.ingest.captions import (
    CaptionEdit,
    check_captions,
    edit_captions,
    prepare_captions,
    prepare_missing_captions,
    set_captions,
)
from crosslens.ingest.duplicates import group_with_copies
from crosslens.ingest.facts import with_facts
from crosslens.ingest.items import add_tombstone, check_fields, check_version, new_id, with_metadata
from crosslens.ingest.prepare import iso_time, prepare_image
from crosslens.settings import Settings
from crosslens.validation import check_upload_size, printable
from crosslens_errors import InputError, UnavailableError
from crosslens_index.catalogue import duplicates, locations, missing
from crosslens_index.catalogue.records import ImageItem, Location


def put_image(
    collection: Collection,
    engine: Engine,
    settings: Settings,
    stream: IO[bytes],
    name: str,
    *,
    image_id: str | None = None,
    captions: Sequence[str] | None = None,
    metadata: dict[str, Any] | None = None,
    merge: bool = False,
    if_match: str | None = None,
    bin_captions: bool = False,
) -> tuple[ImageItem, bool]:
    """Store an upload. Return the item, and whether it is new."""
    check_fields(image_id, metadata, settings)
    check_upload_size(stream.seek(0, io.SEEK_END), settings)
    check_captions(captions, settings)
    if if_match is not None and image_id:  # Check early too, so that a refusal stores no file.
        with collection.read() as reader:
            check_version(reader.get(ImageItem, id=image_id), if_match)
    content = Content.of_stream(stream, settings.max_decoded_bytes)
    prepared = prepare_image(engine, collection.bundle, content, Priority.WRITE, collection)
    prepared_captions = prepare_captions(collection, engine, captions, Priority.WRITE)
    sha256 = content.sha256
    identity = {"id": image_id} if image_id else {"sha256": sha256}
    kept_captions = prepare_missing_captions(collection, engine, Priority.WRITE, **identity)
    name = printable(name.replace("\\", "/").rpartition("/")[2])[:255] or "image"

    # Store the files before taking the write lock, and even if known, which mends damaged ones.
    collection.keep_original(sha256, stream)
    collection.keep_thumbnail(sha256, prepared.thumbnail)
    with collection.write() as writer:
        old = writer.get(ImageItem, **identity)
        if old is None and (absent := missing.get(writer, **identity)):
            old = missing.bring_back(writer, absent, prepared.views, kept_captions)
        check_version(old, if_match)
        image = old or ImageItem(id=image_id or new_id(), sha256=sha256, name=name)
        if old is not None and old.sha256 != sha256:
            add_tombstone(writer, old.pk)
            image = locations.leave_folder(writer, old)
        if old is None or (image_id and not locations.in_folder(writer, old.pk)):
            file = {"name": name, **prepared.file, "modified": iso_time(time.time())}
            if old is not None and old.sha256 == sha256:
                file["modified"] = old.file["modified"]  # A retry must change nothing.
            image = replace(image, sha256=sha256, name=name, file=file, exif=prepared.exif)
            image = with_facts(image, prepared.metadata)
        duplicates.put(writer, sha256, prepared.perceptual_hash)
        image = writer.put(with_metadata(image, metadata, merge, settings), prepared.views)
        # Record the upload even if a folder has the same bytes, since that file may go.
        if not locations.is_uploaded(writer, image.pk):
            locations.put(writer, Location(image.pk))
            if image.is_same(old):  # A backup under way finds new uploads by their versions.
                image = writer.touch(image)
        if not collection.has_original(sha256):  # A delete of the same bytes came in between.
            collection.keep_original(sha256, stream)
        image = set_captions(writer, image, prepared_captions, to_bin=bin_captions)
    with suppress(UnavailableError):  # The upload stands, and a backfill compares it later.
        group_with_copies(collection, settings, sha256)
    return image, old is None


def update_image(
    collection: Collection,
    engine: Engine,
    settings: Settings,
    image_id: str,
    *,
    captions: Sequence[str] | None = None,
    metadata: dict[str, Any] | None = None,
    merge: bool,
    if_match: str | None = None,
    bin_captions: bool = False,
    caption_edits: Sequence[CaptionEdit] = (),
) -> ImageItem:
    """Make all of the changes in one write, or none."""
    if caption_edits:
        if captions is not None:
            raise InputError("Give either `captions` or `caption_edits`, and not both.")
        if any(edit.id is None and edit.text is None for edit in caption_edits):
            raise InputError("Each of `caption_edits` needs an `id`, a `text`, or both.")
        captions = [edit.text for edit in caption_edits if edit.text is not None]
    check_fields(None, metadata, settings)
    check_captions(captions, settings)
    prepared = prepare_captions(collection, engine, captions, Priority.WRITE)
    with collection.write() as writer:
        check_version(image := writer.require(ImageItem, image_id), if_match)
        image = writer.put(with_metadata(image, metadata, merge, settings))
        if caption_edits:
            return edit_captions(writer, image, caption_edits, prepared or {}, bin_captions)
        return set_captions(writer, image, prepared, to_bin=bin_captions)
