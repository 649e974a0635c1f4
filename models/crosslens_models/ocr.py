"""Reads the text in a picture with RapidOCR, at no higher a resolution than the picture needs.

Finding lines takes time in proportion to the pixels, and most photos hold a few large words or
none. So every picture gets a quick pass, and only one that shows much text gets a full pass.
Lines that may be in a script which RapidOCR's model lacks go on to `ocr_scripts`.
"""

import math
import os
from collections.abc import Callable, Sequence
from importlib.metadata import version
from itertools import chain
from typing import NamedTuple

import numpy as np
import regex
from PIL import Image

from crosslens_models.ocr_scripts import Cutout, read_scripts

Box = tuple[float, float, float, float]

_QUICK_SIDE, _FULL_SIDE = 448, 1200  # The shortest side that each pass decodes.
# A quick pass would miss the small text of screenshots and papers, so they get more pixels.
_QUICK_PIXELS, _DOCUMENT_PIXELS, _FULL_PIXELS = 90_000, 400_000, 2_200_000
_INK_DEPTH, _PAPER_GRAIN = 0.15, 0.08  # As shares of the paper's brightness.
_DARKEST_PAPER, _PARAGRAPH_SIDE, _INK_SHARE = 90, 64, 0.08
_PRINT_SIDE, _FLAT_SHARE, _MANY_LINES, _MAX_LINES = 600, 0.5, 6, 500
_MIN_CONFIDENCE, _STRIDE, _LINE_HEIGHT, _MAX_LINE_WIDTH = 0.7, 32, 48, 4000
_KEPT_SHARE = 0.75  # A full pass must find this share of the quick pass's lines to replace them.
# The model gives a letter or a blank for every 8 pixels of a line, and blanks for unknown letters.
_COLUMN, _LETTER_COLUMNS, _WIDEST_GAP, _SURE_LETTER = 8, 3, 8, 0.8
# A shorter line is seldom text. These are widths, as multiples of the height.
_SHORTEST_LINE, _SHORTEST_PHOTO_LINE = 1.3, 2.5
_TELLTALE = regex.compile(r"[\p{Greek}ăđơưĩũĂĐƠƯĨŨ]")  # It lacks other letters of their alphabets.
_SETTINGS = {
    "Global.log_level": "critical",
    "Global.use_preprocess_img": False,
    "Global.use_vertical_padding": False,
    "Det.limit_type": "max",
    "Det.limit_side_len": 100_000,
    # OCR runs in the background, and leaves the other cores to searches.
    "EngineConfig.onnxruntime.intra_op_num_threads": 1,
    "EngineConfig.onnxruntime.inter_op_num_threads": 1,
}


class Line(NamedTuple):
    text: str
    box: Box


class Reading(NamedTuple):
    lines: list[Line]
    scripts: list[str]  # These extra scripts were looked for.
    has_doubts: bool  # Without any, no other script would add to the lines.


def _is_flat(image: Image.Image) -> bool:
    grey = np.asarray(image.convert("L"))[::8]
    return grey.shape[1] > 1 and bool((grey[:, 1:] == grey[:, :-1]).mean() > _FLAT_SHARE)


def _shows_print(image: Image.Image) -> bool:
    """Return whether some part of the image is dense with thin, dark marks on an even ground."""
    import cv2

    (small := image.convert("L")).thumbnail((_PRINT_SIDE, _PRINT_SIDE))
    grey = np.asarray(small)
    paper = cv2.morphologyEx(grey, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    grain = cv2.morphologyEx(paper, cv2.MORPH_GRADIENT, np.ones((15, 15), np.uint8))
    ink = (paper - grey > _INK_DEPTH * paper) & (grain < _PAPER_GRAIN * paper)
    ink &= paper > _DARKEST_PAPER
    window = _PARAGRAPH_SIDE, _PARAGRAPH_SIDE
    shares = cv2.blur(ink.astype(np.float32), window, borderType=cv2.BORDER_CONSTANT)
    return bool(shares.max() > _INK_SHARE)


def _straightened(image: Image.Image, corners: np.ndarray) -> Image.Image:
    """Cut out a line of text, whose corners go clockwise from the top left."""
    corners = corners * image.size
    width, height = (max(1, round(math.dist(corners[0], corners[end]))) for end in (1, 3))
    quad = corners[[0, 3, 2, 1]].ravel().tolist()
    line = image.transform((width, height), Image.Transform.QUAD, quad, Image.Resampling.BICUBIC)
    line = line.transpose(Image.Transpose.ROTATE_90) if height > 1.5 * width else line
    length = round(line.width * _LINE_HEIGHT / line.height)
    return line.resize((min(max(1, length), _MAX_LINE_WIDTH), _LINE_HEIGHT))


class OcrReader:
    """Only one thread may use a reader."""

    def __init__(self, scripts: Sequence[str] = ()) -> None:
        self._scripts = list(scripts)
        # ONNX Runtime would report to Microsoft as it is imported, before a call could stop it.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        from rapidocr import RapidOCR  # Slow to import.

        self._ocr, self.name = RapidOCR(params=_SETTINGS), f"rapidocr {version('rapidocr')}"

    def _find_lines(self, image: Image.Image, pixels: int) -> np.ndarray:
        """Return each line's four corners, from 0 to 1."""
        scale = min(1, math.sqrt(pixels / (image.width * image.height)))
        size = [max(1, round(side * scale / _STRIDE)) * _STRIDE for side in image.size]
        boxes = self._ocr(image.resize(size), use_det=True, use_cls=False, use_rec=False).boxes
        return np.empty((0, 4, 2)) if boxes is None else boxes / np.array(size)

    def _recognise(self, line: Image.Image, is_screenshot: bool) -> tuple[Cutout, float]:
        """Return what the model reads in a line, and its confidence."""
        result = self._ocr(line, use_det=False, use_cls=False, use_rec=True, return_word_box=True)
        if not result.txts:
            return Cutout(line, "", 0), 0
        text, letters = result.txts[0].strip(), result.word_results[0]
        gaps = np.diff([0, *chain(*letters.word_cols), line.width / _COLUMN])
        doubt = gaps[gaps > _WIDEST_GAP].sum() / _LETTER_COLUMNS + len(_TELLTALE.findall(text))
        if is_screenshot:  # In a photo, blur makes letters of any script unsure.
            confidences = zip(result.txts[0], letters.confs, strict=False)
            doubt += sum(value < _SURE_LETTER for letter, value in confidences if letter.isalnum())
        shortest = _SHORTEST_LINE if is_screenshot else _SHORTEST_PHOTO_LINE
        doubt = max(doubt, not text) if line.width >= shortest * line.height else 0
        return Cutout(line, text, float(doubt)), result.scores[0]

    def read(self, decode: Callable[[int], Image.Image]) -> Reading:
        """Read a picture. `decode(n)` gives it with sides of at least n, if it can."""
        is_flat = _is_flat(small := decode(_QUICK_SIDE))
        is_document = is_flat or _shows_print(small)
        pixels = _DOCUMENT_PIXELS if is_document else _QUICK_PIXELS
        if not len(outlines := self._find_lines(small, pixels)):
            return Reading([], self._scripts, has_doubts=False)
        image = small if min(small.size) < _QUICK_SIDE else decode(_FULL_SIDE)
        was_shrunk = image.width * image.height > pixels
        if (is_document or len(outlines) >= _MANY_LINES) and was_shrunk:
            detailed = self._find_lines(image, _FULL_PIXELS)
            # A dim photo's grain, which the quick pass averaged out, can hide the lines.
            outlines = detailed if len(detailed) >= _KEPT_SHARE * len(outlines) else outlines
        outlines = outlines[:_MAX_LINES]
        results = [self._recognise(_straightened(image, corners), is_flat) for corners in outlines]
        others, scripts = read_scripts([cutout for cutout, _ in results], self._scripts)
        lines = []
        for corners, (cutout, confidence), texts in zip(outlines, results, others, strict=True):
            # This reading stays if it adds a word, since it is the better one for Latin letters.
            new = set(cutout.text.split()).difference(*map(str.split, texts))
            adds_a_word = not texts or any(not _TELLTALE.search(word) for word in new)
            if cutout.text and confidence >= _MIN_CONFIDENCE and adds_a_word:
                texts.append(cutout.text)
            x1, y1, x2, y2 = np.r_[corners.min(0), corners.max(0)].clip(0, 1).round(4).tolist()
            lines += [Line(text, (x1, y1, x2, y2)) for text in texts]
        return Reading(lines, scripts, any(cutout.doubt for cutout, _ in results))
