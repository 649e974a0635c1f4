"""What a video's container says of it."""

import re

from crosslens.media.dates import written
from crosslens.media.evidence import Evidence
from crosslens.media.exif import camera

_APPLE, _ANDROID = "com.apple.quicktime.", "com.android."
_POSITION = re.compile(r"([+-]\d{1,2}(?:\.\d+)?)([+-]\d{1,3}(?:\.\d+)?)(?!\d)")  # ISO 6709.


def read_video_tags(given: dict[str, str]) -> tuple[dict[str, str], Evidence]:
    """Apple's date is local time, and the usual one is in UTC."""
    tags = {name.lower(): own for name, own in given.items()}

    def first(*names: str) -> str | None:
        return next(filter(None, map(tags.get, names)), None)

    place = _POSITION.match(first(f"{_APPLE}location.iso6709", "location", "location-eng") or "")
    dates = (written(tags.get(name)) for name in (f"{_APPLE}creationdate", "creation_time", "date"))
    evidence = Evidence.of(
        {"video": next(filter(None, dates), None)},
        (float(place[1]), float(place[2])) if place else None,
        first(f"{_APPLE}title", "title"),
        first(f"{_APPLE}description", "description"),
    )
    make = first(f"{_APPLE}make", f"{_ANDROID}manufacturer", "make")
    return camera(make, first(f"{_APPLE}model", f"{_ANDROID}model", "model")), evidence
