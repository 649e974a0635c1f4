"""Count the resized or recompressed copies that are found, and time their grouping."""

import io
import random
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
from PIL import Image, ImageOps

from benchmarks.shared import hardware, work_option
from crosslens.cli.datasets import half_option
from crosslens.cli.output import print_json
from crosslens.cli.shared import FOLDER
from crosslens.collection.collection import Collection
from crosslens.curation.duplicates import page_of_duplicates
from crosslens.folders.listing import list_images
from crosslens.inference.content import content_hash
from crosslens.inference.engine import Engine
from crosslens.media.images import decode
from crosslens.media.perceptual_hash import PerceptualHash
from crosslens.settings import Settings
from crosslens_index.catalogue import duplicates
from crosslens_index.catalogue.records import ImageItem, Representation, View

_NO_ENCODING = Representation(np.ones(1, np.float32), {}, "float32")


def _copy(image: Image.Image, rng: random.Random) -> Image.Image:
    scale = rng.choice([1, 0.75, 0.5, 0.33, 0.25])
    size = round(scale * image.width), round(scale * image.height)
    resized = image.resize(size, rng.choice([Image.Resampling.BILINEAR, Image.Resampling.LANCZOS]))
    resized.save(file := io.BytesIO(), rng.choice(["JPEG", "WEBP"]), quality=rng.randint(30, 90))
    return decode(file).image


def _in_other_colours(image: Image.Image) -> Image.Image:
    return Image.merge("RGB", image.split()[::-1])


def _mosaics(photos: list[Image.Image], count: int, rng: random.Random) -> Iterator[PerceptualHash]:
    """Yield the hashes of distinct pictures, each made of two photos side by side."""
    halves = [half.resize((32, 64)) for photo in photos for half in (photo, ImageOps.mirror(photo))]
    for _ in range(count):
        sheet = Image.new("RGB", (64, 64))
        for left in 0, 32:
            sheet.paste(rng.choice(halves), (left, 0))
        yield PerceptualHash.of(sheet)


def _grouped(folder: Path, hashes: dict[str, PerceptualHash]) -> tuple[list[set[str]], float]:
    """Return the groups of duplicates, and the seconds taken to find and list them."""
    shutil.rmtree(folder, ignore_errors=True)
    settings = Settings.model_construct(data_dir=folder)
    with Engine(settings) as engine, Collection(settings, engine) as collection:
        with collection.write() as writer:
            for name in hashes:
                image = ImageItem(id=name, sha256=content_hash(name), name=name)
                writer.put(image, {View(image.sha256): _NO_ENCODING})
        start = time.perf_counter()
        with collection.write() as writer:
            for name, perceptual_hash in hashes.items():
                duplicates.put(writer, content_hash(name), perceptual_hash)
            groups = page_of_duplicates(writer, None, len(hashes)).items
        seconds = time.perf_counter() - start
        return [{image.id for image in group.images} for group in groups], seconds


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
@half_option
@click.option("--seed", default=0, show_default=True)
@click.option("--timed", default=2000, show_default=True, help="The smaller count. 0 skips it.")
@work_option
def main(folder: Path, half: str | None, seed: int, timed: int, work_dir: Path) -> None:
    names, rng = sorted(list_images(folder).names()), random.Random(seed)
    photos = {}
    for name in names[half == "odd" :: 2] if half else names:
        with (folder / name).open("rb") as file:
            photos[name] = decode(file).image
    copied, data = rng.sample(list(photos), 100), work_dir / "duplicates"
    hashes = {name: PerceptualHash.of(photo) for name, photo in photos.items()}
    hashes |= {f"{name}/copy": PerceptualHash.of(_copy(photos[name], rng)) for name in copied}
    groups, _ = _grouped(data, hashes)
    wrong = [group for group in groups if len({name.removesuffix("/copy") for name in group}) > 1]
    found = sum(any({name, f"{name}/copy"} <= group for group in groups) for name in copied)
    report: dict[str, object] = {
        "photos": len(photos),
        "copies_found": found,
        "wrong_groups": list(map(sorted, wrong)),
        "taken_for_copies_with_red_and_blue_swapped": [
            name
            for name in copied
            if hashes[name].is_copy_of(PerceptualHash.of(_in_other_colours(photos[name])).signature)
        ],
    }
    if timed:
        seconds = []
        for count in timed, 10 * timed:
            mosaics = enumerate(_mosaics(list(photos.values()), count, rng))
            seconds.append(_grouped(data, {str(row): mosaic for row, mosaic in mosaics})[1])
        report |= {"seconds": seconds, "ratio": round(seconds[1] / seconds[0], 1)}
    print_json({"hardware": hardware(), **report})


if __name__ == "__main__":
    main()
