"""The catalogue's rows, as values."""

import json
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple, TypeVar

import numpy as np

from crosslens_index.arrays import Arrays
from crosslens_index.catalogue.schema import Kind


@dataclass(frozen=True, kw_only=True)
class Item:
    kind: ClassVar[Kind]
    id: str
    sha256: str
    metadata: dict[str, Any] = field(default_factory=dict)
    pk: int = 0  # Until it is stored.
    version: int = 0

    def is_same(self, other: "Item | None") -> bool:
        """To Python, 1, 1.0 and True are equal. To a user's JSON they aren't."""
        spelt = (json.dumps(own.metadata, sort_keys=True) for own in (self, other or self))
        return self == other and len(set(spelt)) == 1


@dataclass(frozen=True, kw_only=True)
class ImageItem(Item):
    kind = "images"
    name: str
    file: dict[str, Any] = field(default_factory=dict)  # Empty for precomputed features.
    exif: dict[str, Any] = field(default_factory=dict)
    facts: dict[str, Any] | None = None

    @property
    def is_video(self) -> bool:
        return str(self.file.get("type")).startswith("video/")


@dataclass(frozen=True, kw_only=True)
class TextItem(Item):
    kind = "texts"
    text: str
    image_pk: int | None = None
    image_id: str | None = None  # Read from its image.
    from_file: bool = False


AnItem = TypeVar("AnItem", bound=Item)
ITEM_TYPES: dict[Kind, type[Item]] = {"images": ImageItem, "texts": TextItem}


@dataclass(frozen=True)
class Location:
    """Where an image's bytes are. With no source, it is an upload."""

    image_pk: int
    source_pk: int | None = None
    path: bytes | None = None
    stamp: str | None = None
    captions_hash: str | None = None
    sidecars: str | None = None


@dataclass(frozen=True)
class View:
    """What a model looks at. The `sha256` of a whole item's view is the item's."""

    sha256: str
    box: tuple[float, float, float, float] | None = None  # Of a part.
    at: float | None = None  # Of a frame, in seconds.


class ViewOfItem(NamedTuple):
    """What a prefilter's key stands for."""

    sha256: str
    item_pk: int
    id: str


@dataclass(frozen=True, eq=False)
class Representation:
    """What a model computed from a view."""

    vector: np.ndarray
    parts: Arrays
    precision: str
    region_vectors: np.ndarray | None = None  # A short vector for each region that is indexed.

    def indexed(self) -> Arrays:
        return {"vector": self.vector} | (
            {} if self.region_vectors is None else {"probes": self.region_vectors}
        )


class OcrLine(NamedTuple):
    """A line of text in a picture."""

    text: str
    box: tuple[float, float, float, float]


@dataclass(frozen=True)
class Source:
    pk: int
    name: str
    root: bytes
    caption_file: bytes | None = None
    scanned: float | None = None
    not_seen: int | None = None
    excludes: list[str] | None = None


@dataclass(frozen=True)
class Tombstone:
    """A folder's file that was deleted through the API."""

    source_pk: int
    path: bytes
    sha256: str
    stamp: str
    since: float | None = None  # When the file left that place, if it has.
    pk: int = 0


# Only a photo that is "gone" is ever dropped. Another folder has taken the place of one that is
# "replaced". One that is "unencoded" was offline when the collection moved to another model.
Reason = Literal["gone", "replaced", "unencoded"]


@dataclass(frozen=True)
class Missing:
    """A photo whose file isn't where it last was."""

    pk: int
    id: str
    sha256: str
    source_pk: int | None
    path: bytes
    stamp: str
    captions_hash: str | None
    reason: Reason
    since: float


@dataclass(frozen=True)
class State:
    collection: str
    sequence: int
    bundle: str | None
    images_fingerprint: str | None
    texts_fingerprint: str | None

    def fingerprint(self, kind: Kind) -> str | None:
        return self.images_fingerprint if kind == "images" else self.texts_fingerprint

    def vector_space(self, kind: Kind) -> str:
        """Two indexes with the same name for this hold the same keys and vectors."""
        return f"{self.collection}:{self.fingerprint(kind)}"
