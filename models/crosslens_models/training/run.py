"""Trains whichever model a recipe names, and writes its bundle."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from crosslens_errors import InputError
from crosslens_models.bundle import Bundle
from crosslens_models.data.datasets import Dataset
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.detectors.siglip_rcnn import SiglipRcnn
from crosslens_models.hub import SIGLIP
from crosslens_models.loading import save_bundle
from crosslens_models.training import loop
from crosslens_models.training.detector.heads import measure_coverage, train_detector
from crosslens_models.training.fused.task import FusedTask
from crosslens_models.training.papers.mmca_task import MmcaTask
from crosslens_models.training.papers.stacked_task import StackedTask
from crosslens_models.training.recipes import AnyRecipe, DetectorRecipe, ThingsRecipe
from crosslens_models.training.things.build import Lessons, train_things

log = logging.getLogger(__name__)
TASKS: dict[str, Any] = {"scan": StackedTask, "mmca": MmcaTask, "default": FusedTask}


def hold_out(dataset: Dataset) -> tuple[Dataset, Dataset]:
    """Every tenth photo, up to a thousand, validates."""
    if len(dataset) < 4:
        raise InputError(
            f"{len(dataset)} photos are too few to train on. Give at least 4, and better thousands."
        )
    held = range(0, len(dataset), max(min(10, len(dataset) // 2), -(-len(dataset) // 1000)))
    return dataset.subset([p for p in range(len(dataset)) if p not in held]), dataset.subset(held)


def run(
    recipe: AnyRecipe,
    datasets: Sequence[Dataset],
    dev: Sequence[Dataset],
    base: Bundle,
    cache: FeatureCache,
    out: Path,
    resume: bool = False,
    lessons: Lessons | None = None,
) -> dict[str, Any]:
    """`base` gives a matcher its detector, and a new detector its matcher."""
    if (out / "config.json").exists() and not resume:
        raise InputError(f"{out} already holds a bundle. Add --resume, or use a new --out.")
    datasets = [dataset.first(recipe.max_photos) for dataset in datasets]
    if not dev:
        datasets, dev = map(list, zip(*map(hold_out, datasets), strict=True))
        log.info("Validating on %d photos held out from the training data.", sum(map(len, dev)))
    torch.manual_seed(recipe.seed)
    detector = base.detector

    if isinstance(recipe, DetectorRecipe):
        # Regions lie in SigLIP's space whatever their boxes, so the base's matcher still fits.
        backbone = detector.backbone if isinstance(detector, SiglipRcnn) else SIGLIP
        heads = train_detector(datasets, recipe, backbone, cache, base.runtime)
        matcher = base.image_encoder, base.text_encoder, base.scorer
        save_bundle(Bundle(recipe.name, heads, *matcher, base.relevance), out)
        return {"coverage": [measure_coverage(heads, dataset, cache) for dataset in dev]}

    if isinstance(recipe, ThingsRecipe):
        bundle, report = train_things(recipe, datasets, dev, lessons or Lessons(), base, cache)
        save_bundle(bundle, out)
        return report

    datasets = [dataset.first(captions=recipe.max_captions) for dataset in datasets]
    dev = [dataset.first(recipe.dev_photos, recipe.dev_captions) for dataset in dev]
    history = loop.train(TASKS[recipe.model](recipe, datasets, dev, detector, cache), out, resume)
    return {"best": max(reversed(history), key=lambda record: record["rsum"])}
