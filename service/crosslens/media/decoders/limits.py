"""What is told of an image from its header, before any pixel is decoded."""

import os
import threading
from contextlib import AbstractContextManager
from typing import NamedTuple

from PIL import Image

from crosslens_errors import TooLargeError

_MEGABYTE = 1024**2
# Measured: what a decoder holds beside Pillow's image, in bytes a pixel. These read the whole file.
_DECODERS = {"WEBP": 12, "AVIF": 11, "HEIF": 3}
_FOR_STRIPS, _HUGE_BYTES = 24 * _MEGABYTE, 160_000_000
# These bound the memory of many uploads at once.
_one_huge_image, _one_for_each_core = threading.Lock(), threading.Semaphore(os.cpu_count() or 1)


class Limits(NamedTuple):
    pixels: int = 250_000_000
    side: int = 100_000  # Each row and column has a cost of its own.
    decoded_bytes: int | None = None

    def check_sides(self, width: int, height: int) -> None:
        for found, limit, what, setting in (
            (width * height, self.pixels, "in all", "PIXELS"),
            (max(width, height), self.side, "a side", "SIDE"),
        ):
            if found > limit:
                raise TooLargeError(
                    f"The image has {width} x {height} pixels, and the limit is {limit:,} {what}. "
                    f"Shrink it, or raise CROSSLENS_MAX_{setting}."
                )

    def check_memory(self, needed: int) -> None:
        if self.decoded_bytes and needed > self.decoded_bytes:
            raise TooLargeError(
                f"Reading the image would take {needed // _MEGABYTE:,} MB, and the limit is "
                f"{self.decoded_bytes // _MEGABYTE:,}. Shrink it, put it in an indexed folder, or "
                "raise CROSSLENS_MAX_DECODED_BYTES."
            )

    def room_for(self, needed: int) -> AbstractContextManager[object]:
        """Refuses that many bytes, or waits for its turn to take them."""
        self.check_memory(needed)
        return _one_huge_image if needed > _HUGE_BYTES else _one_for_each_core


def memory_to_read(file: Image.Image, full_pixels: int, file_size: int, factor: int) -> int:
    """At its peak, for a file that has been drafted, and is then to be shrunk by `factor`."""
    pixels, kind = file.width * file.height, file.format or ""
    held = pixels * (1 if file.mode in ("1", "L", "P") else 2 if "16" in file.mode else 4)
    kept, beside = 4 * pixels // factor**2, 0
    if kind in _DECODERS:
        beside = _DECODERS[kind] * pixels + 2 * file_size
    elif kind in ("JPEG", "MPO") and file.info.get("progressive"):
        beside = int(2 * full_pixels * _samples_a_pixel(file))  # All its coefficients.
    elif kind == "TIFF":
        beside = _tiff_buffer(file) + file_size + held * (file.getexif().get(0x0112, 1) != 1)
    elif kind == "GIF" or getattr(file, "is_animated", False):
        beside = held  # For the next frame.
    elif kind == "BMP" and file.info.get("compression") in (1, 2):
        beside = 2 * held  # Run lengths are decoded in Python.
    return max(held + max(beside, kept + _FOR_STRIPS), 3 * kept)


def _samples_a_pixel(jpeg: Image.Image) -> float:
    samples = [across * down for _, across, down, _ in jpeg.layer]  # type: ignore[attr-defined]
    return sum(samples) / max(1, *samples)


def _tiff_buffer(tiff: Image.Image) -> int:
    """One strip or tile, which may be the whole image, or be declared larger than that."""
    tags = tiff.getexif()
    rows = min(tags.get(0x0116, tiff.height), tiff.height)
    pixels = tags.get(0x0142, tiff.width) * tags.get(0x0143, rows)
    bits = tags.get(0x0102, 1)
    return int(pixels * max(4, (sum(bits) if isinstance(bits, tuple) else bits) / 8))
