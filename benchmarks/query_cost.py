"""Time a search for a new caption, and the encoding of a photo, with two bundles in turn."""

import sys
from pathlib import Path

import click
import numpy as np

from benchmarks.shared import cache_option, hardware, milliseconds, plain_engine
from crosslens.cli.output import print_json
from crosslens.cli.shared import FOLDER
from crosslens.folders.datasets import load_dataset
from crosslens.metrics import Stopwatch
from crosslens.search.corpus import InMemoryCorpus
from crosslens.search.queries import Comparison, encoded_query
from crosslens.search.ranking import Limits, rank
from crosslens.search.schemas import SearchOptions
from crosslens_models.backbones.runtime import choose_runtime
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.loading import load_bundle


class _Timer:
    def __init__(self, name: str, folder: Path, photos: int, cache: FeatureCache) -> None:
        self.dataset, self.engine = load_dataset(folder).first(photos), plain_engine()
        self.bundle = bundle = load_bundle(name, choose_runtime())
        self.corpus = InMemoryCorpus(cache.encoded_images(self.dataset, bundle))

    def search(self, photo: int) -> float:
        def first_round() -> object:
            (text,), options = self.bundle.encode_texts([caption]), SearchOptions()
            query = encoded_query(self.bundle, text, Comparison.CROSS_MODAL, options)
            limits = Limits(options.candidates, sys.maxsize)
            return next(rank(query, limits, self.corpus, self.engine, Stopwatch()))

        caption = self.dataset.captions[photo][0]
        return milliseconds(first_round)

    def encode(self, photo: int) -> float:
        image = self.dataset.image(photo, self.bundle.min_side)
        return milliseconds(lambda: self.bundle.encode_images([image]))


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
@click.argument("models", nargs=2)
@click.option("--photos", default=150, show_default=True)
@cache_option
def main(folder: Path, models: tuple[str, str], photos: int, cache: FeatureCache) -> None:
    timers = [_Timer(name, folder, photos, cache) for name in models]
    report = {}
    with timers[0].engine, timers[1].engine:
        for work, count in (_Timer.search, photos), (_Timer.encode, photos // 10):
            samples = [[work(timer, photo) for timer in timers] for photo in range(count)]
            first, second = np.median(samples, 0)
            times = dict(zip(models, (round(first), round(second)), strict=True))
            report[work.__name__] = {"ms": times, "ratio": round(second / first, 2)}
    precisions = {name: timer.bundle.precisions for name, timer in zip(models, timers, strict=True)}
    print_json({"hardware": hardware(), "precisions": precisions, **report})


if __name__ == "__main__":
    main()
