"""Region features that were made elsewhere: SCAN's `*_precomp` folders and bottom-up TSV files.

Nothing is read before it is needed, so a file may be far larger than memory.
"""

import base64
import binascii
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np

from crosslens.ingest.caption_files import choose_split, read_captions
from crosslens_errors import InputError, MissingSplitError
from crosslens_models.data.datasets import Dataset
from crosslens_models.data.sequences import LazyItems, with_progress
from crosslens_models.encodings import Detections
from crosslens_models.text_files import read_text

CAPTIONS_PER_IMAGE = 5
_DEV_IMAGES = 1000  # SCAN's loader cuts `dev` to 5,000 captions, whatever the file holds.
_COLUMNS = {
    6: ("id", "width", "height", "count", "boxes", "features"),
    10: (
        "id",
        "height",
        "width",
        "objects",
        "scores",
        "attributes",
        "_",
        "count",
        "boxes",
        "features",
    ),
}


def is_precomputed(path: Path) -> bool:
    return path.is_file() or any(path.glob("*_ims.npy"))


def load_precomputed(path: Path, captions: Path | None = None, split: str | None = None) -> Dataset:
    if path.is_dir():
        return _read_precomp(path, split)
    if captions is None:
        raise InputError(f"{path} holds features alone. Name its captions with --captions.")
    dataset = read_tsv(path, captions, split)
    if not (kept := [photo for photo, own in enumerate(dataset.captions) if own]):
        raise InputError(
            f"No caption in {captions} names an image id of {path}, such as {dataset.names[0]}."
        )
    return dataset.subset(kept)


def _lines(path: Path) -> list[str]:
    return [line.strip() for line in read_text(path).rstrip("\r\n").split("\n")]


def _checked(features: np.ndarray, place: str) -> np.ndarray:
    if not np.isfinite(features).all():
        raise InputError(f"{place}: the features hold NaN or infinity.")
    return features


def _read_precomp(folder: Path, split: str | None) -> Dataset:
    splits = sorted(path.name.removesuffix("_ims.npy") for path in folder.glob("*_ims.npy"))
    if split is None and len(splits) == 1:
        split = splits[0]
    if split not in splits:
        raise MissingSplitError(
            f"{folder} has the splits {', '.join(splits)}. Choose one with --split."
        )
    path, captions = folder / f"{split}_ims.npy", _lines(folder / f"{split}_caps.txt")
    try:
        features = np.load(path, mmap_mode="r")
    except (ValueError, EOFError) as error:
        raise InputError(f"{path} is cut short, or isn't a NumPy array: {error}.") from None
    if features.ndim != 3:
        raise InputError(
            f"{path} has the shape {features.shape}, and not (images, regions, features)."
        )
    if len(captions) % CAPTIONS_PER_IMAGE or len(captions) not in (
        len(features),
        CAPTIONS_PER_IMAGE * len(features),
    ):
        raise InputError(
            f"{path} has {len(features)} rows for {len(captions)} captions. There must be five "
            "captions an image, and each image once or five times in a row."
        )
    if "" in captions:
        raise InputError(
            f"{folder / f'{split}_caps.txt'}, line {captions.index('') + 1}: the caption is empty."
        )
    count = len(captions) // CAPTIONS_PER_IMAGE
    step, id_file = len(features) // count, folder / f"{split}_ids.txt"
    ids = _lines(id_file) if id_file.exists() else [f"{split}-{row}" for row in range(count)]
    if len(ids) not in (count, len(captions)):
        raise InputError(f"{id_file} has {len(ids)} lines, for {count} images.")
    return Dataset(
        names=ids[:: len(ids) // count],
        captions=[
            captions[at : at + CAPTIONS_PER_IMAGE]
            for at in range(0, len(captions), CAPTIONS_PER_IMAGE)
        ],
        detections=LazyItems(
            count,
            lambda row: Detections(
                features=_checked(
                    np.array(features[row * step], np.float32), f"{path}, row {row * step}"
                )
            ),
        ),
        split=split,
    ).first(_DEV_IMAGES if split == "dev" else None)


def _image_key(name: str) -> str:
    """COCO's image 42 is also COCO_val2014_000000000042 and its .jpg."""
    stem = PurePosixPath(name).stem if PurePosixPath(name).suffix[1:].isalpha() else name
    number = stem.rpartition("_")[2] if stem.startswith("COCO_") else stem
    return number.lstrip("0") if number.isdecimal() else stem


def read_tsv(path: Path, captions: Path | None = None, split: str | None = None) -> Dataset:
    """One pass notes where each line starts. Images without captions get an empty list."""
    names, places, offset = [], [], 0
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                name = line[:300].partition(b"\t")[0].decode("utf-8-sig", "replace").strip('" ')
                if not name:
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
    read(0)  # Some other kind of file is told now.
    dataset = Dataset(names, [[] for _ in names], detections=LazyItems(len(names), read))
    if captions is not None:
        chosen, by_key = (
            choose_split(read_captions(captions), split),
            dict(zip(map(_image_key, names), dataset.captions, strict=True)),
        )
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
        found = {
            "features": array("features", "<f4", -1),
            "boxes": (array("boxes", "<f4", 4) / np.array(size * 2, np.float32)).clip(0, 1),
        }
        if "objects" in row:
            labels = np.stack([array("objects", "<i8"), array("attributes", "<i8")], 1)
            found |= {"labels": labels.astype(np.int32), "scores": array("scores", "<f4")}
    except (ValueError, binascii.Error) as error:
        raise InputError(f"{place}: the line is cut short or damaged ({error}).") from None
    return Detections(**{name: _checked(values, place) for name, values in found.items()})


def write_precomp(
    dataset: Dataset, detections: Sequence[Detections], folder: Path, split: str
) -> None:
    """The form has five captions an image, so more are cut and fewer repeated. So are regions."""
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
    for name, lines in {
        "caps": [
            " ".join(own[n % len(own)].split())
            for own in dataset.captions
            for n in range(CAPTIONS_PER_IMAGE)
        ],
        "ids": keys if has_numbers else map(str, range(len(keys))),
        "names": dataset.names,
    }.items():
        (folder / f"{split}_{name}.txt").write_text("".join(f"{line}\n" for line in lines), "utf-8")
    partial.replace(folder / f"{split}_ims.npy")
