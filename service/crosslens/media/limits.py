"""Limits an image's size and memory from its header, before any pixel is decoded."""

import threading
from contextlib import AbstractContextManager
from typing import NamedTuple

from PIL import Image
from PIL.ExifTags import Base

from crosslens_errors import TooLargeError
from crosslens_models.threads import thread_count

_MEGABYTE = 1024**2
# These decoders read the whole file, and were measured to hold this much beside Pillow's image.
_DECODER_BYTES_PER_PIXEL = {"WEBP": 12, "AVIF": 11, "HEIF": 3}
_STRIP_BYTES, _HUGE_BYTES = 24 * _MEGABYTE, 160_000_000
# These bound the memory of many uploads at once.
_one_huge_image, _one_per_core = threading.Lock(), threading.Semaphore(thread_count())


class Limits(NamedTuple):
    pixels: int = 250_000_000
    side: int = 100_000  # Each row and column costs memory too.
    decoded_bytes: int | None = None

    def check_sides(self, width: int, height: int) -> None:
        for actual, limit, unit, setting in (
            (width * height, self.pixels, "in all", "PIXELS"),
            (max(width, height), self.side, "a side", "SIDE"),
        ):
            if actual > limit:
                raise TooLargeError(
                    f"The image has {width} x {height} pixels, and the limit is {limit:,} {unit}. "
                    f"Shrink it, or raise CROSSLENS_MAX_{setting}."
                )

    def check_memory(self, needed: int) -> None:
        if self.decoded_bytes and needed > self.decoded_bytes:
            raise TooLargeError(
                f"Reading the image would take {needed // _MEGABYTE:,} MB, and the limit is "
                f"{self.decoded_bytes // _MEGABYTE:,}. Shrink it, put it in an indexed folder, or "
                "raise CROSSLENS_MAX_DECODED_BYTES."
            )

    def reserve(self, needed: int) -> AbstractContextManager[object]:
        """Refuse that many bytes, or return the lock to hold while they are in use."""
        self.check_memory(needed)
        return _one_huge_image if needed > _HUGE_BYTES else _one_per_core


def peak_memory(file: Image.Image, full_pixels: int, file_size: int, factor: int) -> int:
    """Estimate the bytes needed to load a file after `draft`, and to shrink it by `factor`."""
    pixels, kind = file.width * file.height, file.format or ""
    loaded = pixels * (1 if file.mode in ("1", "L", "P") else 2 if "16" in file.mode else 4)
    kept, extra = 4 * pixels // factor**2, 0
    if kind in _DECODER_BYTES_PER_PIXEL:
        extra = _DECODER_BYTES_PER_PIXEL[kind] * pixels + 2 * file_size
    elif kind in ("JPEG", "MPO") and file.info.get("progressive"):
        extra = int(2 * full_pixels * _samples_per_pixel(file))  # It holds all coefficients.
    elif kind == "TIFF":
        is_turned = file.getexif().get(Base.Orientation, 1) != 1
        extra = _tiff_buffer(file) + file_size + loaded * is_turned
    elif kind == "GIF" or getattr(file, "is_animated", False):
        extra = loaded  # Pillow keeps a copy for the next frame.
    elif kind == "BMP" and file.info.get("compression") in (1, 2):
        extra = 2 * loaded  # Run lengths are decoded in Python.
    return max(loaded + max(extra, kept + _STRIP_BYTES), 3 * kept)


def _samples_per_pixel(jpeg: Image.Image) -> float:
    samples = [across * down for _, across, down, _ in jpeg.layer]  # type: ignore[attr-defined]
    return sum(samples) / max(1, *samples)


def _tiff_buffer(tiff: Image.Image) -> int:
    """Return the bytes of one strip or tile, which a file may declare larger than the image."""
    tags = tiff.getexif()
    rows = min(tags.get(Base.RowsPerStrip, tiff.height), tiff.height)
    pixels = tags.get(Base.TileWidth, tiff.width) * tags.get(Base.TileLength, rows)
    bits = tags.get(Base.BitsPerSample, 1)
    return int(pixels * max(4, (sum(bits) if isinstance(bits, tuple) else bits) / 8))
