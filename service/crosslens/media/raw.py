"""Decodes cameras' RAW files through LibRaw."""

import io
import struct
from contextlib import suppress
from typing import Any

from PIL import Image
from PIL.ExifTags import IFD, Base

from crosslens.media.limits import Limits
from crosslens.media.pixels import OpenedImage

_MEDIA_TYPE = "image/x-raw"
_LARGE_PREVIEW_SIDE, _BYTES_PER_PIXEL = 1000, 14
_ORIENTATIONS = 1, 2, 4, 3, 5, 8, 6, 7  # These map LibRaw's flips to EXIF's orientations.
_TIFF_HEADS = {b"II": b"II*\0", b"MM": b"MM\0*"}
_RAW_HEADS = b"IIRO", b"IIRS", b"MMOR", b"IIU\0", b"II\x1a\0", b"FUJIFILM", b"\0MRM", b"IIII"
_CANON_BOXES = {b"CMT1": None, b"CMT2": IFD.Exif, b"CMT4": IFD.GPSInfo}
_SENSOR_LAYOUTS = 32803, 34892


def may_be_raw(head: bytes, tags: Image.Exif) -> bool:
    """Tell a RAW from a TIFF. Most RAWs are TIFFs, in which Pillow finds only a small preview."""
    if head.startswith(_RAW_HEADS) or head[8:12] in (b"crx ", b"CR\2\0"):
        return True
    with suppress(Exception):  # Pillow parses a tag only when it is asked for.
        is_sensor = tags.get(Base.PhotometricInterpretation) in _SENSOR_LAYOUTS
        has_other_images = Base.SubIFDs in tags or Base.ImageWidth not in tags
        return is_sensor or Base.DNGVersion in tags or (Base.Make in tags and has_other_images)
    return False


def _read_exif(data: bytes) -> Image.Exif | None:
    """Return the file's EXIF, or None if only its preview may have any."""
    tags = Image.Exif()
    with suppress(Exception):
        if data[8:12] == b"crx ":  # Each directory is a TIFF in a separate box.
            for box, directory in _CANON_BOXES.items():
                if (offset := data.find(box, 0, 2**20)) >= 4:
                    (size,), box_tags = struct.unpack_from(">I", data, offset - 4), Image.Exif()
                    box_tags.load(data[offset + 4 : offset - 4 + size])
                    (tags.get_ifd(directory) if directory else tags).update(box_tags)
        else:
            tags.load(_TIFF_HEADS[data[:2]] + memoryview(data)[4:])
    return tags or None


def _preview(raw: Any) -> Image.Image | None:
    import rawpy

    with suppress(rawpy.LibRawError, OSError):
        thumbnail = raw.extract_thumb()
        if thumbnail.format == rawpy.ThumbFormat.JPEG:
            return Image.open(io.BytesIO(thumbnail.data), formats=["JPEG"])
        return Image.fromarray(thumbnail.data)
    return None


def open_raw(data: bytes, min_side: int | None, limits: Limits) -> OpenedImage | None:
    """Return None if LibRaw doesn't know the format."""
    import rawpy

    with rawpy.RawPy() as raw:
        try:
            raw.open_buffer(io.BytesIO(data))
        except rawpy.LibRawFileUnsupportedError:
            return None
        sizes, exif = raw.sizes, _read_exif(data)
        width, height, orientation = sizes.width, sizes.height, _ORIENTATIONS[sizes.flip % 8]
        limits.check_sides(sizes.raw_width, sizes.raw_height)
        size = (height, width) if orientation > 4 else (width, height)
        preview = _preview(raw)  # A large one has the camera's colours, and is quicker to read.
        if preview and max(preview.size) >= min(_LARGE_PREVIEW_SIDE, 0.9 * max(size)):
            is_upright = (preview.width > preview.height) != (width > height)
            orientation = 1 if is_upright else orientation
            return OpenedImage(preview, _MEDIA_TYPE, size, orientation, exif=exif)
        is_halved = min_side is not None and min(size) >= 2 * min_side
        pixels = sizes.raw_width * sizes.raw_height
        with limits.reserve(2 * len(data) + pixels * (5 if is_halved else _BYTES_PER_PIXEL)):
            file = Image.fromarray(raw.postprocess(use_camera_wb=True, half_size=is_halved))
        exif = exif or (preview.getexif() if preview else None)
        return OpenedImage(file, _MEDIA_TYPE, size, 1, exif=exif)
