"""Brings HDR and wide colours to sRGB, for files that name their colours by ITU-T H.273's codes."""

from typing import NamedTuple

import numpy as np
from PIL import Image

_LINEAR, _PQ, _HLG = 8, 16, 18
_WHITE_NITS = 203  # BT.2408's diffuse white.
_KNEE = 0.75  # Brighter light is squeezed into what is left.
_STRIP_PIXELS = 250_000
_FROM_P3 = [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0982]]
_FROM_2020 = [[1.6605, -0.5876, -0.0729], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1188]]
_TO_SRGB = {9: _FROM_2020, 11: _FROM_P3, 12: _FROM_P3}
_LUMINANCE = np.array([0.2627, 0.678, 0.0593], np.float32)


class Colours(NamedTuple):
    primaries: int
    transfer: int

    @property
    def is_hdr(self) -> bool:
        return self.transfer in (_PQ, _HLG)

    @property
    def is_srgb(self) -> bool:
        return not (self.is_hdr or self.transfer == _LINEAR or self.primaries in _TO_SRGB)


def _light(transfer: int) -> np.ndarray:
    """For each of 256 levels, where white is 1. HLG's is the scene's, where the peak is 1."""
    level = np.linspace(0, 1, 256)
    if transfer == _PQ:
        root = level ** (32 / 2523)
        nits = 10_000 * ((root - 107 / 128).clip(0) / (2413 / 128 - 2392 / 128 * root)) ** 6.27739
        return nits / _WHITE_NITS
    if transfer == _HLG:
        bright = (np.exp((level - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(level <= 0.5, level**2 / 3, bright)
    if transfer == _LINEAR:
        return level
    return np.where(level <= 0.04045, level / 12.92, ((level + 0.055) / 1.055) ** 2.4)


def _converted(levels: np.ndarray, colours: Colours) -> np.ndarray:
    light = _light(colours.transfer).astype(np.float32)[levels]
    if colours.transfer == _HLG:  # As the reference display of 1,000 nits shows it.
        light *= 1000 / _WHITE_NITS * (light @ _LUMINANCE)[..., None] ** 0.2
    if matrix := _TO_SRGB.get(colours.primaries):
        light = (light @ np.array(matrix, np.float32).T).clip(0)
    if colours.is_hdr:  # All three channels alike, which keeps the hue.
        over = (light.max(-1, keepdims=True) - _KNEE).clip(0)
        light *= (_KNEE + (1 - _KNEE) * over / (over + 1 - _KNEE)) / (_KNEE + over)
    level = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return (255 * level.clip(0, 1)).round().astype(np.uint8)


def in_srgb(image: Image.Image, colours: Colours) -> Image.Image:
    image, rows = image.convert("RGB"), max(1, _STRIP_PIXELS // image.width)
    for top in () if colours.is_srgb else range(0, image.height, rows):
        box = 0, top, image.width, min(top + rows, image.height)
        image.paste(Image.fromarray(_converted(np.asarray(image.crop(box)), colours)), box)
    return image
