"""Real photos that scikit-image ships, and small made-up ones."""

import io
from functools import cache
from importlib.resources import files

import numpy as np
from PIL import Image, ImageDraw, ImageFont

# Each photo's file in scikit-image, and captions written by a model.
PHOTOS = {
    "astronaut": (
        "astronaut.png",
        ["An astronaut in an orange suit.", "A smiling woman and a flag."],
    ),
    "cat": ("chelsea.png", ["A tabby cat with green eyes.", "The face of a cat."]),
    "coffee": ("coffee.png", ["A cup of coffee on a red saucer.", "An espresso and a spoon."]),
    "rocket": ("rocket.jpg", ["A rocket on its launch pad.", "A white rocket between towers."]),
    "motorcycle": ("motorcycle_left.png", ["A red motorcycle in a garage.", "A parked motorbike."]),
    "coins": ("coins.png", ["Rows of old coins.", "Ancient silver coins on a dark cloth."]),
}


def saved(image, kind="JPEG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def picture(name):
    with Image.open(str(files("skimage.data") / PHOTOS[name][0])) as image:
        return image.convert("RGB")


@cache
def photo(name):
    return saved(picture(name), quality=90)


def collage(*names, across=True):
    sheet = Image.new("RGB", (300 * len(names), 300) if across else (300, 300 * len(names)))
    for at, name in enumerate(names):
        sheet.paste(picture(name).resize((300, 300)), (300 * at, 0) if across else (0, 300 * at))
    return saved(sheet)


@cache
def blotches(seed):
    """Return a small image that no other seed gives."""
    pixels = np.random.default_rng(seed).integers(256, size=(4, 4, 3), dtype=np.uint8)
    return saved(Image.fromarray(pixels).resize((32, 32)), "PNG")


def receipt(number):
    sheet = Image.new("RGB", (400, 300), "white")
    for row, line in enumerate(["Okonkwo Bakery", f"Order {number}", "Total 12.50"]):
        ImageDraw.Draw(sheet).text((40, 30 + 90 * row), line, "black", ImageFont.load_default(30))
    return saved(sheet, "PNG")


def write_folder(folder, names=tuple(PHOTOS), captions=True):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        (folder / f"{name}.jpg").write_bytes(photo(name))
    if captions:
        rows = [f"{name}.jpg\t{text}\n" for name in names for text in PHOTOS[name][1]]
        (folder / "captions.tsv").write_text("image\tcaption\n" + "".join(rows))
    return folder
