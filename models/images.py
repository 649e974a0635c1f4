"""Turns the bytes of an image file into an upright sRGB picture of a workable size."""

import io
import os
import threading
import warnings
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from models.errors import InputError, TooLargeError

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # `decode` has a limit of its own.
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")  # Damaged EXIF is normal.

# An allow-list, since some of Pillow's other readers run outside programs.
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "TIFF", "BMP", "HEIF", "AVIF")
SUFFIXES = frozenset(
    f".{ending}"
    for ending in "jpg jpeg jpe jfif mpo png apng webp gif tif tiff bmp heic heif hif avif".split()
)
MAX_PIXELS = 250_000_000
THUMBNAIL_SIDE = 448

_HUGE_PIXELS, _STRIP_PIXELS = 40_000_000, 4_000_000
# These bound the memory of many uploads at once.
_one_huge_image, _one_for_each_core = threading.Lock(), threading.Semaphore(os.cpu_count() or 1)
_SRGB = ImageCms.createProfile("sRGB")
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


@dataclass(frozen=True)
class Picture:
    image: Image.Image  # Upright RGB, perhaps smaller than the original.
    width: int  # Of the upright original.
    height: int
    media_type: str
    exif: dict[str, str]

    def thumbnail(self) -> bytes:
        small, file = self.image.copy(), io.BytesIO()
        small.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
        small.save(file, "JPEG", quality=82)
        return file.getvalue()


def decode(
    data: bytes, min_side: int | None = THUMBNAIL_SIDE, max_pixels: int = MAX_PIXELS
) -> Picture:
    """Read the first frame, shrunk by a whole factor that keeps both sides at least `min_side`."""
    if not data:
        raise InputError("The file is empty.")
    try:
        with Image.open(io.BytesIO(data), formats=FORMATS) as file:
            if file.width * file.height > max_pixels:
                raise TooLargeError(
                    f"The image has {file.width} x {file.height} pixels, and the limit is "
                    f"{max_pixels:,}. Shrink it, or raise CROSSLENS_MAX_PIXELS."
                )
            return _read(file, min_side or max(file.size))
    except UnidentifiedImageError:
        raise InputError(
            "The file is not an image that can be read. "
            "Use JPEG, PNG, WebP, GIF, TIFF, BMP, HEIC or AVIF."
        ) from None
    except InputError:
        raise
    except Exception as error:  # Decoders raise anything from OSError to struct.error.
        raise InputError(f"The image is damaged or cut short: {error}") from error


def _read(file: Image.Image, min_side: int) -> Picture:
    width, height = file.size
    with _one_huge_image if width * height > _HUGE_PIXELS else _one_for_each_core:
        file.draft(None, (min_side, min_side))
        file.load()
        image = _shrunk(file, max(1, min(file.size) // min_side))
    image = _to_srgb(image, file.info.get("icc_profile"))
    orientation, exif = _read_exif(file)  # After loading, which has already turned a TIFF.
    if orientation in _TURNS:
        image = image.transpose(_TURNS[orientation])
        width, height = (height, width) if orientation >= 5 else (width, height)
    image.info.clear()
    kind = "JPEG" if file.format == "MPO" else str(file.format)
    return Picture(image, width, height, f"image/{kind.lower()}", exif)


def _shrunk(file: Image.Image, factor: int) -> Image.Image:
    """Convert and shrink in strips, so that a huge image is in memory only once."""
    peak = 255.0
    if file.mode.startswith(("I", "F")):
        brightest = float(np.nanmax(np.asarray(file))) if file.mode in ("I", "F") else 65535
        peak = next((top for top in (1.0, 255.0, 65535.0) if brightest <= top), brightest)
    rows = max(1, _STRIP_PIXELS // file.width // factor) * factor
    result = None
    for top in range(0, file.height, rows):
        whole = rows >= file.height
        strip = file if whole else file.crop((0, top, file.width, min(top + rows, file.height)))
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


def _to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if profile:
        with suppress(ImageCms.PyCMSError, OSError, TypeError, ValueError):
            source = io.BytesIO(profile)
            image = ImageCms.profileToProfile(image, source, _SRGB, outputMode="RGB") or image
    return image if image.mode == "RGB" else image.convert("RGB")


def _read_exif(file: Image.Image) -> tuple[int, dict[str, str]]:
    orientation, facts = 1, {}
    with suppress(Exception):  # A damaged block must not cost the photo.
        tags = file.getexif()
        orientation = int(tags.get(ExifTags.Base.Orientation, 1))
        for name, tag in (("make", ExifTags.Base.Make), ("model", ExifTags.Base.Model)):
            if isinstance(value := tags.get(tag), str):
                facts[name] = "".join(filter(str.isprintable, value)).strip()[:200]
        taken = tags.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
        stamp = str(taken or tags.get(ExifTags.Base.DateTime))[:19]
        facts["date"] = datetime.strptime(stamp, "%Y:%m:%d %H:%M:%S").isoformat()
    return orientation, facts
