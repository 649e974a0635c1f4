"""Check each stage on a device against the CPU in float32, and time it. Exit with 1 if they differ.

Without a FOLDER of captioned photos, the pictures are synthetic and the backbones' weights random.
"""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import click
import httpx
import numpy as np
import torch
from PIL import Image

from benchmarks.gpu.races import check_races, with_unknown_words
from benchmarks.gpu.random_backbones import use_random_backbones
from benchmarks.shared import hardware, median_milliseconds, started
from crosslens.cli.output import print_json
from crosslens.cli.shared import FOLDER
from crosslens.folders.datasets import load_dataset
from crosslens_index.prefilters.exact import ExactIndex
from crosslens_index.prefilters.gpu import MAX_RESULTS, usable_gpu
from crosslens_models.backbones.runtime import Runtime, choose_runtime
from crosslens_models.loading import load_bundle, placed_for_serving

_TOLERANCE = 0.03  # A true match's score is about 0.1 above that of a random photo.
_LEAST_COSINE, _WIDTH = 0.99, 768
_TEXTS = [
    " ".join(words)
    for words in product(
        ["a red shirt", "two dogs", "an old man", "a street"],
        ["and", "with no", "to the left of", "beside"],
        ["a blue hat", "cars"],
    )
]
Report = dict[str, Any]


def _synthetic_pictures(count: int) -> list[Image.Image]:
    blotches = np.random.default_rng(0).integers(256, size=(count, 4, 4, 3), dtype=np.uint8)
    return [Image.fromarray(pixels).resize((640, 480)) for pixels in blotches]


def _least_cosine(actual: Sequence[Any], expected: Sequence[Any]) -> float:
    pairs = zip(actual, expected, strict=True)
    return float(np.min([one.vector.astype(float) @ other.vector for one, other in pairs]))


@torch.no_grad()
def _model(
    name: str, runtime: Runtime, pictures: list[Image.Image], sentences: list[str], repeats: int
) -> Report:
    """Check and time one model."""
    bundle = placed_for_serving(load_bundle(name, runtime))
    exact = load_bundle(name, choose_runtime("cpu", "float32"))
    sentences = with_unknown_words(sentences)  # So the first one needs the tower.
    actual, expected = bundle.detector.detect(pictures), exact.detector.detect(pictures)
    # Both scorers get the same regions, since a near tie in the detector could pick different ones.
    images, texts = bundle.encode_detections(expected), bundle.encode_texts(sentences)
    exact_texts = exact.encode_texts(sentences)
    scores = exact.score(exact.encode_detections(expected), exact_texts)
    difference = float(np.abs(bundle.score(images, texts) - scores).max())
    cosine = float(np.min([_least_cosine(actual, expected), _least_cosine(texts, exact_texts)]))
    has_regions = all(np.isfinite(image.features).all() and image.features.size for image in actual)
    # Each stage ends by copying its result to the host, so the timer needn't synchronise.
    timed = partial(median_milliseconds, repeats=repeats)
    return {
        "agrees": difference <= _TOLERANCE and cosine >= _LEAST_COSINE and has_regions,
        "precisions": bundle.precisions,
        "largest_score_difference": difference,
        "least_cosine": cosine,
        "text_ms": timed(lambda: bundle.encode_texts(sentences[:1])),
        "rerank_100_ms": timed(lambda: bundle.score((images * 100)[:100], texts[:1])),
        "image_ms": round(timed(lambda: bundle.encode_images(pictures)) / len(pictures), 2),
    }


def _prefilter(gpu: int | None, vectors: int, repeats: int) -> Report:
    rng, indexes = np.random.default_rng(0), (ExactIndex(usable_gpu(gpu)), ExactIndex())
    query = rng.standard_normal(_WIDTH, np.float32) / 28
    for start in range(0, vectors, 10_000):  # An exact scan's time doesn't depend on the values.
        rows = list(enumerate(rng.standard_normal((10_000, _WIDTH), np.float32) / 28, start))
        for index in indexes:
            index.apply(rows)
    # Delete more of the nearest items than a GPU can return in one search.
    deleted = [(int(key), None) for key in indexes[1].search(query, 3 * MAX_RESULTS)[0][::2]]
    times, agrees = [], gpu is None or indexes[0].device != "cpu"
    for changes in ([], deleted):
        for index in indexes:
            index.apply(changes)
        agrees &= len({frozenset(index.search(query, 100)[0]) for index in indexes}) == 1
        times.append(median_milliseconds(lambda: indexes[0].search(query, 100), repeats))
    return {"agrees": agrees, "device": indexes[0].device, "ms_before_and_after_deletes": times}


def _server(runtime: Runtime, pictures: list[Image.Image], sentences: list[str]) -> Report:
    options = "--device", runtime.device, "--precision", runtime.precision, "--data-dir"

    @contextmanager
    def serve() -> Iterator[httpx.Client]:
        with started("crosslens", "serve", *options, data) as server:
            yield server.http

    with tempfile.TemporaryDirectory() as data:
        return check_races(serve, pictures, sentences)


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER, required=False)
@click.option("--device", default="cuda", show_default=True)
@click.option("--precision", default="auto", show_default=True)
@click.option("--model", "models", multiple=True, default=["default", "scan", "mmca"])
@click.option("--photos", default=32, show_default=True)
@click.option("--vectors", default=1_000_000, show_default=True, help="The size of FAISS's index.")
def main(
    folder: Path | None, device: str, precision: str, models: list[str], photos: int, vectors: int
) -> None:
    runtime = choose_runtime(device, precision)
    batches = {"images": runtime.image_batch, "texts": runtime.text_batch}
    repeats = 1 if runtime.gpu is None else 20
    with tempfile.TemporaryDirectory() as home:
        if folder:
            dataset = load_dataset(folder).first(photos, 1)
            pictures = [dataset.image(photo, 448) for photo in range(len(dataset))]
            texts = list(dataset.texts)
        else:
            use_random_backbones(Path(home), _TEXTS)
            pictures, texts = _synthetic_pictures(photos), _TEXTS[:photos]
        stages = {name: _model(name, runtime, pictures, texts, repeats) for name in models}
        stages["prefilter"] = _prefilter(runtime.gpu, vectors, repeats)
        stages["server"] = _server(runtime, pictures, texts)
    name = hardware() if runtime.gpu is None else torch.cuda.get_device_name(runtime.device)
    print_json({"hardware": name, "batch_sizes": batches, **stages})
    raise SystemExit(int(not all(stage["agrees"] for stage in stages.values())))


if __name__ == "__main__":
    main()
