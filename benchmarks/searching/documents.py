"""Draws synthetic screenshots and receipts, each with a rare word and a number."""

import io
import random
from typing import NamedTuple

import matplotlib
from PIL import Image, ImageDraw, ImageFilter, ImageFont

_SYLLABLES = "ka lo mir ven tor bel sun dra quo zel fin har ost wen pli gru".split()
WORDS = """account settings message delivery order payment please confirm tomorrow meeting update
    invoice thanks address ticket booking coffee bread milk apples cheese water rice""".split()
FONTS = "DejaVuSans.ttf", "DejaVuSansMono.ttf", "DejaVuSerif.ttf", "STIXGeneral.ttf"
# Each kind has a picture size and a font size.
_SHAPES = {"phone": ((1170, 2532), 42), "desktop": ((1920, 1080), 15), "receipt": ((560, 1100), 24)}


class Document(NamedTuple):
    kind: str
    data: bytes
    word: str
    number: str


def _photographed(paper: Image.Image, table: Image.Image, rng: random.Random) -> Image.Image:
    photo = table.convert("RGB").resize((1500, 2000), Image.Resampling.BICUBIC)
    turned = paper.convert("RGBA").rotate(rng.uniform(-8, 8), Image.Resampling.BICUBIC, True)
    photo.paste(turned, (rng.randrange(700), rng.randrange(700)), turned)
    noise = Image.effect_noise(photo.size, 40).convert("RGB")
    return Image.blend(photo.filter(ImageFilter.GaussianBlur(1)), noise, 0.15)


def document(seed: int, table: Image.Image) -> Document:
    """Draw one document. If it is a receipt, it lies on the photo `table`."""
    rng, kind = random.Random(seed), list(_SHAPES)[seed % len(_SHAPES)]
    word, number = "".join(rng.sample(_SYLLABLES, 3)).title(), str(rng.randrange(10**5, 10**6))
    lines = [
        f"{' '.join(rng.sample(WORDS, rng.randint(2, 3)))} {rng.uniform(1, 60):.2f}"
        for _ in range(rng.randint(4, 16))
    ]
    lines += [f"{rng.choice(WORDS)} from {word}", f"Ref. {number} {rng.choice(WORDS)}"]
    rng.shuffle(lines)
    size, letters = _SHAPES[kind]
    colours = ("#1c1c1e", "#ddd") if kind != "receipt" and seed % 2 else ("#f6f4ee", "#222")
    fonts = f"{matplotlib.get_data_path()}/fonts/ttf"
    font = ImageFont.truetype(f"{fonts}/{rng.choice(FONTS)}", letters)
    image, left = Image.new("RGB", size, colours[0]), rng.randrange(20, size[0] - 21 * letters)
    ImageDraw.Draw(image).text((left, 60), "\n".join(lines), colours[1], font, spacing=letters)
    if kind == "receipt":
        _photographed(image, table, rng).save(file := io.BytesIO(), "JPEG", quality=80)
    else:
        image.save(file := io.BytesIO(), "PNG")
    return Document(kind, file.getvalue(), word, number)
