"""Reads and writes files of region features: SCAN's `*_precomp` folders, and bottom-up TSV files.

Nothing is read before it is needed, so a file may be far larger than memory.
"""

import base64
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path, PurePosixPath

import numpy as np
from more_itertools import chunked

from crosslens.ingest.caption_files import choose_split, read_captions
from crosslens_errors import InputError, MissingSplitError
from crosslens_models.data.datasets import Dataset
from crosslens_models.data.sequences import LazyItems, with_progress
from crosslens_models.encodings import Detections
from crosslens_models.text_files import decode_text, read_text

CAPTIONS_PER_IMAGE = 5
_DEV_IMAGES = 1000  # SCAN's loader cuts `dev` to 5,000 captions, whatever the file holds.
_COLUMNS = {
    6: "id width height count boxes features".split(),
    10: "id height width objects scores attributes attribute_scores count boxes features".split(),
}


def is_precomputed(path: Path) -> bool:
    return path.is_file() or any(path.glob("*_ims.npy"))


def load_precomputed(path: Path, captions: Path | None = None, split: str | None = None) -> Dataset:
    """Return the captioned images of a `*_precomp` folder or of a TSV file."""
    if path.is_dir():
        return _read_precomp(path, split)
    if captions is None:
        raise InputError(f"{path} holds features alone. Name its captions with --captions.")
    dataset = read_tsv(path, captions, split)
    if not (kept := [photo for photo, texts in enumerate(dataset.captions) if texts]):
        raise InputError(
            f"No caption in {captions} names an image id of {path}, such as {dataset.names[0]}."
        )
    return dataset.subset(kept)


def _lines(path: Path) -> list[str]:
    return [line.strip() for line in read_text(path).rstrip("\r\n").split("\n")]


def _finite(features: np.ndarray, place: str) -> np.ndarray:
    if not np.isfinite(features).all():
        raise InputError(f"{place}: the features hold NaN or infinity.")
    return features


def _map_features(path: Path) -> np.ndarray:
    try:
        features = np.load(path, mmap_mode="r")
    except (ValueError, EOFError) as error:
        raise InputError(f"{path} is cut short, or isn't a NumPy array: {error}.") from None
    if features.ndim != 3:
        raise InputError(
            f"{path} has the shape {features.shape}, and not (images, regions, features)."
        )
    return features


def _read_precomp(folder: Path, split: str | None) -> Dataset:
    splits = sorted(path.name.removesuffix("_ims.npy") for path in folder.glob("*_ims.npy"))
    if split is None and len(splits) == 1:
        split = splits[0]
    if split not in splits:
        raise MissingSplitError(
            f"{folder} has the splits {', '.join(splits)}. Choose one with --split."
        )
    path, caption_file = folder / f"{split}_ims.npy", folder / f"{split}_caps.txt"
    captions, features = _lines(caption_file), _map_features(path)
    count, remainder = divmod(len(captions), CAPTIONS_PER_IMAGE)
    if remainder or len(features) not in (count, len(captions)):
        raise InputError(
            f"{path} has {len(features)} rows for {len(captions)} captions. There must be five "
            "captions an image, and each image once or five times in a row."
        )
    if "" in captions:
        raise InputError(f"{caption_file}, line {captions.index('') + 1}: the caption is empty.")
    id_file = folder / f"{split}_ids.txt"
    ids = _lines(id_file) if id_file.exists() else [f"{split}-{row}" for row in range(count)]
    if len(ids) not in (count, len(captions)):
        raise InputError(f"{id_file} has {len(ids)} lines, for {count} images.")

    def read(image: int) -> Detections:
        row = image * (len(features) // count)
        regions = np.array(features[row], np.float32)
        return Detections(features=_finite(regions, f"{path}, row {row}"))

    names, captions_of = ids[:: len(ids) // count], list(chunked(captions, CAPTIONS_PER_IMAGE))
    dataset = Dataset(names, captions_of, detections=LazyItems(count, read), split=split)
    return dataset.first(_DEV_IMAGES if split == "dev" else None)


def _image_key(name: str) -> str:
    """Return one key for all of an image's names, such as 42 and COCO_val2014_000000000042.jpg."""
    stem = PurePosixPath(name).stem if PurePosixPath(name).suffix[1:].isalpha() else name
    number = stem.rpartition("_")[2] if stem.startswith("COCO_") else stem
    return number.lstrip("0") if number.isdecimal() else stem


def read_tsv(
    path: Path, captions: Path | None = None, split: str | None = None, encoding: str | None = None
) -> Dataset:
    """Note where each line starts, to read it later. An image with no caption has an empty list."""
    names, places, offset = [], [], 0
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                first_cell = line[:300].partition(b"\t")[0]
                if not (name := decode_text(first_cell, path, first_line=number).strip('" ')):
                    raise InputError(f"{path}, line {number}: the image has no id.")
                names.append(name)
                places.append((number, offset, len(line)))
            offset += len(line)

    def read(row: int) -> Detections:
        number, start, length = places[row]
        with path.open("rb") as file:
            file.seek(start)
            return _parse_line(file.read(length), f"{path}, line {number}")

    if not names:
        raise InputError(f"{path} is empty.")
    read(0)  # A file of another kind must fail now.
    dataset = Dataset(names, [[] for _ in names], detections=LazyItems(len(names), read))
    if captions is not None:
        chosen = choose_split(read_captions(captions, encoding), split)
        by_key = dict(zip(map(_image_key, names), dataset.captions, strict=True))
        for caption in chosen:
            by_key.get(_image_key(caption.image), []).append(caption.text)
        dataset = replace(dataset, split=chosen[0].split if chosen else None)
    return dataset


def _parse_line(line: bytes, place: str) -> Detections:
    cells = [cell.strip(b'" ') for cell in line.rstrip().split(b"\t")]
    if len(cells) not in _COLUMNS:
        raise InputError(
            f"{place}: {len(cells)} columns, where a bottom-up feature file has 6 or 10."
        )
    row = dict(zip(_COLUMNS[len(cells)], cells, strict=True))

    def array(name: str, dtype: str, *shape: int) -> np.ndarray:
        # A Python 3 writer may have left the repr of bytes.
        text = row[name].removeprefix(b"b'").removesuffix(b"'")
        if not (data := base64.b64decode(text, validate=True)):
            raise ValueError(f"it has no {name}")
        return np.frombuffer(data, dtype).reshape(int(row["count"]), *shape).copy()

    try:
        size = [int(row["width"]), int(row["height"])]
        if not all(0 < number < 2**31 for number in (*size, int(row["count"]))):
            raise ValueError("a size or the count is out of range")
        arrays = {
            "features": array("features", "<f4", -1),
            "boxes": (array("boxes", "<f4", 4) / np.array(size * 2, np.float32)).clip(0, 1),
        }
        if "objects" in row:
            labels = np.stack([array("objects", "<i8"), array("attributes", "<i8")], 1)
            arrays |= {"labels": labels.astype(np.int32), "scores": array("scores", "<f4")}
    except ValueError as error:
        raise InputError(f"{place}: the line is cut short or damaged ({error}).") from None
    return Detections(**{name: _finite(values, place) for name, values in arrays.items()})


def write_precomp(
    dataset: Dataset, detections: Sequence[Detections], folder: Path, split: str
) -> None:
    """Write a `*_precomp` split. Captions and regions are cut or repeated to a fixed number."""
    folder.mkdir(parents=True, exist_ok=True)
    shape = (max(len(item.features) for item in detections), detections[0].features.shape[1])
    partial = folder / f"{split}_ims.partial"
    features = np.lib.format.open_memmap(partial, "w+", np.float32, (len(dataset), *shape))
    for row in with_progress(range(len(dataset)), "Writing"):
        features[row] = np.resize(detections[row].features, shape)
    features.flush()
    del features
    keys = [_image_key(name) for name in dataset.names]
    has_numbers = all(key.isdecimal() for key in keys) and len(set(keys)) == len(keys)
    ids = keys if has_numbers else map(str, range(len(keys)))
    captions = [
        " ".join(text.split())
        for texts in dataset.captions
        for text in islice(cycle(texts), CAPTIONS_PER_IMAGE)
    ]
    for name, lines in (("caps", captions), ("ids", ids), ("names", dataset.names)):
        (folder / f"{split}_{name}.txt").write_text("".join(f"{line}\n" for line in lines), "utf-8")
    partial.replace(folder / f"{split}_ims.npy")
