"""Compares two texts thing by thing.

The tower was never taught to compare texts. Their cosine mostly says how short and plain both are.
"""

from collections.abc import Sequence

import numpy as np

from crosslens_models.encodings import TextEncoding
from crosslens_models.language.parsed_query import Thing

_THINGS, _LISTED_THINGS, _CLASH = 0.5, 2.0, 1.0  # Weights, beside the descriptions' 1.
_SAME_THING = 0.5  # Under this cosine, two things have nothing to do with each other.


def _units(text: TextEncoding) -> np.ndarray:
    """(rows, 2, width): each row's phrase and head, without the last, constant direction."""
    vectors = text.words[:, :2, :-1].astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-6)


def _things(text: TextEncoding) -> Sequence[Thing]:
    return text.parsed.things if text.parsed else ()


def _compared(query: TextEncoding, asked: np.ndarray, text: TextEncoding) -> float:
    cosines = np.einsum("akd,bkd->ab", asked, _units(text)) / 2
    score, has = float(cosines[0, 0]), np.array([thing.wanted for thing in _things(text)], bool)
    if not _things(query):
        return score
    nearest = cosines[1:, 1:][:, has].max(1, initial=0)
    groups: dict[int, float] = {}
    for thing, cosine in zip(_things(query), nearest.tolist(), strict=True):
        if thing.wanted:
            groups[thing.group] = max(cosine, groups.get(thing.group, 0))
        else:
            score -= _CLASH * max(0, cosine - _SAME_THING) / (1 - _SAME_THING)
    weight = _LISTED_THINGS if query.is_list else _THINGS
    found = sum(groups.values()) / len(groups) if groups else 1
    return (score + weight * found) / (1 + weight)


def compare_texts(query: TextEncoding, texts: Sequence[TextEncoding]) -> np.ndarray:
    asked = _units(query)
    return np.array([_compared(query, asked, text) for text in texts])
