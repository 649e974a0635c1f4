"""Reads the camera, date, position and description from EXIF, XMP and a video's tags."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import Any
from xml.etree.ElementTree import ParseError

from defusedxml.ElementTree import fromstring
from more_itertools import first, first_true
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from crosslens.media.dates import parse_date
from crosslens.media.file_metadata import FileMetadata
from crosslens_errors import InputError

Camera = dict[str, str]  # It holds the `make`, the `model` and, from EXIF, the `date`.

_EXIF_DATES = {
    "exif_original": Base.DateTimeOriginal,
    "exif_digitized": Base.DateTimeDigitized,
    "exif_modified": Base.DateTime,
}
_EXIF_GPS = GPS.GPSLatitude, GPS.GPSLatitudeRef, GPS.GPSLongitude, GPS.GPSLongitudeRef

_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
_DC, _EXIF = "{http://purl.org/dc/elements/1.1/}", "{http://ns.adobe.com/exif/1.0/}"
_XMP_DATES = (
    f"{_EXIF}DateTimeOriginal",
    "{http://ns.adobe.com/photoshop/1.0/}DateCreated",
    "{http://ns.adobe.com/xap/1.0/}CreateDate",
    f"{_EXIF}DateTimeDigitized",
)
_XMP_DEGREES = re.compile(r"(-?[\d.]+)(?:,([\d.]+))?(?:,([\d.]+))?\s*([NSEW]?)", re.IGNORECASE)
_MAX_XMP_BYTES = 4 * 1024**2

_APPLE, _ANDROID = "com.apple.quicktime.", "com.android."
_ISO_6709 = re.compile(r"([+-]\d{1,2}(?:\.\d+)?)([+-]\d{1,3}(?:\.\d+)?)(?!\d)")


def _camera(make: object, model: object) -> Camera:
    return {
        name: "".join(filter(str.isprintable, value)).strip()[:200]
        for name, value in (("make", make), ("model", model))
        if isinstance(value, str)
    }


def _decimal_degrees(parts: Iterable[float], hemisphere: str) -> float:
    degrees = sum(part / 60**power for power, part in enumerate(parts))
    return -abs(degrees) if hemisphere.upper().startswith(("S", "W")) else degrees


def _exif_tags(exif: Image.Exif, directory: int | None, tags: Iterable[int]) -> dict[int, Any]:
    values = {}
    for tag in tags:
        with suppress(Exception):  # One damaged tag must not cost the others.
            values[tag] = (exif.get_ifd(directory) if directory else exif)[tag]
    return values


def _exif_degrees(value: Any, hemisphere: Any) -> float:
    degrees, *rest = value if isinstance(value, tuple) else (value,)
    # Some phones write zero seconds as 0/0, which is NaN.
    parts = [float(degrees), *(0 if part != part else float(part) for part in rest)]
    letter = hemisphere.decode("latin-1") if isinstance(hemisphere, bytes) else str(hemisphere)
    return _decimal_degrees(parts[:3], letter)


def read_exif(exif: Image.Exif) -> tuple[Camera, FileMetadata]:
    wanted = [Base.Make, Base.Model, *_EXIF_DATES.values()]
    tags = _exif_tags(exif, None, wanted) | _exif_tags(exif, IFD.Exif, wanted)
    parsed = {source: parse_date(tags.get(tag)) for source, tag in _EXIF_DATES.items()}
    # EXIF holds the time on the camera's clock, even where a zone follows it.
    dates = {source: date and date.replace(tzinfo=None) for source, date in parsed.items()}
    camera = _camera(tags.get(Base.Make), tags.get(Base.Model))
    if best := first_true(dates.values()):
        camera["date"] = best.isoformat()[:19]
    gps, position = list(map(_exif_tags(exif, IFD.GPSInfo, _EXIF_GPS).get, _EXIF_GPS)), None
    with suppress(TypeError, ValueError):
        position = _exif_degrees(*gps[:2]), _exif_degrees(*gps[2:])
    return camera, FileMetadata.of(dates, position)


def _xmp_properties(data: bytes) -> dict[str, list[str]]:
    """Return each property's values, whether it is an attribute, an element or a list."""
    # Photoshop lists every document that was ever pasted in, which can take many megabytes.
    before, _, rest = data.partition(b"<photoshop:DocumentAncestors>")
    if len(data := before + rest.partition(b"</photoshop:DocumentAncestors>")[2]) > _MAX_XMP_BYTES:
        raise InputError("The XMP is over 4 MB.")
    try:
        root = fromstring(data.lstrip().rstrip(b"\0") if b"\0" not in data[:4] else data)
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(f"The XMP is damaged: {error}.") from error
    properties = defaultdict(list)
    for group in root.iter(f"{_RDF}RDF"):
        for description in group:
            for name, value in description.items():
                properties[name].append(value)
            for element in description:
                items = element.findall(f"*/{_RDF}li") or [element]
                properties[element.tag] += [i.text for i in items if (i.text or "").strip()]
    return properties


def _xmp_degrees(text: str) -> float:
    """Convert XMP's degrees, minutes and seconds to decimal degrees.

    >>> _xmp_degrees("9,8.4W"), _xmp_degrees("38.5")
    (-9.14, 38.5)
    """
    if not (match := _XMP_DEGREES.fullmatch(text.strip())):
        raise ValueError(text)
    return _decimal_degrees((float(part or 0) for part in match.groups()[:3]), match[4])


def read_xmp(data: bytes, date_source: str) -> FileMetadata:
    properties, position = _xmp_properties(data), None
    with suppress(ValueError, IndexError):
        north, east = properties[f"{_EXIF}GPSLatitude"], properties[f"{_EXIF}GPSLongitude"]
        position = _xmp_degrees(north[0]), _xmp_degrees(east[0])
    date = first_true(parse_date(first(properties[name], None)) for name in _XMP_DATES)
    title, description = (first(properties[_DC + name], None) for name in ("title", "description"))
    keywords = properties[f"{_DC}subject"]
    return FileMetadata.of({date_source: date}, position, title, description, keywords)


def read_video_tags(tags: dict[str, str]) -> tuple[Camera, FileMetadata]:
    """Prefer Apple's tags, whose date is in local time. The standard date is in UTC."""
    tags = {name.lower(): value for name, value in tags.items()}

    def tag(*names: str) -> str | None:
        return first_true(map(tags.get, names))

    position = _ISO_6709.match(tag(f"{_APPLE}location.iso6709", "location", "location-eng") or "")
    dates = map(tags.get, (f"{_APPLE}creationdate", "creation_time", "date"))
    metadata = FileMetadata.of(
        {"video": first_true(map(parse_date, dates))},
        (float(position[1]), float(position[2])) if position else None,
        tag(f"{_APPLE}title", "title"),
        tag(f"{_APPLE}description", "description"),
    )
    make = tag(f"{_APPLE}make", f"{_ANDROID}manufacturer", "make")
    return _camera(make, tag(f"{_APPLE}model", f"{_ANDROID}model", "model")), metadata
