"""The text that was read in each picture, filed by the picture's content."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import sqlalchemy as sa
from pydantic import TypeAdapter, ValidationError

from crosslens_index.catalogue.reader import AMONG, Reader
from crosslens_index.catalogue.records import OcrLine
from crosslens_index.catalogue.schema import (
    changes,
    images,
    locations,
    missing_views,
    picture_text,
    views,
)

if TYPE_CHECKING:
    from crosslens_index.catalogue.writer import Writer

_LINES = TypeAdapter(list[OcrLine])
_READ = sa.select(picture_text.c.sha256, picture_text.c.lines).where(
    picture_text.c.sha256.in_(AMONG)
)


def read(reader: Reader, hashes: Sequence[str]) -> dict[str, list[OcrLine]]:
    """Leaves out the pictures that are still to be read. What is damaged counts as no text."""
    found: dict[str, list[OcrLine]] = {}
    for sha256, lines in reader.rows_among(_READ, hashes):
        try:
            found[sha256] = _LINES.validate_json(lines)
        except ValidationError:
            found[sha256] = []
    return found


def put(writer: "Writer", sha256: str, read_by: str, lines: list[OcrLine]) -> None:
    writer.run(picture_text.delete().filter_by(sha256=sha256))
    row = {"sha256": sha256, "read_by": read_by, "lines": _LINES.dump_json(lines).decode()}
    writer.run(picture_text.insert(), row)


def unread(reader: Reader, after: int) -> list[int]:
    """The images with a file and no reading, of those whose content was written since `after`."""
    query = (
        sa.select(images.c.pk)
        .join_from(changes, views, views.c.pk == changes.c.view_pk)
        .join(images)
        .where(changes.c.kind == "images", changes.c.sequence > after)
        .where(~sa.exists().where(picture_text.c.sha256 == images.c.sha256))
        .where(sa.exists().where(locations.c.image_pk == images.c.pk))
    )
    return sorted(set(reader.run(query).scalars()))


def drop_unused(writer: "Writer", hashes: Sequence[str]) -> None:
    unused = (
        ~sa.exists().where(table.c.sha256 == picture_text.c.sha256)
        for table in (images, missing_views)
    )
    writer.run(picture_text.delete().where(picture_text.c.sha256.in_(hashes), *unused))
