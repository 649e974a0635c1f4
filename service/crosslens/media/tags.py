"""Joins a picture's EXIF, XMP and IPTC in the order of the Metadata Working Group."""

from contextlib import suppress
from functools import reduce

from PIL import Image
from PIL.ExifTags import Base

from crosslens.media.exif import Camera, read_exif, read_windows_tags, values_of
from crosslens.media.file_metadata import FileMetadata
from crosslens.media.iptc import MAX_KEYWORD_BYTES, Iptc, png_profile, read_iptc
from crosslens.media.pixels import OpenedImage
from crosslens.media.xmp import read_xmp
from crosslens_errors import InputError

_EXTENDED_XMP = b"http://ns.adobe.com/xmp/extension/\0"


def _xmp_of(opened: OpenedImage, exif: Image.Exif) -> FileMetadata:
    file, metadata = opened.file, FileMetadata()
    in_exif = values_of(exif, None, [Base.XMLPacket]).get(Base.XMLPacket)
    main = opened.xmp or file.info.get("xmp") or in_exif or png_profile(file, "xmp")
    # What doesn't fit in a JPEG's segment follows in others, each after 40 bytes that place it.
    segments = (data for _, data in getattr(file, "applist", ()) if data.startswith(_EXTENDED_XMP))
    extended = b"".join(data[len(_EXTENDED_XMP) + 40 :] for data in sorted(segments))
    for data in main, extended:
        if data and isinstance(data, bytes):
            with suppress(InputError):
                metadata = metadata.with_fallback(read_xmp(data, "xmp"))
    return metadata


def _joined(xmp: FileMetadata, iptc: Iptc) -> FileMetadata:
    """IPTC cuts a long text short, so the XMP's stands if it only goes on from there."""
    old, cut = iptc.metadata, {word.encode()[:MAX_KEYWORD_BYTES] for word in xmp.keywords}
    old.keywords = [word for word in old.keywords if word.encode() not in cut]
    if not iptc.is_newer_than_xmp:
        return xmp.with_fallback(old)
    if old.description and (xmp.description or "").startswith(old.description):
        old.description = xmp.description
    return old.with_fallback(xmp.model_copy(update={"dates": {}, "description": None}))


def read_tags(opened: OpenedImage) -> tuple[Camera, FileMetadata]:
    """Damaged tags don't cost the photo."""
    file, exif, iptc = opened.file, Image.Exif(), Iptc(FileMetadata(), False)
    with suppress(Exception):
        exif = opened.exif or file.getexif()
    with suppress(Exception):
        iptc = read_iptc(file, exif)
    camera, of_exif = read_exif(exif)
    of_png = FileMetadata.of({}, None, file.info.get("Title"), file.info.get("Description"))
    sources = of_exif, _joined(_xmp_of(opened, exif), iptc), read_windows_tags(exif), of_png
    metadata = reduce(FileMetadata.with_fallback, sources)
    metadata.rating = sources[1].rating or metadata.rating  # Editors update only the XMP's.
    return camera, metadata


def orientation_of(opened: OpenedImage) -> int:
    with suppress(Exception):
        return int((opened.exif or opened.file.getexif())[Base.Orientation])
    return 1
