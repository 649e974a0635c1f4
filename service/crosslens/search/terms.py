"""Joins several terms into one vector.

Cosines between two images spread far wider than those between an image and a text, so the images
would dominate a plain sum. Each term's cosines are therefore standardised over the collection.
That is linear, so their weighted sum is the cosine with one vector, scaled and shifted.
"""

from collections.abc import Callable, Sequence

import numpy as np

from crosslens.search.queries import ImageQuery, Terms, TextQuery, VectorQuery, retrieval_vector
from crosslens_errors import InputError
from crosslens_models.encodings import Encoding, TextEncoding
from crosslens_models.language.colours import BASIC_COLOURS, colour_in

Encode = Callable[[TextQuery | ImageQuery], Encoding]
_MIN_SPREAD, _COLOUR_WEIGHT = 1e-3, 2


def join_terms(
    terms: Terms, interpret: bool, sample: np.ndarray, encode: Encode
) -> tuple[np.ndarray, float, float]:
    """Return the vector, the scale and the shift. `sample` has vectors of the searched items."""
    has_example = not all(isinstance(term, TextQuery) for term, _ in terms.weighted)

    def vector_of(term: TextQuery | ImageQuery | VectorQuery) -> np.ndarray:
        if isinstance(term, VectorQuery):
            return _unit_vector(term.vector, sample.shape[1] if len(sample) else None)
        encoding = encode(term)
        if not interpret:
            return encoding.vector
        if has_example and isinstance(term, TextQuery):
            return _with_colour_stressed(term.text, encoding, encode)
        return retrieval_vector(encoding)

    vectors = [vector_of(term) for term, _ in terms.weighted]
    weights = np.array([weight for _, weight in terms.weighted])
    if not len(sample) or (len(weights) == 1 and weights[0] > 0):
        return vectors[0], 1.0, 0.0
    matrix = np.array(vectors, np.float64)
    cosines = sample @ matrix.T
    scaled = weights / np.maximum(cosines.std(0), _MIN_SPREAD)
    if (length := float(np.linalg.norm(total := scaled @ matrix))) <= 1e-6 * np.abs(scaled).max():
        raise InputError("The terms cancel each other out. Change a weight.")
    return (total / length).astype(np.float32), length, -float(scaled @ cosines.mean(0))


def _unit_vector(numbers: Sequence[float], width: int | None) -> np.ndarray:
    if width not in (None, len(numbers)):
        raise InputError(
            f"A vector has {len(numbers):,} numbers, and this collection's have {width}. "
            "POST /v1/embed gives such vectors."
        )
    if not (peak := np.abs(vector := np.array(numbers, np.float64)).max()):
        raise InputError("A vector is all zeros, so it has no direction.")
    return (vector / peak / np.linalg.norm(vector / peak)).astype(np.float32)


def _with_colour_stressed(text: str, encoding: Encoding, encode: Encode) -> np.ndarray:
    """Beside an example, what counts in a colour's name is how it differs from other colours."""
    vector = retrieval_vector(encoding)
    denies = isinstance(encoding, TextEncoding) and encoding.parsed and encoding.parsed.denies
    if denies or not (colour := colour_in(text)):
        return vector
    named, *basic = (retrieval_vector(encode(TextQuery(name))) for name in (colour, *BASIC_COLOURS))
    return vector + _COLOUR_WEIGHT * (named - np.mean(basic, 0))
