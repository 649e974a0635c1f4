"""Store the text that OCR found in each picture, under the hash of the picture's content."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa
from pydantic import TypeAdapter, ValidationError

from crosslens_index.catalogue.records import OcrLine
from crosslens_index.catalogue.schema import changes, images, locations, picture_text, views
from crosslens_index.catalogue.transactions import IN_LIST, Reader, WriteTransaction

# `read_by` names the reader, and then each extra script that was looked for, as in "+greek". A
# picture that can hold text in none has this in their place, so it is never read again.
EVERY_SCRIPT = "all"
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


def scripts_tried(reader: Reader, sha256: str) -> set[str] | None:
    """Return the extra scripts that OCR has looked for, or None if it hasn't read the picture."""
    read_by = reader.run(sa.select(picture_text.c.read_by).filter_by(sha256=sha256)).scalar()
    return None if read_by is None else set(read_by.split(" +")[1:])


def put(
    writer: WriteTransaction,
    sha256: str,
    reader_name: str,
    lines: list[OcrLine],
    scripts: Collection[str] = (),
) -> None:
    writer.run(picture_text.delete().filter_by(sha256=sha256))
    read_by = " +".join([reader_name, *sorted(scripts)])
    row = {"sha256": sha256, "read_by": read_by, "lines": _LINES.dump_json(lines).decode()}
    writer.run(picture_text.insert(), row)


def images_to_read(reader: Reader, after: int, scripts: Collection[str]) -> dict[int, bool]:
    """Return the images that OCR hasn't read in all of these scripts, and whether it has at all.

    Only those count that have a file, and changed after this sequence number.
    """
    read_by = picture_text.c.read_by
    has_each = sa.and_(sa.true(), *(read_by.contains(f" +{script}") for script in scripts))
    query = (
        sa.select(images.c.pk, read_by.is_not(None))
        .join_from(changes, views, views.c.pk == changes.c.view_pk)
        .join(images)
        .outerjoin(picture_text, picture_text.c.sha256 == images.c.sha256)
        .where(changes.c.kind == "images", changes.c.sequence > after)
        .where(read_by.is_(None) | ~(has_each | read_by.contains(f" +{EVERY_SCRIPT}")))
        .where(sa.exists().where(locations.c.image_pk == images.c.pk))
    )
    return {pk: bool(was_read) for pk, was_read in reader.run(query)}
