"""A stored thumbnail is a JPEG and its checksum, since a damaged JPEG often still decodes."""

import zlib

_END_OF_JPEG = b"\xff\xd9"


def sealed(jpeg: bytes) -> bytes:
    return jpeg + b"%08x" % zlib.crc32(jpeg)


def unsealed(stored: bytes) -> bytes | None:
    """None if it is damaged.

    >>> unsealed(sealed(b"jpeg")), unsealed(b"J" + sealed(b"jpeg")[1:])
    (b'jpeg', None)
    """
    if is_bare(stored):
        return stored
    return stored[:-8] if len(stored) > 8 and sealed(stored[:-8]) == stored else None


def is_bare(stored: bytes) -> bool:
    """Whether it is from before thumbnails had a checksum."""
    return stored.endswith(_END_OF_JPEG)
