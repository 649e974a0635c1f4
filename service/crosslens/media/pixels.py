"""Converts an opened image in any mode, colour profile or HDR encoding to opaque 8-bit sRGB."""

import io
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageCms

_STRIP_PIXELS, _FLOAT_STRIP_PIXELS = 1_000_000, 250_000
_SRGB = ImageCms.createProfile("sRGB")
_LINEAR, _PQ, _HLG = 8, 16, 18
_WHITE_NITS = 203  # This is BT.2408's diffuse white.
_KNEE = 0.75  # Tone mapping compresses the light above this level.
_FROM_P3 = [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0982]]
_FROM_2020 = [[1.6605, -0.5876, -0.0729], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1188]]
_PRIMARIES_TO_SRGB = {9: _FROM_2020, 11: _FROM_P3, 12: _FROM_P3}
_LUMINANCE = np.array([0.2627, 0.678, 0.0593], np.float32)


class Colours(NamedTuple):
    """Names a colour space by the codes of ITU-T H.273 (CICP)."""

    primaries: int
    transfer: int

    @property
    def is_hdr(self) -> bool:
        return self.transfer in (_PQ, _HLG)


class OpenedImage(NamedTuple):
    """Every decoder returns this. A field that isn't None overrides what `file` says."""

    file: Image.Image  # Its pixels may not be loaded yet.
    media_type: str
    size: tuple[int, int] | None = None  # A RAW's preview needs the upright original's size.
    orientation: int | None = None
    crop: tuple[int, int, int, int] | None = None  # It applies before the orientation.
    colours: Colours | None = None
    exif: Image.Exif | None = None
    xmp: bytes | None = None


def _strips(image: Image.Image, rows: int) -> Iterator[tuple[int, Image.Image]]:
    for top in range(0, image.height, rows):
        box = 0, top, image.width, min(top + rows, image.height)
        yield top, image if rows >= image.height else image.crop(box)


def peak_of(brightest: float) -> float:
    """Return the level of white, which a file of deep samples doesn't state."""
    return next((level for level in (1.0, 255.0, 65535.0) if brightest <= level), brightest)


def shrink(file: Image.Image, factor: int) -> Image.Image:
    """Convert and shrink in strips, so that a huge image is in memory only once."""
    rows = max(1, _STRIP_PIXELS // file.width // factor) * factor
    peak, result = 65535.0 if file.mode.startswith("I;") else 255.0, None
    if file.mode in ("I", "F"):
        maxima = (np.nan_to_num(np.asarray(strip)).max() for _, strip in _strips(file, rows))
        peak = peak_of(max(map(float, maxima)))
    for top, strip in _strips(file, rows):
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


def _converted(image: Image.Image, icc_profile: bytes) -> Image.Image:
    with suppress(ImageCms.PyCMSError, OSError, TypeError, ValueError):
        source = io.BytesIO(icc_profile)
        return ImageCms.profileToProfile(image, source, _SRGB, outputMode="RGB") or image
    return image


@lru_cache(8)
def _is_srgb(icc_profile: bytes) -> bool:
    """Say whether a profile moves no colour by over a level. sRGB has many profiles and names."""
    colours = np.array([list(product(range(0, 256, 15), repeat=3))], np.uint8)
    converted = np.asarray(_converted(Image.fromarray(colours), icc_profile), np.int16)
    return bool(np.abs(converted - colours).max() <= 1)


def profile_to_srgb(image: Image.Image, icc_profile: bytes | None) -> Image.Image:
    # Converting would take longer than decoding did. A damaged TIFF's profile may be any value.
    if isinstance(icc_profile, bytes) and not (image.mode == "RGB" and _is_srgb(icc_profile)):
        image = _converted(image, icc_profile)
    return image if image.mode == "RGB" else image.convert("RGB")


def _linear_light(transfer: int) -> np.ndarray:
    """Map the 256 levels to light, where white is 1. HLG gives scene light, whose peak is 1."""
    level = np.linspace(0, 1, 256)
    if transfer == _PQ:
        root = level ** (32 / 2523)
        nits = 10_000 * ((root - 107 / 128).clip(0) / (2413 / 128 - 2392 / 128 * root)) ** 6.27739
        return nits / _WHITE_NITS
    if transfer == _HLG:
        bright = (np.exp((level - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(level <= 0.5, level**2 / 3, bright)
    if transfer == _LINEAR:
        return level
    return np.where(level <= 0.04045, level / 12.92, ((level + 0.055) / 1.055) ** 2.4)


def _srgb_levels(levels: np.ndarray, colours: Colours) -> np.ndarray:
    light = _linear_light(colours.transfer).astype(np.float32)[levels]
    if colours.transfer == _HLG:  # Render it as the reference display of 1,000 nits does.
        light *= 1000 / _WHITE_NITS * (light @ _LUMINANCE)[..., None] ** 0.2
    if matrix := _PRIMARIES_TO_SRGB.get(colours.primaries):
        light = (light @ np.array(matrix, np.float32).T).clip(0)
    if colours.is_hdr:  # Scale all three channels alike, which keeps the hue.
        excess = (light.max(-1, keepdims=True) - _KNEE).clip(0)
        light *= (_KNEE + (1 - _KNEE) * excess / (excess + 1 - _KNEE)) / (_KNEE + excess)
    level = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return (255 * level.clip(0, 1)).round().astype(np.uint8)


def codes_to_srgb(image: Image.Image, colours: Colours) -> Image.Image:
    image = image.convert("RGB")
    if colours.is_hdr or colours.transfer == _LINEAR or colours.primaries in _PRIMARIES_TO_SRGB:
        for top, strip in _strips(image, max(1, _FLOAT_STRIP_PIXELS // image.width)):
            image.paste(Image.fromarray(_srgb_levels(np.asarray(strip), colours)), (0, top))
    return image
