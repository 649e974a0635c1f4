"""Converts between the models' typed encodings and the catalogue's representations."""

from collections.abc import Iterable
from contextlib import suppress

from more_itertools import chunked

from crosslens.inference.turns import give_way
from crosslens_errors import StorageError
from crosslens_index.catalogue import Reader, representations, views
from crosslens_index.catalogue.records import REGION_VECTORS_KEY, ImageItem, Representation
from crosslens_models.encodings import AnEncoding, Encoding, ImageEncoding

_READ_AT_ONCE = 400


def as_representation(encoding: Encoding) -> Representation:
    parts = encoding.arrays()
    region_vectors = (
        parts.pop(REGION_VECTORS_KEY, None) if isinstance(encoding, ImageEncoding) else None
    )
    return Representation(parts.pop("vector"), parts, encoding.precision, region_vectors)


def read_encodings(
    reader: Reader, encoding_type: type[AnEncoding], hashes: Iterable[str]
) -> dict[str, AnEncoding]:
    """Return the stored encodings by hash, without those that are damaged."""
    fingerprint, encodings = reader.state.fingerprint(encoding_type.kind), {}
    for batch in chunked(hashes, _READ_AT_ONCE):
        give_way()
        for sha256, stored in representations.read(reader, fingerprint, batch).items():
            with suppress(TypeError, KeyError, ValueError):  # An old row has no checksum to fail.
                arrays = stored.indexed() | stored.parts
                encodings[sha256] = encoding_type.from_arrays(arrays, stored.precision)
    return encodings


def read_image_encoding(reader: Reader, image: ImageItem) -> ImageEncoding:
    """Return the encoding of the image's first view, which is the whole image."""
    first = [view.sha256 for view in views.of_item(reader, image).values()][:1]
    if not (encodings := read_encodings(reader, ImageEncoding, first)):
        raise StorageError(
            f"The vectors of the image {image.id!r} are damaged. `crosslens check` mends them."
        )
    return encodings[first[0]]
