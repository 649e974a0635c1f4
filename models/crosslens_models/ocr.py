"""RapidOCR, run only as closely as a picture calls for.

Finding lines takes time in proportion to the pixels, and most photos hold a few large words or
none. So a picture first gets a glance, and only one that shows much text is searched in full.
"""

import math
import os
from collections.abc import Callable
from importlib.metadata import version
from typing import NamedTuple

import numpy as np
from PIL import Image

Box = tuple[float, float, float, float]

_GLANCE_SIDE, _CLOSE_SIDE = 448, 1200  # The least that a picture is decoded at.
# In pixels. A glance misses the small text of screenshots and papers, so they get a longer one.
_GLANCE, _LONG_GLANCE, _IN_FULL = 90_000, 400_000, 2_200_000
_INK_DEPTH, _PAPER_GRAIN = 0.15, 0.08  # As shares of the paper's brightness.
_DARKEST_PAPER, _PARAGRAPH_SIDE, _INK_SHARE = 90, 64, 0.08
_PRINT_SIDE, _FLAT_SHARE, _MANY_LINES, _MOST_LINES = 600, 0.5, 6, 500
_LEAST_CONFIDENCE, _STRIDE, _LINE_HEIGHT, _LONGEST_LINE = 0.7, 32, 48, 4000
_SETTINGS = {
    "Global.log_level": "critical",
    "Global.use_preprocess_img": False,
    "Global.use_vertical_padding": False,
    "Det.limit_type": "max",
    "Det.limit_side_len": 100_000,
    # It works in the background, and leaves the other cores to searches.
    "EngineConfig.onnxruntime.intra_op_num_threads": 1,
    "EngineConfig.onnxruntime.inter_op_num_threads": 1,
}


class Line(NamedTuple):
    text: str
    box: Box


def _is_flat(image: Image.Image) -> bool:
    grey = np.asarray(image.convert("L"))[::8]
    return grey.shape[1] > 1 and bool((grey[:, 1:] == grey[:, :-1]).mean() > _FLAT_SHARE)


def _shows_print(image: Image.Image) -> bool:
    """Whether some part of it is dense with thin, dark marks on an even ground."""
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
    """The corners go clockwise from the top left."""
    corners = corners * image.size
    width, height = (max(1, round(math.dist(corners[0], corners[at]))) for at in (1, 3))
    quad = corners[[0, 3, 2, 1]].ravel().tolist()
    line = image.transform((width, height), Image.Transform.QUAD, quad, Image.Resampling.BICUBIC)
    line = line.transpose(Image.Transpose.ROTATE_90) if height > 1.5 * width else line
    length = round(line.width * _LINE_HEIGHT / line.height)
    return line.resize((min(max(1, length), _LONGEST_LINE), _LINE_HEIGHT))


class OcrReader:
    """For one thread."""

    def __init__(self) -> None:
        # ONNX Runtime would report to Microsoft as it is imported, before a call could stop it.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        from rapidocr import RapidOCR  # Slow to import.

        self._ocr, self.name = RapidOCR(params=_SETTINGS), f"rapidocr {version('rapidocr')}"

    def _find_lines(self, image: Image.Image, pixels: int) -> np.ndarray:
        """Each one's four corners, from 0 to 1."""
        scale = min(1, math.sqrt(pixels / (image.width * image.height)))
        size = [max(1, round(side * scale / _STRIDE)) * _STRIDE for side in image.size]
        found = self._ocr(image.resize(size), use_det=True, use_cls=False, use_rec=False)
        return np.empty((0, 4, 2)) if found.boxes is None else found.boxes / np.array(size)

    def read(self, decode: Callable[[int], Image.Image]) -> list[Line]:
        """`decode` gives the picture with both sides at least so long, as far as it has them."""
        is_document = _is_flat(small := decode(_GLANCE_SIDE)) or _shows_print(small)
        glance = _LONG_GLANCE if is_document else _GLANCE
        if not len(found := self._find_lines(small, glance)):
            return []
        image = small if min(small.size) < _GLANCE_SIDE else decode(_CLOSE_SIDE)
        is_seen_whole = image.width * image.height <= glance
        if (is_document or len(found) >= _MANY_LINES) and not is_seen_whole:
            closer = self._find_lines(image, _IN_FULL)
            # A dim photo's grain, which the glance averaged out, can hide the lines.
            found = closer if 2 * len(closer) >= len(found) else found
        lines = []
        for corners in found[:_MOST_LINES]:
            line = _straightened(image, corners)
            read = self._ocr(line, use_det=False, use_cls=False, use_rec=True)
            if read.txts and read.txts[0].strip() and read.scores[0] >= _LEAST_CONFIDENCE:
                x1, y1, x2, y2 = np.r_[corners.min(0), corners.max(0)].clip(0, 1).round(4).tolist()
                lines.append(Line(read.txts[0].strip(), (x1, y1, x2, y2)))
        return lines
