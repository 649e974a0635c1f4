"""What a user searches by, and with which options."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO, Any

from crosslens.media.images import Box
from crosslens.search.facets.schemas import Facet
from crosslens.search.schemas import SearchOptions
from crosslens_errors import InputError


@dataclass(frozen=True)
class TextQuery:
    text: str


@dataclass(frozen=True)
class ImageQuery:
    """A file or a stored image, whole or in part."""

    file: IO[bytes] | None = None
    image_id: str | None = None
    box: Box | None = None


@dataclass(frozen=True)
class VectorQuery:
    vector: Sequence[float]


@dataclass(frozen=True)
class Terms:
    """With none, it browses."""

    weighted: Sequence[tuple[TextQuery | ImageQuery | VectorQuery, float]] = ()


Query = TextQuery | ImageQuery | Terms


@dataclass(frozen=True)
class Request:
    query: Query
    options: SearchOptions
    filter: Any = None  # As the user's JSON.
    facets: Sequence[Facet] | None = None


def parse_box(text: Any) -> Box:
    """
    >>> parse_box("[0, 0.25, 0.5, 1]") == parse_box("0,.25,.5,1") == (0, 0.25, 0.5, 1)
    True
    """
    try:
        x1, y1, x2, y2 = map(float, str(text).strip("[] ").split(","))
    except ValueError:
        x1 = y1 = x2 = y2 = math.nan
    if not (0 <= x1 < x2 <= 1 and 0 <= y1 < y2 <= 1):
        raise InputError("A box is [x1, y1, x2, y2], from 0 to 1, with x1 < x2 and y1 < y2.")
    return x1, y1, x2, y2
