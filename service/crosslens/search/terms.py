"""Joins several terms into one vector.

Cosines between two images spread far wider than those between an image and a text, so a plain sum
would hear only the images. Each term's cosines are therefore standardised over the collection.
That is linear, so their weighted sum is the cosine with one vector, stretched and shifted.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crosslens.search.corpora.protocol import Corpus
from crosslens.search.queries import Terms, TextQuery, VectorQuery
from crosslens.search.schemas import SearchOptions
from crosslens_errors import InputError
from crosslens_models.encodings import Encoding, TextEncoding
from crosslens_models.language.colours import BASIC_COLOURS, colour_in

_LEAST_SPREAD, _COLOUR_STRESS = 1e-3, 2


class Joined(NamedTuple):
    vector: np.ndarray
    stretch: float = 1.0
    shift: float = 0.0


def unit_vector(given: Sequence[float], width: int | None) -> np.ndarray:
    if width not in (None, len(given)):
        raise InputError(
            f"A vector has {len(given):,} numbers, and this collection's have {width}. "
            "POST /v1/embed gives such vectors."
        )
    if not (peak := np.abs(vector := np.array(given, np.float64)).max()):
        raise InputError("A vector is all zeros, so it has no direction.")
    return (vector / peak / np.linalg.norm(vector / peak)).astype(np.float32)


def join(vectors: Sequence[np.ndarray], weights: Sequence[float], sample: np.ndarray) -> Joined:
    """`sample` has vectors of the items that are searched."""
    if not len(sample):
        return Joined(vectors[0])
    terms = np.array(vectors, np.float64)
    cosines = sample @ terms.T
    scaled = np.array(weights) / np.maximum(cosines.std(0), _LEAST_SPREAD)
    if (length := float(np.linalg.norm(total := scaled @ terms))) <= 1e-6 * np.abs(scaled).max():
        raise InputError("The terms cancel each other out. Change a weight.")
    return Joined((total / length).astype(np.float32), length, -float(scaled @ cosines.mean(0)))


def joined_terms(terms: Terms, options: SearchOptions, corpus: Corpus) -> Joined:
    if not terms.weighted:
        return Joined(np.empty(0, np.float32))
    sample, vectors = corpus.sample_vectors(options.target), []
    has_an_example = not all(isinstance(term, TextQuery) for term, _ in terms.weighted)
    for term, _ in terms.weighted:
        if isinstance(term, VectorQuery):
            vectors.append(unit_vector(term.vector, sample.shape[1] if len(sample) else None))
        else:
            encoding = corpus.encode(term)
            vector = vector_of(encoding) if options.interpret else encoding.vector
            if options.interpret and has_an_example and isinstance(term, TextQuery):
                vector = _with_its_colour_stressed(vector, term.text, encoding, corpus)
            vectors.append(vector)
    weights = [weight for _, weight in terms.weighted]
    is_alone = len(weights) == 1 and weights[0] > 0
    return Joined(vectors[0]) if is_alone else join(vectors, weights, sample)


def vector_of(query: Encoding) -> np.ndarray:
    if isinstance(query, TextEncoding) and query.parsed and query.parsed.denies:
        assert query.description is not None
        # With nothing but unwanted things, the best guess is what lies farthest from their names.
        return query.description if query.description.any() else -query.vector
    return query.vector


def _with_its_colour_stressed(
    vector: np.ndarray, text: str, encoding: Encoding, corpus: Corpus
) -> np.ndarray:
    """Beside an example, what counts in a colour's name is how it differs from other colours'."""
    denies = isinstance(encoding, TextEncoding) and encoding.parsed and encoding.parsed.denies
    if denies or not (colour := colour_in(text)):
        return vector
    own, *others = (vector_of(corpus.encode(TextQuery(name))) for name in (colour, *BASIC_COLOURS))
    return vector + _COLOUR_STRESS * (own - np.mean(others, 0))
