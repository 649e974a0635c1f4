"""Runs the program Tesseract on lines of text that are already cut out."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import regex
from PIL import Image, ImageOps

_TIMEOUT_SECONDS, _GROUND_PERCENTILE, _LIGHTEST_INK = 300, 60, 160
_DIRECTION_MARKS = regex.compile(r"\p{Bidi_Control}")
_OPTIONS = (
    "tessedit_create_tsv=1",
    "tessedit_create_txt=1",
    "tessedit_do_invert=0",
)


class Word(NamedTuple):
    text: str
    confidence: float  # From 0 to 1.


def _run(*arguments: str, folder: str | None = None) -> str:
    # OCR runs in the background, and leaves the other cores to searches.
    environment = os.environ | {"OMP_THREAD_LIMIT": "1"}
    return subprocess.run(
        ["tesseract", *arguments],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=True,
        timeout=_TIMEOUT_SECONDS,
    ).stdout.decode(errors="replace")


def installed_models() -> list[str]:
    return _run("--list-langs").splitlines()[1:] if shutil.which("tesseract") else []


def _black_on_white(line: Image.Image) -> Image.Image:
    """Return the line cropped to its ink, since Tesseract reads letters into wide margins."""
    pixels = np.asarray(grey := ImageOps.autocontrast(line.convert("L")))
    # The edge is ground, and ink draws the mean away from it.
    if np.median(np.r_[pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]]) < pixels.mean():
        grey = ImageOps.invert(grey)
    ground = max(1, float(np.percentile(np.asarray(grey), _GROUND_PERCENTILE)))
    grey = grey.point(lambda value: min(255, round(255 * value / ground)))
    return grey.crop(grey.point(lambda value: 255 * (value < _LIGHTEST_INK)).getbbox())


def read_lines(model: str, lines: Sequence[Image.Image], *, raw: bool = True) -> list[list[Word]]:
    """Return each line's words in logical order.

    Unless `raw`, Tesseract first finds the line's baseline. It then makes different mistakes.
    """
    mode, margins = ("13", (4, 7)) if raw else ("7", (10, 10))
    first, *rest = (ImageOps.expand(_black_on_white(line), margins, 255) for line in lines)
    with tempfile.TemporaryDirectory() as folder:
        first.save(Path(folder, "lines.tif"), save_all=True, append_images=rest)
        # Without this, Korean has a space after each syllable. With it, Arabic has none at all.
        spaces = f"preserve_interword_spaces={int(model.endswith('Hangul'))}"
        options = (part for option in (*_OPTIONS, spaces) for part in ("-c", option))
        _run("lines.tif", "out", "-l", model, "--psm", mode, *options, folder=folder)
        text, table = (
            _DIRECTION_MARKS.sub("", Path(folder, name).read_text("utf-8", "replace"))
            for name in ("out.txt", "out.tsv")
        )
    # Only the text has the right spaces, and only the table has confidences.
    cells = (row.split("\t") for row in table.split("\n")[1:] if row)
    pages = [*text.split("\f"), *[""] * len(lines)][: len(lines)]
    of_letters = (float(row[10]) / 100 for row in cells for _ in "".join(row[11].split()))
    return [
        [Word(word, min(islice(of_letters, len(word)), default=0)) for word in page.split()]
        for page in pages
    ]
