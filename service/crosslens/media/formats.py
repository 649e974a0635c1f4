"""The formats that are read, and the endings of their files."""

from pathlib import PurePosixPath

# An allow-list, since some of Pillow's other readers run outside programs.
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "TIFF", "BMP", "HEIF", "AVIF")
FORMAT_NAMES = "JPEG, PNG, WebP, GIF, TIFF, BMP, HEIC, AVIF, JPEG XL or a camera's RAW"


def _endings(names: str) -> frozenset[str]:
    return frozenset(f".{name}" for name in names.split())


SUFFIXES = _endings(
    "jpg jpeg jpe jfif mpo png apng webp gif tif tiff bmp heic heif hif avif jxl "
    "3fr arw cr2 cr3 crw dcr dng erf fff iiq k25 kdc mef mos mrw nef nrw orf ori pef raf raw rw2 "
    "rwl sr2 srf srw"
)
VIDEO_SUFFIXES = _endings("3g2 3gp avi flv m2ts m4v mkv mov mp4 mpeg mpg mts ogv qt webm wmv")


def with_its_ending(name: str, media_type: str) -> str:
    """The type is the decoded one, never the name's, and a saved file must have an ending.

    >>> with_its_ending("a.exe", "image/png"), with_its_ending("a.JPG", "image/jpeg")
    ('a.exe.png', 'a.JPG')
    """
    if PurePosixPath(name).suffix.lower() in SUFFIXES | VIDEO_SUFFIXES:
        return name
    return f"{name}.{media_type.partition('/')[2].removeprefix('x-')}"
