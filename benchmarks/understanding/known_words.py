"""Count the text tower's passes for new queries, and compare the hits with those of the tower.

FOLDERS hold captioned photos, and are searched as one collection. The short queries are made of
the nouns that their captions use, and of the glossaries' words. "The tower" is the same model
without its known words.
"""

import random
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import click
import numpy as np

from benchmarks.shared import cache_option, plain_engine
from benchmarks.understanding.languages import LANGUAGES, Translation
from crosslens.cli.datasets import half_option, model_option
from crosslens.cli.output import print_table
from crosslens.cli.shared import FOLDER
from crosslens.evaluation.cases import with_article
from crosslens.evaluation.measures import percent
from crosslens.evaluation.text_search import TextSearch
from crosslens.folders.datasets import load_dataset
from crosslens_models.array_cache import ArrayCache
from crosslens_models.backbones.runtime import choose_runtime
from crosslens_models.bundle import Bundle
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.data.sequences import with_progress
from crosslens_models.loading import load_bundle
from crosslens_models.matchers.things.phrases import asker
from crosslens_models.matchers.things.text_encoder import ThingTextEncoder
from crosslens_models.training.known_words import with_room_for

_TOP, _PARSED_CAPTIONS = 10, 600


class _CountingCache(ArrayCache):
    """Notes the texts that are read, each of which a server would pass through the tower."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.read = set[str]()

    def __getitem__(self, key: str) -> np.ndarray:
        self.read.add(key)
        return super().__getitem__(key)


def _passes(bundle: Bundle, texts: Sequence[str], cache: FeatureCache) -> list[object]:
    frozen = bundle.text_encoder.frozen()
    assert frozen
    counter, counts = _CountingCache(cache.folder / frozen[0]), []
    for text in with_progress(texts, "Counting"):
        asker.set(str(random.random()))  # No query gains from the phrases of an earlier one.
        counter.read.clear()
        bundle.encode_texts([text], counter, "query")
        counts.append(len(counter.read))
    shares = (percent(np.array(counts) <= most) for most in (0, 1))
    return [*np.percentile(counts, [50, 95], method="higher").tolist(), max(counts), *shares]


def _short_queries(
    words: ThingTextEncoder, captions: Sequence[str], count: int
) -> dict[str, list[str]]:
    rng, table = random.Random(0), words.vocabulary
    sample = rng.sample(list(captions), min(len(captions), _PARSED_CAPTIONS))
    phrases = [thing.phrase for caption in sample for thing in words.parse(caption).things]
    nouns = [noun for noun, _ in Counter(phrases).most_common() if noun in table]
    singulars = [noun for noun in nouns if not noun.endswith("s")]
    plurals = [noun for noun in nouns if noun.endswith("s")]
    two_words = [phrase.split() for phrase in dict.fromkeys(phrases) if phrase.count(" ") == 1]
    pairs = [(first, noun) for first, noun in two_words if noun in table]
    adjectives = {first for first, _ in pairs if words.known and words.known.has_examples(first)}
    modified = [
        (first in table.attributes, f"{first} {noun}")
        for first, noun in pairs
        if first in adjectives
    ]

    def some(texts: Sequence[str]) -> list[str]:
        return rng.sample(list(texts), min(count, len(texts)))

    def joined(link: str) -> list[str]:
        both = zip(some(singulars), some(singulars), strict=True)
        return [f"{with_article(first)} {link} {with_article(other)}" for first, other in both]

    queries = {
        "a bare noun": some(nouns),
        "an article": [rng.choice([with_article(n), f"the {n}"]) for n in some(singulars)],
        "capitals and marks": [f"{noun.title()}{rng.choice('.!?')}" for noun in some(nouns)],
        "a count": [f"{rng.choice(['two', 'three', 'many'])} {noun}" for noun in some(plurals)],
        "an attribute": some([phrase for is_attribute, phrase in modified if is_attribute]),
        "an adjective": some([phrase for is_attribute, phrase in modified if not is_attribute]),
        "and": joined("and"),
        "without": joined("without"),
        "other languages": [],
    }
    names = [name for name in words.config.names.split("|") if name in singulars]
    for language in LANGUAGES * max(1, count // len(LANGUAGES)):
        translation, (first, other) = Translation(language), rng.sample(names, 2)
        forms = translation.bare(first), translation.pair("without", first, other)
        queries["other languages"].append(rng.choice(forms))
    return queries


def _hits(search: TextSearch, queries: Sequence[str]) -> list[tuple[set[int], set[int]]]:
    """Return each query's first hits, and its matches."""
    searcher = search.searcher(queries)
    return [
        (set(islice(searcher.ranking(row), _TOP)), set(searcher.ranking(row, min_relevance=0.5)))
        for row in with_progress(range(len(queries)), "Ranking")
    ]


@click.command(help=__doc__)
@click.argument("folders", type=FOLDER, nargs=-1, required=True)
@click.option("--queries", "count", default=90, show_default=True, help="Of each kind.")
@click.option("--captions", type=click.IntRange(1), help="Count only so many captions.")
@click.option("--candidates", default=100, show_default=True)
@click.option("--worst", type=click.IntRange(0), default=0, help="List so many worst queries.")
@model_option
@half_option
@cache_option
def main(
    folders: Sequence[Path],
    count: int,
    captions: int | None,
    candidates: int,
    worst: int,
    model: str,
    half: str | None,
    cache: FeatureCache,
) -> None:
    datasets = [load_dataset(folder).half(half) for folder in folders]
    bundle = load_bundle(model, choose_runtime())
    words = bundle.text_encoder
    assert isinstance(words, ThingTextEncoder)
    parts = bundle.detector, bundle.image_encoder, with_room_for(words, ""), bundle.scorer
    tower = Bundle(bundle.name, *parts, bundle.relevance)
    images = [image for dataset in datasets for image in cache.encoded_images(dataset, bundle)]
    texts = [text for dataset in datasets for text in dataset.texts]
    table = [["captions", len(texts[:captions]), *_passes(bundle, texts[:captions], cache), "", ""]]
    with plain_engine() as engine:
        searches = [TextSearch(engine, each, images, cache, candidates) for each in (bundle, tower)]
        for kind, queries in _short_queries(words, texts, count).items():
            both = list(zip(*(_hits(search, queries) for search in searches), strict=True))
            top = np.array([len(ours[0] & exact[0]) / _TOP for ours, exact in both])
            shared = sum(len(ours[1] & exact[1]) for ours, exact in both)
            either = sum(len(ours[1] | exact[1]) for ours, exact in both)
            overlaps = percent(top), percent(shared / max(1, either))
            table.append([kind, len(queries), *_passes(bundle, queries, cache), *overlaps])
            if lowest := [f"{queries[row]} {top[row]}" for row in top.argsort()[:worst]]:
                click.echo(f"{kind}: {'; '.join(lowest)}")
    passes = "median passes", "95th", "most", "% none", "% one at most"
    print_table([["queries", "number", *passes, "% same top 10", "% same matches"], *table])


if __name__ == "__main__":
    main()
