"""Bounds the memory of the decoded pictures that wait for the model.

A scan has enough threads to fill a GPU's batches, and each of them holds a picture.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from PIL.Image import Image

Keep = Callable[[Image], None]
_BYTES_PER_PIXEL = 4  # Pillow pads RGB.
_LARGEST_PICTURE = 16_000_000 * _BYTES_PER_PIXEL  # Decoding shrinks any that is larger.


class PixelBudget:
    def __init__(self, limit: int = 1024**3) -> None:
        self._free, self._freed = limit, threading.Condition()

    @contextmanager
    def reserve(self) -> Iterator[Keep]:
        """Wait for room for any picture. Give a function that keeps only what one picture takes."""
        held = _LARGEST_PICTURE

        def keep(size: int) -> None:
            nonlocal held
            with self._freed:
                self._free, held = self._free + held - size, size
                self._freed.notify(max(0, self._free // _LARGEST_PICTURE))

        with self._freed:
            self._freed.wait_for(lambda: self._free >= held)
            self._free -= held
        try:
            yield lambda image: keep(image.width * image.height * _BYTES_PER_PIXEL)
        finally:
            keep(0)
