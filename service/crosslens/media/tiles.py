"""The parts of a long screenshot or a panorama, of which a model would see only a smear."""

import math

Box = tuple[float, float, float, float]  # x1, y1, x2, y2, from 0 to 1 on the upright image.

_LONG = 2.5  # The screens of phones stay under it.
_TILE_SHAPE, _OVERLAP, _MOST_TILES, _LEAST_SIDE = 1.25, 0.25, 32, 100


def _stretch(width: int, height: int) -> float:
    """The long side over the short one, or 0 if the picture is seen well as a whole."""
    short, long = sorted((width, height))
    return long / short if short >= _LEAST_SIDE and long >= _LONG * short else 0


def _along(width: int, height: int, start: float, length: float) -> Box:
    start, end = round(start, 4), min(1.0, round(start + length, 4))
    return (start, 0.0, end, 1.0) if width > height else (0.0, start, 1.0, end)


def tiles_of(width: int, height: int) -> list[Box]:
    """
    >>> tiles_of(1080, 2400), tiles_of(500, 1250)[:2]
    ([], [(0.0, 0.0, 1.0, 0.5), (0.0, 0.25, 1.0, 0.75)])
    """
    if not (stretch := _stretch(width, height)):
        return []
    length = max(_TILE_SHAPE / stretch, 1 / (1 + (_MOST_TILES - 1) * (1 - _OVERLAP)))
    steps = min(_MOST_TILES - 1, math.ceil((1 - length) / (length * (1 - _OVERLAP))))
    return [_along(width, height, at * (1 - length) / steps, length) for at in range(steps + 1)]


def shown_part(width: int, height: int) -> Box:
    """By a thumbnail: the top of a tall picture, the middle of a wide one, and all of others."""
    if not (stretch := _stretch(width, height)):
        return 0.0, 0.0, 1.0, 1.0
    length = (2 if width > height else _TILE_SHAPE) / stretch
    return _along(width, height, (1 - length) / 2 if width > height else 0.0, length)
