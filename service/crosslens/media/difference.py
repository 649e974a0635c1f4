"""Tells a copy of a picture from one that differs in a detail, such as one digit of an invoice.

Resizing and compression leave small errors wherever a picture has detail. Another word leaves one
error that stands out from all the others.
"""

import math

import numpy as np
from PIL import Image, ImageFilter

_MAX_PIXELS, _FITTED_PIXELS = 2_000_000, 20_000
_BLUR, _BLOCK = ImageFilter.GaussianBlur(1), 16
# A copy's largest error is at most this many of 255 levels, plus a multiple of its usual error.
_ALLOWED_LEVELS, _TIMES_USUAL = 4.0, 3.5
_MAX_EXTRA_LEVELS, _MAX_SHARE_OF_CONTRAST = 28, 0.25
_DETAILED_SHARE = 0.25  # The usual error is that of blocks with this share of the top contrast.
# A copy that was sharpened, or shrunk without smoothing, has larger errors. They could hide a
# digit, so only a photo is allowed them, which has few blank blocks.
_SHARPER, _TIMES_IF_SHARPER, _BLANK_LEVELS, _MAX_BLANK_SHARE = 1.15, 2.5, 3, 0.25


def compared_size(width: int, height: int) -> tuple[int, int]:
    scale = min(1, math.sqrt(_MAX_PIXELS / (width * height)))
    return math.ceil(scale * width), math.ceil(scale * height)


def in_grey(image: Image.Image) -> Image.Image:
    """Return as much of a picture as `difference` looks at."""
    return image.convert("L").resize(compared_size(*image.size), Image.Resampling.BICUBIC)


def _unexplained(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Subtract two pictures, and allow for a slight change of tone, sharpness, place or scale."""
    error, mean = first - second, (first + second) / 2
    padded = np.pad(mean, 1, "edge")
    left, right = padded[1:-1, :-2], padded[1:-1, 2:]
    above, below = padded[:-2, 1:-1], padded[2:, 1:-1]
    y, x = (np.linspace(-1, 1, side, dtype=np.float32) for side in mean.shape)
    across, down = right - left, below - above
    curvature = left + right + above + below - 4 * mean
    causes = [np.ones_like(mean), mean, curvature, across, down, across * x, down * y[:, None]]
    sample = np.random.default_rng(0).integers(mean.size, size=_FITTED_PIXELS)
    sampled = np.stack([cause.take(sample) for cause in causes], 1)
    for weight, cause in zip(np.linalg.lstsq(sampled, error.take(sample))[0], causes, strict=True):
        error -= weight * cause
    error[[0, -1]] = error[:, [0, -1]] = 0  # Resizers differ in how they treat the edges.
    return np.abs(error)


def _block_maxima(values: np.ndarray) -> np.ndarray:
    padded = np.pad(values, [(0, -side % _BLOCK) for side in values.shape], "edge")
    rows = padded.reshape(-1, _BLOCK, padded.shape[1]).max(1)
    return rows.reshape(-1, _BLOCK).max(1)


def difference(first: Image.Image, second: Image.Image) -> float:
    """Return the largest error between two grey pictures. That of a copy is at most 1."""
    small, large = sorted((first, second), key=lambda image: image.size)
    reduced = large.resize(small.size, Image.Resampling.BICUBIC)
    one, other = (np.asarray(image.filter(_BLUR), np.float32) for image in (small, reduced))
    errors, total = _block_maxima(_unexplained(one, other)), one + other
    contrasts = (_block_maxima(total) + _block_maxima(-total)) / 2
    usual = np.median(errors[contrasts >= _DETAILED_SHARE * contrasts.max()])
    # If every word differs, the usual error is itself large.
    ceiling = min(_MAX_EXTRA_LEVELS, _MAX_SHARE_OF_CONTRAST * contrasts.max())
    allowed = _ALLOWED_LEVELS + min(_TIMES_USUAL * usual, ceiling)
    is_photo = np.mean(contrasts < _BLANK_LEVELS) < _MAX_BLANK_SHARE
    if is_photo and small.size != large.size:
        grain, expected = np.std(np.asarray(small) - one), np.std(np.asarray(reduced) - other)
        if grain > _SHARPER * expected:
            allowed *= _TIMES_IF_SHARPER
    return float(errors.max() / allowed)
