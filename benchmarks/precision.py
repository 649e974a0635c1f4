"""Recall@1 as this machine runs the default, against the same model in float32."""

from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np

from benchmarks.shared import cache_option
from models.bundle import Bundle, load_bundle
from models.datasets import Dataset, load_dataset
from models.evaluation import paired_gain
from models.features import FeatureCache
from models.runtime import choose_runtime
from service.cli.shared import FOLDER, print_json
from service.evaluate import Side, Stage, ranks_of


def _firsts(bundle: Bundle, dataset: Dataset, cache: FeatureCache) -> list[np.ndarray]:
    images = Side(cache.encoded_images(dataset, bundle), np.arange(len(dataset)))
    texts = Side(cache.encoded_texts(dataset.texts, bundle), np.array(dataset.owners))
    stage = Stage(bundle, 100)
    return [
        ranks_of(texts, images, "images", stage) == 0,
        ranks_of(images, texts, "texts", stage) == 0,
    ]


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, required=True, type=FOLDER)
@click.option("--photos", type=int, help="Use only the first of each folder.")
@click.option("--captions-per-photo", type=int)
@cache_option
def main(
    folders: Sequence[Path], photos: int | None, captions_per_photo: int | None, cache: FeatureCache
) -> None:
    bundles = [load_bundle("default", choose_runtime(precision=own)) for own in ("auto", "float32")]
    report = {}
    for folder in folders:
        dataset = load_dataset(folder).first(photos, captions_per_photo)
        groups = {
            "text_to_image": np.array(dataset.owners),
            "image_to_text": np.arange(len(dataset)),
        }
        for name, fast, exact in zip(
            groups, *(_firsts(own, dataset, cache) for own in bundles), strict=True
        ):
            report[f"{folder} {name}"] = {
                bundles[0].runtime.precision: round(100 * fast.mean(), 2),
                "float32": round(100 * exact.mean(), 2),
                **paired_gain(fast, exact, groups[name]),
            }
    print_json(report)


if __name__ == "__main__":
    main()
