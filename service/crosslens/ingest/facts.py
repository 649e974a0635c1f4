"""Gives an image its date, place and description, from its file, its sidecars and its name."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import reduce

from pydantic import ValidationError

from crosslens.media.dates import date_from_name
from crosslens.media.file_metadata import FileMetadata
from crosslens_index.catalogue.records import ImageItem

# Raise this when more is read from a file. A backfill then reads the stored images' files again.
EDITION = 1


def edition_of(image: ImageItem) -> int:
    return (image.facts or {}).get("edition", 0)


def with_facts(
    image: ImageItem, embedded: FileMetadata | None = None, sidecars: Sequence[FileMetadata] = ()
) -> ImageItem:
    """The `embedded` metadata is stored too, so that a new name or sidecar needs no decoding."""
    edition = EDITION
    if embedded is None:
        edition = edition_of(image)
        try:
            embedded = FileMetadata.model_validate((image.facts or {}).get("inside"))
        except ValidationError:
            return replace(image, facts=None)  # The backfill will read its file.
    modified = datetime.fromisoformat(image.file["modified"]).replace(tzinfo=UTC)
    guessed = FileMetadata.of({"name": date_from_name(image.file["name"]), "file": modified})
    merged = reduce(FileMetadata.with_fallback, [*sidecars, embedded, guessed])
    stored = embedded.model_dump(mode="json", exclude_defaults=True)
    return replace(image, facts=merged.item_fields() | {"inside": stored, "edition": edition})
