"""Count the edits that a scan would take for other pictures, and the reverse."""

import io
import random
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import click
import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from crosslens.cli.output import print_json
from crosslens.cli.shared import FOLDER
from crosslens.folders.listing import list_images
from crosslens.media.edits import is_edit
from crosslens.media.images import THUMBNAIL_SIDE, as_jpeg, decode

Edit = Callable[[Image.Image, random.Random], Image.Image]


def _part(image: Image.Image, rng: random.Random, least: float, most: float) -> tuple[int, ...]:
    width, height = (round(side * rng.uniform(least, most)) for side in image.size)
    left, top = rng.randint(0, image.width - width), rng.randint(0, image.height - height)
    return left, top, left + width, top + height


def _cropped(image: Image.Image, rng: random.Random, least: float = 0.6) -> Image.Image:
    left, top, right, bottom = _part(image, rng, least, least + 0.3)
    return image.crop((left, top, right, bottom))


def _straightened(image: Image.Image, rng: random.Random) -> Image.Image:
    turned = image.rotate(rng.uniform(-8, 8), Image.Resampling.BICUBIC)
    return ImageOps.crop(turned, round(0.08 * max(image.size)))


def _toned(image: Image.Image, rng: random.Random) -> Image.Image:
    gamma = rng.uniform(0.6, 1.5)
    image = image.point(lambda level: round(255 * (level / 255) ** gamma))
    for enhancer in ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color:
        image = enhancer(image).enhance(rng.uniform(0.75, 1.3))
    return image.filter(ImageFilter.UnsharpMask(2, rng.randint(0, 150)))


def _retouched(image: Image.Image, rng: random.Random) -> Image.Image:
    """Paint one part over with another, and write on the picture."""
    image, (left, top, right, bottom) = image.copy(), _part(image, rng, 0.15, 0.3)
    image.paste(image.crop((0, 0, right - left, bottom - top)), (left, top))
    place, size = (0.05 * image.width, 0.85 * image.height), image.height // 12
    ImageDraw.Draw(image).text(place, "Summer 2024", "white", font_size=size)
    return image


def _resized(image: Image.Image, rng: random.Random) -> Image.Image:
    return ImageOps.scale(image, rng.uniform(0.4, 1))


EDITS: dict[str, Edit] = {
    "resaved": _resized,
    "rotated": lambda image, rng: image.rotate(rng.choice([90, 180, 270]), expand=True),
    "mirrored": lambda image, _: ImageOps.mirror(image),
    "black and white": lambda image, _: ImageOps.autocontrast(image.convert("L"), 1),
    "toned": _toned,
    "retouched": _retouched,
    "framed": lambda image, _: ImageOps.expand(image, image.width // 12, "white"),
    "straightened": _straightened,
    "cropped": _cropped,
    "cropped tightly": lambda image, rng: _cropped(image, rng, 0.3),
    "mirrored, cropped and toned": lambda image, rng: _toned(
        _cropped(ImageOps.mirror(image), rng), rng
    ),
}


def _passes(old: Image.Image, new: Image.Image, rng: random.Random) -> bool:
    """Compare the new file with the old one's thumbnail, as a scan does."""
    new.save(file := io.BytesIO(), "JPEG", quality=rng.randint(50, 95))
    thumbnail = Image.open(io.BytesIO(as_jpeg(old.copy(), THUMBNAIL_SIDE)))
    return is_edit(thumbnail, decode(file).image)


def _read(path: Path) -> Image.Image:
    with path.open("rb") as file:
        return decode(file).image


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
@click.option("--photos", default=50, show_default=True, help="So many get each kind of edit.")
@click.option("--pairs", default=200, show_default=True, help="The most similar pairs to try.")
@click.option("--seed", default=0, show_default=True)
def main(folder: Path, photos: int, pairs: int, seed: int) -> None:
    paths, rng = (
        [folder / name for name in sorted(list_images(folder).names())],
        random.Random(seed),
    )
    missed, sample = Counter(dict.fromkeys(EDITS, 0)), rng.sample(paths, min(photos, len(paths)))
    for photo in map(_read, sample):
        for name, edit in EDITS.items():
            missed[name] += not _passes(photo, edit(photo, rng), rng)

    tiny = np.array(
        [np.asarray(_read(path).resize((12, 12))).ravel() for path in paths], np.float32
    )
    likeness = np.triu(np.nan_to_num(np.corrcoef(tiny)), 1)
    rows, columns = np.unravel_index(np.argsort(-likeness, None)[:pairs], likeness.shape)
    others = [(paths[a], paths[b]) for a, b in zip(rows, columns, strict=True) if a < b]
    taken = [[a.name, b.name] for a, b in others if _passes(_read(a), _read(b), rng)]
    print_json(
        {
            "edits": len(sample) * len(EDITS),
            "edits_missed": missed.total(),
            "missed_by_kind": missed,
            "pairs_of_other_photos": len(others),
            "taken_for_edits": taken,
        }
    )


if __name__ == "__main__":
    main()
