"""Draws series of documents that share a layout, and differ only in their words."""

import random
from typing import Literal, NamedTuple

import matplotlib
from PIL import Image, ImageDraw, ImageFont

from benchmarks.searching.documents import FONTS, WORDS

Change = Literal["every line", "one word", "one number"]


class Layout(NamedTuple):
    size: tuple[int, int]
    font_size: int
    lines: int
    paper: str
    ink: str
    boxes: str | None = None  # Each line stands in a box of this colour.
    photo: float = 0  # A photo fills this share of the width.


LAYOUTS = {
    "invoice": Layout((1240, 1754), 24, 14, "white", "black", boxes="#eee"),
    "receipt": Layout((480, 900), 20, 16, "#f6f4ee", "#444"),
    "letter": Layout((2480, 3508), 42, 30, "white", "#111"),
    "chat": Layout((1170, 2532), 42, 12, "#0b141a", "#e9edef", boxes="#005c4b"),
    "slide": Layout((1920, 1080), 40, 5, "#1d3557", "white", photo=0.4),
    "ticket": Layout((900, 380), 18, 5, "#ffe8a3", "#7a2e0e", photo=0.25),
    "desktop": Layout((1920, 1080), 14, 30, "white", "#666", boxes="#f3f3f3"),
}


def _line(rng: random.Random) -> list[str]:
    return [*rng.sample(WORDS, rng.randint(1, 3)), f"{rng.uniform(10, 99):.2f}"]


def _draw(layout: Layout, font_name: str, photo: Image.Image, lines: list[str]) -> Image.Image:
    (width, height), size = layout.size, layout.font_size
    font = ImageFont.truetype(f"{matplotlib.get_data_path()}/fonts/ttf/{font_name}", size)
    draw = ImageDraw.Draw(page := Image.new("RGB", layout.size, layout.paper))
    draw.rectangle((0, 0, width, height // 14), "#3a6ea5")
    if photo_width := int(layout.photo * width):
        page.paste(photo.resize((photo_width, height)), (width - photo_width, 0))
    for row, line in enumerate(lines):
        left, top = width // 14, height // 8 + row * int(0.8 * height / len(lines))
        if layout.boxes:
            draw.rectangle((left - 8, top - 2, 0.8 * width, top + 1.4 * size), layout.boxes)
        draw.text((left, top), line, layout.ink, font)
    return page


def series(
    layout: Layout, change: Change, count: int, photo: Image.Image, rng: random.Random
) -> list[Image.Image]:
    """Draw up to 20 documents. Their numbers are consecutive, so many differ in one digit."""
    font, first = rng.choice(FONTS), rng.randrange(10**4, 10**5)
    lines, row = [_line(rng) for _ in range(layout.lines)], rng.randrange(layout.lines)
    pages = []
    for number, word in enumerate(rng.sample(WORDS, count), first):
        if change == "every line":
            lines = [_line(rng) for _ in lines]
        lines[row] = ["Ref.", str(number) if change == "one number" else word]
        pages.append(_draw(layout, font, photo, list(map(" ".join, lines))))
    return pages
