"""Compare reranking with the plain cosine, on queries and pictures unlike the training data.

One-word queries are measured by R-precision, where a photo is relevant if a caption has the word.
The others are measured by text-to-image Recall@1.
"""

import itertools
import random
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import click
import numpy as np
from PIL import Image, ImageDraw

from benchmarks.shared import cache_option, plain_engine
from crosslens.cli.datasets import half_option
from crosslens.cli.output import print_json
from crosslens.cli.shared import FOLDER
from crosslens.evaluation.measures import paired_gain
from crosslens.evaluation.sides import Searcher, Side
from crosslens.folders.datasets import load_dataset
from crosslens.inference.engine import Engine
from crosslens_models.backbones.runtime import choose_runtime
from crosslens_models.bundle import Bundle
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.data.sequences import with_progress
from crosslens_models.data.subjects import SUBJECTS
from crosslens_models.encodings import ImageEncoding
from crosslens_models.loading import load_bundle

_PEOPLE = re.compile(
    r"\b(m[ae]n|wom[ae]n|person|people|boy|girl|child|children|kid|guy|lady|ladies|baby|someone"
    r"|player|skier|surfer|skateboarder|snowboarder|couple|crowd|his|her)s?\b",
    re.IGNORECASE,
)
_OTHER_WORDS = """beach snow street kitchen grass field water tree table sign window night mountain
    fence plate flowers bathroom building road woman boy tennis baseball food fruit desk""".split()
_SHAPES = {"triangle": 3, "square": 4, "circle": 90}
_COLOURS = "red", "green", "blue", "yellow"


def _drawings() -> tuple[list[Image.Image], list[str]]:
    pictures, texts, rng = [], [], random.Random(0)
    for shapes in itertools.combinations(_SHAPES, 2):
        for colours in itertools.permutations(_COLOURS, 2):
            picture = Image.new("RGB", (448, 448), "white")
            parts = list(zip(colours, shapes, strict=True))
            for (colour, shape), x in zip(parts, rng.sample([115, 333], 2), strict=True):
                place = x, rng.randrange(110, 340), 100
                ImageDraw.Draw(picture).regular_polygon(place, _SHAPES[shape], fill=colour)
            pictures.append(picture)
            texts.append(" and ".join(f"a {colour} {shape}" for colour, shape in parts))
    return pictures, texts


def _compare(
    engine: Engine,
    bundle: Bundle,
    cache: FeatureCache,
    images: Sequence[ImageEncoding],
    texts: Sequence[str],
    relevant: Sequence[set[int]],
    groups: Sequence[int],
) -> dict[str, float]:
    queries = Side(cache.encoded_texts(texts, bundle), np.array(groups), texts)
    gallery, precisions = Side(images, np.arange(len(images))), []
    searchers = [Searcher(engine, bundle, queries, gallery, rerank) for rerank in (False, True)]
    for row in with_progress(range(len(texts)), "Ranking"):
        right = relevant[row]
        tops = (itertools.islice(searcher.ranking(row), len(right)) for searcher in searchers)
        precisions.append([np.mean([hit in right for hit in top]) for top in tops])
    plain, reranked = np.array(precisions).T
    means = {"plain": round(100 * plain.mean(), 1), "reranked": round(100 * reranked.mean(), 1)}
    return {"queries": len(texts), **means, **paired_gain(reranked, plain, np.array(groups))}


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
@click.option("--model", default="default", show_default=True)
@half_option
@cache_option
def main(folder: Path, model: str, half: str | None, cache: FeatureCache) -> None:
    dataset, bundle = load_dataset(folder).half(half), load_bundle(model, choose_runtime())
    images = cache.encoded_images(dataset, bundle)
    joined = [" ".join(captions) for captions in dataset.captions]
    compare = partial(_compare, plain_engine(), bundle, cache)

    def recall_at_1(
        queries: Sequence[tuple[int, str]], among: Sequence[ImageEncoding]
    ) -> dict[str, float]:
        photos, texts = zip(*queries, strict=True)
        return compare(among, texts, [{photo} for photo in photos], photos)

    named = {
        word: {p for p, text in enumerate(joined) if re.search(rf"(?i)\b{word}(e?s)?\b", text)}
        for word in (*SUBJECTS, *_OTHER_WORDS)
    }
    words = [word for word, photos in named.items() if len(photos) >= 3]
    without_people = [
        (photo, text)
        for photo, captions in enumerate(dataset.captions)
        if not _PEOPLE.search(joined[photo])
        for text in captions
    ]
    long_queries = list(enumerate(" ".join(captions[:4]) for captions in dataset.captions[:500]))
    drawings, descriptions = _drawings()
    print_json(
        {
            "one_word": compare(images, words, [named[word] for word in words], range(len(words))),
            "four_captions_joined": recall_at_1(long_queries, images),
            "photos_without_people": recall_at_1(without_people, images),
            "drawings": recall_at_1(list(enumerate(descriptions)), bundle.encode_images(drawings)),
        }
    )


if __name__ == "__main__":
    main()
