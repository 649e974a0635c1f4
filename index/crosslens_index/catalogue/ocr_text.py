"""Store the text that OCR found in each picture, under the hash of the picture's content."""

from collections.abc import Sequence

import sqlalchemy as sa
from pydantic import TypeAdapter, ValidationError

from crosslens_index.catalogue.records import OcrLine
from crosslens_index.catalogue.schema import changes, images, locations, picture_text, views
from crosslens_index.catalogue.transactions import IN_LIST, Reader, WriteTransaction

_LINES = TypeAdapter(list[OcrLine])
_READ = sa.select(picture_text.c.sha256, picture_text.c.lines).where(
    picture_text.c.sha256.in_(IN_LIST)
)


def read(reader: Reader, hashes: Sequence[str]) -> dict[str, list[OcrLine]]:
    """Return the lines of the pictures that OCR has read. A damaged row counts as no text."""
    texts: dict[str, list[OcrLine]] = {}
    for sha256, lines in reader.rows_in(_READ, hashes):
        try:
            texts[sha256] = _LINES.validate_json(lines)
        except ValidationError:
            texts[sha256] = []
    return texts


def put(writer: WriteTransaction, sha256: str, read_by: str, lines: list[OcrLine]) -> None:
    writer.run(picture_text.delete().filter_by(sha256=sha256))
    row = {"sha256": sha256, "read_by": read_by, "lines": _LINES.dump_json(lines).decode()}
    writer.run(picture_text.insert(), row)


def images_without_text(reader: Reader, after: int) -> list[int]:
    """Return the images that changed after this sequence number and have a file but no OCR."""
    query = (
        sa.select(images.c.pk)
        .join_from(changes, views, views.c.pk == changes.c.view_pk)
        .join(images)
        .where(changes.c.kind == "images", changes.c.sequence > after)
        .where(~sa.exists().where(picture_text.c.sha256 == images.c.sha256))
        .where(sa.exists().where(locations.c.image_pk == images.c.pk))
    )
    return sorted(set(reader.run(query).scalars()))
