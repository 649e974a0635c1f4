"""Measures retrieval in both directions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import indexOf
from typing import Any

import numpy as np

from crosslens.evaluation.measures import paired_gain, summarise_ranks
from crosslens.evaluation.sides import Searcher, Side
from crosslens.inference.engine import Engine
from crosslens_errors import InputError
from crosslens_index.catalogue.schema import Kind
from crosslens_models.bundle import Bundle
from crosslens_models.data.datasets import Dataset
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.data.sequences import with_progress
from crosslens_models.part_kinds import build_part

DIRECTIONS: dict[str, Kind] = {"text_to_image": "images", "image_to_text": "texts"}


@dataclass(frozen=True)
class Stage:
    """A stage is one way to rank."""

    bundle: Bundle
    candidates: int | None = None  # None scores every pair.
    rerank: bool = True


def without_terms(bundle: Bundle, terms: str) -> Bundle:
    """Return the same model with the named weights of its score at zero."""
    settings = bundle.scorer.settings()
    for term in terms.split(","):
        if not isinstance(settings.get(term), float):
            raise InputError(f"The scorer of {bundle.name!r} has no weight named {term!r}.")
        settings[term] = 0.0
    scorer = build_part("scorer", settings, bundle.runtime)
    scorer.load_state_dict(bundle.scorer.state_dict())
    return Bundle(bundle.name, bundle.detector, bundle.image_encoder, bundle.text_encoder, scorer)


def encoded_sides(bundle: Bundle, dataset: Dataset, cache: FeatureCache) -> tuple[Side, Side]:
    """Return the photos and the captions."""
    return (
        Side(cache.encoded_images(dataset, bundle), np.arange(len(dataset))),
        Side(cache.encoded_texts(dataset.texts, bundle), np.array(dataset.owners), dataset.texts),
    )


def ranks_of(
    engine: Engine,
    queries: Side,
    items: Side,
    stage: Stage,
    rows: Sequence[int] | None = None,
    label: str = "Ranking",
) -> np.ndarray:
    """Return the rank of each query's first right answer, counted from 0."""
    searcher = Searcher(engine, stage.bundle, queries, items, stage.rerank, stage.candidates)
    ranks = []
    for row in with_progress(rows or range(len(queries.photos)), label):
        photos = (items.photos[hit] for hit in searcher.ranking(row))
        ranks.append(indexOf(photos, queries.photos[row]))
    return np.array(ranks)


def evaluate_retrieval(
    engine: Engine,
    bundle: Bundle,
    dataset: Dataset,
    cache: FeatureCache,
    stages: dict[str, Stage],
    folds: int = 1,
    sample: int | None = None,
    directions: Sequence[str] = tuple(DIRECTIONS),
) -> dict[str, Any]:
    """`stages` has "prefilter" and "reranked". Any others are compared with "reranked"."""
    if len(dataset) % folds:
        raise InputError(f"{len(dataset)} photos don't cut into {folds} equal folds.")
    images, texts = encoded_sides(bundle, dataset, cache)
    report: dict[str, Any] = {}
    size = len(dataset) // folds
    for direction in directions:
        ranks: dict[str, list[np.ndarray]] = {name: [] for name in stages}
        photos, of_images = [], DIRECTIONS[direction] == "images"
        asked = images
        if of_images:
            asked = replace(texts, encodings=cache.encoded_texts(dataset.texts, bundle, "query"))
        for start in range(0, len(dataset), size):
            sides = (texts, images, asked) if of_images else (images, texts, asked)
            plain, items, queries = (side.within(range(start, start + size)) for side in sides)
            rows = np.random.default_rng(0).permutation(len(queries.photos))[:sample].tolist()
            photos.append(queries.photos[rows])
            for name, stage in stages.items():
                side, label = queries if stage.rerank else plain, f"{direction}, {name}"
                ranks[name].append(ranks_of(engine, side, items, stage, rows, label))
        first = {name: np.concatenate(by_fold) == 0 for name, by_fold in ranks.items()}
        report[direction] = {}
        for name, by_fold in ranks.items():
            summaries = [summarise_ranks(fold) for fold in by_fold]
            figures: dict[str, Any] = {
                key: round(float(np.mean([summary[key] for summary in summaries])), 2)
                for key in summaries[0]
            }
            if name != "prefilter":
                against = "prefilter" if name == "reranked" else "reranked"
                figures["r1_change"] = {
                    "against": against,
                    **paired_gain(first[name], first[against], np.concatenate(photos)),
                }
            report[direction][name] = {"queries": len(first[name]), **figures}
    return report
