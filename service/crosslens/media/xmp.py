"""Reads the dates, the position, the labels and the people in XMP."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import fromstring
from more_itertools import first, first_true

from crosslens.media.dates import parse_date
from crosslens.media.exif import decimal_degrees
from crosslens.media.file_metadata import FileMetadata
from crosslens.media.tiles import Box
from crosslens_errors import InputError

_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_NAMESPACES = {
    "dc": "purl.org/dc/elements/1.1/",
    "exif": "ns.adobe.com/exif/1.0/",
    "xmp": "ns.adobe.com/xap/1.0/",
    "photoshop": "ns.adobe.com/photoshop/1.0/",
    "lr": "ns.adobe.com/lightroom/1.0/",
    "iptc": "iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
    "ext": "iptc.org/std/Iptc4xmpExt/2008-02-29/",
    "digikam": "www.digikam.org/ns/1.0/",
    "mediapro": "ns.iview-multimedia.com/mediapro/1.0/",
    "microsoft": "ns.microsoft.com/photo/1.0/",
    "mp": "ns.microsoft.com/photo/1.2/",
    "mpri": "ns.microsoft.com/photo/1.2/t/RegionInfo#",
    "mpreg": "ns.microsoft.com/photo/1.2/t/Region#",
    "rs": "www.metadataworkinggroup.com/schemas/regions/",
    "kw": "www.metadataworkinggroup.com/schemas/keywords/",
    "area": "ns.adobe.com/xmp/sType/Area#",
}
_PREFIXES = {f"{{http://{address}".rstrip("/"): prefix for prefix, address in _NAMESPACES.items()}
_HIERARCHIES = {  # Each has the mark that parts its levels.
    "lr:hierarchicalSubject": "|",
    "digikam:TagsList": "/",
    "microsoft:LastKeywordXMP": "/",
    "mediapro:CatalogSets": "|",
}
_PLACES = (
    ("iptc:Location", "ext:Sublocation"),
    ("photoshop:City", "ext:City"),
    ("photoshop:State", "ext:ProvinceState"),
    ("photoshop:Country", "ext:CountryName"),
)
_DEGREES = re.compile(r"(-?[\d.]+)(?:,([\d.]+))?(?:,([\d.]+))?\s*([NSEW]?)", re.IGNORECASE)
_MAX_BYTES = 4 * 1024**2


class _Struct(dict[str, list[Any]]):
    """Maps a name such as `dc:title` to its values, each of which is a text or a struct."""

    def add(self, element: Element) -> "_Struct":
        for name, text in element.items():
            self._extend(name, [text])
        for child in element:
            if child.tag == f"{_RDF}Description":
                self.add(child)
            else:
                items = sorted(child.findall(f"*/{_RDF}li"), key=_is_a_translation) or [child]
                values = (_Struct().add(item) or (item.text or "").strip() for item in items)
                self._extend(child.tag, list(filter(None, values)))
        return self

    def _extend(self, tag: str, values: list[Any]) -> None:
        namespace, _, name = tag.rpartition("}")
        if prefix := _PREFIXES.get(namespace.rstrip("/")):
            self.setdefault(f"{prefix}:{name}", []).extend(values)

    def texts(self, name: str) -> list[str]:
        return [value for value in self.get(name, ()) if isinstance(value, str)]

    def text(self, *names: str) -> str:
        return first((text for name in names for text in self.texts(name)), "")

    def structs(self, name: str, *inner: str) -> list["_Struct"]:
        found = [value for value in self.get(name, ()) if isinstance(value, _Struct)]
        return [leaf for value in found for leaf in value.structs(*inner)] if inner else found


def _is_a_translation(item: Element) -> bool:
    return item.get(_LANGUAGE, "x-default") != "x-default"


def _parse(data: bytes) -> _Struct:
    # Photoshop lists every document that was ever pasted in, which can take many megabytes.
    before, _, rest = data.partition(b"<photoshop:DocumentAncestors>")
    if len(data := before + rest.partition(b"</photoshop:DocumentAncestors>")[2]) > _MAX_BYTES:
        raise InputError("The XMP is over 4 MB.")
    properties = _Struct()
    try:
        root = fromstring(data.lstrip().rstrip(b"\0") if b"\0" not in data[:4] else data)
        for group in root.iter(f"{_RDF}RDF"):
            for description in group:
                properties.add(description)
    except (ParseError, ValueError, LookupError, RecursionError) as error:
        raise InputError(f"The XMP is damaged: {error}.") from error
    return properties


def _degrees(text: str) -> float:
    """Convert XMP's degrees, minutes and seconds to decimal degrees.

    >>> _degrees("9,8.4W"), _degrees("38.5")
    (-9.14, 38.5)
    """
    if not (match := _DEGREES.fullmatch(text.strip())):
        raise ValueError(text)
    return decimal_degrees((float(part or 0) for part in match.groups()[:3]), match[4])


def _keywords(xmp: _Struct) -> Iterator[str]:
    """Every level of a hierarchy is a keyword, so "Animals" finds what is under it."""
    yield from xmp.texts("dc:subject")
    for name, separator in _HIERARCHIES.items():
        yield from (level for path in xmp.texts(name) for level in path.split(separator))
    nodes = xmp.structs("kw:Keywords", "kw:Hierarchy")
    for node in nodes:
        yield node.text("kw:Keyword")
        nodes += node.structs("kw:Children")


def _box(numbers: list[str], is_centred: bool) -> Box | None:
    with suppress(ValueError):
        x, y, width, height = map(float, numbers)
        x, y = (x - width / 2, y - height / 2) if is_centred else (x, y)
        if -width < x < 1 and -height < y < 1 and 0 < width <= 2 and 0 < height <= 2:
            return max(0, x), max(0, y), min(1, x + width), min(1, y + height)
    return None


def _regions(xmp: _Struct) -> Iterator[tuple[str, str, Box | None]]:
    """Yield the type, the name and the box of each region."""
    for region in xmp.structs("rs:Regions", "rs:RegionList"):
        area = first(region.structs("rs:Area"), _Struct())
        box = _box([area.text(f"area:{name}") for name in "xywh"], is_centred=True)
        yield region.text("rs:Type") or "Face", region.text("rs:Name"), box
    for region in xmp.structs("mp:RegionInfo", "mpri:Regions"):
        box = _box(region.text("mpreg:Rectangle").split(","), is_centred=False)
        yield "Face", region.text("mpreg:PersonDisplayName"), box


def read_xmp(data: bytes, date_source: str) -> FileMetadata:
    xmp, position = _parse(data), None
    with suppress(ValueError):
        if xmp.text("exif:GPSStatus") != "V":
            position = (
                _degrees(xmp.text("exif:GPSLatitude")),
                _degrees(xmp.text("exif:GPSLongitude")),
            )
    digitized = map(parse_date, map(xmp.text, ("xmp:CreateDate", "exif:DateTimeDigitized")))
    dates = {
        date_source: parse_date(xmp.text("photoshop:DateCreated")),
        f"{date_source}:exif": parse_date(xmp.text("exif:DateTimeOriginal")),
        f"{date_source}:digitized": first_true(digitized),
    }
    regions = list(_regions(xmp))
    faces = [(name, box) for kind, name, box in regions if kind == "Face"]
    with_details = (
        each.text("ext:PersonName") for each in xmp.structs("ext:PersonInImageWDetails")
    )
    shown = first(xmp.structs("ext:LocationShown") + xmp.structs("ext:LocationCreated"), _Struct())
    # digiKam writes each face in both forms, so the first box of a name stands.
    boxes = {name: box for name, box in reversed(faces) if box}
    return FileMetadata.of(
        dates,
        position,
        xmp.text("dc:title", "photoshop:Headline"),
        xmp.text("dc:description"),
        [*_keywords(xmp), *(name for kind, name, _ in regions if kind == "Pet")],
        [*(name for name, _ in faces), *xmp.texts("ext:PersonInImage"), *with_details],
        reversed(boxes.items()),
        xmp.text("xmp:Rating"),
        [xmp.text(plain) or shown.text(structured) for plain, structured in _PLACES],
    )
