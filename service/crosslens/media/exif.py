"""What EXIF says of a photo."""

from contextlib import suppress
from typing import Any

from PIL import ExifTags, Image
from PIL.ExifTags import GPS, Base

from crosslens.media.dates import written
from crosslens.media.evidence import Evidence

_DATES = {
    "exif_original": Base.DateTimeOriginal,
    "exif_digitized": Base.DateTimeDigitized,
    "exif_modified": Base.DateTime,
}


def _tags(exif: Image.Exif, directory: int | None, wanted: list[Any]) -> dict[int, Any]:
    found = {}
    for tag in wanted:
        with suppress(Exception):  # One damaged tag must not cost the others.
            found[tag] = (exif.get_ifd(directory) if directory else exif)[tag]
    return found


def _degrees(value: Any, side: Any) -> float:
    parts = value if isinstance(value, tuple) else (value,)
    # Some phones write no seconds as 0/0, which isn't a number.
    numbers = [0 if at and own != own else float(own) for at, own in enumerate(parts)]
    size = sum(own / 60**at for at, own in enumerate(numbers[:3]))
    side = side.decode("latin-1") if isinstance(side, bytes) else str(side)
    return -abs(size) if side.upper().startswith(("S", "W")) else size


def _position(exif: Image.Exif) -> tuple[float, float] | None:
    names = GPS.GPSLatitude, GPS.GPSLatitudeRef, GPS.GPSLongitude, GPS.GPSLongitudeRef
    found = list(map(_tags(exif, ExifTags.IFD.GPSInfo, list(names)).get, names))
    with suppress(TypeError, ValueError):
        return _degrees(*found[:2]), _degrees(*found[2:])
    return None


def camera(make: object, model: object) -> dict[str, str]:
    given = {"make": make, "model": model}
    return {
        name: "".join(filter(str.isprintable, own)).strip()[:200]
        for name, own in given.items()
        if isinstance(own, str)
    }


def read_exif(exif: Image.Exif) -> tuple[dict[str, str], Evidence]:
    """The camera and its date, and the evidence."""
    wanted = [Base.Make, Base.Model, *_DATES.values()]
    tags = _tags(exif, None, wanted) | _tags(exif, ExifTags.IFD.Exif, wanted)
    # EXIF's time is the camera's own, whatever follows it.
    found = {source: written(tags.get(tag)) for source, tag in _DATES.items()}
    dates = {source: own and own.replace(tzinfo=None) for source, own in found.items()}
    facts = camera(tags.get(Base.Make), tags.get(Base.Model))
    if best := next(filter(None, dates.values()), None):
        facts["date"] = best.isoformat()[:19]
    return facts, Evidence.of(dates, _position(exif))
