"""Finds the pictures that look the same from afar. `difference` tells which are copies."""

import math
from typing import NamedTuple, Self

import numpy as np
from PIL import Image, ImageFilter

_LUMA_SIDE, _CHROMA_SIDE, _FREQUENCIES = 32, 8, 12
_LUMA_BYTES = _LUMA_SIDE**2
_KEYS, _KEY_BITS, _UNCERTAIN_BITS = 4, 24, 5
# A copy may differ by this many of 255 levels, and by this much in the log of its aspect ratio.
_MAX_MEAN_LUMA, _MAX_LUMA, _MAX_CHROMA, _MAX_ASPECT = 3.0, 18, 7, 0.03
_MAX_SHARE_OF_CONTRAST = 0.2


def _dct_basis() -> np.ndarray:
    """Return the DCT's lowest frequencies but the constant one, dealt out evenly to the keys."""
    rows = np.cos(np.pi * np.outer(range(_FREQUENCIES), np.arange(_LUMA_SIDE) + 0.5) / _LUMA_SIDE)
    pairs = sorted(np.ndindex(_FREQUENCIES, _FREQUENCIES), key=lambda pair: math.hypot(*pair))
    basis = [np.outer(rows[y], rows[x]) for y, x in pairs[1 : 1 + _KEYS * _KEY_BITS]]
    return np.reshape(basis, (_KEY_BITS, _KEYS, -1)).swapaxes(0, 1).astype(np.float32)


_DCT_BASIS = _dct_basis()


class PerceptualHash(NamedTuple):
    """Keys from the signs of a DCT find the candidates, and a tiny picture sifts them."""

    # It holds the log of the aspect ratio as a float32, then the Y, Cb and Cr planes.
    signature: bytes

    @classmethod
    def of(cls, image: Image.Image) -> Self:
        small = image.resize((2 * _LUMA_SIDE,) * 2, Image.Resampling.BICUBIC)
        luma, *chroma = small.filter(ImageFilter.GaussianBlur(1)).convert("YCbCr").split()
        planes = luma.reduce(2), *(plane.reduce(small.width // _CHROMA_SIDE) for plane in chroma)
        aspect = np.array(math.log(image.width / image.height), "<f4")
        return cls(aspect.tobytes() + b"".join(plane.tobytes() for plane in planes))

    def _coefficients(self) -> np.ndarray:
        return _DCT_BASIS @ (
            np.frombuffer(self.signature, np.uint8, _LUMA_BYTES, 4) - np.float32(128)
        )

    def keys(self) -> list[int]:
        signs = self._coefficients() > 0.5  # A flat picture's are zero, apart from rounding.
        values = signs @ 2 ** np.arange(_KEY_BITS)
        return [index << _KEY_BITS | int(value) for index, value in enumerate(values)]

    def keys_of_copies(self) -> list[list[int]]:
        """Return each key with its weakest bits set both ways, since a copy may flip those."""
        all_variants = []
        for key, magnitudes in zip(self.keys(), np.abs(self._coefficients()), strict=True):
            variants = [key]
            for bit in magnitudes.argsort()[:_UNCERTAIN_BITS].tolist():
                variants += [variant ^ 1 << bit for variant in variants]
            all_variants.append(variants)
        return all_variants

    def distance(self, other: bytes) -> float:
        ours, theirs = (np.frombuffer(s, np.uint8, _LUMA_BYTES, 4) for s in (self.signature, other))
        return float(np.linalg.norm(ours.astype(np.float32) - theirs))

    def looks_like(self, other: bytes) -> bool:
        """No pixel may differ much, since a colour or a line of text may be all the difference."""
        if len(other) != len(self.signature):
            return False
        aspects = [float(np.frombuffer(data, "<f4", 1)[0]) for data in (self.signature, other)]
        ours, theirs = (np.frombuffer(data, np.uint8, offset=4) for data in (self.signature, other))
        luma, chroma = np.split(np.abs(ours.astype(np.int16) - theirs), [_LUMA_BYTES])
        contrast = np.ptp(ours[:_LUMA_BYTES])
        return bool(
            abs(aspects[0] - aspects[1]) <= _MAX_ASPECT
            and luma.mean() <= _MAX_MEAN_LUMA
            and luma.max() <= min(_MAX_LUMA, 2 + _MAX_SHARE_OF_CONTRAST * contrast)
            and chroma.max() <= _MAX_CHROMA
        )
