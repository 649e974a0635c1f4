"""Measures what a clause on something absent costs a caption."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any

import numpy as np

from crosslens.evaluation.measures import paired_gain, percent
from crosslens.evaluation.retrieval import Stage, ranks_of
from crosslens.evaluation.sides import Side
from crosslens.inference.engine import Engine
from crosslens_models.bundle import Bundle
from crosslens_models.data.datasets import Dataset
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.data.hard_negatives import Negated


def _plain(negated: str, captions: Sequence[str]) -> str:
    """The caption that it was reworded from, which is taken to be the most alike."""
    return max(
        captions, key=lambda own: SequenceMatcher(None, own.lower(), negated.lower()).ratio()
    )


def evaluate_negated(
    engine: Engine,
    bundle: Bundle,
    dataset: Dataset,
    rows: Sequence[Negated],
    cache: FeatureCache,
    candidates: int | None,
) -> dict[str, Any]:
    """Recall@1 from text to image."""
    photos = np.array(dataset.photos_named([row.image for row in rows], "negated captions"))
    images = Side(cache.encoded_images(dataset, bundle), np.arange(len(dataset)))
    negated = [row.caption for row in rows]
    plain = [_plain(text, dataset.captions[at]) for text, at in zip(negated, photos, strict=True)]

    def found(texts: list[str], rerank: bool) -> np.ndarray:
        asking = Side(cache.encoded_texts(texts, bundle), photos, texts)
        return ranks_of(engine, asking, images, Stage(bundle, candidates, rerank)) == 0

    with_clause, without = found(negated, True), found(plain, True)
    return {
        "queries": len(rows),
        "prefilter": percent(found(negated, False)),
        "reranked": percent(with_clause),
        "plain_captions": percent(without),
        "change": {"against": "plain captions", **paired_gain(with_clause, without, photos)},
    }
