"""Holds photos out, tunes on the rest, calibrates, and measures the model before and after."""

from typing import Any

from crosslens.evaluation.measures import paired_gain, summarise_ranks
from crosslens.evaluation.retrieval import DIRECTIONS, Stage, encoded_sides, ranks_of
from crosslens.inference.engine import Engine
from crosslens_errors import InputError
from crosslens_models.bundle import Bundle
from crosslens_models.data.datasets import Dataset
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.training.calibration import measure_curve
from crosslens_models.training.tuning import adjust_curve, fit_text_map, relevance_examples

_MIN_PHOTOS, _MAX_CAPTIONS = 40, 5
_HELD_OUT_EVERY, _MAX_HELD_OUT = 4, 1000
_CANDIDATES = 100


def hold_out(dataset: Dataset, max_photos: int) -> tuple[Dataset, Dataset]:
    """Return the training and the held-out photos. Copies count once, or they could be in both."""
    dataset = dataset.subset(range(0, len(dataset), -(-len(dataset) // max_photos)))
    if dataset.folder:
        by_content = {sha256: photo for photo, sha256 in enumerate(dataset.hashes)}
        dataset = dataset.subset(sorted(by_content.values()))
    if len(dataset) < _MIN_PHOTOS:
        raise InputError(
            f"{len(dataset)} different photos with a text are too few to tune on. Give at least "
            f"{_MIN_PHOTOS}, and better several hundred."
        )
    return dataset.first(captions=_MAX_CAPTIONS).hold_out(_HELD_OUT_EVERY, _MAX_HELD_OUT)


def _recalls(
    engine: Engine, bundles: dict[str, Bundle], held_out: Dataset, cache: FeatureCache
) -> dict[str, Any]:
    sides = {when: encoded_sides(bundle, held_out, cache) for when, bundle in bundles.items()}
    report = {}
    for direction, target in DIRECTIONS.items():
        ranks = {}
        for when, (images, texts) in sides.items():
            queries, targets = (texts, images) if target == "images" else (images, texts)
            ranks[when] = ranks_of(engine, queries, targets, Stage(bundles[when], _CANDIDATES))
        change = paired_gain(ranks["after"] == 0, ranks["before"] == 0, queries.photos)
        summaries = {when: summarise_ranks(ranks[when]) for when in bundles}
        report[direction] = {**summaries, "r1_change": change}
    return report


def _calibrate(
    base: Bundle, tuned: Bundle, held_out: Dataset, distractors: Dataset, cache: FeatureCache
) -> dict[str, Any] | None:
    """Adjust the tuned bundle's curve and report on it, or return None if it stays the base's."""
    if (old_curve := base.curve("reranked")) is None:
        return None
    after = relevance_examples(tuned, held_out, distractors, cache)
    if (new_curve := adjust_curve(old_curve, [e for e in after if not e.is_held_out])) is None:
        return None
    tuned.relevance = base.relevance | {"reranked": new_curve}
    before = relevance_examples(base, held_out, distractors, cache)
    return {
        "before": measure_curve(old_curve, [e for e in before if e.is_held_out]),
        "after": measure_curve(new_curve, [e for e in after if e.is_held_out]),
    }


def _outcome(change: dict[str, float]) -> str:
    """
    >>> [_outcome({"gain": gain, "low": gain - 2}) for gain in (0, 1, 3)]
    ['no gain', 'unsure', 'helped']
    """
    return "helped" if change["low"] > 0 else "unsure" if change["gain"] > 0 else "no gain"


def tune(
    engine: Engine, base: Bundle, name: str, dataset: Dataset, max_photos: int, cache: FeatureCache
) -> tuple[Bundle, dict[str, Any]]:
    """Return the tuned bundle, and the report that `crosslens tune` prints."""
    training, held_out = hold_out(dataset, max_photos)
    tuned = fit_text_map(base, name, [training], cache)
    recalls = _recalls(engine, {"before": base, "after": tuned}, held_out, cache)
    distractors = training.first(_MAX_HELD_OUT - len(held_out))
    return tuned, {
        "trained_on": len(training),
        "held_out": len(held_out),
        **recalls,
        "relevance": _calibrate(base, tuned, held_out, distractors, cache),
        "verdict": _outcome(recalls["text_to_image"]["r1_change"]),
    }
