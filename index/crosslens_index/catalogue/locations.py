"""Record where each image's file is: among the uploads, or in an indexed folder.

An image may be in both, and is in at most one folder.
"""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import NamedTuple

import sqlalchemy as sa
from more_itertools import first_true

from crosslens_index.catalogue.companions import update_pairs
from crosslens_index.catalogue.records import ImageItem, Location
from crosslens_index.catalogue.schema import bin_entries, fields, images, locations
from crosslens_index.catalogue.transactions import IN_LIST, Condition, Reader, WriteTransaction

_LOCATIONS = sa.select(*(column for column in locations.c if column.name != "pk"))
_IS_UPLOAD = locations.c.source_pk.is_(None)
_UPLOADED_HASHES = sa.select(images.c.sha256).join(locations).where(_IS_UPLOAD)
_UPLOADS_IN_BIN = sa.select(bin_entries.c.sha256).where(bin_entries.c.is_uploaded)
_other = locations.alias()
# This counts locations, since a test for an upload would make SQLite scan all the uploads.
_IS_ALSO_UPLOADED = (
    sa.select(sa.func.count() > 1).where(_other.c.image_pk == images.c.pk).scalar_subquery()
)
_FOLDER_FILES = sa.select(*_LOCATIONS.selected_columns, images.c.sha256, _IS_ALSO_UPLOADED)
_FOLDER_FILES = _FOLDER_FILES.join_from(locations, images)
_FILES_OF_IMAGES = _FOLDER_FILES.where(locations.c.image_pk.in_(IN_LIST))
_FILES_AT_PATHS = _FOLDER_FILES.where(
    locations.c.source_pk == sa.bindparam("source_pk"), locations.c.path.in_(IN_LIST)
)


class FolderFile(NamedTuple):
    """A file in an indexed folder, with what a scan needs to know about its image."""

    image_pk: int
    source_pk: int
    path: bytes
    stamp: str
    captions_hash: str | None
    sidecars: str | None
    sha256: str
    is_uploaded: bool


def _of_image(reader: Reader, image_pk: int) -> list[Location]:
    return [Location(*row) for row in reader.select(_LOCATIONS, locations, image_pk=image_pk)]


def is_uploaded(reader: Reader, image_pk: int) -> bool:
    return any(location.source_pk is None for location in _of_image(reader, image_pk))


def in_folder(reader: Reader, image_pk: int) -> Location | None:
    return first_true(_of_image(reader, image_pk), pred=lambda row: row.source_pk is not None)


def at_path(reader: Reader, source_pk: int, path: bytes) -> Location | None:
    row = reader.select(_LOCATIONS, locations, source_pk=source_pk, path=path).first()
    return Location(*row) if row else None


def stamps_in(reader: Reader, source_pk: int) -> dict[bytes, str]:
    """Return each path's stamp, which is all that a scan reads about an unchanged file."""
    query = sa.select(locations.c.path, locations.c.stamp).filter_by(source_pk=source_pk)
    return dict(reader.run(query).all())


def images_in(reader: Reader, source_pk: int, limit: int) -> list[int]:
    query = sa.select(locations.c.image_pk).filter_by(source_pk=source_pk).limit(limit)
    return list(reader.run(query).scalars())


def captions_hashes_in(reader: Reader, source_pk: int) -> dict[bytes, str]:
    query = sa.select(locations.c.path, locations.c.captions_hash).filter_by(source_pk=source_pk)
    return dict(reader.run(query.where(locations.c.captions_hash.is_not(None))).all())


def sidecars_in(reader: Reader, source_pk: int) -> dict[bytes, str]:
    query = sa.select(locations.c.path, locations.c.sidecars).filter_by(source_pk=source_pk)
    return dict(reader.run(query.where(locations.c.sidecars.is_not(None))).all())


def at_paths(reader: Reader, source_pk: int, paths: Sequence[bytes]) -> list[FolderFile]:
    rows = reader.rows_in(_FILES_AT_PATHS, paths, source_pk=source_pk)
    return sorted(FolderFile(*row) for row in rows)


def of_sizes(reader: Reader, sizes: Sequence[int]) -> list[FolderFile]:
    """Return the files, in any folder, that have one of these sizes."""
    has_size = fields.c.name == "file.size", fields.c.kind == "images", fields.c.number.in_(IN_LIST)
    owners = sa.select(fields.c.item_pk).where(*has_size, fields.c.number.is_not(None))
    rows = reader.rows_in(_FILES_OF_IMAGES, [pk for (pk,) in reader.rows_in(owners, sizes)])
    return sorted(FolderFile(*row) for row in rows if row.source_pk is not None)


def without_facts(reader: Reader, edition: int, changed: Condition) -> list[int]:
    """Return the images whose facts are lacking, or are of an earlier edition."""
    has_a_file = sa.exists().where(locations.c.image_pk == images.c.pk)
    is_old = sa.func.coalesce(images.c.facts["edition"].as_integer(), 0) < edition
    query = sa.select(images.c.pk).where(is_old, changed, has_a_file)
    return list(reader.run(query.order_by(images.c.pk)).scalars())


def uploaded_hashes(reader: Reader, since: int = -1) -> set[str]:
    in_bin = _UPLOADS_IN_BIN.where(bin_entries.c.sequence > since)
    hashes = reader.run(_UPLOADED_HASHES.where(images.c.version > since).union(in_bin)).scalars()
    return set(map(str, hashes))  # In a damaged catalogue, a hash may have any type.


def is_upload_in_use(reader: Reader, sha256: str) -> bool:
    if reader.select(_UPLOADS_IN_BIN, bin_entries, sha256=sha256).first():
        return True
    # A single join would make SQLite scan all the uploads.
    owners = sa.select(images.c.pk).filter_by(sha256=sha256)
    return any(is_uploaded(reader, pk) for pk in reader.run(owners).scalars().all())


def put(writer: WriteTransaction, location: Location) -> None:
    """Store a location. An upload replaces the image's upload, and a path replaces its path."""
    for old in _of_image(writer, location.image_pk):
        if (old.source_pk is None) == (location.source_pk is None):
            remove(writer, old)
    writer.insert(locations, asdict(location))
    if location.source_pk is not None:
        update_pairs(writer, location.source_pk, location.path or b"")


def remove(writer: WriteTransaction, location: Location) -> None:
    for row in writer.run(sa.select(locations).filter_by(image_pk=location.image_pk)).all():
        if row.source_pk == location.source_pk:
            writer.run(locations.delete().filter_by(pk=row.pk))
            if row.source_pk is not None:
                update_pairs(writer, row.source_pk, row.path, location.image_pk)


def remove_all(writer: WriteTransaction, image_pk: int) -> None:
    for location in _of_image(writer, image_pk):
        remove(writer, location)


def leave_folder(writer: WriteTransaction, image: ImageItem) -> ImageItem:
    """Remove an image's path. Return the image without its path fields, for the caller to put."""
    if location := in_folder(writer, image.pk):
        remove(writer, location)
    file = {k: v for k, v in image.file.items() if k not in ("path", "folder", "source")}
    return replace(image, file=file)
