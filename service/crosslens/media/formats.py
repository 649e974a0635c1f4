"""Lists the formats that Crosslens reads, and the suffixes of their files."""

from pathlib import PurePosixPath

# Pillow may use only these readers, since some of its others run outside programs.
PILLOW_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "TIFF", "BMP", "HEIF", "AVIF")
FORMAT_NAMES = "JPEG, PNG, WebP, GIF, TIFF, BMP, HEIC, AVIF, JPEG XL or a camera's RAW"
SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .mpo .png .apng .webp .gif .tif .tiff .bmp .heic .heif .hif .avif .jxl "
    ".3fr .arw .cr2 .cr3 .crw .dcr .dng .erf .fff .iiq .k25 .kdc .mef .mos .mrw .nef .nrw .orf "
    ".ori .pef .raf .raw .rw2 .rwl .sr2 .srf .srw".split()
)
VIDEO_SUFFIXES = frozenset(
    ".3g2 .3gp .avi .flv .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .ogv .qt .webm .wmv".split()
)


def with_suffix_for(name: str, media_type: str) -> str:
    """Add the decoded type's suffix, unless the name has that of an image or a video.

    >>> with_suffix_for("a.exe", "image/png"), with_suffix_for("a.JPG", "image/jpeg")
    ('a.exe.png', 'a.JPG')
    """
    if PurePosixPath(name).suffix.lower() in SUFFIXES | VIDEO_SUFFIXES:
        return name
    return f"{name}.{media_type.partition('/')[2].removeprefix('x-')}"
