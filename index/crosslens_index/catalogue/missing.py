"""Sets a photo aside, with all that hangs on it, and brings it back whole."""

import json
import time
import zlib
from collections.abc import Mapping
from dataclasses import asdict, astuple, fields
from typing import Any

import sqlalchemy as sa

from crosslens_errors import ConflictError, DamagedError
from crosslens_index.catalogue import duplicates, locations, ocr_text, representations, views
from crosslens_index.catalogue.reader import Condition, Reader
from crosslens_index.catalogue.records import (
    AnItem,
    ImageItem,
    Missing,
    Reason,
    Representation,
    TextItem,
    View,
)
from crosslens_index.catalogue.schema import KINDS, missing, missing_views
from crosslens_index.catalogue.writer import Writer

_ROWS = sa.select(*(missing.c[field.name] for field in fields(Missing)))
Represented = Mapping[View, Representation]


def find(reader: Reader, *where: Condition, **equal: Any) -> list[Missing]:
    query = _ROWS.where(*where).filter_by(**equal).order_by(missing.c.pk)
    return [Missing(*row) for row in reader.run(query)]


def get(reader: Reader, **equal: Any) -> Missing | None:
    return next(iter(find(reader, **equal)), None)


def gone_before(reader: Reader, source_pk: int | None, moment: float) -> list[Missing]:
    return find(reader, missing.c.since <= moment, source_pk=source_pk, reason="gone")


def set_aside(writer: Writer, image: ImageItem, reason: Reason = "gone") -> None:
    """An image that was also uploaded only loses its place in the folder, and can get it back."""
    place = locations.in_folder(writer, image.pk)
    assert place, "Only a folder's photo can be missing."
    row = Missing(image.pk, image.id, image.sha256, *astuple(place)[1:5], reason, time.time())  # type: ignore[call-arg]
    left = locations.leave_folder(writer, image)
    writer.run(missing.insert().values(asdict(row)))
    if locations.is_uploaded(writer, image.pk):
        writer.put(left)
        return
    captions, its_views = writer.find(TextItem, image_pk=image.pk), views.of_item(writer, image)
    parts = asdict(left), [*map(asdict, its_views.values())], [*map(asdict, captions)]
    kept = json.dumps(parts)
    checked = {"kept": kept, "checksum": zlib.crc32(kept.encode())}
    writer.run(missing.update().filter_by(pk=image.pk).values(checked))
    hashes = {own.sha256 for own in its_views.values()} | {own.sha256 for own in captions}
    writer.run(missing_views.insert(), [{"missing_pk": image.pk, "sha256": h} for h in hashes])
    writer.delete(image)


def kept(reader: Reader, row: Missing) -> tuple[ImageItem, list[View], list[TextItem]] | None:
    query = sa.select(missing.c.kept, missing.c.checksum).filter_by(pk=row.pk)
    text, checksum = reader.run(query).first() or (None, None)
    if text is None:
        return None
    if zlib.crc32(text.encode()) != checksum:
        raise DamagedError(f"What was kept of the missing photo {row.id!r}")
    image, its_views, captions = json.loads(text)
    return (
        ImageItem(**image),
        [View(own["sha256"], own["box"] and tuple(own["box"]), own["at"]) for own in its_views],
        [TextItem(**own) for own in captions],
    )


def bring_back(
    writer: Writer, row: Missing, picture: Represented | None, texts: Mapping[str, Represented]
) -> ImageItem:
    """It is an image again, with no place in a folder. Its row stays until `forget`.

    What isn't given in `picture` and `texts` comes from the representations that were kept.
    """

    def put(item: AnItem, given: Represented | None, its_views: list[View]) -> AnItem:
        fingerprint, hashes = writer.state.fingerprint(item.kind), [v.sha256 for v in its_views]
        stored = {} if given else representations.read(writer, fingerprint, hashes)
        if not (given or stored.keys() >= set(hashes)):
            raise ConflictError(f"The photo {row.id!r} was changed meanwhile. Try again.")
        return writer.put(item, given or {view: stored[view.sha256] for view in its_views})

    if (found := kept(writer, row)) is None:
        return writer.require(ImageItem, row.id)
    image, its_views, captions = found
    image = put(image, picture, its_views)
    for caption in captions:
        if writer.get(TextItem, id=caption.id) is None:  # Or the user has since replaced it.
            put(caption, texts.get(caption.text), [View(caption.sha256)])
    _release(writer, row)
    writer.run(missing.update().filter_by(pk=row.pk).values(kept=None, checksum=None))
    return image


def mark_gone(writer: Writer, row: Missing, reason: Reason) -> None:
    writer.run(missing.update().filter_by(pk=row.pk).values(reason=reason, since=time.time()))


def forget(writer: Writer, row: Missing) -> None:
    _release(writer, row)
    writer.run(missing.delete().filter_by(pk=row.pk))


def _release(writer: Writer, row: Missing) -> None:
    dropping = missing_views.delete().filter_by(missing_pk=row.pk)
    hashes = list(writer.run(dropping.returning(missing_views.c.sha256)).scalars())
    ocr_text.drop_unused(writer, hashes)
    duplicates.drop_unused(writer, hashes)
    for kind in KINDS:
        representations.drop_unviewed(writer, kind, hashes)
