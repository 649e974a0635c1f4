"""Decodes a TIFF of floating-point samples through OpenCV. Pillow reads only some grey ones."""

from contextlib import suppress

import numpy as np
from PIL import Image
from PIL.ExifTags import Base

from crosslens.media.limits import Limits
from crosslens.media.pixels import OpenedImage, peak_of
from crosslens_errors import InputError

_FLOAT, _BYTES_PER_SAMPLE = 3, 20


def is_float_tiff(tags: Image.Exif) -> bool:
    with suppress(Exception):  # Pillow parses a tag only when it is asked for.
        return _FLOAT in np.ravel(tags[Base.SampleFormat]) and tags[Base.BitsPerSample] != 32
    return False


def open_float_tiff(data: bytes, tags: Image.Exif, limits: Limits) -> OpenedImage:
    import cv2

    if min(np.ravel(tags[Base.BitsPerSample])) < 32:
        raise InputError(
            "The TIFF has floats of under 32 bits, which can't be read. Save it with 32."
        )
    width, height = tags[Base.ImageWidth], tags[Base.ImageLength]
    limits.check_sides(width, height)
    samples = width * height * tags.get(Base.SamplesPerPixel, 1)
    with limits.reserve(len(data) + samples * _BYTES_PER_SAMPLE):
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
        if pixels is None or pixels.dtype.kind != "f":
            raise OSError("its floating-point samples can't be read")
        pixels = np.nan_to_num(pixels[..., 2::-1] if pixels.ndim == 3 else pixels, copy=False)
        levels = (pixels * (255 / peak_of(float(pixels.max()))) + 0.5).clip(0, 255)
        file = Image.fromarray(levels.astype(np.uint8))
    file.info["icc_profile"] = tags.get(Base.InterColorProfile)
    return OpenedImage(file, "image/tiff", orientation=1, exif=tags)  # OpenCV has turned it.
