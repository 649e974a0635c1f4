"""Retrieval measures. A rank counts from 0."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


def percent(shares: ArrayLike) -> float | None:
    """Return the mean as a percentage, or None if there are no shares."""
    return round(100 * float(np.mean(np.asarray(shares))), 1) if np.size(shares) else None


def average_precision(is_right: np.ndarray) -> float:
    """Return the average precision of a whole ranking.

    >>> average_precision(np.array([True, False, False, True]))
    0.75
    """
    ranks = np.flatnonzero(is_right) + 1
    return float(np.mean(np.arange(1, len(ranks) + 1) / ranks))


def summarise_ranks(ranks: np.ndarray) -> dict[str, float]:
    """
    >>> summarise_ranks(np.array([0, 0, 3, 20]))
    {'r1': 50.0, 'r5': 75.0, 'r10': 75.0, 'median_rank': 2.0}
    """
    recalls = {f"r{k}": round(100 * float((ranks < k).mean()), 2) for k in (1, 5, 10)}
    return {**recalls, "median_rank": float(np.floor(np.median(ranks)) + 1)}


def paired_gain(after: np.ndarray, before: np.ndarray, groups: np.ndarray) -> dict[str, float]:
    """Return the mean gain in points, with a 95% bootstrap interval.

    Whole groups are resampled, since the captions of one photo succeed or fail together.

    >>> paired_gain(np.array([1, 1]), np.array([0, 0]), np.array([0, 1]))
    {'gain': 100.0, 'low': 100.0, 'high': 100.0}
    """
    _, members = np.unique(groups, return_inverse=True)
    sums, sizes = np.bincount(members, after.astype(float) - before), np.bincount(members)
    draws = np.random.default_rng(0).integers(len(sums), size=(2000, len(sums)))
    low, high = np.percentile(sums[draws].sum(1) / sizes[draws].sum(1), [2.5, 97.5])
    figures = {"gain": sums.sum() / sizes.sum(), "low": low, "high": high}
    return {name: round(100 * float(value), 2) for name, value in figures.items()}


def mean_gain(
    plain_and_reranked: Sequence[Sequence[float]], groups: Sequence[int]
) -> dict[str, Any]:
    """Return the means of the queries' figures before and after reranking, and the gain."""
    if not groups:
        return {"queries": 0}
    plain, reranked = np.array(plain_and_reranked, float).T
    return {
        "queries": len(groups),
        "prefilter": percent(plain),
        "reranked": percent(reranked),
        "change": paired_gain(reranked, plain, np.array(groups)),
    }
