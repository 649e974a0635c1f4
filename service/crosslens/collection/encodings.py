"""Converts between the models' typed encodings and the catalogue's representations."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, Self

from more_itertools import chunked

from crosslens.inference.turns import give_way
from crosslens_errors import StorageError
from crosslens_index.catalogue import Reader, representations, views
from crosslens_index.catalogue.records import REGION_VECTORS_KEY, ImageItem, Packed, Representation
from crosslens_index.catalogue.schema import Kind
from crosslens_models.encodings import AnEncoding, Encoding, ImageEncoding, ImageStack, TextEncoding

_READ_AT_ONCE = 400
_WRONG_NAMES = TypeError, KeyError, ValueError  # An old row has no checksum to fail.


class Encodings(NamedTuple):
    """Some views' encodings, in the form that a model scores."""

    row_of: Mapping[str, int]  # It maps a view's hash to its place among the `items`.
    items: Sequence[Encoding]

    @classmethod
    def of(cls, by_hash: Mapping[str, Encoding]) -> Self:
        return cls({sha256: row for row, sha256 in enumerate(by_hash)}, list(by_hash.values()))


def as_representation(encoding: Encoding) -> Representation:
    parts = encoding.arrays()
    region_vectors = (
        parts.pop(REGION_VECTORS_KEY, None) if isinstance(encoding, ImageEncoding) else None
    )
    return Representation(parts.pop("vector"), parts, encoding.precision, region_vectors)


def read_packed(reader: Reader, kind: Kind, hashes: Iterable[str]) -> dict[str, Packed]:
    rows: dict[str, Packed] = {}
    for batch in chunked(hashes, _READ_AT_ONCE):
        give_way()
        rows |= representations.read_packed(reader, reader.state.fingerprint(kind), batch)
    return rows


def _unpacked(encoding_type: type[AnEncoding], rows: Mapping[str, Packed]) -> dict[str, AnEncoding]:
    encodings = {}
    for batch in chunked(rows.items(), _READ_AT_ONCE):
        give_way()
        for sha256, stored in representations.unpacked(dict(batch)).items():
            with suppress(*_WRONG_NAMES):
                arrays = stored.indexed() | stored.parts
                encodings[sha256] = encoding_type.from_arrays(arrays, stored.precision)
    return encodings


def read_encodings(
    reader: Reader, encoding_type: type[AnEncoding], hashes: Iterable[str]
) -> dict[str, AnEncoding]:
    """Return the stored encodings by hash, without those that are damaged."""
    return _unpacked(encoding_type, read_packed(reader, encoding_type.kind, hashes))


def unpack_for_scoring(kind: Kind, rows: Mapping[str, Packed]) -> Encodings:
    """Leave out the damaged rows. The images may lack their region vectors."""
    if kind == "texts":
        return Encodings.of(_unpacked(TextEncoding, rows))
    if arrays := representations.stacked(rows.values()):
        with suppress(*_WRONG_NAMES):
            stack = ImageStack(arrays, [row.precision for row in rows.values()])
            stack[0]  # This checks the arrays' names.
            return Encodings({sha256: row for row, sha256 in enumerate(rows)}, stack)
    return Encodings.of(_unpacked(ImageEncoding, rows))


def read_image_encoding(reader: Reader, image: ImageItem) -> ImageEncoding:
    """Return the encoding of the image's first view, which is the whole image."""
    first = [view.sha256 for view in views.of_item(reader, image).values()][:1]
    if not (encodings := read_encodings(reader, ImageEncoding, first)):
        raise StorageError(
            f"The vectors of the image {image.id!r} are damaged. `crosslens check` mends them."
        )
    return encodings[first[0]]
