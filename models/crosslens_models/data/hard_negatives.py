"""Captions that are hard to match: with a subtly wrong twin, or with a clause on what is absent."""

from pathlib import Path
from typing import NamedTuple

from crosslens_models.data.tables import read_table


class HardNegative(NamedTuple):
    image: str
    kind: str
    caption: str
    negative: str


class Negated(NamedTuple):
    image: str
    caption: str


def read_hard_negatives(path: Path) -> list[HardNegative]:
    return [HardNegative(*row) for row in read_table(path, *HardNegative._fields)]


def read_negated(path: Path) -> list[Negated]:
    """Leave out a row with no caption, as a caption file does."""
    return [Negated(*row) for row in read_table(path, *Negated._fields) if row[1]]
