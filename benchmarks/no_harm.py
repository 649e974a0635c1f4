"""Reranking against the plain cosine, on queries and pictures unlike those of training.

One-word queries are judged by precision at R, where a photo is relevant if a caption names the
word. The rest are judged by text-to-image Recall@1.
"""

import itertools
import random
import re
from collections.abc import Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import click
import numpy as np
from PIL import Image, ImageDraw

from benchmarks.shared import cache_option
from index.exact import ExactIndex
from models.batches import Arrays
from models.bundle import Bundle, load_bundle
from models.datasets import load_dataset
from models.evaluation import paired_gain
from models.features import FeatureCache, in_batches
from models.runtime import choose_runtime
from models.subjects import SUBJECTS
from service.cli.shared import FOLDER, print_json
from service.evaluate import Side
from service.ranking import cross_attention, rank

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
            picture, parts = (
                Image.new("RGB", (448, 448), "white"),
                list(zip(colours, shapes, strict=True)),
            )
            for (colour, shape), x in zip(parts, rng.sample([115, 333], 2), strict=True):
                place = x, rng.randrange(110, 340), 100
                ImageDraw.Draw(picture).regular_polygon(place, _SHAPES[shape], fill=colour)
            pictures.append(picture)
            texts.append(" and ".join(f"a {colour} {shape}" for colour, shape in parts))
    return pictures, texts


def _compare(
    bundle: Bundle,
    images: Sequence[Arrays],
    texts: Sequence[Arrays],
    relevant: Sequence[set[int]],
    groups: Sequence[int],
) -> dict[str, float]:
    side, index, found = Side(images, np.arange(len(images))), ExactIndex(), []
    index.apply([(pk, image["vector"]) for pk, image in enumerate(images)])
    for (row,) in in_batches(range(len(texts)), 1, "Ranking"):
        nearest, own = partial(index.search, texts[row]["vector"]), relevant[row]
        rankings = (
            rank(nearest, side, r, 100)
            for r in (None, cross_attention(bundle, texts[row], "images"))
        )
        found.append(
            [np.mean([hit.pk in own for hit in islice(hits, len(own))]) for hits in rankings]
        )
    plain, reranked = np.array(found).T
    means = {"plain": round(100 * plain.mean(), 1), "reranked": round(100 * reranked.mean(), 1)}
    return {"queries": len(texts), **means, **paired_gain(reranked, plain, np.array(groups))}


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
@click.option("--model", default="default", show_default=True)
@cache_option
def main(folder: Path, model: str, cache: FeatureCache) -> None:
    dataset, bundle = load_dataset(folder), load_bundle(model, choose_runtime())
    images, joined = (
        cache.encoded_images(dataset, bundle),
        [" ".join(own) for own in dataset.captions],
    )

    def by_owner(queries: Sequence[tuple[int, str]], among: Sequence[Arrays]) -> dict[str, float]:
        owners, texts = zip(*queries, strict=True)
        return _compare(
            bundle, among, cache.encoded_texts(texts, bundle), [{o} for o in owners], owners
        )

    named = {
        word: {p for p, text in enumerate(joined) if re.search(rf"(?i)\b{word}(e?s)?\b", text)}
        for word in (*SUBJECTS, *_OTHER_WORDS)
    }
    words = [word for word, photos in named.items() if len(photos) >= 3]
    peopleless = [
        (p, t)
        for p, own in enumerate(dataset.captions)
        if not _PEOPLE.search(joined[p])
        for t in own
    ]
    pictures, descriptions = _drawings()
    print_json(
        {
            "one_word": _compare(
                bundle,
                images,
                cache.encoded_texts(words, bundle),
                [named[w] for w in words],
                range(len(words)),
            ),
            "four_captions_joined": by_owner(
                [(p, " ".join(own[:4])) for p, own in enumerate(dataset.captions[:500])], images
            ),
            "photos_without_people": by_owner(peopleless, images),
            "drawings": by_owner(list(enumerate(descriptions)), bundle.encode_images(pictures)),
        }
    )


if __name__ == "__main__":
    main()
