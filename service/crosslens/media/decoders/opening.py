"""Chooses the decoder by a file's first bytes."""

from typing import IO

import pillow_heif
from PIL import Image, PngImagePlugin

from crosslens.media.decoders.avif import is_avif, open_avif
from crosslens.media.decoders.colours import Colours
from crosslens.media.decoders.jpeg_xl import is_jpeg_xl, open_jpeg_xl
from crosslens.media.decoders.limits import Limits
from crosslens.media.decoders.opened import Opened
from crosslens.media.decoders.raw import may_be_raw, open_raw
from crosslens.media.formats import FORMATS

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # `Limits` has one of its own.
# Editors keep their history in XMP, which outgrows the usual 1 MB. All chunks together get 64 MB.
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY
_HEAD_BYTES, _PNG_COLOURS = 65_536, b"\0\0\0\4cICP"


def open_image(stream: IO[bytes], size: int, min_side: int | None, limits: Limits) -> Opened:
    def whole() -> bytes:
        limits.check_memory(2 * size)
        stream.seek(0)
        return stream.read()

    head = stream.read(_HEAD_BYTES)
    if is_jpeg_xl(head):
        return open_jpeg_xl(whole(), limits)
    if head[4:8] == b"ftyp" and is_avif(head):
        return open_avif(whole())
    if may_be_raw(stream, head) and (raw := open_raw(whole(), min_side, limits)):
        return raw
    stream.seek(0)
    file = Image.open(stream, formats=FORMATS)
    kind = "JPEG" if file.format == "MPO" else str(file.format)
    return Opened(file, f"image/{kind.lower()}", colours=_colours(file, head))


def _colours(file: Image.Image, head: bytes) -> Colours | None:
    if codes := file.info.get("nclx_profile"):
        return Colours(codes["color_primaries"], codes["transfer_characteristics"])
    codes = head.partition(b"IDAT")[0].partition(_PNG_COLOURS)[2][:2]
    return Colours(*codes) if file.format == "PNG" and len(codes) == 2 else None
