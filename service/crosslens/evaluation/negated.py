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


def _original(negated: str, captions: Sequence[str]) -> str:
    """Return the caption that it was reworded from, which is taken to be the most similar."""
    return max(
        captions, key=lambda text: SequenceMatcher(None, text.lower(), negated.lower()).ratio()
    )


def evaluate_negated(
    engine: Engine,
    bundle: Bundle,
    dataset: Dataset,
    rows: Sequence[Negated],
    cache: FeatureCache,
    candidates: int | None,
) -> dict[str, Any]:
    """Report Recall@1 from text to image, with the clause and without it."""
    photos = np.array(dataset.photos_named([row.image for row in rows], "negated captions"))
    images = Side(cache.encoded_images(dataset, bundle), np.arange(len(dataset)))
    negated = [row.caption for row in rows]
    plain = list(map(_original, negated, (dataset.captions[photo] for photo in photos)))

    def is_first(texts: list[str], rerank: bool) -> np.ndarray:
        encodings = cache.encoded_texts(texts, bundle, "query" if rerank else "literal")
        queries = Side(encodings, photos, texts)
        return ranks_of(engine, queries, images, Stage(bundle, candidates, rerank)) == 0

    with_clause, without = is_first(negated, True), is_first(plain, True)
    return {
        "queries": len(rows),
        "prefilter": percent(is_first(negated, False)),
        "reranked": percent(with_clause),
        "plain_captions": percent(without),
        "change": {"against": "plain captions", **paired_gain(with_clause, without, photos)},
    }
