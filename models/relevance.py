"""Turns a score into a number from 0 to 1 that means the same for every query."""

from typing import Literal

import numpy as np
from pydantic import BaseModel

from models.batches import Arrays

# "reranked" and "plain" are between an image and a text. The others are within one modality.
Pairing = Literal["reranked", "plain", "images", "texts"]


class Curve(BaseModel, frozen=True, extra="forbid"):
    """A logistic curve over the score. Longer texts score higher, so length shifts it."""

    slope: float
    length: float = 0.0
    bias: float

    def __call__(self, scores: np.ndarray, words: np.ndarray | int) -> np.ndarray:
        logits = self.slope * scores + self.length * length_feature(words) + self.bias
        return 0.5 + 0.5 * np.tanh(logits / 2)


def length_feature(words: np.ndarray | int) -> np.ndarray:
    return np.log(np.clip(words, 1, 12))


def word_count(item: Arrays) -> int:
    """Of a text, without markers. An image counts as one word."""
    return int((item["spans"][:, 0] < item["spans"][:, 1]).sum()) if "spans" in item else 1
