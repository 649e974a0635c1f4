"""Turns a score into a number from 0 to 1 that means the same for every query."""

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel

from crosslens_models.encodings import Encoding, TextEncoding
from crosslens_models.language.parsed_query import ParsedQuery

# "reranked" and "plain" are between an image and a text, and "things" is for a text that only
# lists things. The others are within one modality.
Pairing = Literal["reranked", "plain", "things", "images", "texts", "reranked_texts"]
_SENTENCE_WORDS = 6  # Past this, length no longer shifts the score.
_EPSILON = 1e-12
_USUAL_SIZE = 1000  # A smaller collection never raises relevance.


class Curve(BaseModel, frozen=True, extra="forbid"):
    """A logistic curve over the score, shifted by how high the query scores with anything."""

    slope: float
    length: float = 0.0
    hubness: float = 0.0
    bias: float
    growth: float = 0.0  # How fast the best wrong hit's logit rises with `extreme_growth`.

    def logit(self, score: ArrayLike, query: Encoding | None) -> np.ndarray:
        length, hubness = query_features(query)
        shift = self.length * length + self.hubness * hubness + self.bias
        return self.slope * np.asarray(score, float) + shift

    def __call__(self, score: ArrayLike, query: Encoding | None) -> np.ndarray:
        return 0.5 + 0.5 * np.tanh(self.logit(score, query) / 2)

    def size_shift(self, size: int, best: np.ndarray) -> float:
        """Return what to add to the logits in a collection of `size`, given its best relevances.

        Among more items, more wrong ones score high by luck. That matters only while right ones
        are few, so the shift fades with the share of the best hits that stay relevant after it.
        """
        shift = full_shift = -self.growth * max(
            0, extreme_growth(size) - extreme_growth(_USUAL_SIZE)
        )
        for _ in range(8 if full_shift else 0):
            shift = full_shift * (1 - float(shift_logits(best, shift).mean()))
        return shift


def logic_holds(parsed: ParsedQuery, present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the probability that a thing of each wanted group is there, and that no unwanted is.

    `present` (..., things) is the probability that each thing is there.
    """
    all_wanted, none_unwanted = np.ones((2, *present.shape[:-1]))
    any_of_group: dict[int, np.ndarray] = {}
    for thing, probability in zip(parsed.things, np.moveaxis(present, -1, 0), strict=False):
        if thing.wanted:
            any_of_group[thing.group] = either(any_of_group.get(thing.group, 0), probability)
        else:
            none_unwanted = none_unwanted * (1 - probability)
    return math.prod(any_of_group.values(), start=all_wanted), none_unwanted


def either(first: ArrayLike, second: np.ndarray) -> np.ndarray:
    """Return the probability that at least one of two independent events happens."""
    return second + np.asarray(first) * (1 - second)


def extreme_growth(size: int) -> float:
    """Return sqrt(ln size). The maximum of `size` normal values grows in proportion to it."""
    return math.sqrt(math.log(max(size, 1)))


def shift_logits(relevances: np.ndarray, logits: ArrayLike) -> np.ndarray:
    """Add `logits` to the logit of each relevance.

    >>> shift_logits(np.array([0, 0.75, 1]), -math.log(3)).round(6)
    array([0. , 0.5, 1. ])
    """
    weighted = relevances * np.exp(logits)
    return weighted / (weighted + (1 - relevances))


def logit(probabilities: np.ndarray) -> np.ndarray:
    """Return the logits, which stay finite at 0 and 1."""
    probabilities = probabilities.clip(_EPSILON, 1 - _EPSILON)
    return np.log(probabilities / (1 - probabilities))


def query_features(item: Encoding | None) -> tuple[float, float]:
    """Return a query's length, without markers, and its hubness. An image counts as one word."""
    if item is None:
        return 0, 0
    words = sum(start < end for start, end in item.spans) if isinstance(item, TextEncoding) else 1
    return min(int(words), _SENTENCE_WORDS), 0.0 if item.hubness is None else float(item.hubness)
