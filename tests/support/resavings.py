"""Saves one picture in the ways that phones, scanners and editors do."""

import io

import numpy as np
import pillow_heif
from PIL import Image, ImageCms

from tests.support.photos import saved

pillow_heif.register_heif_opener()
T = Image.Transpose
# A camera stores the pixels turned like this, and the orientation tag turns them back.
STORED = {
    2: T.FLIP_LEFT_RIGHT,
    3: T.ROTATE_180,
    4: T.FLIP_TOP_BOTTOM,
    5: T.TRANSPOSE,
    6: T.ROTATE_90,
    7: T.TRANSVERSE,
    8: T.ROTATE_270,
}


def turned(image, orientation, kind="JPEG"):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = image.transpose(STORED[orientation]) if orientation in STORED else image
    return saved(stored, kind, exif=exif.tobytes())


def with_swapped_primaries(image):
    """Red and blue trade places in both the pixels and the profile, so it looks the same."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    profile = profile.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    return saved(Image.merge("RGB", image.split()[::-1]), "PNG", icc_profile=profile)


def sixteen_bit_colour(image):
    import tifffile

    file = io.BytesIO()
    tifffile.imwrite(file, np.asarray(image).astype(np.uint16) * 257, photometric="rgb")
    return file.getvalue()


def with_a_second_frame(kind):
    return lambda image: saved(image, kind, save_all=True, append_images=[image.rotate(180)])


RESAVINGS = {
    **{f"orientation {n}": lambda image, n=n: turned(image, n) for n in range(1, 9)},
    **{
        f"turned {k}": lambda image, k=k: turned(image, 6, k)
        for k in ("PNG", "WEBP", "TIFF", "HEIF", "AVIF")
    },
    **{f"two frames {k}": with_a_second_frame(k) for k in ("MPO", "GIF", "WEBP", "TIFF", "PNG")},
    "progressive": lambda image: saved(image, progressive=True),
    "CMYK": lambda image: saved(image.convert("CMYK")),
    "CMYK TIFF": lambda image: saved(image.convert("CMYK"), "TIFF"),
    "palette": lambda image: saved(image.quantize(), "PNG"),
    "alpha": lambda image: saved(image.convert("RGBA"), "PNG"),
    "BMP": lambda image: saved(image, "BMP"),
    "16-bit": sixteen_bit_colour,
    "profile": with_swapped_primaries,
    "broken profile": lambda image: saved(image, icc_profile=b"junk" * 50),
    "broken EXIF": lambda image: saved(image, exif=b"Exif\0\0II*\0\xff\xff\xff\x7fjunk"),
}
