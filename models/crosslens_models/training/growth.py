"""Measures how fast the best wrong hit's relevance rises as a collection grows."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from crosslens_models.relevance import rarity

_PARTS, _LEAST = 4, 40


def growth(wrong_logits: Sequence[np.ndarray]) -> float:
    """From each query's logits of all its wrong items: the best of all, against that of a quarter.

    >>> round(growth(list(np.random.default_rng(0).normal(size=(500, 1000)))), 1)
    1.5
    """
    rates = [
        (own.max() - fmean(own[part::_PARTS].max() for part in range(_PARTS)))
        / (rarity(len(own)) - rarity(len(own) // _PARTS))
        for own in wrong_logits
        if len(own) >= _LEAST
    ]
    return round(fmean(rates), 3) if rates else 0.0
