"""Compare a precision with float32, over photos, captions, and the inputs of `hard_inputs`.

FOLDER holds captioned photos. Both precisions pool their regions in the boxes that float32 found,
so that like is compared with like. The command exits with 1 unless the precision is exact: every
global vector has a cosine of at least 0.99, so have 99.9% of the photos' regions and 99.9% of the
hard pictures', and no region is under 0.9. Every region of `--pictures` must be at 0.99.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

import click
import numpy as np
import torch
from PIL import Image
from torch import Tensor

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

EXACT, EXACT_SHARE, LOWEST_REGION = 0.99, 0.999, 0.9
Pair = tuple[Bundle, Bundle]  # The first is under test, and the second runs in float32.


def _detectors(bundles: Pair) -> list[SiglipRcnn]:
    return [bundle.detector for bundle in bundles if isinstance(bundle.detector, SiglipRcnn)]


@torch.no_grad()
def cosines_of_patches(bundles: Pair, patches: Iterable[Sequence[Tensor]]) -> Tensor:
    """Return the cosines (pictures, regions). Region 0 is the whole picture."""
    exact, cosines = _detectors(bundles)[1], []
    for both in patches:
        (found,) = exact.detect_in_patches(both[1])
        boxes = torch.from_numpy(found.boxes)[None].to(both[1])
        ours, theirs = (exact.pool(grid, boxes)[0] for grid in both)
        cosines.append((ours * theirs).sum(-1))
    return torch.stack(cosines)


def cosines_of_pictures(bundles: Pair, pictures: Sequence[Image.Image]) -> Tensor:
    detectors, tracked = _detectors(bundles), with_progress(pictures, "Comparing")
    patches = ([detector.patches([picture]) for detector in detectors] for picture in tracked)
    return cosines_of_patches(bundles, patches)


def are_exact(cosines: Tensor) -> bool:
    """Apply the rule to cosines (pictures, regions).

    >>> cosines = torch.ones(100, 36)
    >>> cosines[0, 1:4] = 0.91
    >>> are_exact(cosines), are_exact(cosines[:50]), are_exact(cosines**2)
    (True, False, False)
    >>> are_exact(cosines[:, 1:])
    False
    """
    share = (cosines >= EXACT).double().mean()
    return bool(
        cosines[:, 0].min() >= EXACT and share >= EXACT_SHARE and cosines.min() >= LOWEST_REGION
    )


def _summary(cosines: Tensor) -> dict[str, float]:
    return {
        "global": round(cosines[:, 0].min().item(), 4),
        "regions": round(cosines.min().item(), 4),
        "regions_compared": cosines.numel(),
        "regions_under_0.99": int((cosines < EXACT).sum()),
    }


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
@click.option("--texts/--no-texts", default=True, help="Compare texts and Recall@1 too.")
@cache_option
def main(
    folder: Path,
    model: str,
    precision: str,
    photos: int | None,
    of_each_kind: int,
    pictures: Path | None,
    texts: bool,
    cache: FeatureCache,
) -> None:
    ours, exact = (load_bundle(model, choose_runtime(precision=p)) for p in (precision, "float32"))
    bundles, dataset = (ours, exact), load_dataset(folder).first(photos)
    cached = zip(*(cache.patches(dataset, model) for model in _detectors(bundles)), strict=True)
    patches = (
        [torch.from_numpy(grid)[None].to(ours.device).float() for grid in both] for both in cached
    )
    of_photos = cosines_of_patches(bundles, patches)
    sample = [dataset.image(photo, 448) for photo in range(min(len(dataset), 100))]
    hard = {
        kind: cosines_of_pictures(bundles, of_kind)
        for kind, of_kind in hard_pictures(sample, of_each_kind).items()
    }
    named = {
        path.name: cosines_of_pictures(bundles, [Image.open(path).convert("RGB")])
        for path in (sorted(pictures.iterdir()) if pictures else ())
    }
    is_exact = all(map(are_exact, [of_photos, torch.cat([*hard.values()]), *named.values()]))
    lowest = {kind: _summary(each) for kind, each in ({"photos": of_photos} | hard | named).items()}
    report: dict[str, object] = {"hardware": hardware(), **ours.precisions, "lowest_cosine": lowest}
    if texts:
        by_kind = {"captions": dataset.texts, **hard_texts(dataset.texts, of_each_kind)}
        for kind, each in by_kind.items():
            lowest[kind] = lowest_of_texts(*(cache.encoded_texts(each, model) for model in bundles))
            is_exact &= lowest[kind]["global"] >= EXACT
        report |= _recall(bundles, dataset, cache)
    print_json(report | {"exact": is_exact})
    raise SystemExit(int(not is_exact))


if __name__ == "__main__":
    main()
