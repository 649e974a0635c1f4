"""How many resized or recompressed copies are found, and how the time grows with the photos."""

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
    """Pictures that are all different, of two halves each."""
    halves = [own.resize((32, 64)) for photo in photos for own in (photo, ImageOps.mirror(photo))]
    for _ in range(count):
        sheet = Image.new("RGB", (64, 64))
        for left in 0, 32:
            sheet.paste(rng.choice(halves), (left, 0))
        yield PerceptualHash.of(sheet)


def _grouped(folder: Path, likenesses: dict[str, PerceptualHash]) -> tuple[list[set[str]], float]:
    """With the seconds for finding and listing them. No model has a part in that."""
    shutil.rmtree(folder, ignore_errors=True)
    settings = Settings.model_construct(data_dir=folder)
    with Engine(settings) as engine, Collection(settings, engine) as collection:
        with collection.write() as writer:
            for name in likenesses:
                image = ImageItem(id=name, sha256=content_hash(name), name=name)
                writer.put(image, {View(image.sha256): _NO_ENCODING})
        start = time.perf_counter()
        with collection.write() as writer:
            for name, perceptual_hash in likenesses.items():
                duplicates.put(writer, content_hash(name), perceptual_hash)
            groups = page_of_duplicates(writer, None, len(likenesses)).items
        return [{own.id for own in group.images} for group in groups], time.perf_counter() - start


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
@half_option
@click.option("--seed", default=0, show_default=True)
@click.option("--timed", default=2000, show_default=True, help="The fewer photos. 0 times nothing.")
@work_option
def main(folder: Path, half: str | None, seed: int, timed: int, work_dir: Path) -> None:
    names, rng = sorted(list_images(folder).names()), random.Random(seed)
    photos = {}
    for name in names[half == "odd" :: 2] if half else names:
        with (folder / name).open("rb") as file:
            photos[name] = decode(file).image
    copied, data = rng.sample(list(photos), 100), work_dir / "duplicates"
    given = {name: PerceptualHash.of(own) for name, own in photos.items()}
    given |= {f"{name}/copy": PerceptualHash.of(_copy(photos[name], rng)) for name in copied}
    groups, _ = _grouped(data, given)
    wrong = [own for own in groups if len({name.removesuffix("/copy") for name in own}) > 1]
    report = {
        "photos": len(photos),
        "copies_found": sum(
            any({name, f"{name}/copy"} <= own for own in groups) for name in copied
        ),
        "wrong_groups": list(map(sorted, wrong)),
        "taken_for_copies_with_red_and_blue_swapped": [
            name
            for name in copied
            if given[name].is_copy_of(PerceptualHash.of(_in_other_colours(photos[name])).look)
        ],
    }
    seconds = [
        _grouped(data, {str(at): own for at, own in enumerate(made)})[1]
        for count in ((timed, 10 * timed) if timed else ())
        for made in [_mosaics(list(photos.values()), count, rng)]
    ]
    times = {"seconds": seconds, "ratio": round(seconds[1] / seconds[0], 1)} if timed else {}
    print_json({"hardware": hardware(), **report, **times})


if __name__ == "__main__":
    main()
