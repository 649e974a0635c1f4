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
    found = []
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
        found.append(LabelledBox(image, normalise(name).text, (x1, y1, x2, y2)))
    return found


@dataclass(frozen=True)
class Objects:
    classes: list[str]
    boxes: dict[tuple[int, int], np.ndarray]  # By photo and class: (n, 4).
    shown: np.ndarray  # (photos, classes)
    areas: np.ndarray  # (photos, classes): the share of the photo that the largest box covers.


def objects_in(photos: Sequence[str], labelled: Sequence[LabelledBox]) -> Objects:
    rows = {name: row for row, name in enumerate(photos)}
    if not (labelled := [own for own in labelled if own.image in rows]):
        raise InputError("None of the boxes is in a captioned photo of the folder.")
    classes, grouped = sorted({own.name for own in labelled}), defaultdict(list)
    for own in labelled:
        grouped[rows[own.image], classes.index(own.name)].append(own.box)
    boxes = {key: np.array(own) for key, own in grouped.items()}
    shown, areas = (np.zeros((len(photos), len(classes)), kind) for kind in (bool, float))
    for key, sides in boxes.items():
        shown[key], areas[key] = True, (sides[:, 2:] - sides[:, :2]).prod(1).max()
    return Objects(classes, boxes, shown, areas)


def overlaps(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The IoU of each box with the other that it fits best.

    >>> overlaps(np.array([[0, 0, 1, 1]]), np.array([[0, 0, 0.5, 1], [2, 2, 3, 3]]))
    array([0.5])
    """
    own = boxes[:, None].astype(float)
    sides = np.minimum(own[..., 2:], others[:, 2:]) - np.maximum(own[..., :2], others[:, :2])
    shared, areas = (
        sides.clip(0).prod(-1),
        [(b[..., 2:] - b[..., :2]).prod(-1) for b in (own, others)],
    )
    return (shared / (areas[0] + areas[1] - shared).clip(1e-12)).max(1)
