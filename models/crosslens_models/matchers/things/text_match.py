"""Compares two texts thing by thing.

The tower wasn't trained to compare texts. Their cosine mostly says how short and plain both are.
"""

from collections.abc import Sequence

import numpy as np

from crosslens_models.encodings import TextEncoding
from crosslens_models.language.parsed_query import Thing

_THINGS_WEIGHT, _LIST_WEIGHT, _NEGATED_WEIGHT = 0.5, 2.0, 1.0  # The descriptions' weight is 1.
_SAME_THING = 0.5  # Under this cosine, two things have nothing to do with each other.


def _units(text: TextEncoding) -> np.ndarray:
    """Return each row's phrase and head (rows, 2, width), without the last, constant direction."""
    vectors = text.words[:, :2, :-1].astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-6)


def _things(text: TextEncoding) -> Sequence[Thing]:
    return text.parsed.things if text.parsed else ()


def _similarity(query: TextEncoding, query_units: np.ndarray, text: TextEncoding) -> float:
    cosines = np.einsum("akd,bkd->ab", query_units, _units(text)) / 2
    score = float(cosines[0, 0])
    if not _things(query):
        return score
    is_wanted = np.array([thing.wanted for thing in _things(text)], bool)
    nearest = cosines[1:, 1:][:, is_wanted].max(1, initial=0)
    groups: dict[int, float] = {}
    for thing, cosine in zip(_things(query), nearest.tolist(), strict=True):
        if thing.wanted:
            groups[thing.group] = max(cosine, groups.get(thing.group, 0))
        else:
            score -= _NEGATED_WEIGHT * max(0, cosine - _SAME_THING) / (1 - _SAME_THING)
    weight = _LIST_WEIGHT if query.is_list else _THINGS_WEIGHT
    coverage = sum(groups.values()) / len(groups) if groups else 1
    return (score + weight * coverage) / (1 + weight)


def compare_texts(query: TextEncoding, texts: Sequence[TextEncoding]) -> np.ndarray:
    query_units = _units(query)
    return np.array([_similarity(query, query_units, text) for text in texts])
