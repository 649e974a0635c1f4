"""Chooses the decoder by a file's first bytes, and loads the pixels."""

from contextlib import suppress
from typing import IO, Any

import numpy as np
import pillow_heif
from PIL import AvifImagePlugin, Image, PngImagePlugin

from crosslens.media.avif import is_avif, open_avif
from crosslens.media.float_tiff import is_float_tiff, open_float_tiff
from crosslens.media.formats import PILLOW_FORMATS
from crosslens.media.jpeg_xl import is_jpeg_xl, open_jpeg_xl
from crosslens.media.limits import Limits
from crosslens.media.pixels import Colours, OpenedImage
from crosslens.media.raw import may_be_raw, open_raw
from crosslens_models.threads import thread_count

pillow_heif.register_heif_opener(decode_threads=min(thread_count(), 4))
AvifImagePlugin.DEFAULT_MAX_THREADS = thread_count()
Image.MAX_IMAGE_PIXELS = None  # `Limits` checks the size instead.
# Editors keep their history in XMP, which outgrows the usual 1 MB. All chunks together get 64 MB.
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY
_HEAD_BYTES, _PNG_COLOURS_CHUNK, _JPEG_END = 65_536, b"\0\0\0\4cICP", b"\xff\xd9"


def open_image(stream: IO[bytes], size: int, min_side: int | None, limits: Limits) -> OpenedImage:
    def read_all() -> bytes:
        limits.check_memory(2 * size)
        stream.seek(0)
        return stream.read()

    head = stream.read(_HEAD_BYTES)
    if is_jpeg_xl(head):
        return open_jpeg_xl(read_all(), limits)
    if is_avif(head):
        return open_avif(read_all())
    tags = _tiff_tags(stream, head)
    if may_be_raw(head, tags) and (raw := open_raw(read_all(), min_side, limits)):
        return raw
    if is_float_tiff(tags):
        return open_float_tiff(read_all(), tags, limits)
    stream.seek(0)
    file = Image.open(stream, formats=PILLOW_FORMATS)
    subtype = "jpeg" if file.format == "MPO" else str(file.format).lower()
    return OpenedImage(file, f"image/{subtype}", colours=_colours(file, head))


def _tiff_tags(stream: IO[bytes], head: bytes) -> Image.Exif:
    """Return a TIFF's first directory. Any other file has no tags."""
    tags = Image.Exif()
    if head.startswith((b"II", b"MM")):
        stream.seek(0)
        with suppress(Exception):
            tags.load_from_fp(stream)
    return tags


def _colours(file: Image.Image, head: bytes) -> Colours | None:
    if codes := file.info.get("nclx_profile"):
        return Colours(codes["color_primaries"], codes["transfer_characteristics"])
    codes = head.partition(b"IDAT")[0].partition(_PNG_COLOURS_CHUNK)[2][:2]
    return Colours(*codes) if file.format == "PNG" and len(codes) == 2 else None


def load_pixels(file: Any) -> None:
    """Also accept a JPEG that lacks its end, as phones and interrupted copies leave them.

    Pillow's switch for that is global, and would let damaged files of every format through.
    """
    if file.format not in ("JPEG", "MPO"):
        return file.load()
    spare_end = [_JPEG_END]
    file.load_read = lambda count: file.fp.read(count) or (spare_end.pop() if spare_end else b"")
    try:
        file.load()
    finally:
        del file.load_read
    if not spare_end:  # libjpeg has filled the missing rows with mid-grey.
        last_quarter = 0, int(0.75 * file.height), 1, file.height
        rows = np.asarray(file.resize((1, 8), Image.Resampling.NEAREST, last_quarter), int)
        if (np.abs(rows - 128) <= 1).all():
            raise OSError("over a quarter of the picture is missing")
