"""Joins the global vectors of several terms into one vector, with a curve for its relevance.

Cosines between two images spread far wider than those between an image and a text, so the images
would dominate a plain sum. Each term's cosines are therefore standardised over the collection.
That is linear, so their weighted sum is the cosine with one vector, scaled and shifted.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crosslens.search.queries import Comparison, EncodedQuery, is_truncated
from crosslens_errors import InputError
from crosslens_index.catalogue.schema import Kind
from crosslens_models.bundle import Bundle
from crosslens_models.encodings import Encoding
from crosslens_models.relevance import Curve

_MIN_SPREAD = 1e-3


class _Sum(NamedTuple):
    """The terms' weighted sum is `scale` times the cosine with `vector`, plus `shift`."""

    vector: np.ndarray
    scale: float
    shift: float
    means: np.ndarray  # These two describe each term's cosines over the collection.
    spreads: np.ndarray


def sum_vectors(
    vectors: Sequence[np.ndarray], weights: Sequence[float], sample: np.ndarray
) -> _Sum:
    """`sample` has vectors of the searched items."""
    matrix = np.array(vectors, np.float64)
    means, spreads = np.zeros(len(matrix)), np.ones(len(matrix))
    if len(sample) and (len(weights) > 1 or weights[0] < 0):
        cosines = sample @ matrix.T
        means, spreads = cosines.mean(0), np.maximum(cosines.std(0), _MIN_SPREAD)
    scaled = np.array(weights) / spreads
    if (length := float(np.linalg.norm(total := scaled @ matrix))) <= 1e-6 * np.abs(scaled).max():
        raise InputError("The terms cancel each other out. Change a weight.")
    return _Sum((total / length).astype(np.float32), length, -float(scaled @ means), means, spreads)


def by_one_vector(
    bundle: Bundle, target: Kind, terms: Sequence[tuple[Encoding, float]], sample: np.ndarray
) -> EncodedQuery:
    """Return the query that ranks by the weighted sum of the terms' standardised cosines."""
    encodings, weights = zip(*terms, strict=True)
    if len(weights) == 1 and weights[0] > 0:  # Its score is its plain cosine.
        weights = (1,)
    total = sum_vectors([encoding.vector for encoding in encodings], weights, sample)
    return EncodedQuery(
        bundle,
        target,
        Comparison.BY_VECTOR,
        total.vector,
        curve=_curve_of_sum(bundle, target, encodings, np.array(weights), total),
        score_scale=total.scale,
        score_shift=total.shift,
        has_truncated_term=any(map(is_truncated, encodings)),
    )


def _curve_of_sum(
    bundle: Bundle, target: Kind, encodings: Sequence[Encoding], weights: np.ndarray, total: _Sum
) -> Curve | None:
    """Return a curve that is 0.5 where each wanted term is just met, and the others are usual.

    With one term, it is that term's own curve. With no wanted term, it is one less their curves.
    """
    slopes, bars = np.zeros((2, len(weights)))
    for row, encoding in enumerate(encodings):
        if not (curve := bundle.curve(target if encoding.kind == target else "plain")):
            return None
        slopes[row] = max(curve.slope * total.spreads[row], _MIN_SPREAD)
        bars[row] = -curve.logit(total.means[row], encoding) / slopes[row]
    counted = weights * (weights > 0) if weights.max() > 0 else weights
    slope = float(np.abs(counted) @ slopes / np.abs(counted).sum() ** 2)
    return Curve(slope=slope * total.scale, bias=slope * float(total.shift - counted @ bars))


def unit_vector(numbers: Sequence[float], width: int) -> np.ndarray:
    if width != len(numbers):
        raise InputError(
            f"A vector has {len(numbers):,} numbers, and this collection's have {width}. "
            "POST /v1/embed gives such vectors."
        )
    if not (peak := np.abs(vector := np.array(numbers, np.float64)).max()):
        raise InputError("A vector is all zeros, so it has no direction.")
    return (vector / peak / np.linalg.norm(vector / peak)).astype(np.float32)
