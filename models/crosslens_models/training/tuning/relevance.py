"""Moves a bundle's relevance to a user's data, whose subjects no list of ours can know.

A caption's subject counts as absent once every photo that shares one of its rarer words is gone.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import regex
import torch

from crosslens_models.bundle import Bundle
from crosslens_models.data.datasets import Dataset
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.relevance import Curve
from crosslens_models.text import normalise
from crosslens_models.training.calibration import MATCH_WEIGHT, MIN_EXAMPLES, Example, logistic

_COMMON = 0.2  # A word of more than this share of the photos says little about any.
_PENALTY = 1e-3  # A few examples may part perfectly, and would then give a step.


class Photos(NamedTuple):
    asking: Dataset  # Held out from training.
    others: Dataset  # They only add wrong hits.


def _words(captions: Sequence[str]) -> set[str]:
    """
    >>> sorted(_words(["Red T-shirt", "红鞋"]))
    ['red', 'shirt', 't', '红', '鞋']
    """
    return {word for own in captions for word in regex.findall(r"\p{Han}|\w+", normalise(own).text)}


def examples(bundle: Bundle, photos: Photos, cache: FeatureCache) -> list[Example]:
    """For each photo's first caption, its own photo and the best that lacks its subject."""
    images = [image for own in photos for image in cache.encoded_images(own, bundle)]
    words = [_words(captions) for own in photos for captions in own.captions]
    counts = Counter(word for own in words for word in own)
    queries = [captions[0] for captions in photos.asking.captions]
    texts, found = cache.encoded_texts(queries, bundle), []
    for photo, (text, scores) in enumerate(zip(texts, bundle.score(images, texts).T, strict=True)):
        rare = {own for own in _words([queries[photo]]) if counts[own] <= _COMMON * len(words)}
        lacks = np.array([not rare & own for own in words])
        if rare and lacks.any() and not text.is_list:  # A list's relevance needs no curve.
            found.append(Example("reranked", True, float(scores[photo]), text, photo))
            found.append(Example("reranked", False, float(scores[lacks].max()), text, photo))
    return found


def adjusted(curve: Curve, found: Sequence[Example]) -> Curve | None:
    """It is only stretched and shifted, since a few hundred titles can't teach it about lengths."""
    if len(found) < 2 * MIN_EXAMPLES:
        return None
    logits = torch.tensor([[float(curve.logit(own.score, own.query))] for own in found]).double()
    labels = torch.tensor([own.is_match for own in found]).double()
    weights = (1 + (MATCH_WEIGHT - 1) * labels) / len(found)
    (stretch,), shift = logistic(logits, labels, weights, _PENALTY)
    if stretch <= 0:
        return None
    moved = {name: stretch * own for name, own in curve} | {"bias": stretch * curve.bias + shift}
    return Curve(**{name: round(own, 3) for name, own in moved.items()})
