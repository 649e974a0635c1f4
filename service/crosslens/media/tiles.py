"""Cuts a long screenshot or a panorama into tiles, since a model would squash the whole."""

import math

Box = tuple[float, float, float, float]  # It is x1, y1, x2, y2, from 0 to 1 on the upright image.

_MIN_ASPECT = 2.5  # A phone's screenshot stays below it.
_TILE_ASPECT, _OVERLAP, _MAX_TILES, _MIN_SIDE = 1.25, 0.25, 32, 100


def _aspect_if_long(width: int, height: int) -> float | None:
    short, long = sorted((width, height))
    return long / short if short >= _MIN_SIDE and long >= _MIN_ASPECT * short else None


def _box_along(width: int, height: int, start: float, length: float) -> Box:
    start, end = round(start, 4), min(1.0, round(start + length, 4))
    return (start, 0.0, end, 1.0) if width > height else (0.0, start, 1.0, end)


def tiles_of(width: int, height: int) -> list[Box]:
    """Return overlapping tiles that cover a long picture, and none for any other picture.

    >>> tiles_of(1080, 2400), tiles_of(500, 1250)[:2]
    ([], [(0.0, 0.0, 1.0, 0.5), (0.0, 0.25, 1.0, 0.75)])
    """
    if not (aspect := _aspect_if_long(width, height)):
        return []
    length = max(_TILE_ASPECT / aspect, 1 / (1 + (_MAX_TILES - 1) * (1 - _OVERLAP)))
    steps = min(_MAX_TILES - 1, math.ceil((1 - length) / (length * (1 - _OVERLAP))))
    return [_box_along(width, height, n * (1 - length) / steps, length) for n in range(steps + 1)]


def thumbnail_box(width: int, height: int) -> Box:
    """Return the top of a tall picture, the middle of a wide one, and all of any other."""
    if not (aspect := _aspect_if_long(width, height)):
        return 0.0, 0.0, 1.0, 1.0
    length = (2 if width > height else _TILE_ASPECT) / aspect
    return _box_along(width, height, (1 - length) / 2 if width > height else 0.0, length)
