"""Measure what the region index adds to the mAP of class names, and what compressing it costs.

FOLDER holds captioned photos, and OBJECTS has their boxes. The compressed index probes the same
share of its lists as it would with a million images, which is a harder test for so small an index.
"""

from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np

from benchmarks.shared import cache_option, plain_engine
from crosslens.cli.datasets import half_option
from crosslens.cli.output import print_json
from crosslens.cli.shared import FILE, FOLDER
from crosslens.evaluation.measures import average_precision, percent
from crosslens.evaluation.sides import Searcher, Side
from crosslens.folders.datasets import load_dataset
from crosslens_index.prefilters import compressed
from crosslens_index.prefilters.by_region import ByRegion
from crosslens_index.prefilters.protocol import NO_NEIGHBOURS
from crosslens_index.prefilters.vector_sets import REGION_SLOTS
from crosslens_models.backbones.runtime import choose_runtime
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.data.objects import objects_in, read_objects
from crosslens_models.encodings import ImageEncoding
from crosslens_models.loading import load_bundle


def _compressed(images: Sequence[ImageEncoding]) -> ByRegion:
    region_vectors = [np.asarray(image.region_vectors) for image in images]
    keys = np.concatenate(
        [row * REGION_SLOTS + np.arange(len(regions)) for row, regions in enumerate(region_vectors)]
    )
    vectors = np.concatenate(region_vectors)
    index = compressed.train(vectors)
    compressed.add(index, keys, vectors)
    searched = compressed.CompressedIndex(index, keys, vectors, rescores=False)
    lists = compressed.list_count(len(vectors) * 10**6 // len(images))
    searched.nprobe = max(1, index.nlist * compressed.nprobe_for(lists) // lists)
    return ByRegion(searched)


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
@click.argument("objects", type=FILE)
@half_option
@cache_option
def main(folder: Path, objects: Path, half: str | None, cache: FeatureCache) -> None:
    dataset, bundle = load_dataset(folder).half(half), load_bundle("default", choose_runtime())
    truth = objects_in(dataset.names, read_objects(objects))
    images = cache.encoded_images(dataset, bundle)
    names = Side(cache.encoded_texts(truth.classes, bundle), np.arange(0), truth.classes)
    photos, engine, report = Side(images, np.arange(0)), plain_engine(), {}
    counted = np.flatnonzero(truth.shown.sum(0) >= 3).tolist()
    retrievers = {
        "none": lambda vector, count: NO_NEIGHBOURS,
        "exact": None,
        "compressed": _compressed(images).search,
    }

    def mean_precision(title: str, candidates: int) -> float | None:
        searcher = Searcher(engine, bundle, names, photos, candidates=candidates)
        if retrievers[title]:
            vars(searcher.corpus)["nearest_by_region"] = retrievers[title]
        orders = {name: list(searcher.ranking(name)) for name in counted}
        return percent([average_precision(truth.shown[orders[name], name]) for name in counted])

    for title in retrievers:
        report[title] = {f"{count}_candidates": mean_precision(title, count) for count in (100, 20)}
    print_json(report)


if __name__ == "__main__":
    main()
