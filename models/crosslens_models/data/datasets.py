"""Photos with captions, or their precomputed features, for training and evaluation."""

import hashlib
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import IO

from PIL import Image

from crosslens_errors import InputError
from crosslens_models.data.sequences import LazyItems
from crosslens_models.encodings import Detections, ImageEncoding

# It takes a file, and the least side in pixels that is needed or None for the full size.
Decoder = Callable[[IO[bytes], int | None], Image.Image]


@dataclass(frozen=True)
class Dataset:
    names: list[str]
    captions: list[list[str]]  # Each photo has a list.
    folder: Path | None = None
    decode: Decoder | None = None  # It comes with a folder, since this package reads no formats.
    detections: Sequence[Detections] | None = None  # Precomputed features replace the folder.
    split: str | None = None  # It is set if the source has splits.
    encodings: Sequence[ImageEncoding] | None = None  # A collection's vectors replace the folder.

    def __len__(self) -> int:
        return len(self.names)

    @property
    def texts(self) -> list[str]:
        return [text for captions in self.captions for text in captions]

    @property
    def owners(self) -> list[int]:
        """Return the photo that each of `texts` describes."""
        return [photo for photo, captions in enumerate(self.captions) for _ in captions]

    def photos_named(self, names: Sequence[str], source: str) -> list[int]:
        """Return the photo of each name. An error says that the names came from `source`."""
        photo_of = {name: photo for photo, name in enumerate(self.names)}
        if unknown := [name for name in names if name not in photo_of]:
            raise InputError(
                f"The {source} name {unknown[0]}, which isn't a captioned photo of the folder."
            )
        return [photo_of[name] for name in names]

    def half(self, which: str | None) -> "Dataset":
        """Return the `even` or `odd` photos by name, counted from 0. None gives them all."""
        return self.subset(range(which == "odd", len(self), 2)) if which else self

    def read(self, photo: int) -> bytes:
        assert self.folder is not None
        return (self.folder / self.names[photo]).read_bytes()

    def image(self, photo: int, min_side: int | None) -> Image.Image:
        assert self.decode is not None
        try:
            return self.decode(io.BytesIO(self.read(photo)), min_side)
        except InputError as error:
            raise InputError(f"{self.names[photo]}: {error}") from None

    @cached_property
    def hashes(self) -> list[str]:
        return [hashlib.sha256(self.read(photo)).hexdigest() for photo in range(len(self))]

    def subset(self, photos: Sequence[int]) -> "Dataset":
        detections = self.detections
        return replace(
            self,
            names=[self.names[photo] for photo in photos],
            captions=[self.captions[photo] for photo in photos],
            detections=detections and LazyItems(len(photos), lambda row: detections[photos[row]]),
            encodings=self.encodings and [self.encodings[photo] for photo in photos],
        )

    def hold_out(self, every: int, most: int) -> tuple["Dataset", "Dataset"]:
        """Return the training photos, and one photo in `every`, but no more than `most`."""
        held = range(0, len(self), max(every, -(-len(self) // most)))
        kept = [photo for photo in range(len(self)) if photo not in held]
        return self.subset(kept), self.subset(held)

    def first(self, photos: int | None = None, captions: int | None = None) -> "Dataset":
        """Return the first photos, each with its first captions. None sets no limit."""
        kept = self.subset(range(len(self))[:photos])
        return replace(kept, captions=[texts[:captions] for texts in kept.captions])
