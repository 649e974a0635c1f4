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

# Takes a file and the least side in pixels that is needed, or None for the full size.
Decoder = Callable[[IO[bytes], int | None], Image.Image]


@dataclass(frozen=True)
class Dataset:
    names: list[str]
    captions: list[list[str]]  # For each photo.
    folder: Path | None = None
    decode: Decoder | None = None  # It comes with a folder, since this package reads no formats.
    detections: Sequence[Detections] | None = None  # In place of a folder.
    split: str | None = None  # If it is one of several in its source.
    encodings: Sequence[ImageEncoding] | None = None  # A collection's, in place of a folder.

    def __len__(self) -> int:
        return len(self.names)

    @property
    def texts(self) -> list[str]:
        return [text for captions in self.captions for text in captions]

    @property
    def owners(self) -> list[int]:
        """The photo of each of `texts`."""
        return [photo for photo, captions in enumerate(self.captions) for _ in captions]

    def photos_named(self, names: Sequence[str], by_what: str) -> list[int]:
        photo_of = {name: photo for photo, name in enumerate(self.names)}
        for name in (name for name in names if name not in photo_of):
            raise InputError(
                f"The {by_what} name {name}, which isn't a captioned photo of the folder."
            )
        return [photo_of[name] for name in names]

    def half(self, which: str | None) -> "Dataset":
        """Its `even` or `odd` photos by name, counted from 0. None is all of them."""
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
        given = self.detections
        detections = given and LazyItems(len(photos), lambda row: given[photos[row]])
        names, captions = [self.names[p] for p in photos], [self.captions[p] for p in photos]
        encodings = self.encodings and [self.encodings[photo] for photo in photos]
        return replace(
            self, names=names, captions=captions, detections=detections, encodings=encodings
        )

    def first(self, photos: int | None = None, captions: int | None = None) -> "Dataset":
        kept = self.subset(range(len(self))[:photos])
        return replace(kept, captions=[own[:captions] for own in kept.captions])
