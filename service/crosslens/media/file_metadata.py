"""Holds the metadata from a file, a sidecar or a name, and merges it into an item's fields."""

import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from typing import Any, NamedTuple, Self

from more_itertools import unique_everseen
from pydantic import BaseModel

from crosslens.media.boilerplate import is_boilerplate
from crosslens.media.dates import is_same_moment
from crosslens.media.places import place_facts, zone_at
from crosslens.media.tiles import Box

# A user may have corrected a date in these. What follows a colon tells two tags of a source apart.
_CORRECTIONS = "xmp_sidecar", "xmp_sidecar:exif", "takeout"
# The most trusted comes first: when it was taken, when it was digitised, and then guesses.
_RECORDS = (
    *("exif_original", "xmp", "xmp:exif", "iptc"),
    *("xmp_sidecar:digitized", "exif_digitized", "xmp:digitized", "iptc:digitized"),
    *("video", "exif_modified", "name", "file"),
)
_OF_DEVICES = "exif_original", "exif_digitized", "video"
DATE_SOURCES = tuple(dict.fromkeys(key.partition(":")[0] for key in _CORRECTIONS + _RECORDS))
PLACE_LEVELS = "location", "city", "region", "country"
_MAX_TEXT_LENGTH, _MAX_NAME_LENGTH, _MAX_NAMES = 4000, 200, 200


class Face(NamedTuple):
    name: str
    box: Box


class FileMetadata(BaseModel):
    dates: dict[str, datetime] = {}
    position: tuple[float, float] | None = None
    written_place: dict[str, str] = {}  # The keys are from PLACE_LEVELS.
    title: str | None = None
    description: str | None = None
    keywords: list[str] = []
    people: list[str] = []
    faces: list[Face] = []  # Their boxes are on the pixels as they are stored, before any turn.
    orientation: int | None = None
    rating: int | None = None

    @classmethod
    def of(
        cls,
        dates: Mapping[str, datetime | None],
        position: tuple[float, float] | None = None,
        title: object = None,
        description: object = None,
        keywords: Iterable[object] = (),
        people: Iterable[object] = (),
        faces: Iterable[tuple[object, Box]] = (),
        rating: Any = None,
        written_place: Iterable[object] = (),
    ) -> Self:
        """Keep the values that are valid. A GPS receiver with no fix writes 0, 0."""
        north, east = position or (0, 0)
        is_valid = abs(north) <= 90 and abs(east) <= 180 and math.hypot(north, east) > 1e-6
        named = ((_name(name), box) for name, box in islice(faces, _MAX_NAMES))
        levels = zip(PLACE_LEVELS, map(_name, written_place), strict=False)
        return cls(
            dates={source: date for source, date in dates.items() if date},
            position=(round(north, 6), round(east, 6)) if is_valid else None,
            written_place={level: name for level, name in levels if name},
            title=_typed_text(title),
            description=_typed_text(description),
            keywords=_names(keywords),
            people=_names(people),
            faces=[Face(name, box) for name, box in named if name],
            rating=_stars(rating),
        )

    def with_fallback(self, fallback: "FileMetadata") -> "FileMetadata":
        """Fill the empty fields from a less trusted source. Keywords and people add up."""
        fields = {name: value or getattr(fallback, name) for name, value in self}
        boxed = {face.name for face in self.faces}
        joined = {
            "dates": fallback.dates | self.dates,
            "keywords": _names(self.keywords + fallback.keywords),
            "people": _names(self.people + fallback.people),
            "faces": self.faces + [face for face in fallback.faces if face.name not in boxed],
        }
        return FileMetadata(**fields | joined)

    def item_fields(self) -> dict[str, Any]:
        """Return the item's `date` in local time, `date_source`, `place`, `about` and `faces`."""
        fields: dict[str, Any] = {}
        if source := _best_source(self.dates):
            date = self.dates[source]
            if date.tzinfo:  # With no position, the best guess is the server's time zone.
                date = date.astimezone(UTC).astimezone(self.position and zone_at(*self.position))
            fields = {"date": date.isoformat()[:19], "date_source": source.partition(":")[0]}
        fields |= place_facts(self.position, self.written_place)
        shown = {"title", "description", "keywords", "people", "rating"}
        fields["about"] = self.model_dump(include=shown, exclude_defaults=True)
        fields["faces"] = [
            {"name": name, "box": _upright(box, self.orientation or 1)} for name, box in self.faces
        ]
        return {name: value for name, value in fields.items() if value}


def _best_source(dates: Mapping[str, datetime]) -> str | None:
    """A correction wins, unless it only repeats the camera's moment, whose local time is better."""
    best = next((source for source in _RECORDS if source in dates), None)
    recorded = [dates[key] for key in (best or "", *_OF_DEVICES) if key in dates and key != "file"]
    for source in filter(dates.__contains__, _CORRECTIONS):
        date = dates[source]
        comparable = (record for record in recorded if date.tzinfo or not record.tzinfo)
        if not any(is_same_moment(date, record) for record in comparable):
            return source
    return best


def _upright(box: Box, orientation: int) -> list[float]:
    """Turn a box as an EXIF orientation turns its picture.

    >>> _upright((0, 0, 0.25, 0.5), 6)
    [0.5, 0, 1, 0.25]
    """
    x1, y1, x2, y2 = box
    if orientation in (5, 6, 7, 8):
        x1, y1, x2, y2 = y1, x1, y2, x2
    if orientation in (2, 3, 6, 7):
        x1, x2 = 1 - x2, 1 - x1
    if orientation in (3, 4, 7, 8):
        y1, y2 = 1 - y2, 1 - y1
    return [round(side, 4) for side in (x1, y1, x2, y2)]


def _stars(rating: Any) -> int | None:
    """0 means unrated, and -1 rejected."""
    with suppress(TypeError, ValueError, OverflowError):
        return stars if (stars := round(float(rating))) in (-1, 1, 2, 3, 4, 5) else None
    return None


def _typed_text(text: object) -> str | None:
    return None if is_boilerplate((clean := _clean_text(text)) or "") else clean


def _name(text: object) -> str | None:
    return _clean_text(text, _MAX_NAME_LENGTH)


def _names(texts: Iterable[object]) -> list[str]:
    return list(islice(unique_everseen(filter(None, map(_name, texts)), str.casefold), _MAX_NAMES))


def _clean_text(text: object, max_length: int = _MAX_TEXT_LENGTH) -> str | None:
    """Put the text on one line, and drop NULs and surrogates, which databases refuse."""
    if not isinstance(text, str):
        return None
    return " ".join(re.sub(r"[\x00\ud800-\udfff]", "", text[:max_length]).split()) or None
