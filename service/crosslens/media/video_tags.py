"""Reads the camera, the date, the position and the labels of a video."""

import io
import re
from contextlib import suppress
from datetime import datetime
from typing import IO

from more_itertools import first_true

from crosslens.media.dates import is_same_moment, parse_date
from crosslens.media.exif import Camera, camera_of
from crosslens.media.file_metadata import FileMetadata
from crosslens.media.xmp import read_xmp
from crosslens_errors import InputError

_APPLE, _ANDROID = "com.apple.quicktime.", "com.android."
_ISO_6709 = re.compile(r"([+-]\d{1,2}(?:\.\d+)?)([+-]\d{1,3}(?:\.\d+)?)(?!\d)")
# These cameras know no time zone, and write their own clock where the standard asks for UTC.
_WRITES_LOCAL_TIME = re.compile(r"gopro|fujifilm|olympus|pentax|ricoh|kodak|casio|sanyo", re.I)
_LOCAL_TIME = re.compile(rb"\d{4}:\d\d:\d\d \d\d:\d\d:\d\d|\d{4}-\d\d-\d\dT[\d:]{8}(?=[+-]\d)")
_MAKERS_BYTES = 256 * 1024


def _avchd_date(packet: bytes) -> datetime | None:
    """AVCHD keeps the local time in the stream, in two entries of decimal digits."""
    entries = packet.partition(b"MDPM")[2][:1400].replace(b"\0\0\3", b"\0\0")
    starts = range(1, 5 * entries[0], 5) if entries else ()
    values = {entries[start : start + 1]: entries[start + 1 : start + 5].hex() for start in starts}
    with suppress(KeyError, ValueError):
        return parse_date(
            str(datetime.strptime(values[b"\x18"][2:] + values[b"\x19"], "%Y%m%d%H%M%S"))
        )
    return None


def _local_time(moment: datetime, stream: IO[bytes]) -> datetime | None:
    """Many cameras also write that moment's local time, in EXIF or XML at one end of the file."""
    position, size, ends = stream.tell(), stream.seek(0, io.SEEK_END), b""
    for start in 0, max(0, size - _MAKERS_BYTES):
        stream.seek(start)
        ends += stream.read(_MAKERS_BYTES)
    stream.seek(position)
    dates = map(parse_date, dict.fromkeys(_LOCAL_TIME.findall(ends)))
    return first_true(dates, pred=lambda date: date and is_same_moment(date, moment))


def read_video_tags(
    tags: dict[str, str], first_packet: bytes, stream: IO[bytes]
) -> tuple[Camera, FileMetadata]:
    """Prefer a date in local time, such as Apple's. The standard date is in UTC."""
    tags = {name.lower(): value for name, value in tags.items()}

    def tag(*names: str) -> str:
        return first_true(map(tags.get, names)) or ""

    dates = map(tags.get, (f"{_APPLE}creationdate", "creation_time", "date"))
    date = _avchd_date(first_packet) or first_true(map(parse_date, dates))
    if date and date.tzinfo:
        maker = " ".join(map(tag, ("make", "comment", "original_format", "handler_name")))
        clock = date.replace(tzinfo=None) if _WRITES_LOCAL_TIME.search(maker) else date
        date = _local_time(date, stream) or clock
    position = _ISO_6709.match(tag(f"{_APPLE}location.iso6709", "location", "location-eng"))
    metadata = FileMetadata.of(
        {"video": date},
        (float(position[1]), float(position[2])) if position else None,
        tag(f"{_APPLE}title", "title"),
        tag(f"{_APPLE}description", "description"),
        re.split("[,;]", tag(f"{_APPLE}keywords", "keywords")),
    )
    with suppress(InputError):
        metadata = read_xmp(tag("xmp").encode(), "xmp").with_fallback(metadata)
    make = tag(f"{_APPLE}make", f"{_ANDROID}manufacturer", "make")
    model = tag(f"{_APPLE}model", f"{_ANDROID}model", "model")
    return camera_of(make or None, model or None), metadata
