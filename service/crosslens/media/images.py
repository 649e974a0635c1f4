"""Turns an image file into an upright sRGB picture of a workable size."""

import io
import math
import warnings
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO

from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from crosslens.media.decoders.colours import in_srgb
from crosslens.media.decoders.jpeg import load_to_its_end
from crosslens.media.decoders.limits import Limits, memory_to_read
from crosslens.media.decoders.opened import Opened
from crosslens.media.decoders.opening import open_image
from crosslens.media.decoders.pixels import shrunk, to_srgb
from crosslens.media.evidence import Evidence
from crosslens.media.exif import read_exif
from crosslens.media.formats import FORMAT_NAMES
from crosslens.media.tiles import Box as Box
from crosslens.media.tiles import shown_part
from crosslens.media.xmp import read_xmp
from crosslens_errors import InputError

warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")  # Damaged EXIF is normal.

THUMBNAIL_SIDE = 448

_USUAL_LIMITS, _MOST_KEPT_PIXELS = Limits(), 16_000_000
_SIDEWAYS = range(5, 9)  # The orientations that exchange width and height.
_VIDEO_MARKS = (4, b"ftyp"), (4, b"moov"), (8, b"AVI "), (0, b"\x1aE\xdf\xa3")


@dataclass(frozen=True)
class Picture:
    image: Image.Image  # Upright RGB, perhaps smaller than the original.
    width: int  # Of the upright original.
    height: int
    media_type: str
    exif: dict[str, str]
    evidence: Evidence = field(default_factory=Evidence)
    duration: float | None = None  # Of a video, in seconds.
    at: float | None = None  # The moment of the frame that stands for it.

    def part(self, box: Box) -> Image.Image:
        """At least one pixel."""
        (x1, y1, x2, y2), (width, height) = box, self.image.size
        left, top = min(int(x1 * width), width - 1), min(int(y1 * height), height - 1)
        right, bottom = max(round(x2 * width), left + 1), max(round(y2 * height), top + 1)
        return self.image.crop((left, top, right, bottom))

    def thumbnail(self, box: Box | None = None) -> bytes:
        return as_jpeg(self.part(box or shown_part(self.width, self.height)), THUMBNAIL_SIDE)


def as_jpeg(image: Image.Image, most_side: int) -> bytes:
    """It shrinks the image that it is given."""
    image.thumbnail((most_side, most_side))
    image.save(file := io.BytesIO(), "JPEG", quality=82)
    return file.getvalue()


def decode(
    stream: IO[bytes], min_side: int | None = THUMBNAIL_SIDE, limits: Limits = _USUAL_LIMITS
) -> Picture:
    """Read the first frame, shrunk by a whole factor that keeps both sides at least `min_side`.

    If that would leave over 16 megapixels, it is shrunk further. With no `min_side`, it never is.
    """
    if not (size := stream.seek(0, io.SEEK_END)):
        raise InputError("The file is empty.")
    stream.seek(0)
    try:
        opened = open_image(stream, size, min_side, limits)
        with opened.file:
            return _read(opened, size, min_side, limits)
    except UnidentifiedImageError:
        stream.seek(0)
        head = stream.read(12)
        may_be_video = any(head.startswith(mark, at) for at, mark in _VIDEO_MARKS)
        hint = " A video is read only in an indexed folder." * may_be_video
        raise InputError(
            f"The file is not an image that can be read. Use {FORMAT_NAMES}.{hint}"
        ) from None
    except InputError:
        raise
    except Exception as error:  # Decoders raise anything from OSError to struct.error.
        cause = error.args[0].decode() if error.args and type(error.args[0]) is bytes else error
        raise InputError(f"The image is damaged or cut short: {cause}") from error


def decode_image(file: IO[bytes], min_side: int | None) -> Image.Image:
    """Decodes only the pixels, for a caller that needs nothing else of the file."""
    return decode(file, min_side).image


def _read(opened: Opened, size: int, min_side: int | None, limits: Limits) -> Picture:
    file, factor = opened.file, 1
    limits.check_sides(*file.size)
    (left, top, right, bottom), pixels = opened.crop or (0, 0, *file.size), math.prod(file.size)
    width, height = right - left, bottom - top
    if min_side:
        file.draft(None, (min_side, min_side))
        at_least = math.ceil(math.sqrt(file.width * file.height / _MOST_KEPT_PIXELS))
        factor = max(min(width, height, *file.size) // min_side, at_least)
    with limits.room_for(memory_to_read(file, pixels, size, factor)):
        load_to_its_end(file) if file.format in ("JPEG", "MPO") else file.load()
        image = shrunk(file.crop(opened.crop) if opened.crop else file, factor)
        orientation, exif, evidence = _facts(opened)  # After loading, which has turned a TIFF.
        profile, colours = file.info.get("icc_profile"), opened.colours
        file.im = Image.new("L", (1, 1)).im  # Frees the pixels. `close` would close the stream.
    has_codes = colours and (colours.is_hdr or not profile)
    image = in_srgb(image, colours) if colours and has_codes else to_srgb(image, profile)
    image.getexif()[ExifTags.Base.Orientation] = orientation
    ImageOps.exif_transpose(image, in_place=True)
    width, height = opened.size or (
        (height, width) if orientation in _SIDEWAYS else (width, height)
    )
    image.info.clear()
    return Picture(image, width, height, opened.media_type, exif, evidence)


def _facts(opened: Opened) -> tuple[int, dict[str, str], Evidence]:
    orientation, tags = 1, Image.Exif()
    with suppress(Exception):  # A damaged block must not cost the photo.
        tags = opened.exif or opened.file.getexif()
        orientation = int(tags.get(ExifTags.Base.Orientation, 1))
    exif, evidence = read_exif(tags)
    xmp = opened.xmp or opened.file.info.get("xmp")
    with suppress(Exception):
        xmp = xmp or tags.get(ExifTags.Base.XMLPacket)
    with suppress(InputError):
        evidence = evidence.over(read_xmp(xmp, "xmp")) if isinstance(xmp, bytes) else evidence
    return opened.orientation or orientation, exif, evidence
