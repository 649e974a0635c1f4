"""Between the models' typed encodings and the catalogue's representations."""

from collections.abc import Iterable
from contextlib import suppress

from crosslens_errors import StorageError
from crosslens_index.catalogue import Reader, representations, views
from crosslens_index.catalogue.records import ImageItem, Representation
from crosslens_models.encodings import AnEncoding, Encoding, ImageEncoding


def as_representation(encoding: Encoding) -> Representation:
    parts = encoding.arrays()
    region_vectors = parts.pop("probes", None) if isinstance(encoding, ImageEncoding) else None
    return Representation(parts.pop("vector"), parts, encoding.precision, region_vectors)


def read_encodings(
    reader: Reader, encoding_type: type[AnEncoding], hashes: Iterable[str]
) -> dict[str, AnEncoding]:
    """Leaves out what is damaged."""
    found, encodings = (
        representations.read(reader, reader.state.fingerprint(encoding_type.kind), hashes),
        {},
    )
    for sha256, own in found.items():
        with suppress(TypeError, KeyError, ValueError):  # In a row that is too old for a checksum.
            encodings[sha256] = encoding_type.from_arrays(own.indexed() | own.parts, own.precision)
    return encodings


def read_image_encoding(reader: Reader, image: ImageItem) -> ImageEncoding:
    """That of its first view, which is the whole image."""
    first = [view.sha256 for view in views.of_item(reader, image).values()][:1]
    if not (found := read_encodings(reader, ImageEncoding, first)):
        raise StorageError(
            f"The vectors of the image {image.id!r} are damaged. `crosslens check` mends them."
        )
    return found[first[0]]
