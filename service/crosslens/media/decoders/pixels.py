"""Brings any mode and colour profile to opaque 8-bit sRGB."""

import io
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from PIL import Image, ImageCms

_STRIP_PIXELS = 1_000_000
_SRGB = ImageCms.createProfile("sRGB")


def shrunk(file: Image.Image, factor: int) -> Image.Image:
    """Convert and shrink in strips, so that a huge image is in memory only once."""
    rows = max(1, _STRIP_PIXELS // file.width // factor) * factor

    def strips() -> Iterator[tuple[int, Image.Image]]:
        for top in range(0, file.height, rows):
            box = 0, top, file.width, min(top + rows, file.height)
            yield top, file if rows >= file.height else file.crop(box)

    peak, result = 65535.0 if file.mode.startswith("I;") else 255.0, None
    if file.mode in ("I", "F"):
        brightest = max(float(np.nan_to_num(np.asarray(own)).max()) for _, own in strips())
        peak = next((top for top in (1.0, 255.0, 65535.0) if brightest <= top), brightest)
    for top, strip in strips():
        strip = _opaque_8_bit(strip, peak).reduce(factor)
        result = result or Image.new(strip.mode, (strip.width, -(-file.height // factor)))
        result.paste(strip, (0, top // factor))
    assert result is not None
    return result


def _opaque_8_bit(image: Image.Image, peak: float) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        scaled = np.nan_to_num(np.asarray(image, np.float32)) * (255 / peak)
        return Image.fromarray(scaled.clip(0, 255).round().astype(np.uint8))
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        return Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
    return image if image.mode in ("RGB", "L", "CMYK") else image.convert("RGB")


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if profile:
        with suppress(ImageCms.PyCMSError, OSError, TypeError, ValueError):
            source = io.BytesIO(profile)
            image = ImageCms.profileToProfile(image, source, _SRGB, outputMode="RGB") or image
    return image if image.mode == "RGB" else image.convert("RGB")
