"""Reads a folder of captioned photos as a data set, for training and evaluation."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from crosslens.folders.caption_matching import find_caption_file, match_captions
from crosslens.folders.listing import list_images
from crosslens.ingest.caption_files import choose_split, read_captions
from crosslens.media.images import decode_image
from crosslens_errors import InputError
from crosslens_models.data.datasets import Dataset

log = logging.getLogger(__name__)


def in_folder(dataset: Dataset, folder: Path) -> Dataset:
    """Gives the data set the folder that holds its photos."""
    return replace(dataset, folder=folder, decode=decode_image)


def load_dataset(path: Path, captions: Path | None = None, split: str | None = None) -> Dataset:
    if not path.is_dir():
        raise InputError(f"{path} is not a folder.")
    captions = captions or find_caption_file(path)
    if captions is None:
        raise InputError(f"{path} has no captions.tsv. Add one, or name a file with --captions.")
    dataset = captioned(list_images(path).names(), captions, split)
    return in_folder(dataset, path)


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
