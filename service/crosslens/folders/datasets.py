"""Reads a folder of captioned photos as a data set, for training and evaluation."""

import logging
from pathlib import Path

from crosslens.folders.caption_matching import find_caption_file, match_captions
from crosslens.folders.listing import list_images
from crosslens.ingest.caption_files import choose_split, read_captions
from crosslens.media.images import decode_image
from crosslens_errors import InputError
from crosslens_models.data.datasets import Dataset

log = logging.getLogger(__name__)


def load_dataset(path: Path, captions: Path | None = None, split: str | None = None) -> Dataset:
    """Return those of the folder's photos that have captions, sorted by name."""
    if not path.is_dir():
        raise InputError(f"{path} is not a folder.")
    caption_file = captions or find_caption_file(path)
    if caption_file is None:
        raise InputError(f"{path} has no captions.tsv. Add one, or name a file with --captions.")
    photos, rows = list_images(path).names(), choose_split(read_captions(caption_file), split)
    captions_of, unmatched = match_captions(rows, photos)
    if not captions_of:
        raise InputError(f"No caption in {caption_file} names one of the {len(photos)} photos.")
    if unmatched:
        log.warning("%d captions name no photo, such as %s.", len(unmatched), unmatched[0].image)
    names = sorted(captions_of)
    texts = [captions_of[name] for name in names]
    return Dataset(names, texts, path, decode_image, split=rows[0].split)
