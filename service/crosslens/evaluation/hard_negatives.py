"""Measures how often a right caption beats a subtly wrong one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from crosslens.evaluation.measures import paired_gain
from crosslens.inference.engine import Engine
from crosslens.search.matching import match_encoded
from crosslens_models.bundle import Bundle
from crosslens_models.data.datasets import Dataset
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.data.hard_negatives import HardNegative


def evaluate_hard_negatives(
    engine: Engine,
    bundle: Bundle,
    dataset: Dataset,
    pairs: Sequence[HardNegative],
    cache: FeatureCache,
) -> dict[str, Any]:
    """How often the right caption wins, by kind. A tie loses.

    `blind` scores each pair against another photo. Far from 50, the text alone gives it away.
    """
    photos = np.array(dataset.photos_named([pair.image for pair in pairs], "hard negatives"))
    images = cache.encoded_images(dataset, bundle)
    texts = [text for pair in pairs for text in (pair.caption, pair.negative)]
    encodings = cache.encoded_texts(texts, bundle)
    wins = []
    for row, photo in enumerate(photos):
        rows, other = slice(2 * row, 2 * row + 2), (photo + max(1, len(images) // 2)) % len(images)
        (right, wrong), blind = (
            match_encoded(engine, bundle, images[own], texts[rows], encodings[rows])
            for own in (photo, other)
        )
        plainly = right.prefilter_score > wrong.prefilter_score
        wins.append([plainly, right.score > wrong.score, blind[0].score > blind[1].score])
    kinds, report = np.array([pair.kind for pair in pairs]), {}
    for kind in sorted(set(kinds.tolist())):
        own = np.array(wins)[kinds == kind]
        accuracy = dict(
            zip(
                ("prefilter", "reranked", "blind"),
                (100 * own.mean(0)).round(1).tolist(),
                strict=True,
            )
        )
        report[kind] = {
            "pairs": len(own),
            **accuracy,
            "change": paired_gain(own[:, 1], own[:, 0], photos[kinds == kind]),
        }
    return report
