"""Cameras' RAW files, through LibRaw."""

import io
import struct
from contextlib import suppress
from typing import IO, Any

from PIL import ExifTags, Image

from crosslens.media.decoders.limits import Limits
from crosslens.media.decoders.opened import Opened

MEDIA_TYPE = "image/x-raw"
_LARGE_PREVIEW_SIDE, _BYTES_A_PIXEL = 1000, 14
_ORIENTATIONS = 1, 2, 4, 3, 5, 8, 6, 7  # EXIF's, for each of LibRaw's flips.
_TIFF_HEADS = {b"II": b"II*\0", b"MM": b"MM\0*"}
_OWN_HEADS = b"IIRO", b"IIRS", b"MMOR", b"IIU\0", b"II\x1a\0", b"FUJIFILM", b"\0MRM", b"IIII"
_CANON_BOXES = {b"CMT2": ExifTags.IFD.Exif, b"CMT4": ExifTags.IFD.GPSInfo}
_SENSOR_LAYOUTS = 32803, 34892


def may_be_raw(stream: IO[bytes], head: bytes) -> bool:
    """Most are TIFFs, in which Pillow would find only a small preview."""
    if head.startswith(_OWN_HEADS) or head[8:12] in (b"crx ", b"CR\2\0"):
        return True
    with suppress(Exception):
        if head[:4] in _TIFF_HEADS.values():
            stream.seek(0)
            (tags := Image.Exif()).load_from_fp(stream)
            names = ExifTags.Base
            is_sensor = tags.get(names.PhotometricInterpretation) in _SENSOR_LAYOUTS
            has_more = names.SubIFDs in tags or names.ImageWidth not in tags
            return is_sensor or names.DNGVersion in tags or (names.Make in tags and has_more)
    return False


def _exif(data: bytes) -> Image.Exif | None:
    """None where only the preview has any."""
    tags = Image.Exif()
    with suppress(Exception):
        if data[8:12] == b"crx ":  # Each directory is a TIFF in a box of its own.
            for box, directory in {b"CMT1": None, **_CANON_BOXES}.items():
                if (at := data.find(box, 0, 2**20)) >= 4:
                    (size,), own = struct.unpack_from(">I", data, at - 4), Image.Exif()
                    own.load(data[at + 4 : at - 4 + size])
                    (tags.get_ifd(directory) if directory else tags).update(own)
        else:
            tags.load(_TIFF_HEADS[data[:2]] + memoryview(data)[4:])
    return tags or None


def _preview(raw: Any) -> Image.Image | None:
    import rawpy

    with suppress(rawpy.LibRawError, OSError):
        found = raw.extract_thumb()
        if found.format == rawpy.ThumbFormat.JPEG:
            return Image.open(io.BytesIO(found.data), formats=["JPEG"])
        return Image.fromarray(found.data)
    return None


def open_raw(data: bytes, min_side: int | None, limits: Limits) -> Opened | None:
    """None if LibRaw doesn't know it. A large preview has the camera's colours, and costs less."""
    import rawpy

    with rawpy.RawPy() as raw:
        try:
            raw.open_buffer(io.BytesIO(data))
        except rawpy.LibRawFileUnsupportedError:
            return None
        sizes, exif = raw.sizes, _exif(data)
        width, height, orientation = sizes.width, sizes.height, _ORIENTATIONS[sizes.flip % 8]
        limits.check_sides(sizes.raw_width, sizes.raw_height)
        size = (height, width) if orientation > 4 else (width, height)
        preview = _preview(raw)
        if preview and max(preview.size) >= min(_LARGE_PREVIEW_SIDE, 0.9 * max(size)):
            is_upright = (preview.width > preview.height) != (width > height)
            return Opened(preview, MEDIA_TYPE, size, 1 if is_upright else orientation, exif=exif)
        is_halved = min_side is not None and min(size) >= 2 * min_side
        pixels = sizes.raw_width * sizes.raw_height
        with limits.room_for(2 * len(data) + pixels * (5 if is_halved else _BYTES_A_PIXEL)):
            file = Image.fromarray(raw.postprocess(use_camera_wb=True, half_size=is_halved))
        exif = exif or (preview.getexif() if preview else None)
        return Opened(file, MEDIA_TYPE, size, 1, exif=exif)
