"""Measures how often a right caption beats a subtly wrong one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from crosslens.evaluation.measures import paired_gain
from crosslens.inference.engine import Engine
from crosslens.search.matching import match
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
    """Report how often the right caption wins, for each kind of pair. A tie loses.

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
            match(engine, bundle, images[shown], texts[rows], encodings[rows])
            for shown in (photo, other)
        )
        by_cosine = right.prefilter_score > wrong.prefilter_score
        wins.append([by_cosine, right.score > wrong.score, blind[0].score > blind[1].score])
    kinds, report = np.array([pair.kind for pair in pairs]), {}
    for kind in sorted(set(kinds.tolist())):
        of_kind = np.array(wins)[kinds == kind]
        accuracies = (100 * of_kind.mean(0)).round(1).tolist()
        report[kind] = {
            "pairs": len(of_kind),
            **dict(zip(("prefilter", "reranked", "blind"), accuracies, strict=True)),
            "change": paired_gain(of_kind[:, 1], of_kind[:, 0], photos[kinds == kind]),
        }
    return report
