"""Measure searches of photos by an example with a text, and the relevance of boxes and vectors.

PHOTOS is a captioned folder, and OBJECTS has its boxes. No label is searched. The baseline is the
weighted sum of global cosines. Choose constants on `--half even`, and report on `--half odd`.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, permutations
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import click
import numpy as np
import torch
from more_itertools import flatten, map_reduce

from benchmarks.shared import cache_option, plain_engine
from crosslens.cli.datasets import half_option, load_data, model_option
from crosslens.cli.output import print_json
from crosslens.cli.shared import FILE
from crosslens.evaluation.mentions import Mentions
from crosslens.inference.engine import Engine
from crosslens.inference.model_queue import Priority
from crosslens.metrics import Stopwatch
from crosslens.search.corpus import Candidate, InMemoryCorpus
from crosslens.search.factors import TermEncoder, Weighted
from crosslens.search.queries import ImageQuery, Term, TextQuery, VectorQuery, retrieval_vector
from crosslens.search.ranking import Limits, rank
from crosslens.search.schemas import SearchOptions
from crosslens_models.backbones.runtime import choose_runtime
from crosslens_models.bundle import Bundle
from crosslens_models.data.datasets import Dataset
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.data.objects import Objects, objects_in, read_objects
from crosslens_models.encodings import Encoding, ImageEncoding
from crosslens_models.language.colours import BASIC_COLOURS
from crosslens_models.loading import load_bundle
from crosslens_models.training.calibration import MATCH_WEIGHT, fit_logistic

_COLOURED = """bus train motorcycle umbrella dog cat horse truck car airplane plane boat cow bear
bird couch kite hydrant surfboard frisbee bench vase bed cake shirt jacket dress hat suit uniform
tie plate table""".split()
_LEAST_AREA, _LEAST_RIGHT, _FIRST = 0.03, 3, 5


class _Case(NamedTuple):
    kind: str
    example: int
    text: str
    right: np.ndarray  # These photos keep the example's subject, and obey the text.
    wrong: np.ndarray  # These go against the text.


@dataclass
class _Photos:
    bundle: Bundle
    engine: Engine
    dataset: Dataset
    images: list[ImageEncoding]

    @cached_property
    def _corpus(self) -> InMemoryCorpus:
        return InMemoryCorpus(self.images)

    @cached_property
    def _vectors(self) -> np.ndarray:
        return np.array([image.vector for image in self.images], np.float32)

    def encode(self, term: TextQuery | ImageQuery) -> Encoding:
        if isinstance(term, TextQuery):
            return self.engine.encode_texts(self.bundle, [term.text], Priority.SEARCH)[0]
        photo = int(term.image_id or 0)
        if term.box is None:
            return self.images[photo]
        image = self.dataset.image(photo, None)
        left, top, right, bottom = (np.array(term.box) * (2 * image.size)).round()
        return self.bundle.encode_images([image.crop((left, top, right, bottom))])[0]

    def as_vector(self, text: str) -> Term:
        """Return the text's vector without what it denies, and with extra weight on a colour."""
        vector, colour = self._vector_of(text), text.split()[-1]
        if colour in BASIC_COLOURS:
            usual = np.mean(list(map(self._vector_of, BASIC_COLOURS)), 0)
            vector = 3 * self._vector_of(colour) - 2 * usual
        return VectorQuery(vector.tolist())

    def _vector_of(self, text: str) -> np.ndarray:
        return retrieval_vector(self.encode(TextQuery(text)))

    def search(self, *terms: Term) -> Iterator[Candidate]:
        encoder = TermEncoder(self.bundle, SearchOptions(), self.encode, lambda: self._vectors)
        query = encoder.query([Weighted(term, 1, number) for number, term in enumerate(terms)])
        return flatten(rank(query, Limits(100, 10_000), self._corpus, self.engine, Stopwatch()))


def _cases(dataset: Dataset, objects: Objects) -> Iterator[_Case]:
    mentions, shown, rng = Mentions(dataset.captions), objects.shown, random.Random(0)
    for noun in _COLOURED:
        colours, counts = mentions.colours(noun), mentions.count(noun)
        for photo in np.flatnonzero(counts >= 2):
            others = set().union(*colours) - set(colours[photo]) if colours[photo] else set()
            for colour in sorted(others):
                right = np.array([colour in given for given in colours])
                wrong = np.array([bool(given) for given in colours]) & ~right
                yield _Case("in a colour", photo, f"this one, in {colour}", right, wrong)
    is_night = mentions.suggest("night", "nighttime", "dusk", "evening", "dark")
    for photo, areas in enumerate(objects.areas):
        large = [number for number in np.argsort(-areas) if areas[number] > _LEAST_AREA]
        for kept, denied in permutations(large[:2], 2):
            right, name = shown[:, kept] & ~shown[:, denied], objects.classes[denied]
            if objects.classes[kept] != "person" and right.sum() >= _LEAST_RIGHT:
                yield _Case(
                    "without a thing", photo, f"without the {name}", right, shown[:, denied]
                )
        for kept in [number for number in large if objects.classes[number] != "person"][:1]:
            with_it = shown[shown[:, kept]].sum(0) * ~shown[photo]
            if len(addable := np.flatnonzero(with_it >= _LEAST_RIGHT)):
                has = shown[:, added := rng.choice(list(addable))]
                text = f"like this, but with a {objects.classes[added]}"
                yield _Case("with a thing", photo, text, shown[:, kept] & has, ~has)
            if not is_night[photo] and (right := shown[:, kept] & is_night).any():
                yield _Case("at night", photo, "at night", right, ~is_night)


def _changes(photos: _Photos, cases: Sequence[_Case]) -> dict[str, Any]:
    """Return how often the first five have a right photo, and the share of them that is wrong."""
    report: dict[str, Any] = {"queries": len(cases)}
    for name, as_term in {"joint": TextQuery, "baseline": photos.as_vector}.items():
        outcomes = []
        for case in cases:
            hits = photos.search(ImageQuery(image_id=str(case.example)), as_term(case.text))
            rows = [hit.item_pk for hit in islice(hits, _FIRST + 1)]
            others = [row for row in rows if row != case.example][:_FIRST]
            outcomes.append(
                (case.right[others].any(), case.wrong[others].mean(), rows[0] == case.example)
            )
        percents = (100 * np.mean(outcomes, 0)).round(1).tolist()
        report[name] = dict(zip(("has_right", "wrong", "example_first"), percents, strict=True))
    return report


def _calibration(
    photos: _Photos, objects: Objects, queries: Sequence[tuple[Term, int, int]]
) -> dict[str, Any]:
    """Each query has a photo to leave out and a class, which the best right hit shows.

    The best hit without the class stands for a collection that lacks it.
    """
    best: list[list[Candidate]] = []
    for term, photo, number in queries:
        hits = [hit for hit in photos.search(term) if hit.item_pk != photo]
        by_truth = map_reduce(hits, lambda hit: objects.shown[hit.item_pk, number])  # noqa: B023
        best.append([by_truth[np.True_][0], by_truth[np.False_][0]])
    report: dict[str, Any] = {
        "queries": len(best),
        "present_found": round(100 * fmean((right.relevance or 0) >= 0.5 for right, _ in best), 1),
        "absent_empty": round(100 * fmean((wrong.relevance or 0) < 0.5 for _, wrong in best), 1),
    }
    # A slope of 1 and a bias of 0 would say that the relevance needs no correction.
    logits = torch.tensor([[hit.relevance] for hit in flatten(best)]).double().logit(1e-4)
    labels = torch.tensor([1.0, 0.0] * len(best)).double()
    (slope,), bias = fit_logistic(logits, labels, 1 + (MATCH_WEIGHT - 1) * labels)
    return report | {"slope": round(slope, 2), "bias": round(bias, 2)}


def _relevance(photos: _Photos, objects: Objects, count: int) -> dict[str, Any]:
    is_common = objects.shown.sum(0) > _LEAST_RIGHT
    pairs = [
        (photo, number)
        for photo, number in np.argwhere((objects.areas > _LEAST_AREA) & is_common).tolist()
        if objects.classes[number] != "person"
    ]
    pairs = random.Random(0).sample(pairs, min(count, len(pairs)))

    def box(photo: int, number: int) -> Term:
        largest = max(objects.boxes[photo, number], key=lambda box: (box[2:] - box[:2]).prod())
        return ImageQuery(image_id=str(photo), box=tuple(largest))

    def vector(term: TextQuery | ImageQuery) -> Term:
        return VectorQuery(photos.encode(term).vector.tolist())

    makers = {
        "box": box,
        "image_vector": lambda photo, _: vector(ImageQuery(image_id=str(photo))),
        "text_vector": lambda _, number: vector(
            TextQuery(f"a photo of a {objects.classes[number]}")
        ),
    }
    return {
        name: _calibration(photos, objects, [(make(*pair), *pair) for pair in pairs])
        for name, make in makers.items()
    }


@click.command(help=__doc__)
@click.argument("folder", metavar="PHOTOS", type=click.Path(exists=True, path_type=Path))
@click.argument("boxes", metavar="OBJECTS", type=FILE)
@click.option("--queries", default=150, show_default=True, help="How many of each kind, at most.")
@click.option("--only", type=click.Choice(["changes", "relevance"]))
@half_option
@model_option
@cache_option
def main(
    folder: Path,
    boxes: Path,
    queries: int,
    only: str | None,
    half: str | None,
    model: str,
    cache: FeatureCache,
) -> None:
    dataset, bundle = load_data(folder, None, None).half(half), load_bundle(model, choose_runtime())
    objects, report = objects_in(dataset.names, read_objects(boxes)), dict[str, Any]()
    with plain_engine() as engine:
        photos = _Photos(bundle, engine, dataset, cache.encoded_images(dataset, bundle))
        if only != "relevance":
            for kind, cases in map_reduce(_cases(dataset, objects), lambda case: case.kind).items():
                report[kind] = _changes(
                    photos, random.Random(0).sample(cases, min(queries, len(cases)))
                )
        if only != "changes":
            report |= _relevance(photos, objects, queries)
    print_json(report)


if __name__ == "__main__":
    main()
