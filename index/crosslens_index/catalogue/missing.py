"""Keep a photo whose file is gone, with its views and captions, and restore it when it is back.

Its id, metadata and captions stay until a user deletes them. Only what a model made may expire.
"""

import json
import time
import zlib
from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any

import sqlalchemy as sa

from crosslens_errors import ConflictError, DamagedError
from crosslens_index.catalogue import locations, representations, views
from crosslens_index.catalogue.records import (
    AnItem,
    ImageItem,
    Location,
    Missing,
    Reason,
    Represented,
    TextItem,
    View,
)
from crosslens_index.catalogue.schema import KINDS, missing, missing_views
from crosslens_index.catalogue.transactions import Condition, Reader, WriteTransaction
from crosslens_index.catalogue.writer import Writer, drop_unused_image_data

_ROWS = sa.select(*(missing.c[field.name] for field in fields(Missing))).order_by(missing.c.pk)
_VIEWS = sa.select(missing_views.c.sha256)
_FROM_LOCATION = ("source_pk", "path", "stamp", "captions_hash")


def find(reader: Reader, *where: Condition, **equal: Any) -> list[Missing]:
    return [Missing(*row) for row in reader.select(_ROWS, missing, *where, **equal)]


def get(reader: Reader, **equal: Any) -> Missing | None:
    return next(iter(find(reader, **equal)), None)


def gone_before(reader: Reader, moment: float) -> list[Missing]:
    """Return the photos that left before this time, and still have their representations."""
    has_views = missing.c.pk.in_(sa.select(missing_views.c.missing_pk))
    return find(reader, missing.c.since <= moment, missing.c.reason != "unencoded", has_views)


def keeps_view(reader: Reader, sha256: str) -> bool:
    return reader.select(_VIEWS, missing_views, sha256=sha256).first() is not None


def set_aside(writer: Writer, image: ImageItem, reason: Reason = "gone") -> None:
    """Move an image to the table `missing`. One that was also uploaded only loses its path."""
    location = locations.in_folder(writer, image.pk)
    assert location, "Only a folder's photo can be missing."
    without_path = locations.leave_folder(writer, image)
    add(writer, image, location, reason)
    if locations.is_uploaded(writer, image.pk):
        writer.put(without_path)
        return
    captions = writer.find(TextItem, image_pk=image.pk)
    keep(writer, without_path, list(views.of_item(writer, image).values()), captions)
    writer.delete(image)


def add(writer: Writer, image: ImageItem, location: Location, reason: Reason) -> None:
    row = {"pk": image.pk, "id": image.id, "sha256": image.sha256, "reason": reason}
    row |= {name: getattr(location, name) for name in _FROM_LOCATION}
    writer.run(missing.insert().values(since=time.time(), **row))


def keep(
    writer: Writer, image: ImageItem, image_views: list[View], captions: list[TextItem]
) -> None:
    text = json.dumps([asdict(image), [*map(asdict, image_views)], [*map(asdict, captions)]])
    checksum = zlib.crc32(text.encode())
    writer.run(missing.update().filter_by(pk=image.pk).values(kept=text, checksum=checksum))
    hashes = {view.sha256 for view in image_views} | {caption.sha256 for caption in captions}
    writer.run(missing_views.insert(), [{"missing_pk": image.pk, "sha256": h} for h in hashes])


def kept(reader: Reader, row: Missing) -> tuple[ImageItem, list[View], list[TextItem]] | None:
    """Return a missing photo's image, views and captions, or None if it is still an upload."""
    query = sa.select(missing.c.kept, missing.c.checksum).filter_by(pk=row.pk)
    text, checksum = reader.run(query).first() or (None, None)
    if text is None:
        return None
    if zlib.crc32(text.encode()) != checksum:
        raise DamagedError(f"What was kept of the missing photo {row.id!r}")
    image, image_views, captions = json.loads(text)
    return (
        ImageItem(**image),
        [views.from_row(view) for view in image_views],
        [TextItem(**caption) for caption in captions],
    )


def bring_back(
    writer: Writer, row: Missing, picture: Represented | None, texts: Mapping[str, Represented]
) -> ImageItem:
    """Restore a missing photo as an image with no path. Its row stays until `forget`.

    The kept representations are used for whatever `picture` and `texts` don't supply.
    """

    def put(item: AnItem, represented: Represented | None, item_views: list[View]) -> AnItem:
        if not (represented := represented or representations.of_views(writer, item, item_views)):
            raise ConflictError(f"The photo {row.id!r} was changed meanwhile. Try again.")
        return writer.put(item, represented)

    if (contents := kept(writer, row)) is None:
        return writer.require(ImageItem, row.id)
    image, image_views, captions = contents
    image = put(image, picture, image_views)
    for caption in captions:
        if writer.get(TextItem, id=caption.id) is None:  # The user may have reused the id.
            put(caption, texts.get(caption.text), [View(caption.sha256)])
    _release(writer, row)
    writer.run(missing.update().filter_by(pk=row.pk).values(kept=None, checksum=None))
    return image


def mark_gone(writer: WriteTransaction, row: Missing) -> None:
    writer.run(missing.update().filter_by(pk=row.pk).values(reason="gone", since=time.time()))


def expire(writer: Writer, row: Missing) -> None:
    """Drop all that can be made again from the photo's file, with its thumbnail."""
    if keeps_view(writer, row.sha256):
        writer.released.add(row.sha256)
    _release(writer, row)


def forget(writer: Writer, row: Missing) -> None:
    expire(writer, row)
    writer.run(missing.delete().filter_by(pk=row.pk))


def _release(writer: WriteTransaction, row: Missing) -> None:
    """Drop the representations and other data that only this missing photo was keeping."""
    delete = missing_views.delete().filter_by(missing_pk=row.pk)
    hashes = list(writer.run(delete.returning(missing_views.c.sha256)).scalars())
    drop_unused_image_data(writer, hashes)
    for kind in KINDS:
        representations.drop_unviewed(writer, kind, hashes)
