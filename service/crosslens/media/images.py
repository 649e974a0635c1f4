"""Turns an image file into an upright sRGB picture of a workable size."""

import io
import math
import warnings
from dataclasses import dataclass, field
from typing import IO

from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from crosslens.media.exif import Camera
from crosslens.media.file_metadata import FileMetadata
from crosslens.media.formats import FORMAT_NAMES
from crosslens.media.limits import Limits, peak_memory
from crosslens.media.opening import load_pixels, open_image
from crosslens.media.pixels import OpenedImage, codes_to_srgb, profile_to_srgb, shrink
from crosslens.media.tags import orientation_of, read_tags
from crosslens.media.tiles import Box as Box
from crosslens.media.tiles import thumbnail_box
from crosslens_errors import InputError

warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")  # Damaged EXIF is normal.

THUMBNAIL_SIDE = 448
_DEFAULT_LIMITS, _MAX_KEPT_PIXELS = Limits(), 16_000_000
_SIDEWAYS = range(5, 9)  # These EXIF orientations exchange width and height.
_VIDEO_SIGNATURES = (4, b"ftyp"), (4, b"moov"), (8, b"AVI "), (0, b"\x1aE\xdf\xa3")


@dataclass(frozen=True)
class Picture:
    image: Image.Image  # It is upright RGB, and may be smaller than the original.
    width: int  # The width and the height are those of the upright original.
    height: int
    media_type: str
    exif: Camera
    metadata: FileMetadata = field(default_factory=FileMetadata)
    duration: float | None = None  # A video has a duration and a frame's time, in seconds.
    at: float | None = None

    def part(self, box: Box) -> Image.Image:
        """Crop the image to the box, and keep at least one pixel."""
        (x1, y1, x2, y2), (width, height) = box, self.image.size
        left, top = min(int(x1 * width), width - 1), min(int(y1 * height), height - 1)
        right, bottom = max(round(x2 * width), left + 1), max(round(y2 * height), top + 1)
        return self.image.crop((left, top, right, bottom))

    def thumbnail(self, box: Box | None = None) -> bytes:
        return as_jpeg(self.part(box or thumbnail_box(self.width, self.height)), THUMBNAIL_SIDE)


def as_jpeg(image: Image.Image, max_side: int) -> bytes:
    """Shrink the image in place, and encode it."""
    image.thumbnail((max_side, max_side))
    image.save(file := io.BytesIO(), "JPEG", quality=82)
    return file.getvalue()


def decode(
    stream: IO[bytes], min_side: int | None = THUMBNAIL_SIDE, limits: Limits = _DEFAULT_LIMITS
) -> Picture:
    """Read the first frame, shrunk by a whole factor that keeps both sides at least `min_side`.

    If that would leave over 16 megapixels, it is shrunk further. With no `min_side`, it never is.
    """
    if not (file_size := stream.seek(0, io.SEEK_END)):
        raise InputError("The file is empty.")
    stream.seek(0)
    try:
        opened = open_image(stream, file_size, min_side, limits)
        with opened.file:
            return _read_picture(opened, file_size, min_side, limits)
    except UnidentifiedImageError:
        stream.seek(0)
        head = stream.read(12)
        message = f"The file is not an image that can be read. Use {FORMAT_NAMES}."
        if any(head.startswith(signature, offset) for offset, signature in _VIDEO_SIGNATURES):
            message += " A video is read only in an indexed folder."
        raise InputError(message) from None
    except InputError:
        raise
    except Exception as error:  # Decoders raise anything from OSError to struct.error.
        cause = error.args[0].decode() if error.args and type(error.args[0]) is bytes else error
        raise InputError(f"The image is damaged or cut short: {cause}") from error


def decode_image(file: IO[bytes], min_side: int | None) -> Image.Image:
    return decode(file, min_side).image


def _read_picture(
    opened: OpenedImage, file_size: int, min_side: int | None, limits: Limits
) -> Picture:
    file, colours, factor = opened.file, opened.colours, 1
    limits.check_sides(*file.size)
    left, top, right, bottom = opened.crop or (0, 0, *file.size)
    width, height, full_pixels = right - left, bottom - top, math.prod(file.size)
    if min_side:
        file.draft(None, (min_side, min_side))
        min_factor = math.ceil(math.sqrt(file.width * file.height / _MAX_KEPT_PIXELS))
        factor = max(min(width, height, *file.size) // min_side, min_factor)
    with limits.reserve(peak_memory(file, full_pixels, file_size, factor)):
        # Pillow turns a TIFF as it loads it, and pillow-heif a HEIC. Faces must follow them.
        turned = orientation_of(opened) if file.format == "TIFF" else None
        load_pixels(file)
        image = shrink(file.crop(opened.crop) if opened.crop else file, factor)
        (camera, metadata), in_tags = read_tags(opened), orientation_of(opened)
        metadata.orientation = turned or file.info.get("original_orientation") or in_tags
        orientation = opened.orientation or in_tags
        profile = file.info.get("icc_profile")
        file.im = Image.new("L", (1, 1)).im  # Free the pixels. `close` would close the stream.
    if colours and (colours.is_hdr or not profile):
        image = codes_to_srgb(image, colours)
    else:
        image = profile_to_srgb(image, profile)
    image.getexif()[ExifTags.Base.Orientation] = orientation
    ImageOps.exif_transpose(image, in_place=True)
    size = opened.size or ((height, width) if orientation in _SIDEWAYS else (width, height))
    image.info.clear()
    return Picture(image, *size, opened.media_type, camera, metadata)
