"""Reads IPTC's older form, IIM, which Pillow finds in neither a PNG nor a RAW."""

import hashlib
import struct
from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from PIL import Image
from PIL.ExifTags import Base

from crosslens.media.dates import parse_date
from crosslens.media.exif import unmarked_text
from crosslens.media.file_metadata import FileMetadata

_RECORDS, _DIGEST = 0x0404, 0x0425  # These are the numbers of Photoshop's resources.
_NAME, _KEYWORD, _HEADLINE, _CAPTION, _CREATED, _DIGITIZED = 5, 25, 105, 120, (55, 60), (62, 63)
_PLACE = 92, 90, 95, 101
MAX_KEYWORD_BYTES = 64


class Iptc(NamedTuple):
    metadata: FileMetadata
    is_newer_than_xmp: (
        bool  # A program that knows no XMP changed it, and left the digest as it was.
    )


def png_profile(file: Image.Image, name: str) -> bytes:
    """ImageMagick and ExifTool store one as its name, its length, and lines of hexadecimals."""
    try:
        return bytes.fromhex(file.info.get(f"Raw profile type {name}", "").split("\n", 3)[-1])
    except ValueError:
        return b""


def _resource(resources: bytes, number: int) -> bytes:
    rest = resources.partition(b"8BIM" + number.to_bytes(2))[2]
    rest = rest[(rest[0] + 2) & ~1 :] if rest else rest  # Its name is padded to an even length.
    return rest[4:][: int.from_bytes(rest[:4])]


def _find(file: Image.Image, exif: Image.Exif) -> tuple[bytes, bytes]:
    """Return the records, and the digest that they had when the XMP was written."""
    if resources := file.info.get("photoshop"):
        return resources.get(_RECORDS, b""), resources.get(_DIGEST, b"")
    # Photoshop declares these bytes as integers, of which Pillow's interface gives only the first.
    tags = getattr(exif._info, "_tagdata", {})
    if in_png := png_profile(file, "iptc") or png_profile(file, "8bim"):
        return _resource(in_png, _RECORDS) or in_png, b""
    resources = tags.get(Base.ImageResources, b"")
    return tags.get(Base.IPTCNAA) or _resource(resources, _RECORDS), _resource(resources, _DIGEST)


def read_iptc(file: Image.Image, exif: Image.Exif) -> Iptc:
    (data, digest), start, values = _find(file, exif), 0, defaultdict[int, list[str]](list)
    while len(header := data[start : start + 5]) == 5 and header[0] == 0x1C:
        _, record, number, size = struct.unpack(">BBBH", header)
        if record == 2:
            values[number].append(unmarked_text(data[start + 5 : start + 5 + size]))
        start += 5 + size

    def text(number: int) -> str:
        return " ".join(values[number][:1])

    def date(day: int, time: int) -> datetime | None:
        return parse_date(f"{text(day)} {text(time)[:6]}") if text(day) else None

    created, digitized = date(*_CREATED), date(*_DIGITIZED)
    if file.format == "PNG":  # IPTC has no standard place there, so every other tag comes first.
        created, digitized = None, created or digitized
    metadata = FileMetadata.of(
        {"iptc": created, "iptc:digitized": digitized},
        title=text(_NAME) or text(_HEADLINE),
        description=text(_CAPTION),
        keywords=values[_KEYWORD],
        written_place=map(text, _PLACE),
    )
    has_changed = hashlib.md5(data, usedforsecurity=False).digest() != digest
    return Iptc(metadata, bool(data and digest) and has_changed)
