"""Decodes JPEG XL through imagecodecs, after parsing its header.

The limits need the size and the number of channels first: imagecodecs and pillow-jxl-plugin report
nothing until they decode, and pylibjxl and pyjpegxl leave out the extra channels.
"""

from contextlib import suppress
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
from PIL import Image

from crosslens.media.boxes import boxes_in
from crosslens.media.limits import Limits
from crosslens.media.pixels import Colours, OpenedImage
from crosslens_errors import require_extra

_CODESTREAM, _CONTAINER = b"\xff\x0a", b"\0\0\0\x0cJXL \r\n\x87\n"
_RATIOS = (1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1)
_HEADER_BYTES, _MAX_METADATA_BYTES = 65_536, 4 * 1024**2
_LINEAR_SRGB = Colours(1, 8)
_BYTES_PER_SAMPLE = 12  # libjxl works in floats.


def is_jpeg_xl(head: bytes) -> bool:
    return head.startswith((_CODESTREAM, _CONTAINER))


class _Header(NamedTuple):
    width: int
    height: int
    depth: int = 8
    extra_channels: int = 0
    colours: Colours | None = None


class _BitReader:
    """Reads the header's fields as ISO/IEC 18181-1 defines them."""

    def __init__(self, data: bytes) -> None:
        self._unread = int.from_bytes(data, "little")

    def read(self, count: int = 1) -> int:
        value, self._unread = self._unread & ((1 << count) - 1), self._unread >> count
        return value

    def u32(self, *counts: int, offsets: tuple[int, ...] = (0, 0, 0, 0)) -> int:
        choice = self.read(2)
        return offsets[choice] + self.read(counts[choice])

    def enum(self) -> int:
        return self.u32(0, 0, 4, 6, offsets=(0, 1, 2, 18))

    def size(self) -> tuple[int, int]:
        def side() -> int:
            return 8 * (self.read(5) + 1) if is_small else 1 + self.u32(9, 13, 18, 30)

        is_small = self.read()
        height, ratio = side(), self.read(3)
        across, down = _RATIOS[ratio - 1]
        return height * across // down if ratio else side(), height

    def depth(self) -> int:
        is_float = self.read()
        depth = self.u32(0, 0, 0, 6, offsets=(32, 16, 24, 1) if is_float else (8, 10, 12, 1))
        self.read(4 * is_float)  # Skip the size of the exponent.
        return depth

    def skip_extra_fields(self) -> None:
        """Skip the orientation, the intrinsic size, the preview and the animation, in turn."""
        self.read(3)
        if self.read():
            self.size()
        if self.read():
            self.u32(*(counts := (0, 0, 5, 9) if self.read() else (6, 8, 10, 12)))
            if not self.read(3):
                self.u32(*counts)
        if self.read():
            self.u32(0, 0, 10, 30), self.u32(0, 0, 8, 10), self.u32(0, 3, 16, 32), self.read()

    def skip_channel(self) -> None:
        if not self.read():
            kind, _depth, _shift = self.enum(), self.depth(), self.u32(0, 0, 0, 3)
            name_length = self.u32(0, 4, 5, 10, offsets=(0, 0, 16, 48))
            # An alpha (0), a spot colour (2) and a colour filter array (5) have more fields.
            self.read(8 * name_length + {0: 1, 2: 64}.get(kind, 0))
            if kind == 5:
                self.u32(0, 2, 4, 8)

    def colours(self) -> Colours | None:
        """Return the colours of the decoded pixels, or None where only a profile can name them."""
        is_lossy = self.read()
        if self.read():
            return Colours(1, 13)  # The default is sRGB.
        if self.read():  # libjxl doesn't convert a lossy picture back to its ICC profile.
            return _LINEAR_SRGB if is_lossy else None
        if (space := self.enum()) > 1 or self.enum() == 2:
            return None
        primaries = 1 if space else self.enum()
        return None if primaries == 2 or self.read() else Colours(primaries, self.enum())


def _read_header(codestream: bytes) -> _Header:
    bits = _BitReader(codestream[len(_CODESTREAM) :])
    size = bits.size()
    if bits.read():  # All other fields have their defaults.
        return _Header(*size)
    if bits.read():
        bits.skip_extra_fields()
    depth, _fits_16_bits = bits.depth(), bits.read()
    extra_channels = bits.u32(0, 0, 4, 12, offsets=(0, 1, 2, 1))
    for _ in range(extra_channels):
        bits.skip_channel()
    return _Header(*size, depth, extra_channels, bits.colours())


def _read_boxes(data: bytes) -> tuple[bytes, dict[bytes, bytes]]:
    """Return the start of the codestream, and the EXIF and XMP boxes."""
    import imagecodecs

    head, boxes = data[:_HEADER_BYTES] if data.startswith(_CODESTREAM) else b"", {}
    for kind, body, _ in () if head else boxes_in(data):
        if kind in (b"jxlc", b"jxlp"):
            head += body[4 * (kind == b"jxlp") :][: _HEADER_BYTES - len(head)]
        elif kind in (b"Exif", b"xml "):
            boxes[kind] = bytes(body)
        elif kind == b"brob" and (inner := bytes(body[:4])) in {b"Exif", b"xml "} - boxes.keys():
            boxes[inner] = b""
            with suppress(imagecodecs.BrotliError):
                boxes[inner] = bytes(imagecodecs.brotli_decode(body[4:], out=_MAX_METADATA_BYTES))
    return head, boxes


def _profile(head: bytes) -> bytes | None:
    """Return the ICC profile of the decoded pixels, which imagecodecs doesn't give."""
    if find_spec("pyjpegxl"):  # It has no wheel for Linux on Arm.
        import pyjpegxl

        with suppress(RuntimeError):  # A damaged profile doesn't cost the photo.
            return pyjpegxl.probe(head).icc
    return None


def open_jpeg_xl(data: bytes, limits: Limits) -> OpenedImage:
    require_extra("jxl", "imagecodecs", "JPEG XL")
    import imagecodecs

    head, boxes = _read_boxes(data)
    width, height, depth, extra_channels, colours = _read_header(head)
    limits.check_sides(width, height)
    with limits.reserve(len(data) + width * height * (3 + extra_channels) * _BYTES_PER_SAMPLE):
        pixels = np.atleast_3d(imagecodecs.jpegxl_decode(data, index=0))
        if sorted(pixels.shape[:2]) != sorted((width, height)):  # Extra channels come as planes.
            pixels = np.moveaxis(pixels[: 1 if len(pixels) < 3 + extra_channels else 3], 0, -1)
        if pixels.dtype != np.uint8 or depth != 8:
            peak = 1 if pixels.dtype.kind == "f" else 2**depth - 1
            pixels = (pixels * np.float32(255 / peak) + 0.5).clip(0, 255).astype(np.uint8)
        file = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    file.info["icc_profile"] = None if colours else _profile(head)
    if exif := boxes.get(b"Exif"):
        file.info["exif"] = exif[4 + int.from_bytes(exif[:4]) :]
    # libjxl has already turned the image upright.
    return OpenedImage(file, "image/jxl", orientation=1, colours=colours, xmp=boxes.get(b"xml "))
