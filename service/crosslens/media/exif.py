"""Reads the camera, the dates, the position and the labels in EXIF, with those of Windows."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from more_itertools import first_true
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from crosslens.media.boilerplate import names_the_camera
from crosslens.media.dates import parse_date
from crosslens.media.file_metadata import FileMetadata

Camera = dict[str, str]  # It holds the `make`, the `model` and, from EXIF, the `date`.

_DATES = {
    "exif_original": Base.DateTimeOriginal,
    "exif_digitized": Base.DateTimeDigitized,
    "exif_modified": Base.DateTime,
}
_POSITION = GPS.GPSLatitude, GPS.GPSLatitudeRef, GPS.GPSLongitude, GPS.GPSLongitudeRef
_OF_WINDOWS = Base.XPTitle, Base.XPSubject, Base.XPComment, Base.XPKeywords


def camera_of(make: object, model: object) -> Camera:
    return {
        name: "".join(filter(str.isprintable, value)).strip()[:200]
        for name, value in (("make", make), ("model", model))
        if isinstance(value, str)
    }


def decimal_degrees(parts: Iterable[float], hemisphere: str) -> float:
    degrees = sum(part / 60**power for power, part in enumerate(parts))
    return -abs(degrees) if hemisphere.upper().startswith(("S", "W")) else degrees


def unmarked_text(value: object) -> str:
    """EXIF and IPTC name no encoding. The Metadata Working Group says to try UTF-8 first."""
    data = value.encode("latin-1", "replace") if isinstance(value, str) else value
    if not isinstance(data, bytes):
        return ""
    with suppress(UnicodeError):
        return data.partition(b"\0")[0].decode().strip()
    return data.partition(b"\0")[0].decode("cp1252", "replace").strip()


def values_of(exif: Image.Exif, directory: int | None, tags: Iterable[int]) -> dict[int, Any]:
    values = {}
    for tag in tags:
        with suppress(Exception):  # One damaged tag must not cost the others.
            values[tag] = (exif.get_ifd(directory) if directory else exif)[tag]
    return values


def _degrees(value: Any, hemisphere: Any) -> float:
    degrees, *rest = value if isinstance(value, tuple) else (value,)
    # Some phones write zero seconds as 0/0, which is NaN.
    parts = [float(degrees), *(0 if part != part else float(part) for part in rest)]
    return decimal_degrees(parts[:3], unmarked_text(hemisphere))


def _position(exif: Image.Exif) -> tuple[float, float] | None:
    tags = values_of(exif, IFD.GPSInfo, [*_POSITION, GPS.GPSStatus])
    north, north_or_south, east, east_or_west = map(tags.get, _POSITION)
    if unmarked_text(tags.get(GPS.GPSStatus)) != "V":  # A void position is an old one, or none.
        with suppress(TypeError, ValueError):
            return _degrees(north, north_or_south), _degrees(east, east_or_west)
    return None


def read_exif(exif: Image.Exif) -> tuple[Camera, FileMetadata]:
    wanted = [Base.Make, Base.Model, Base.ImageDescription, Base.Rating, *_DATES.values()]
    tags = values_of(exif, None, wanted) | values_of(exif, IFD.Exif, wanted)
    parsed = {source: parse_date(tags.get(tag)) for source, tag in _DATES.items()}
    # EXIF holds the time on the camera's clock, even where a zone follows it.
    dates = {source: date and date.replace(tzinfo=None) for source, date in parsed.items()}
    camera = camera_of(tags.get(Base.Make), tags.get(Base.Model))
    if best := first_true(dates.values()):
        camera["date"] = best.isoformat()[:19]
    description = unmarked_text(tags.get(Base.ImageDescription))
    if names_the_camera(description, camera.get("make", ""), camera.get("model", "")):
        description = ""
    rating = tags.get(Base.Rating)
    return camera, FileMetadata.of(dates, _position(exif), None, description, rating=rating)


def read_windows_tags(exif: Image.Exif) -> FileMetadata:
    tags = values_of(exif, None, _OF_WINDOWS)
    title, subject, comment, keywords = (
        value.decode("utf-16-le", "replace").partition("\0")[0] if isinstance(value, bytes) else ""
        for value in map(tags.get, _OF_WINDOWS)
    )
    return FileMetadata.of({}, None, title, comment or subject, keywords.split(";"))
