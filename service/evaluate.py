"""Measures retrieval through the same two stages that serve."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from index.exact import ExactIndex
from index.schema import Kind
from models.batches import Arrays
from models.bundle import Bundle, build_part
from models.datasets import Dataset, HardNegative
from models.errors import InputError
from models.evaluation import paired_gain, summarise_ranks
from models.features import FeatureCache, in_batches
from service.ranking import cross_attention, rank

DIRECTIONS: dict[str, Kind] = {"text_to_image": "images", "image_to_text": "texts"}


@dataclass(frozen=True)
class Stage:
    """One way to rank. With no bundle, the prefilter alone."""

    bundle: Bundle | None
    candidates: int | None = None  # None scores every pair.


@dataclass
class Side:
    encoded: Sequence[Arrays]
    photos: np.ndarray

    def ids(self, pks: list[int]) -> dict[int, str]:
        return {pk: f"{pk:09}" for pk in pks}

    def arrays(self, pks: list[int]) -> list[Arrays]:
        return [self.encoded[pk] for pk in pks]

    def within(self, photos: range) -> "Side":
        rows = np.flatnonzero((photos.start <= self.photos) & (self.photos < photos.stop))
        return Side(self.arrays(rows.tolist()), self.photos[rows])


def without_terms(bundle: Bundle, terms: str) -> Bundle:
    """The same model with the named weights of its score at zero."""
    settings = bundle.scorer.config.model_dump()
    for term in terms.split(","):
        if not isinstance(settings.get(term), float):
            raise InputError(f"The scorer of {bundle.name!r} has no weight named {term!r}.")
        settings[term] = 0.0
    scorer = build_part("scorer", settings, bundle.runtime)
    scorer.load_state_dict(bundle.scorer.state_dict())
    return Bundle(bundle.name, bundle.detector, bundle.image_encoder, bundle.text_encoder, scorer)


def ranks_of(
    asking: Side,
    asked: Side,
    target: Kind,
    stage: Stage,
    rows: Sequence[int] | None = None,
    label: str = "Ranking",
) -> np.ndarray:
    """For each query, the place of its first right answer, counted from 0."""
    prefilter, found = ExactIndex(), []
    prefilter.apply([(pk, item["vector"]) for pk, item in enumerate(asked.encoded)])
    for (row,) in in_batches(rows or range(len(asking.photos)), 1, label):
        query = asking.encoded[row]
        reranker = stage.bundle and cross_attention(stage.bundle, query, target)
        nearest = partial(prefilter.search, query["vector"])
        hits = rank(nearest, asked, reranker, stage.candidates or len(prefilter))
        found.append(
            next(at for at, hit in enumerate(hits) if asked.photos[hit.pk] == asking.photos[row])
        )
    return np.array(found)


def evaluate_retrieval(
    bundle: Bundle,
    dataset: Dataset,
    cache: FeatureCache,
    stages: dict[str, Stage],
    folds: int = 1,
    sample: int | None = None,
) -> dict[str, Any]:
    """`stages` has "prefilter" and "reranked". Any others are compared with "reranked"."""
    if len(dataset) % folds:
        raise InputError(f"{len(dataset)} photos don't cut into {folds} equal folds.")
    images = Side(cache.encoded_images(dataset, bundle), np.arange(len(dataset)))
    texts = Side(cache.encoded_texts(dataset.texts, bundle), np.array(dataset.owners))
    report: dict[str, Any] = {
        "model": bundle.name,
        "images": len(dataset),
        "texts": len(texts.photos),
    }
    size = len(dataset) // folds
    for direction, target in DIRECTIONS.items():
        ranks: dict[str, list[np.ndarray]] = {name: [] for name in stages}
        photos = []
        for start in range(0, len(dataset), size):
            sides = [side.within(range(start, start + size)) for side in (texts, images)]
            asking, asked = sides if target == "images" else sides[::-1]
            rows = np.random.default_rng(0).permutation(len(asking.photos))[:sample].tolist()
            photos.append(asking.photos[rows])
            for name, stage in stages.items():
                ranks[name].append(
                    ranks_of(asking, asked, target, stage, rows, f"{direction}, {name}")
                )
        first = {name: np.concatenate(own) == 0 for name, own in ranks.items()}
        report[direction] = {}
        for name, own in ranks.items():
            by_fold = [summarise_ranks(fold) for fold in own]
            figures: dict[str, Any] = {
                key: round(float(np.mean([f[key] for f in by_fold])), 2) for key in by_fold[0]
            }
            if name != "prefilter":
                against = "prefilter" if name == "reranked" else "reranked"
                figures["r1_change"] = {
                    "against": against,
                    **paired_gain(first[name], first[against], np.concatenate(photos)),
                }
            report[direction][name] = {"queries": len(first[name]), **figures}
    return report


def evaluate_hard_negatives(
    bundle: Bundle, dataset: Dataset, pairs: Sequence[HardNegative], cache: FeatureCache
) -> dict[str, Any]:
    """How often the right caption wins, by kind. A tie loses.

    `blind` scores each pair against another photo. Far from 50, the text alone gives it away.
    """
    photo_of = {name: photo for photo, name in enumerate(dataset.names)}
    for pair in pairs:
        if pair.image not in photo_of:
            raise InputError(
                f"The hard negatives name {pair.image}, which isn't a captioned photo of the "
                "folder."
            )
    images = cache.encoded_images(dataset, bundle)
    texts = cache.encoded_texts(
        [text for pair in pairs for text in (pair.caption, pair.negative)], bundle
    )
    photos, wins = np.array([photo_of[pair.image] for pair in pairs]), []
    for row, photo in enumerate(photos):
        both, other = texts[2 * row : 2 * row + 2], (photo + max(1, len(images) // 2)) % len(images)
        cosines = [text["vector"].astype(np.float64) @ images[photo]["vector"] for text in both]
        scores = np.array([cosines, *bundle.score([images[photo], images[other]], both)])
        wins.append(scores[:, 0] > scores[:, 1])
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
