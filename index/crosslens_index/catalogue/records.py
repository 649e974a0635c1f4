"""The catalogue's rows as immutable values."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple, TypeVar

import numpy as np

from crosslens_index.arrays import Arrays
from crosslens_index.catalogue.schema import Kind

REGION_VECTORS_KEY = "probes"  # Catalogues store the region vectors under this name.


@dataclass(frozen=True, kw_only=True)
class Item:
    kind: ClassVar[Kind]
    id: str
    sha256: str
    metadata: dict[str, Any] = field(default_factory=dict)
    pk: int = 0  # It is 0 until the item is stored.
    version: int = 0

    def is_same(self, other: "Item | None") -> bool:
        """Compare the metadata as JSON too, in which 1, 1.0 and true differ."""
        as_json = {json.dumps(item.metadata, sort_keys=True) for item in (self, other or self)}
        return self == other and len(as_json) == 1


@dataclass(frozen=True, kw_only=True)
class ImageItem(Item):
    kind = "images"
    name: str
    file: dict[str, Any] = field(default_factory=dict)  # Precomputed features have no file.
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
    image_id: str | None = None  # This is read from the image, and not stored.
    from_file: bool = False


AnItem = TypeVar("AnItem", bound=Item)
ITEM_TYPES: dict[Kind, type[Item]] = {"images": ImageItem, "texts": TextItem}


@dataclass(frozen=True)
class Location:
    """The place of an image's file. A location with no source is an upload."""

    image_pk: int
    source_pk: int | None = None
    path: bytes | None = None
    stamp: str | None = None
    captions_hash: str | None = None
    sidecars: str | None = None


@dataclass(frozen=True)
class View:
    """A model's input: a whole item, whose `sha256` it shares, or a tile or a video frame."""

    sha256: str
    box: tuple[float, float, float, float] | None = None  # A tile has this.
    at: float | None = None  # A frame has this time, in seconds.


class ViewOfItem(NamedTuple):
    """The view and the item that a prefilter's key stands for."""

    sha256: str
    item_pk: int
    id: str


@dataclass(frozen=True, eq=False)
class Representation:
    """The arrays that a model computed from a view."""

    vector: np.ndarray
    parts: Arrays
    precision: str
    region_vectors: np.ndarray | None = None  # Each indexed region has a short vector.

    def indexed(self) -> Arrays:
        """Return the arrays that the prefilters index, under their stored names."""
        regions = {} if self.region_vectors is None else {REGION_VECTORS_KEY: self.region_vectors}
        return {"vector": self.vector} | regions


class Packed(NamedTuple):
    """A representation as it is stored."""

    indexed: bytes
    parts: bytes
    precision: str


Represented = Mapping[View, Representation]


class OcrLine(NamedTuple):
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
    mounts: dict[str, list[int]] | None = None

    def file(self, path: bytes = b"") -> Path:
        """Return where a path in this source is on the disk. With none, that is its folder."""
        return Path(os.fsdecode(self.root), os.fsdecode(path))


@dataclass(frozen=True)
class Tombstone:
    """A folder's file that was deleted through the API."""

    source_pk: int | None
    path: bytes
    sha256: str
    stamp: str
    since: float | None = None  # This is when the file left that path, if it has.
    pk: int = 0


# "unencoded" means that a photo was offline when the collection moved to another model, so its file
# is still expected. Older catalogues have "replaced", which means the same as "gone".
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
        """Return a name that two indexes share only if their keys and vectors mean the same."""
        return f"{self.collection}:{self.fingerprint(kind)}"
