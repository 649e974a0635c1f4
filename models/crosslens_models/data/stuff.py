"""Labels without boxes, such as COCO-Stuff's: which classes each photo shows."""

from pathlib import Path
from typing import NamedTuple

from crosslens_errors import InputError
from crosslens_models.data.tables import read_table
from crosslens_models.text import normalise


class StuffLabel(NamedTuple):
    image: str
    name: str


def read_stuff(path: Path) -> list[StuffLabel]:
    labels = []
    for image, name in read_table(path, "image", "class"):
        if not name:
            raise InputError(f"{path} has a row for {image} with no class. Give one.")
        labels.append(StuffLabel(image, normalise(name).text))
    return labels
