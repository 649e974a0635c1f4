"""Count the copies of photos and documents that are found, and the groups that are wrong."""

import io
import random
import shutil
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, get_args

import click
import numpy as np
from PIL import Image, ImageOps

from benchmarks.searching.layouts import LAYOUTS, Change, series
from benchmarks.shared import hardware, work_option
from crosslens.cli.datasets import half_option
from crosslens.cli.output import print_json
from crosslens.cli.shared import FOLDER
from crosslens.collection.storage import Storage
from crosslens.curation.duplicates import page_of_duplicates
from crosslens.folders.listing import list_images
from crosslens.inference.content import Content
from crosslens.ingest.duplicates import group_with_copies
from crosslens.ingest.prepare import describe
from crosslens.media.images import decode
from crosslens.settings import Settings
from crosslens_index.catalogue import duplicates, locations
from crosslens_index.catalogue.records import ImageItem, Location, Representation, View

_NO_ENCODING = Representation(np.ones(1, np.float32), {}, "float32")
_COPY = "/copy"

Files = Iterable[tuple[str, bytes]]


class Grouping(NamedTuple):
    groups: list[set[str]]
    seconds: float

    def report(self) -> dict[str, object]:
        originals = [{name.removesuffix(_COPY) for name in group} for group in self.groups]
        return {
            "copies_found": sum(name + _COPY in group for group in self.groups for name in group),
            "wrong_groups": [
                sorted(group)
                for group, names in zip(self.groups, originals, strict=True)
                if len(names) > 1
            ],
            "seconds": round(self.seconds, 1),
        }


def _saved(image: Image.Image, kind: str = "PNG", quality: int | None = None) -> bytes:
    image.save(file := io.BytesIO(), kind, quality=quality, compress_level=1)
    return file.getvalue()


def _copy(image: Image.Image, rng: random.Random) -> bytes:
    scale = rng.choice([1, 0.75, 0.5, 0.33, 0.25])
    size = round(scale * image.width), round(scale * image.height)
    resized = image.resize(size, rng.choice([Image.Resampling.BILINEAR, Image.Resampling.LANCZOS]))
    return _saved(resized, rng.choice(["JPEG", "WEBP"]), rng.randint(30, 90))


def _picture(data: bytes) -> Image.Image:
    return decode(io.BytesIO(data), None).image


def _mosaics(photos: list[bytes], count: int, rng: random.Random) -> Iterator[tuple[str, bytes]]:
    """Yield distinct pictures, each made of two photos side by side."""
    halves = [_picture(photo).resize((32, 64)) for photo in photos]
    halves += [ImageOps.mirror(half) for half in halves]
    for number in range(count):
        sheet = Image.new("RGB", (64, 64))
        for left in 0, 32:
            sheet.paste(rng.choice(halves), (left, 0))
        yield str(number), _saved(sheet)


def _grouped(folder: Path, files: Files) -> Grouping:
    """Store the files one by one as uploads with no encoding, and time only their grouping."""
    shutil.rmtree(folder, ignore_errors=True)
    settings, seconds = Settings.model_construct(data_dir=folder), 0.0
    with Storage(settings) as storage:
        with storage.write() as writer:
            writer.set_bundle("none", {"none": b""}, {"images": "none", "texts": "none"})
        for name, data in files:
            content = Content.of_stream(io.BytesIO(data))
            sha256, prepared = content.sha256, describe(content, decode(content.stream), {})
            storage.keep_original(sha256, content.stream)
            storage.keep_thumbnail(sha256, prepared.thumbnail)
            with storage.write() as writer:
                image = ImageItem(id=name, sha256=sha256, name=name, file=prepared.file)
                locations.put(writer, Location(writer.put(image, {View(sha256): _NO_ENCODING}).pk))
                start = time.perf_counter()
                duplicates.put(writer, sha256, prepared.perceptual_hash)
                seconds += time.perf_counter() - start
            start = time.perf_counter()
            group_with_copies(storage, settings, sha256)
            seconds += time.perf_counter() - start
        with storage.read() as reader:
            groups = page_of_duplicates(reader, None, reader.count("images")).items
    return Grouping([{image.id for image in group.images} for group in groups], seconds)


def _photos(data: Path, photos: dict[str, bytes], rng: random.Random) -> dict[str, object]:
    copied = {name: _picture(photos[name]) for name in rng.sample(list(photos), 100)}
    copies = {name + _COPY: _copy(photo, rng) for name, photo in copied.items()}
    recoloured = [(name, photos[name]) for name in copied] + [
        (name + _COPY, _saved(Image.merge("RGB", photo.split()[::-1])))
        for name, photo in copied.items()
    ]
    return {
        "count": len(photos),
        **_grouped(data, (photos | copies).items()).report(),
        "copies_with_red_and_blue_swapped": sorted(map(min, _grouped(data, recoloured).groups)),
    }


def _documents(
    data: Path, photos: list[bytes], change: Change, count: int, rng: random.Random
) -> dict[str, object]:
    """Group the documents alone, and then shuffled among copies of a quarter of them."""
    documents, copies = [], []
    for kind, layout in LAYOUTS.items():
        pages = series(layout, change, count, _picture(rng.choice(photos)), rng)
        for number, page in enumerate(pages):
            documents.append((f"{kind}-{number}", _saved(page)))
            if number % 4 == 0:
                copies.append((f"{kind}-{number}{_COPY}", _copy(page, rng)))
    mixed = rng.sample(documents + copies, len(documents) + len(copies))
    return {
        "count": len(documents),
        "alone": _grouped(data, documents).report(),
        "with_copies": {"copies": len(copies), **_grouped(data, mixed).report()},
    }


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
@half_option
@click.option("--seed", default=0, show_default=True)
@click.option("--documents", type=click.IntRange(0, 20), default=20, help="Of each layout.")
@click.option("--timed", default=2000, show_default=True, help="The smaller count. 0 skips it.")
@work_option
def main(
    folder: Path, half: str | None, seed: int, documents: int, timed: int, work_dir: Path
) -> None:
    names, rng = sorted(list_images(folder).names()), random.Random(seed)
    names, data = names[half == "odd" :: 2] if half else names, work_dir / "duplicates"
    photos = {name: (folder / name).read_bytes() for name in names}
    report: dict[str, object] = {"photos": _photos(data, photos, rng)}
    files = list(photos.values())
    for change in get_args(Change) if documents else ():
        report[f"differing in {change}"] = _documents(data, files, change, documents, rng)
    if timed:
        seconds = [_grouped(data, _mosaics(files, n, rng)).seconds for n in (timed, 10 * timed)]
        report |= {"seconds": seconds, "ratio": round(seconds[1] / seconds[0], 1)}
    print_json({"hardware": hardware(), **report})


if __name__ == "__main__":
    main()
