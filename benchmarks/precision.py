"""Report the lowest cosine to float32, over photos, captions, and the inputs of `hard_inputs`.

FOLDER holds captioned photos. Both precisions pool their regions in the boxes that float32 found,
so that like is compared with like. The command exits with 1 if any cosine is under 0.99.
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
Pair = tuple[Bundle, Bundle]  # The first is under test, and the second runs in float32.


def _detectors(bundles: Pair) -> list[SiglipRcnn]:
    return [bundle.detector for bundle in bundles if isinstance(bundle.detector, SiglipRcnn)]


@torch.no_grad()
def lowest_of_patches(bundles: Pair, patches: Iterable[Sequence[torch.Tensor]]) -> dict[str, float]:
    exact, cosines = _detectors(bundles)[1], []
    for both in patches:
        boxes = exact.locate(both[1])[0]
        ours, theirs = (exact.pool(grid, boxes)[0] for grid in both)
        cosines.append((ours * theirs).sum(-1))
    lowest = torch.stack(cosines).amin(0)  # Region 0 is the whole image.
    return {"global": round(lowest[0].item(), 4), "regions": round(lowest.min().item(), 4)}


def lowest_of_pictures(bundles: Pair, pictures: Sequence[Image.Image]) -> dict[str, float]:
    detectors, tracked = _detectors(bundles), with_progress(pictures, "Comparing")
    patches = ([detector.patches([picture]) for detector in detectors] for picture in tracked)
    return lowest_of_patches(bundles, patches)


def lowest_of_texts(
    ours: Sequence[TextEncoding], exact: Sequence[TextEncoding]
) -> dict[str, float]:
    vectors = [np.array([text.vector for text in texts], np.float64) for texts in (ours, exact)]
    units = [rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in vectors]
    return {"global": round(float((units[0] * units[1]).sum(1).min()), 4)}


def _recall(bundles: Pair, dataset: Dataset, cache: FeatureCache) -> dict[str, object]:
    report: dict[str, object] = {}
    sides = [encoded_sides(bundle, dataset, cache) for bundle in bundles]
    with plain_engine() as engine:
        for name, (queries, gallery) in {"text_to_image": (1, 0), "image_to_text": (0, 1)}.items():
            ours, exact = (
                ranks_of(engine, pair[queries], pair[gallery], Stage(bundle, 100)) == 0
                for bundle, pair in zip(bundles, sides, strict=True)
            )
            means = {"r1": round(100 * ours.mean(), 2), "float32": round(100 * exact.mean(), 2)}
            report[name] = means | paired_gain(ours, exact, sides[0][queries].photos)
    return report


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
@click.option("--model", default="default", show_default=True)
@click.option("--precision", default="auto", show_default=True)
@click.option("--photos", type=int, help="Use only this many of the folder's photos.")
@click.option("--of-each-kind", default=50, show_default=True, help="How many hard inputs.")
@click.option("--pictures", type=FOLDER, help="A folder of more pictures, with no captions.")
@cache_option
def main(
    folder: Path,
    model: str,
    precision: str,
    photos: int | None,
    of_each_kind: int,
    pictures: Path | None,
    cache: FeatureCache,
) -> None:
    ours, exact = (load_bundle(model, choose_runtime(precision=p)) for p in (precision, "float32"))
    bundles, dataset = (ours, exact), load_dataset(folder).first(photos)
    cached = zip(*(cache.patches(dataset, model) for model in _detectors(bundles)), strict=True)
    patches = (
        [torch.from_numpy(grid)[None].to(ours.device).float() for grid in both] for both in cached
    )
    lowest = {"photos": lowest_of_patches(bundles, patches)}
    sample = [dataset.image(photo, 448) for photo in range(min(len(dataset), 100))]
    pictures_by_kind = hard_pictures(sample, of_each_kind)
    for path in sorted(pictures.iterdir()) if pictures else ():
        pictures_by_kind[path.name] = [Image.open(path).convert("RGB")]
    for kind, of_kind in pictures_by_kind.items():
        lowest[kind] = lowest_of_pictures(bundles, of_kind)
    texts_by_kind = {"captions": dataset.texts, **hard_texts(dataset.texts, of_each_kind)}
    for kind, texts in texts_by_kind.items():
        lowest[kind] = lowest_of_texts(*(cache.encoded_texts(texts, bundle) for bundle in bundles))
    recall = _recall(bundles, dataset, cache)
    print_json({"hardware": hardware(), **ours.precisions, "lowest_cosine": lowest, **recall})
    raise SystemExit(int(min(min(cosines.values()) for cosines in lowest.values()) < EXACT))


if __name__ == "__main__":
    main()
