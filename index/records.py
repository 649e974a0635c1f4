"""The catalogue's rows, as values."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from index.schema import Kind


@dataclass(frozen=True, kw_only=True)
class Item:
    kind: ClassVar[Kind]
    id: str
    sha256: str
    metadata: dict[str, Any] = field(default_factory=dict)
    pk: int = 0  # Until it is stored.
    version: int = 0

    def fields(self) -> dict[str, Any]:
        """What filters, sorting and grouping can name."""
        return {"id": self.id, "metadata": self.metadata}

    def value(self, name: str) -> Any:
        found: Any = self.fields()
        for key in name.split("."):
            found = found.get(key) if isinstance(found, dict) else None
        return found


@dataclass(frozen=True, kw_only=True)
class ImageItem(Item):
    kind = "images"
    name: str
    file: dict[str, Any] = field(default_factory=dict)  # Empty for precomputed features.
    exif: dict[str, Any] = field(default_factory=dict)
    uploaded: bool = False
    source_pk: int | None = None
    path: bytes | None = None
    stamp: str | None = None
    captions_hash: str | None = None

    def fields(self) -> dict[str, Any]:
        return {**super().fields(), "file": self.file, "exif": self.exif}


@dataclass(frozen=True, kw_only=True)
class TextItem(Item):
    kind = "texts"
    text: str
    image_pk: int | None = None
    image_id: str | None = None  # Read from its image.
    from_file: bool = False


@dataclass(frozen=True)
class Source:
    pk: int
    name: str
    root: bytes


@dataclass(frozen=True)
class Tombstone:
    source_pk: int
    path: bytes
    sha256: str
    stamp: str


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
