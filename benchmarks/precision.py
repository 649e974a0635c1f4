"""The lowest cosine to float32, over photos, captions, and the inputs of `hard_inputs`.

FOLDER is captioned photos. Regions are pooled in float32's boxes on both sides, so that like is
compared with like. It exits with 1 if any cosine is under 0.99.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

import click
import numpy as np
import torch
from PIL import Image

from benchmarks.hard_inputs import hard_pictures, hard_texts
from benchmarks.shared import cache_option, hardware, plain_engine
from crosslens.cli.output import print_json
from crosslens.cli.shared import FOLDER
from crosslens.evaluation.measures import paired_gain
from crosslens.evaluation.retrieval import Stage, encoded_sides, ranks_of
from crosslens.folders.datasets import load_dataset
from crosslens_models.backbones.runtime import choose_runtime
from crosslens_models.bundle import Bundle
from crosslens_models.data.datasets import Dataset
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.data.sequences import with_progress
from crosslens_models.detectors.siglip_rcnn import SiglipRcnn
from crosslens_models.encodings import TextEncoding
from crosslens_models.loading import load_bundle

EXACT = 0.99
Pair = tuple[Bundle, Bundle]  # The one under test, and the one in float32.


def _detectors(bundles: Pair) -> list[SiglipRcnn]:
    return [own.detector for own in bundles if isinstance(own.detector, SiglipRcnn)]


@torch.no_grad()
def _lowest_of_patches(
    bundles: Pair, patches: Iterable[Sequence[torch.Tensor]]
) -> dict[str, float]:
    exact, cosines = _detectors(bundles)[1], []
    for both in patches:
        boxes = exact.locate(both[1])[0]
        ours, theirs = (exact.pool(own, boxes)[0] for own in both)
        cosines.append((ours * theirs).sum(-1))
    found = torch.stack(cosines)
    return {"global": round(found[:, 0].min().item(), 4), "regions": round(found.min().item(), 4)}


def lowest_of_pictures(bundles: Pair, pictures: Sequence[Image.Image]) -> dict[str, float]:
    detectors = _detectors(bundles)
    each = with_progress(pictures, "Comparing")
    return _lowest_of_patches(bundles, ([own.patches([one]) for own in detectors] for one in each))


def lowest_of_texts(
    ours: Sequence[TextEncoding], exact: Sequence[TextEncoding]
) -> dict[str, float]:
    vectors = [np.array([own.vector for own in side], np.float64) for side in (ours, exact)]
    units = [own / np.linalg.norm(own, axis=1, keepdims=True) for own in vectors]
    return {"global": round(float((units[0] * units[1]).sum(1).min()), 4)}


def _recall(bundles: Pair, dataset: Dataset, cache: FeatureCache) -> dict[str, object]:
    report: dict[str, object] = {}
    sides = [encoded_sides(bundle, dataset, cache) for bundle in bundles]
    with plain_engine() as engine:
        for name, (asking, asked) in {"text_to_image": (1, 0), "image_to_text": (0, 1)}.items():
            ours, exact = (
                ranks_of(engine, own[asking], own[asked], Stage(bundle, 100)) == 0
                for bundle, own in zip(bundles, sides, strict=True)
            )
            means = {"r1": round(100 * ours.mean(), 2), "float32": round(100 * exact.mean(), 2)}
            report[name] = means | paired_gain(ours, exact, sides[0][asking].photos)
    return report


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
@click.option("--model", default="default", show_default=True)
@click.option("--precision", default="auto", show_default=True)
@click.option("--photos", type=int, help="Use only the first of the folder.")
@click.option("--of-each-kind", default=50, show_default=True, help="How many hard inputs.")
@cache_option
def main(
    folder: Path,
    model: str,
    precision: str,
    photos: int | None,
    of_each_kind: int,
    cache: FeatureCache,
) -> None:
    ours, exact = (load_bundle(model, choose_runtime(precision=p)) for p in (precision, "float32"))
    bundles, dataset = (ours, exact), load_dataset(folder).first(photos)
    cached = zip(*(cache.patches(dataset, own) for own in _detectors(bundles)), strict=True)
    patches = (
        [torch.from_numpy(own)[None].to(ours.device).float() for own in both] for both in cached
    )
    lowest = {"photos": _lowest_of_patches(bundles, patches)}
    some = [dataset.image(photo, 448) for photo in range(min(len(dataset), 100))]
    for kind, pictures in hard_pictures(some, of_each_kind).items():
        lowest[kind] = lowest_of_pictures(bundles, pictures)
    for kind, texts in {
        "captions": dataset.texts,
        **hard_texts(dataset.texts, of_each_kind),
    }.items():
        lowest[kind] = lowest_of_texts(*(cache.encoded_texts(texts, own) for own in bundles))
    recall = _recall(bundles, dataset, cache)
    print_json({"hardware": hardware(), **ours.precisions, "lowest_cosine": lowest, **recall})
    raise SystemExit(int(min(min(own.values()) for own in lowest.values()) < EXACT))


if __name__ == "__main__":
    main()
