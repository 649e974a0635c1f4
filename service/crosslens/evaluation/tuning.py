"""Holds photos out, tunes on the rest, calibrates, and measures the model before and after."""

from typing import Any

from crosslens.evaluation.measures import paired_gain, summarise_ranks
from crosslens.evaluation.retrieval import DIRECTIONS, Stage, encoded_sides, ranks_of
from crosslens.inference.engine import Engine
from crosslens_errors import InputError
from crosslens_models.bundle import Bundle
from crosslens_models.data.datasets import Dataset
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.training.calibration import passing
from crosslens_models.training.tuning import relevance
from crosslens_models.training.tuning.text_map import tuned

_LEAST_PHOTOS, _MOST_CAPTIONS = 40, 5
_HELD_OUT_EVERY, _MOST_HELD_OUT = 4, 1000
_CANDIDATES = 100


def hold_out(dataset: Dataset, most: int) -> tuple[Dataset, Dataset]:
    """What trains, and what reports. Twins count once, or they could stand on both sides."""
    dataset = dataset.subset(range(0, len(dataset), -(-len(dataset) // most)))
    if dataset.folder:
        dataset = dataset.subset(
            sorted({own: at for at, own in enumerate(dataset.hashes)}.values())
        )
    if len(dataset) < _LEAST_PHOTOS:
        raise InputError(
            f"{len(dataset)} different photos with a text are too few to tune on. Give at least "
            f"{_LEAST_PHOTOS}, and better several hundred."
        )
    dataset = dataset.first(captions=_MOST_CAPTIONS)
    held = range(0, len(dataset), max(_HELD_OUT_EVERY, -(-len(dataset) // _MOST_HELD_OUT)))
    return dataset.subset([at for at in range(len(dataset)) if at not in held]), dataset.subset(
        held
    )


def _recalls(
    engine: Engine, bundles: dict[str, Bundle], held: Dataset, cache: FeatureCache
) -> dict[str, Any]:
    sides = {when: encoded_sides(own, held, cache) for when, own in bundles.items()}
    report = {}
    for direction, target in DIRECTIONS.items():
        ranks = {}
        for when, (images, texts) in sides.items():
            asking, asked = (texts, images) if target == "images" else (images, texts)
            ranks[when] = ranks_of(engine, asking, asked, Stage(bundles[when], _CANDIDATES))
        report[direction] = {when: summarise_ranks(own) for when, own in ranks.items()} | {
            "r1_change": paired_gain(ranks["after"] == 0, ranks["before"] == 0, asking.photos)
        }
    return report


def _calibrate(
    bundles: dict[str, Bundle], photos: relevance.Photos, cache: FeatureCache
) -> dict[str, Any] | None:
    """The even photos fit the curve, and the odd ones report. None if it stays as it was."""
    if (old := bundles["before"].curve("reranked")) is None:
        return None
    found = {when: relevance.examples(own, photos, cache) for when, own in bundles.items()}
    new = relevance.adjusted(old, [own for own in found["after"] if not (own.photo or 0) % 2])
    if new is None:
        return None
    bundles["after"].relevance = bundles["before"].relevance | {"reranked": new}
    return {
        when: passing(curve, [own for own in found[when] if (own.photo or 0) % 2])
        for when, curve in (("before", old), ("after", new))
    }


def verdict(change: dict[str, float]) -> str:
    """
    >>> [verdict({"gain": gain, "low": gain - 2}) for gain in (0, 1, 3)]
    ['no gain', 'unsure', 'helped']
    """
    return "helped" if change["low"] > 0 else "unsure" if change["gain"] > 0 else "no gain"


def tune(
    engine: Engine, base: Bundle, name: str, dataset: Dataset, most: int, cache: FeatureCache
) -> tuple[Bundle, dict[str, Any]]:
    training, held = hold_out(dataset, most)
    bundles = {"before": base, "after": tuned(base, name, training, cache)}
    others = training.first(_MOST_HELD_OUT - len(held))
    report = {
        "trained_on": len(training),
        "held_out": len(held),
        **_recalls(engine, bundles, held, cache),
        "relevance": _calibrate(bundles, relevance.Photos(held, others), cache),
    }
    change: Any = report["text_to_image"]
    return bundles["after"], report | {"verdict": verdict(change["r1_change"])}
