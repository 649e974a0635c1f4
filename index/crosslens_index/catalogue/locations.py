"""Where images' bytes are: among the uploads, or in the indexed folders.

An image may be in both, and is in at most one folder.
"""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import sqlalchemy as sa

from crosslens_index.catalogue.companions import pair_up
from crosslens_index.catalogue.reader import AMONG, Condition, Reader
from crosslens_index.catalogue.records import ImageItem, Location
from crosslens_index.catalogue.schema import LACKS_FACTS, fields, images, locations

if TYPE_CHECKING:
    from crosslens_index.catalogue.writer import Writer

_LOCATIONS = sa.select(*(column for column in locations.c if column.name != "pk"))
_IS_UPLOAD = locations.c.source_pk.is_(None)
_UPLOADED_HASHES = sa.select(images.c.sha256).join(locations).where(_IS_UPLOAD)
_other = locations.alias()
# Counted and not tested in a WHERE, for which SQLite would walk every upload by the index of paths.
_IS_ALSO_UPLOADED = (
    sa.select(sa.func.count() > 1).where(_other.c.image_pk == images.c.pk).scalar_subquery()
)


class Placed(NamedTuple):
    """A place in a folder, with what a scan must know of its image."""

    image_pk: int
    source_pk: int
    path: bytes
    stamp: str
    captions_hash: str | None
    sidecars: str | None
    sha256: str
    is_uploaded: bool


def _of_image(reader: Reader, image_pk: int) -> list[Location]:
    return [Location(*row) for row in reader.run(_LOCATIONS.filter_by(image_pk=image_pk))]


def is_uploaded(reader: Reader, image_pk: int) -> bool:
    return any(place.source_pk is None for place in _of_image(reader, image_pk))


def in_folder(reader: Reader, image_pk: int) -> Location | None:
    return next((own for own in _of_image(reader, image_pk) if own.source_pk is not None), None)


def at_path(reader: Reader, source_pk: int, path: bytes) -> Location | None:
    row = reader.run(_LOCATIONS.filter_by(source_pk=source_pk, path=path)).first()
    return Location(*row) if row else None


def stamps_in(reader: Reader, source_pk: int) -> dict[bytes, str]:
    """By path. It is all that a scan reads of an unchanged file."""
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


def _placed(reader: Reader, values: Sequence[Any], *where: Condition) -> list[Placed]:
    query = sa.select(*_LOCATIONS.selected_columns, images.c.sha256, _IS_ALSO_UPLOADED)
    rows = reader.rows_among(query.join_from(locations, images).where(*where), values)
    return sorted(Placed(*row) for row in rows)


def at_paths(reader: Reader, source_pk: int, paths: Sequence[bytes]) -> list[Placed]:
    return _placed(reader, paths, locations.c.source_pk == source_pk, locations.c.path.in_(AMONG))


def of_sizes(reader: Reader, sizes: Sequence[int]) -> list[Placed]:
    """The files of all folders that have one of these sizes."""
    own = fields.c.name == "file.size", fields.c.kind == "images", fields.c.number.in_(AMONG)
    owners = sa.select(fields.c.item_pk).where(*own, fields.c.number.is_not(None))
    rows = reader.rows_among(owners, sizes)
    found = _placed(reader, [pk for (pk,) in rows], locations.c.image_pk.in_(AMONG))
    return [own for own in found if own.source_pk is not None]


def _without_facts(after: int) -> sa.Select[int]:
    has_a_file = sa.exists().where(locations.c.image_pk == images.c.pk)
    return sa.select(images.c.pk).where(LACKS_FACTS, images.c.pk > after, has_a_file)


def without_facts(reader: Reader, after: int, limit: int) -> list[int]:
    return list(reader.run(_without_facts(after).order_by(images.c.pk).limit(limit)).scalars())


def count_without_facts(reader: Reader, after: int) -> int:
    query = sa.select(sa.func.count()).select_from(_without_facts(after).subquery())
    return reader.run(query).scalar_one()


def uploaded_hashes(reader: Reader, since: int = -1) -> set[str]:
    found = reader.run(_UPLOADED_HASHES.where(images.c.version > since)).scalars()
    return set(map(str, found))  # In a damaged file, one may be of any type.


def is_upload_in_use(reader: Reader, sha256: str) -> bool:
    # Not as one join, for which SQLite walks every upload by the index of paths.
    owners = sa.select(images.c.pk).filter_by(sha256=sha256)
    return any(is_uploaded(reader, pk) for pk in reader.run(owners).scalars().all())


def put(writer: "Writer", location: Location) -> None:
    """In place of the image's upload, or of its place in a folder, whichever this one is."""
    for old in _of_image(writer, location.image_pk):
        if (old.source_pk is None) == (location.source_pk is None):
            remove(writer, old)
    writer.run(locations.insert(), asdict(location))
    if location.source_pk is not None:
        pair_up(writer, location.source_pk, location.path or b"")


def remove(writer: "Writer", location: Location) -> None:
    for row in writer.run(sa.select(locations).filter_by(image_pk=location.image_pk)).all():
        if row.source_pk == location.source_pk:
            writer.run(locations.delete().filter_by(pk=row.pk))
            if row.source_pk is not None:
                pair_up(writer, row.source_pk, row.path, location.image_pk)


def remove_all(writer: "Writer", image_pk: int) -> None:
    for own in _of_image(writer, image_pk):
        remove(writer, own)


def leave_folder(writer: "Writer", image: ImageItem) -> ImageItem:
    """Forgets its place in a folder. Gives it without that place's fields, to be put."""
    if place := in_folder(writer, image.pk):
        remove(writer, place)
    file = {k: v for k, v in image.file.items() if k not in ("path", "folder", "source")}
    return replace(image, file=file)
