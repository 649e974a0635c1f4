"""JPEG XL, through libjxl. Its binding tells nothing before it decodes, so we read the header."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from PIL import Image

from crosslens.media.decoders.boxes import boxes_in
from crosslens.media.decoders.colours import Colours
from crosslens.media.decoders.limits import Limits
from crosslens.media.decoders.opened import Opened
from crosslens_errors import require_extra

_BARE, _BOXED = b"\xff\x0a", b"\0\0\0\x0cJXL \r\n\x87\n"
_RATIOS = (1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1)
_HEADER_BYTES, _MOST_METADATA_BYTES = 65_536, 4 * 1024**2
_BYTES_A_SAMPLE = 12  # libjxl works in floats.


def is_jpeg_xl(head: bytes) -> bool:
    return head.startswith((_BARE, _BOXED))


class _Header(NamedTuple):
    width: int
    height: int
    depth: int = 8
    extra_channels: int = 0
    colours: Colours | None = None


class _Bits:
    """The fields of ISO/IEC 18181-1, annex D."""

    def __init__(self, data: bytes) -> None:
        self._left = int.from_bytes(data, "little")

    def __call__(self, count: int = 1) -> int:
        value, self._left = self._left & ((1 << count) - 1), self._left >> count
        return value

    def one_of(self, *counts: int, plus: tuple[int, ...] = (0, 0, 0, 0)) -> int:
        choice = self(2)
        return plus[choice] + self(counts[choice])

    def code(self) -> int:
        return self.one_of(0, 0, 4, 6, plus=(0, 1, 2, 18))

    def size(self) -> tuple[int, int]:
        def side() -> int:
            return 8 * (self(5) + 1) if is_small else 1 + self.one_of(9, 13, 18, 30)

        is_small = self()
        height, ratio = side(), self(3)
        across, down = _RATIOS[ratio - 1]
        return height * across // down if ratio else side(), height

    def depth(self) -> int:
        if self():  # Floats, and then the bits of their exponent.
            return (self.one_of(0, 0, 0, 6, plus=(32, 16, 24, 1)), self(4))[0]
        return self.one_of(0, 0, 0, 6, plus=(8, 10, 12, 1))

    def skip_extras(self) -> None:
        """The orientation, the size to show it in, the preview and the animation."""
        self(3)
        if self():
            self.size()
        if self():
            self.one_of(*(counts := (0, 0, 5, 9) if self() else (6, 8, 10, 12)))
            if not self(3):
                self.one_of(*counts)
        if self():
            self.one_of(0, 0, 10, 30), self.one_of(0, 0, 8, 10), self.one_of(0, 3, 16, 32), self()

    def skip_channel(self) -> None:
        if not self():
            kind, *_ = self.code(), self.depth(), self.one_of(0, 0, 0, 3)
            self(8 * self.one_of(0, 4, 5, 10, plus=(0, 0, 16, 48)) + {0: 1, 2: 64}.get(kind, 0))
            if kind == 5:
                self.one_of(0, 2, 4, 8)

    def colours(self) -> Colours | None:
        """None for sRGB, for an ICC profile, and for coordinates or a gamma of the file's own."""
        if self() or self() or (space := self.code()) > 1 or self.code() == 2:
            return None
        primaries = 1 if space else self.code()
        return None if primaries == 2 or self() else Colours(primaries, self.code())


def _header(code: bytes) -> _Header:
    bits = _Bits(code[len(_BARE) :])
    size = bits.size()
    if bits():
        return _Header(*size)
    if bits():
        bits.skip_extras()
    depth, _, channels = bits.depth(), bits(), bits.one_of(0, 0, 4, 12, plus=(0, 1, 2, 1))
    for _ in range(channels):
        bits.skip_channel()
    bits()
    return _Header(*size, depth, channels, bits.colours())


def _parts(data: bytes) -> dict[bytes, bytes]:
    """The start of the code stream, and the metadata."""
    import imagecodecs

    found = {b"code": data[:_HEADER_BYTES] if data.startswith(_BARE) else b""}
    for kind, body, _ in () if found[b"code"] else boxes_in(data):
        if kind in (b"jxlc", b"jxlp"):
            found[b"code"] += body[4 * (kind == b"jxlp") :][: _HEADER_BYTES - len(found[b"code"])]
        elif kind in (b"Exif", b"xml "):
            found[kind] = bytes(body)
        elif kind == b"brob" and (inner := bytes(body[:4])) in {b"Exif", b"xml "} - found.keys():
            found[inner] = b""
            with suppress(imagecodecs.BrotliError):
                found[inner] = bytes(imagecodecs.brotli_decode(body[4:], out=_MOST_METADATA_BYTES))
    return found


def open_jpeg_xl(data: bytes, limits: Limits) -> Opened:
    require_extra("jxl", "imagecodecs", "JPEG XL")
    import imagecodecs

    parts = _parts(data)
    width, height, depth, extra_channels, colours = _header(parts[b"code"])
    limits.check_sides(width, height)
    with limits.room_for(len(data) + width * height * (3 + extra_channels) * _BYTES_A_SAMPLE):
        pixels = np.atleast_3d(imagecodecs.jpegxl_decode(data, index=0))
        if sorted(pixels.shape[:2]) != sorted((width, height)):  # With extra channels, in planes.
            pixels = np.moveaxis(pixels[: 1 if len(pixels) < 3 + extra_channels else 3], 0, -1)
        if pixels.dtype != np.uint8 or depth != 8:
            peak = 1 if pixels.dtype.kind == "f" else 2**depth - 1
            pixels = (pixels * np.float32(255 / peak) + 0.5).clip(0, 255).astype(np.uint8)
        file = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    if exif := parts.get(b"Exif"):
        file.info["exif"] = exif[4 + int.from_bytes(exif[:4]) :]
    # libjxl has turned it already.
    return Opened(file, "image/jxl", orientation=1, colours=colours, xmp=parts.get(b"xml "))
