"""What XMP says of a photo, inside its file or beside it."""

import re
from collections import defaultdict
from contextlib import suppress
from xml.etree.ElementTree import ParseError

from defusedxml.ElementTree import fromstring

from crosslens.media.dates import written
from crosslens.media.evidence import Evidence
from crosslens_errors import InputError

_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
_DC, _EXIF = "{http://purl.org/dc/elements/1.1/}", "{http://ns.adobe.com/exif/1.0/}"
_DATES = (
    f"{_EXIF}DateTimeOriginal",
    "{http://ns.adobe.com/photoshop/1.0/}DateCreated",
    "{http://ns.adobe.com/xap/1.0/}CreateDate",
    f"{_EXIF}DateTimeDigitized",
)
_DEGREES = re.compile(r"(-?[\d.]+)(?:,([\d.]+))?(?:,([\d.]+))?\s*([NSEW]?)", re.IGNORECASE)
# Photoshop lists every document that was ever pasted in, which can take many megabytes.
_ANCESTORS = b"<photoshop:DocumentAncestors>", b"</photoshop:DocumentAncestors>"
_MOST_BYTES = 4 * 1024**2


def _properties(data: bytes) -> dict[str, list[str]]:
    """Each is an attribute or an element, and may be a list."""
    before, _, rest = data.partition(_ANCESTORS[0])
    if len(data := before + rest.partition(_ANCESTORS[1])[2]) > _MOST_BYTES:
        raise InputError("The XMP is over 4 MB.")
    try:
        root = fromstring(data.lstrip().rstrip(b"\0") if b"\0" not in data[:4] else data)
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(f"The XMP is damaged: {error}.") from error
    found = defaultdict(list)
    for group in root.iter(f"{_RDF}RDF"):
        for description in group:
            for name, value in description.items():
                found[name].append(value)
            for own in description:
                items = own.findall(f"*/{_RDF}li") or [own]
                found[own.tag] += [item.text for item in items if (item.text or "").strip()]
    return found


def _degrees(text: str) -> float:
    """
    >>> _degrees("9,8.4W"), _degrees("38.5")
    (-9.14, 38.5)
    """
    if not (found := _DEGREES.fullmatch(text.strip())):
        raise ValueError(text)
    size = sum(float(own or 0) / 60**at for at, own in enumerate(found.groups()[:3]))
    return -abs(size) if found[4].upper() in ("S", "W") else size


def read_xmp(data: bytes, source: str) -> Evidence:
    found, position = _properties(data), None
    with suppress(ValueError, IndexError):
        position = tuple(
            _degrees(found[f"{_EXIF}GPS{own}"][0]) for own in ("Latitude", "Longitude")
        )
    dates = (written(own) for name in _DATES for own in found[name][:1])
    texts = (next(iter(found[f"{_DC}{name}"]), None) for name in ("title", "description"))
    date = next(filter(None, dates), None)
    return Evidence.of({source: date}, position, *texts, keywords=found[f"{_DC}subject"])  # type: ignore[arg-type,misc]
