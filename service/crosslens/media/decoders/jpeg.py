"""JPEGs that lack their end, which phones and interrupted copies leave behind."""

from typing import Any

import numpy as np
from PIL import Image

_END, _MOST_LOST, _GREY = b"\xff\xd9", 0.25, 128


def load_to_its_end(jpeg: Any) -> None:
    """Pillow's own switch for this is global, and would let every damaged format through."""
    ends = [_END]
    jpeg.load_read = lambda count: jpeg.fp.read(count) or (ends.pop() if ends else b"")
    try:
        jpeg.load()
    finally:
        del jpeg.load_read
    if not ends and _is_blank_below(jpeg, 1 - _MOST_LOST):
        raise OSError("over a quarter of the picture is missing")


def _is_blank_below(image: Image.Image, share: float) -> bool:
    """libjpeg fills with grey what it has no data for."""
    top = int(share * image.height)
    rows = image.resize((1, 8), Image.Resampling.NEAREST, (0, top, 1, image.height))
    return bool((np.abs(np.asarray(rows, int) - _GREY) <= 1).all())
