"""Pair a photo with its companions: the RAW beside a JPEG, and the video of a Live Photo."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

import sqlalchemy as sa

from crosslens_index.catalogue.records import ImageItem
from crosslens_index.catalogue.schema import companions, locations
from crosslens_index.catalogue.transactions import IN_LIST, Reader, WriteTransaction

_RAW, _MAX_LIVE_SECONDS, _MAX_SAME_STEM = "image/x-raw", 6, 50
_HEVC = b"_HEVC"  # iCloud adds this to the name of a Live Photo's video.
_SAME_DAY_SECONDS = 15 * 3600  # A video's clock may be in UTC.
_PAIRS = sa.select(companions.c.image_pk, companions.c.main_pk)
_OF_COMPANIONS = _PAIRS.where(companions.c.image_pk.in_(IN_LIST))
_OF_MAINS = _PAIRS.where(companions.c.main_pk.in_(IN_LIST)).order_by(companions.c.image_pk)
_DELETE = companions.delete().where(companions.c.image_pk.in_(IN_LIST))
_SAME_STEM = (
    sa.select(locations.c.path, locations.c.image_pk)
    .where(locations.c.source_pk == sa.bindparam("source"))
    .where(locations.c.path.between(sa.bindparam("first"), sa.bindparam("last")))
    .order_by(locations.c.path)
    .limit(_MAX_SAME_STEM)
)


def _date_taken(image: ImageItem) -> datetime | None:
    facts = image.facts or {}
    with suppress(KeyError, TypeError, ValueError):
        return None if facts["date_source"] == "file" else datetime.fromisoformat(facts["date"])
    return None


def _is_companion(other: ImageItem, main: ImageItem) -> bool:
    """Compare the dates too, since cameras reuse a name after 9,999 shots."""
    is_live = other.is_video and other.file.get("duration", 0) <= _MAX_LIVE_SECONDS
    first, second = _date_taken(other), _date_taken(main)
    seconds_apart = abs((first - second).total_seconds()) if first and second else 0
    return (is_live or other.file.get("type") == _RAW) and seconds_apart <= _SAME_DAY_SECONDS


def update_pairs(
    writer: WriteTransaction, source_pk: int, path: bytes, removed_pk: int | None = None
) -> None:
    """Pair the files that differ from `path` only in their extension, and unpair `removed_pk`."""
    shot, pks = path.rpartition(b".")[0].removesuffix(_HEVC), []
    for stem in shot, shot + _HEVC:
        bounds = {"source": source_pk, "first": stem + b".", "last": stem + b"/"}
        rows = writer.run(_SAME_STEM, bounds)
        pks += [row.image_pk for row in rows if row.path.rpartition(b".")[0] == stem]
    if removed_pk is None and len(pks) < 2:
        return
    writer.run(_DELETE, {"in_list": [*pks, removed_pk or 0]})
    images = writer.by_pk(ImageItem, pks)
    photos = [images[pk] for pk in pks if not images[pk].is_video]
    main = min(photos, key=lambda photo: photo.file.get("type") == _RAW, default=None)
    for other in images.values():
        if main and other is not main and _is_companion(other, main):
            writer.run(companions.insert(), {"image_pk": other.pk, "main_pk": main.pk})


def mains_of(reader: Reader, pks: Sequence[int] | None = None) -> dict[int, int]:
    """Map each companion among these images, or among all images, to its main photo."""
    rows = reader.run(_PAIRS) if pks is None else reader.rows_in(_OF_COMPANIONS, pks)
    return {row.image_pk: row.main_pk for row in rows}


def ids_by_main(reader: Reader, pks: Sequence[int]) -> dict[int, list[str]]:
    """Map each of these photos that has companions to their ids."""
    mains = {row.image_pk: row.main_pk for row in reader.rows_in(_OF_MAINS, pks)}
    ids: dict[int, list[str]] = {}
    for pk, companion in reader.by_pk(ImageItem, list(mains)).items():
        ids.setdefault(mains[pk], []).append(companion.id)
    return ids
