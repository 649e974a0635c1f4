"""The boxes of the things in a data set's photos. Each thing of a named class needs its box."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crosslens_errors import InputError
from crosslens_models.data.tables import read_table
from crosslens_models.text import normalise


class LabelledBox(NamedTuple):
    image: str
    name: str
    box: tuple[float, ...]


def read_objects(path: Path) -> list[LabelledBox]:
    boxes = []
    for image, name, *sides in read_table(path, "image", "class", "x1", "y1", "x2", "y2"):
        try:
            x1, y1, x2, y2 = map(float, sides)
        except ValueError:
            x1 = y1 = x2 = y2 = math.nan
        if not (name and 0 <= x1 <= x2 <= 1 and 0 <= y1 <= y2 <= 1):
            raise InputError(
                f"{path} has a wrong row for {image}. Give a class, and a box from 0 to 1 with "
                "x1 <= x2 and y1 <= y2."
            )
        boxes.append(LabelledBox(image, normalise(name).text, (x1, y1, x2, y2)))
    return boxes


@dataclass(frozen=True)
class Objects:
    classes: list[str]
    boxes: dict[tuple[int, int], np.ndarray]  # Each photo and class has (n, 4).
    shown: np.ndarray  # (photos, classes)
    areas: np.ndarray  # (photos, classes): the share of the photo that the largest box covers.


def _areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2:] - boxes[..., :2]).prod(-1)


def objects_in(photos: Sequence[str], labelled: Sequence[LabelledBox]) -> Objects:
    """Group the boxes that lie in these photos by photo and class."""
    rows = {name: row for row, name in enumerate(photos)}
    if not (labelled := [thing for thing in labelled if thing.image in rows]):
        raise InputError("None of the boxes is in a captioned photo of the folder.")
    classes, grouped = sorted({thing.name for thing in labelled}), defaultdict(list)
    for image, name, box in labelled:
        grouped[rows[image], classes.index(name)].append(box)
    boxes = {key: np.array(group) for key, group in grouped.items()}
    shown, areas = (np.zeros((len(photos), len(classes)), kind) for kind in (bool, float))
    for key, group in boxes.items():
        shown[key], areas[key] = True, _areas(group).max()
    return Objects(classes, boxes, shown, areas)


def overlaps(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return each box's highest IoU with any of the others.

    >>> overlaps(np.array([[0, 0, 1, 1]]), np.array([[0, 0, 0.5, 1], [2, 2, 3, 3]]))
    array([0.5])
    """
    boxes = boxes[:, None].astype(float)
    sides = np.minimum(boxes[..., 2:], others[:, 2:]) - np.maximum(boxes[..., :2], others[:, :2])
    shared = sides.clip(0).prod(-1)
    return (shared / (_areas(boxes) + _areas(others) - shared).clip(1e-12)).max(1)
