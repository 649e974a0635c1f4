"""What the models make of one image or one text.

An array is stored under its field's name, so a renamed field needs an entry in `_STORED_NAMES`.
In the shapes, k counts an image's regions and n a text's words.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, Self, TypeVar, overload

import numpy as np

from crosslens_models.language.parsed_query import AS_JSON, ParsedQuery

_STORED_NAMES = {"region_vectors": "probes"}
_FIELD_NAMES = {stored: name for name, stored in _STORED_NAMES.items()}


def _as_fields(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {_FIELD_NAMES.get(name, name): array for name, array in arrays.items()}


@dataclass(frozen=True, kw_only=True, eq=False)
class ArrayRecord:
    def arrays(self) -> dict[str, np.ndarray]:
        """Return the arrays by their stored names."""
        return {
            _STORED_NAMES.get(name, name): value
            for name, value in vars(self).items()
            if isinstance(value, np.ndarray)
        }


@dataclass(frozen=True, kw_only=True, eq=False)
class _Regions(ArrayRecord):
    """Describes the regions to people. Precomputed features may lack any of these."""

    boxes: np.ndarray | None = None  # (k, 4), from 0 to 1.
    scores: np.ndarray | None = None  # (k,)
    labels: np.ndarray | None = None  # (k, 2): an object's class and an attribute's.


@dataclass(frozen=True, kw_only=True, eq=False)
class Detections(_Regions):
    """A detector's output, which is an image encoder's input."""

    features: np.ndarray  # (k, width)
    vector: np.ndarray | None = None  # The global vector, if the detector has one.


@dataclass(frozen=True, kw_only=True, eq=False)
class ImageEncoding(_Regions):
    kind: ClassVar[Literal["images"]] = "images"
    precision: str  # The precision that the backbone ran in.
    vector: np.ndarray  # The unit vector that the prefilter searches.
    regions: np.ndarray  # (k, width), or (k, members, width) for SCAN.
    gram: np.ndarray | None = None  # (k, k, members): SCAN's Gram matrices.
    hubness: np.ndarray | None = None
    region_vectors: np.ndarray | None = None  # The most diverse regions, for the region index.

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], precision: str) -> Self:
        return cls(**_as_fields(arrays), precision=precision)


@dataclass(frozen=True, eq=False)
class ImageStack(Sequence[ImageEncoding]):
    """Encodings of one shape, with one array for each name.

    A search scores hundreds of images, and to make an object for each would take longer than that.
    """

    arrays: Mapping[str, np.ndarray]
    precisions: Sequence[str]

    def __len__(self) -> int:
        return len(self.precisions)

    @overload
    def __getitem__(self, rows: int) -> ImageEncoding: ...
    @overload
    def __getitem__(self, rows: slice) -> "ImageStack": ...
    def __getitem__(self, rows: int | slice) -> "ImageEncoding | ImageStack":
        arrays = {name: array[rows, ...] for name, array in self.arrays.items()}
        if isinstance(rows, slice):
            return ImageStack(arrays, self.precisions[rows])
        return ImageEncoding.from_arrays(arrays, self.precisions[rows])


@dataclass(frozen=True, kw_only=True, eq=False)
class _Words(ArrayRecord):
    spans: np.ndarray  # (n, 2), in the original text. Those of markers such as <start> are empty.
    truncated: bool


@dataclass(frozen=True, kw_only=True, eq=False)
class TextInputs(_Words):
    """A text encoder's input."""

    token_ids: np.ndarray
    word_of_token: np.ndarray | None = None  # Where a word may be several tokens.
    frozen: np.ndarray | None = None  # The output of the frozen backbone, if there is one.


@dataclass(frozen=True, kw_only=True, eq=False)
class TextEncoding(_Words):
    kind: ClassVar[Literal["texts"]] = "texts"
    precision: str
    vector: np.ndarray
    # (n, width), or (n, members, width) for SCAN. `things` has the description, then each thing.
    words: np.ndarray
    weights: np.ndarray | None = None  # (n,): each word's share of the score.
    hubness: np.ndarray | None = None
    # Only the `fused` model has these two.
    sentence: np.ndarray | None = None  # The whole text, in the words' space.
    agreement: np.ndarray | None = None
    # Only the `things` model has the rest.
    parsed: ParsedQuery | None = None
    description: np.ndarray | None = None  # The vector of the parsed query's description.
    # Each row of `words` has a bias, and then flags: it has modifiers, has adjectives, was taught.
    biases: np.ndarray | None = None
    rivals: np.ndarray | None = None  # Each row has the numbers of its noun's rivals.
    attributes: np.ndarray | None = None  # Each row has 1 for its attributes, and -1 for rivals.
    region_vectors: np.ndarray | None = None  # The things to look up in the region index.

    @property
    def is_list(self) -> bool:
        return self.parsed is not None and self.parsed.is_list

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = super().arrays() | {"truncated": np.array(self.truncated)}
        if self.parsed:
            arrays["reading"] = np.frombuffer(AS_JSON.dump_json(self.parsed), np.uint8)
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], precision: str) -> Self:
        fields = _as_fields(arrays)
        truncated, as_json = bool(fields.pop("truncated")), fields.pop("reading", None)
        parsed = None if as_json is None else AS_JSON.validate_json(as_json.tobytes())
        return cls(truncated=truncated, parsed=parsed, precision=precision, **fields)


Encoding = ImageEncoding | TextEncoding
AnEncoding = TypeVar("AnEncoding", ImageEncoding, TextEncoding)


def vectors_of(encodings: Sequence[Encoding]) -> np.ndarray:
    if isinstance(encodings, ImageStack):
        return encodings.arrays["vector"]
    return np.array([encoding.vector for encoding in encodings])
