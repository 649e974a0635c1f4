"""A RAW beside its JPEG, and a Live Photo's video beside its still, are that photo's companions."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING

import sqlalchemy as sa

from crosslens_index.catalogue.reader import AMONG, Reader
from crosslens_index.catalogue.records import ImageItem
from crosslens_index.catalogue.schema import companions, locations

if TYPE_CHECKING:
    from crosslens_index.catalogue.writer import Writer

_RAW, _LONGEST_LIVE_SECONDS, _MOST_NAMESAKES = "image/x-raw", 6, 50
_SAME_DAY_SECONDS = 15 * 3600  # A video's clock may be in UTC.
_PAIRS = sa.select(companions.c.image_pk, companions.c.main_pk)
_OF_COMPANIONS = _PAIRS.where(companions.c.image_pk.in_(AMONG))
_OF_MAINS = _PAIRS.where(companions.c.main_pk.in_(AMONG)).order_by(companions.c.image_pk)
_DROP = companions.delete().where(companions.c.image_pk.in_(AMONG))
_NAMESAKES = (
    sa.select(locations.c.path, locations.c.image_pk)
    .where(locations.c.source_pk == sa.bindparam("source"))
    .where(locations.c.path.between(sa.bindparam("first"), sa.bindparam("last")))
    .order_by(locations.c.path)
    .limit(_MOST_NAMESAKES)
)


def _taken(image: ImageItem) -> datetime | None:
    facts = image.facts or {}
    with suppress(KeyError, TypeError, ValueError):
        return None if facts["date_source"] == "file" else datetime.fromisoformat(facts["date"])
    return None


def _belongs(other: ImageItem, main: ImageItem) -> bool:
    """Cameras use a name again after 9,999 shots."""
    is_live = other.is_video and other.file.get("duration", 0) <= _LONGEST_LIVE_SECONDS
    first, second = _taken(other), _taken(main)
    apart = abs((first - second).total_seconds()) if first and second else 0
    return (is_live or other.file.get("type") == _RAW) and apart <= _SAME_DAY_SECONDS


def pair_up(writer: "Writer", source_pk: int, path: bytes, left: int | None = None) -> None:
    """The files that differ from this path only in their ending. The image `left` has left it."""
    stem = path.rpartition(b".")[0]
    rows = writer.run(_NAMESAKES, {"source": source_pk, "first": stem + b".", "last": stem + b"/"})
    pks = [pk for own, pk in rows if own.rpartition(b".")[0] == stem]
    if left is None and len(pks) < 2:
        return
    writer.run(_DROP, {"among": [*pks, left or 0]})
    found = writer.by_pk(ImageItem, pks)
    photos = [found[pk] for pk in pks if not found[pk].is_video]
    main = min(photos, key=lambda own: own.file.get("type") == _RAW, default=None)
    for other in found.values():
        if main and other is not main and _belongs(other, main):
            writer.run(companions.insert(), {"image_pk": other.pk, "main_pk": main.pk})


def mains_of(reader: Reader, pks: Sequence[int] | None = None) -> dict[int, int]:
    """For those of these images, or of all, that are companions."""
    rows = reader.run(_PAIRS) if pks is None else reader.rows_among(_OF_COMPANIONS, pks)
    return {row.image_pk: row.main_pk for row in rows}


def ids_by_main(reader: Reader, pks: Sequence[int]) -> dict[int, list[str]]:
    mains = {row.image_pk: row.main_pk for row in reader.rows_among(_OF_MAINS, pks)}
    found: dict[int, list[str]] = {}
    for pk, own in reader.by_pk(ImageItem, list(mains)).items():
        found.setdefault(mains[pk], []).append(own.id)
    return found
