"""Trains whichever model a recipe names, and writes its bundle."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from crosslens_errors import InputError, require_extra
from crosslens_models.bundle import Bundle
from crosslens_models.data.datasets import Dataset
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.detectors.siglip_rcnn import SiglipRcnn
from crosslens_models.hub import SIGLIP
from crosslens_models.loading import save_bundle
from crosslens_models.training import loop, recipes
from crosslens_models.training.finetune import finetune
from crosslens_models.training.foreign import teach_languages
from crosslens_models.training.known_words import store_known_words
from crosslens_models.training.matcher import MatcherTask
from crosslens_models.training.mmca import MmcaTask
from crosslens_models.training.scan import ScanTask
from crosslens_models.training.things import LabelFiles, require_detector_extra, train_things

log = logging.getLogger(__name__)


def _hold_out(dataset: Dataset) -> tuple[Dataset, Dataset]:
    """Split off every tenth photo, up to a thousand, for validation."""
    if len(dataset) < 4:
        raise InputError(
            f"{len(dataset)} photos are too few to train on. Give at least 4, and better thousands."
        )
    return dataset.hold_out(every=min(10, len(dataset) // 2), most=1000)


def _train_detector(
    recipe: recipes.DetectorRecipe,
    datasets: Sequence[Dataset],
    dev: Sequence[Dataset],
    base: Bundle,
    cache: FeatureCache,
) -> tuple[Bundle, dict[str, Any]]:
    require_detector_extra()
    from crosslens_models.training.detector import measure_coverage, train_detector

    backbone = base.detector.backbone if isinstance(base.detector, SiglipRcnn) else SIGLIP
    detector = train_detector(datasets, recipe, backbone, cache, base.runtime)
    # Regions lie in SigLIP's space whatever their boxes, so the base's matcher still fits.
    matcher = base.image_encoder, base.text_encoder, base.scorer
    coverage = [measure_coverage(detector, dataset, cache) for dataset in dev]
    return Bundle(recipe.name, detector, *matcher, base.relevance), {"coverage": coverage}


def run(
    recipe: recipes.Recipe,
    datasets: Sequence[Dataset],
    dev: Sequence[Dataset],
    labels: LabelFiles,
    base: Bundle,
    cache: FeatureCache,
    out: Path,
    resume: bool = False,
) -> dict[str, Any]:
    """Write the trained bundle to `out`, and return its figures on the dev photos."""
    if (out / "config.json").exists() and not resume:
        raise InputError(f"{out} already holds a bundle. Add --resume, or use a new --out.")
    if (out / loop.CHECKPOINT).exists() and not isinstance(recipe, recipes.MatcherRecipe):
        raise InputError(f"{out} holds the training of another kind of model. Use a new --out.")
    if isinstance(recipe, recipes.LanguagesRecipe):
        if datasets or dev or any(labels._replace(vocabulary=None)):
            raise InputError("Languages are learned from no photos, and only from --vocabulary.")
        bundle, report = teach_languages(recipe, labels.vocabulary, base, cache)
        save_bundle(bundle, out)
        return report
    if isinstance(recipe, recipes.KnownWordsRecipe):
        if datasets or dev or any(labels._replace(texts=())):
            raise InputError("Known words are learned from no photos, and only from --texts.")
        bundle, report = store_known_words(recipe, labels.read([])[2], base, cache)
        save_bundle(bundle, out)
        return report
    if not datasets:
        raise InputError("Give at least one folder of captioned photos to train on.")
    if any(labels) and not isinstance(recipe, recipes.FinetuneRecipe | recipes.ThingsRecipe):
        raise InputError(
            "This model can't learn from --objects, --scene-graphs, --texts, --vocabulary or "
            "--wordnet. Drop them, or use --config default or things."
        )
    datasets = [dataset.first(recipe.max_photos) for dataset in datasets]
    if not dev:
        datasets, dev = map(list, zip(*map(_hold_out, datasets), strict=True))
        log.info("Validating on %d photos held out from the training data.", sum(map(len, dev)))
    if isinstance(recipe, recipes.CaptionRecipe):
        datasets = [dataset.first(captions=recipe.max_captions) for dataset in datasets]
        dev = [dataset.first(recipe.dev_photos, recipe.dev_captions) for dataset in dev]
    torch.manual_seed(recipe.seed)

    if isinstance(recipe, recipes.FinetuneRecipe):
        bundle, report = finetune(recipe, datasets, dev, labels, base, cache)
    elif isinstance(recipe, recipes.ThingsRecipe):
        bundle, report = train_things(recipe, datasets, dev, labels, base, cache)
    elif isinstance(recipe, recipes.DetectorRecipe):
        bundle, report = _train_detector(recipe, datasets, dev, base, cache)
    else:
        assert isinstance(recipe, recipes.MatcherRecipe)
        is_scan = isinstance(recipe, recipes.ScanRecipe)
        require_extra("papers", "nltk" if is_scan else "transformers", "Training this model")
        task_type: type[MatcherTask] = ScanTask if is_scan else MmcaTask
        history = loop.train(task_type(recipe, datasets, dev, base.detector, cache), out, resume)
        return {"best": max(reversed(history), key=lambda record: record["rsum"])}
    save_bundle(bundle, out)
    return report
