"""Tells a resized or recompressed copy of a picture from one that only resembles it."""

import math
from typing import NamedTuple, Self

import numpy as np
from PIL import Image, ImageFilter

_GREY_SIDE, _COLOUR_SIDE, _WAVES = 32, 8, 12
_KEYS, _KEY_BITS, _DOUBTFUL_BITS = 4, 24, 5
# How far a copy's cells may be off, in levels of 255, and its shape, as a log.
_GREY_MEAN, _GREY_MOST, _COLOUR_MOST, _SHAPE = 3.0, 18, 7, 0.03
_SHARE_OF_CONTRAST = 0.2
_GREYS = _GREY_SIDE**2
LOOK_BYTES = 4 + _GREYS + 2 * _COLOUR_SIDE**2


def _waves() -> np.ndarray:
    """The lowest waves of a cosine transform but the flat one, dealt out evenly to the keys."""
    rows = np.cos(np.pi * np.outer(range(_WAVES), np.arange(_GREY_SIDE) + 0.5) / _GREY_SIDE)
    pairs = sorted(np.ndindex(_WAVES, _WAVES), key=lambda own: math.hypot(*own))
    waves = [np.outer(rows[y], rows[x]) for y, x in pairs[1 : 1 + _KEYS * _KEY_BITS]]
    return np.reshape(waves, (_KEY_BITS, _KEYS, -1)).swapaxes(0, 1).astype(np.float32)


_KEY_WAVES = _waves()


class PerceptualHash(NamedTuple):
    """A tiny picture, by which candidates are compared, and whose keys find them."""

    look: bytes

    @classmethod
    def of(cls, image: Image.Image) -> Self:
        small = image.resize((2 * _GREY_SIDE,) * 2, Image.Resampling.BICUBIC)
        grey, *colours = small.filter(ImageFilter.GaussianBlur(1)).convert("YCbCr").split()
        cells = grey.reduce(2), *(own.reduce(2 * _GREY_SIDE // _COLOUR_SIDE) for own in colours)
        shape = np.array(math.log(image.width / image.height), "<f4")
        return cls(shape.tobytes() + b"".join(own.tobytes() for own in cells))

    def _strengths(self) -> np.ndarray:
        return _KEY_WAVES @ (np.frombuffer(self.look, np.uint8, _GREYS, 4) - np.float32(128))

    def keys(self) -> list[int]:
        signs = self._strengths() > 0.5  # A flat picture's are zero, but for rounding.
        return [
            at << _KEY_BITS | int(own) for at, own in enumerate(signs @ 2 ** np.arange(_KEY_BITS))
        ]

    def keys_of_copies(self) -> list[list[int]]:
        """A weak wave's sign may be the other in a copy, so the weakest are tried both ways."""
        found = []
        for key, strengths in zip(self.keys(), np.abs(self._strengths()), strict=True):
            own = [key]
            for bit in strengths.argsort()[:_DOUBTFUL_BITS].tolist():
                own += [other ^ 1 << bit for other in own]
            found.append(own)
        return found

    def is_copy_of(self, look: bytes) -> bool:
        """No cell may differ much, since a colour or a line of text may be all the difference."""
        if len(look) != LOOK_BYTES:
            return False
        shapes = [float(np.frombuffer(own, "<f4", 1)[0]) for own in (self.look, look)]
        ours, theirs = (np.frombuffer(own, np.uint8, offset=4) for own in (self.look, look))
        grey, colour = np.split(np.abs(ours.astype(np.int16) - theirs), [_GREYS])
        contrast = np.ptp(ours[:_GREYS])
        return bool(
            abs(shapes[0] - shapes[1]) <= _SHAPE
            and grey.mean() <= _GREY_MEAN
            and grey.max() <= min(_GREY_MOST, 2 + _SHARE_OF_CONTRAST * contrast)
            and colour.max() <= _COLOUR_MOST
        )
