"""Photos with captions, or their precomputed features, for training and evaluation."""

import csv
import hashlib
import io
import logging
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from models.batches import Arrays, LazyItems
from models.captions import Caption, read_captions, read_text
from models.errors import InputError
from models.images import SUFFIXES

log = logging.getLogger(__name__)
CAPTION_FILES = tuple(f"captions.{suffix}" for suffix in ("tsv", "csv", "jsonl", "json", "txt"))


class MissingSplitError(InputError):
    pass


@dataclass(frozen=True)
class Dataset:
    names: list[str]
    captions: list[list[str]]  # For each photo.
    folder: Path | None = None
    detections: Sequence[Arrays] | None = None  # In place of a folder.
    split: str | None = None  # If it is one of several in its source.

    def __len__(self) -> int:
        return len(self.names)

    @property
    def texts(self) -> list[str]:
        return [text for captions in self.captions for text in captions]

    @property
    def owners(self) -> list[int]:
        """The photo of each of `texts`."""
        return [photo for photo, captions in enumerate(self.captions) for _ in captions]

    def read(self, photo: int) -> bytes:
        assert self.folder is not None
        return (self.folder / self.names[photo]).read_bytes()

    @cached_property
    def hashes(self) -> list[str]:
        return [hashlib.sha256(self.read(photo)).hexdigest() for photo in range(len(self))]

    def subset(self, photos: Sequence[int]) -> "Dataset":
        given = self.detections
        detections = given and LazyItems(len(photos), lambda row: given[photos[row]])
        names, captions = [self.names[p] for p in photos], [self.captions[p] for p in photos]
        return replace(self, names=names, captions=captions, detections=detections)

    def first(self, photos: int | None = None, captions: int | None = None) -> "Dataset":
        kept = self.subset(range(len(self))[:photos])
        return replace(kept, captions=[own[:captions] for own in kept.captions])


def find_caption_file(folder: Path) -> Path | None:
    return next((folder / name for name in CAPTION_FILES if (folder / name).is_file()), None)


def match_captions(
    captions: Iterable[Caption], paths: Iterable[str]
) -> tuple[dict[str, list[str]], list[Caption]]:
    """Group captions by relative path, and list those whose photo is missing.

    A name that matches no path exactly may differ in case, Unicode form or folder, if only one
    photo then fits.
    """

    def loose(name: str) -> str:
        return unicodedata.normalize("NFC", name).casefold()

    exact = set(paths)
    by_path, by_name = defaultdict(list), defaultdict(list)
    for path in exact:
        by_path[loose(path)].append(path)
        by_name[loose(PurePosixPath(path).name)].append(path)
    grouped: dict[str, list[str]] = defaultdict(list)
    missing = []
    for caption in captions:
        name = loose(caption.image)
        # "a/1.jpg" may be "1.jpg", and the reverse, but is never "b/1.jpg".
        nested = (
            path
            for path in by_name.get(PurePosixPath(name).name, [])
            if f"/{name}".endswith(f"/{loose(path)}") or loose(path).endswith(f"/{name}")
        )
        fits = [caption.image] if caption.image in exact else by_path.get(name) or list(nested)
        if len(fits) == 1:
            grouped[fits[0]].append(caption.text)
        else:
            missing.append(caption)
    return dict(grouped), missing


def choose_split(captions: list[Caption], split: str | None) -> list[Caption]:
    present = sorted({caption.split for caption in captions if caption.split})
    if split is None and len(present) > 1:
        raise InputError(
            f"The captions have the splits {', '.join(present)}. Choose one with --split."
        )
    if split is None or not present:
        return captions
    # Karpathy's "restval" is by custom part of the training set.
    wanted = {"train": {"train", "restval"}, "dev": {"dev", "val"}}.get(split, {split})
    if not wanted & set(present):
        raise MissingSplitError(
            f"There is no split {split!r}. The captions have {', '.join(present)}."
        )
    return [caption for caption in captions if caption.split in wanted]


def load_dataset(path: Path, captions: Path | None = None, split: str | None = None) -> Dataset:
    if not path.is_dir():
        raise InputError(f"{path} is not a folder.")
    captions = captions or find_caption_file(path)
    if captions is None:
        raise InputError(f"{path} has no captions.tsv. Add one, or name a file with --captions.")
    files = (file for file in path.rglob("*") if file.suffix.lower() in SUFFIXES)
    dataset = captioned([file.relative_to(path).as_posix() for file in files], captions, split)
    return replace(dataset, folder=path)


def captioned(names: Sequence[str], caption_file: Path, split: str | None) -> Dataset:
    """Those of the photos that have captions, by name."""
    captions = choose_split(read_captions(caption_file), split)
    grouped, missing = match_captions(captions, names)
    if not grouped:
        raise InputError(f"No caption in {caption_file} names one of the {len(names)} photos.")
    if missing:
        log.warning("%d captions name no photo, such as %s.", len(missing), missing[0].image)
    return Dataset(
        sorted(grouped), [grouped[name] for name in sorted(grouped)], split=captions[0].split
    )


class HardNegative(NamedTuple):
    image: str
    kind: str
    caption: str
    negative: str


def read_hard_negatives(path: Path) -> list[HardNegative]:
    rows = csv.reader(
        io.StringIO(read_text(path), newline=None), "excel-tab", quoting=csv.QUOTE_NONE
    )
    header = [name.strip().lower() for name in next(rows, [])]
    if not set(HardNegative._fields) <= set(header):
        raise InputError(
            f"{path} needs the tab-separated header {', '.join(HardNegative._fields)}."
        )
    found = []
    for row in rows:
        if any(cell.strip() for cell in row):
            if len(row) < len(header):
                raise InputError(f"{path}, line {rows.line_num}: expected {len(header)} columns.")
            found.append(
                HardNegative(*(row[header.index(f)].strip() for f in HardNegative._fields))
            )
    return found
