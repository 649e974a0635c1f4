"""Fits a bundle's relevance curves, so that 0.5 separates a true match from the best miss.

A caption and its photo are a match. So are a subject's bare name and a photo of it. A miss is the
best hit that the same query finds once every photo that may show its subject is gone.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from crosslens_errors import InputError
from crosslens_models.bundle import Bundle
from crosslens_models.data.datasets import Dataset
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.data.sequences import with_progress
from crosslens_models.data.subjects import (
    SUBJECTS,
    main_subjects,
    named_subjects,
    possible_subjects,
)
from crosslens_models.encodings import Encoding, ImageEncoding
from crosslens_models.relevance import Curve, Pairing, extreme_growth, logic_holds, query_features
from crosslens_models.training.losses import minimise

MIN_EXAMPLES = 20
MATCH_WEIGHT = 1.4  # Losing a true match is worse than showing a near miss.
_IMAGE_CANDIDATES, _TEXT_CANDIDATES = 10, 50
_NAMES = [name for noun in SUBJECTS for name in (noun, f"a{'n' * (noun[0] in 'aeiou')} {noun}")]
_GROWTH_QUERIES, _GROWTH_PARTS, _GROWTH_MIN_ITEMS = 100, 4, 40


@dataclass(frozen=True)
class Example:
    pairing: Pairing
    is_match: bool
    score: float
    query: Encoding
    photo: int | None  # A bare name has none.

    @property
    def is_held_out(self) -> bool:
        """The odd photos' queries report on a curve, and the others fit it."""
        return self.photo is not None and self.photo % 2 == 1


def _vectors(items: Sequence[Encoding]) -> np.ndarray:
    return np.stack([item.vector for item in items]).astype(np.float32)


def _having(subjects: set[str], subjects_of: Sequence[set[str]]) -> np.ndarray:
    """Return for each item whether it has any of the subjects."""
    return np.array([bool(subjects & of_item) for of_item in subjects_of])


def _nearest(rows: np.ndarray, cosines: np.ndarray, count: int) -> np.ndarray:
    return rows[np.argsort(-cosines[rows])[:count]]


def _text_examples(
    bundle: Bundle, dataset: Dataset, images: Sequence[ImageEncoding], cache: FeatureCache
) -> Iterator[Example]:
    """Search for photos and for captions, with each caption and each bare name."""
    queries, owners = [*dataset.texts, *_NAMES], np.array(dataset.owners)
    photos = [*dataset.owners, *[None] * len(_NAMES)]
    texts = cache.encoded_texts(queries, bundle)
    image_vectors, text_vectors = _vectors(images), _vectors(texts)
    possible = list(map(possible_subjects, dataset.captions))
    main = list(map(main_subjects, dataset.captions))
    named = list(map(named_subjects, dataset.texts))

    for row in with_progress(range(len(texts)), "Scoring"):
        text, photo, subjects = texts[row], photos[row], named_subjects(queries[row])
        if photo is None:
            groups = [(True, [match]) for match in np.flatnonzero(_having(subjects, main))[:5]]
            right_captions = np.flatnonzero(_having(subjects, named))[:1]
        else:
            groups, right_captions = [(True, [photo])], np.flatnonzero(owners == photo)
        cosines = image_vectors @ text_vectors[row]
        is_wrong = ~_having(subjects, possible) & bool(subjects)
        if is_wrong.any():
            groups.append((False, [*_nearest(is_wrong.nonzero()[0], cosines, _IMAGE_CANDIDATES)]))
        # A list's relevance needs no curve, unless the user asks for it not to be interpreted.
        query = bundle.literal(text) if text.is_list else text
        for is_match, hits in groups:
            best = bundle.score([images[hit] for hit in hits], [query]).max()
            yield Example("reranked", is_match, float(best), query, photo)
            yield Example("plain", is_match, float(cosines[hits].max()), text, photo)

        cosines = text_vectors[: len(owners)] @ text_vectors[row]
        right, wrong = right_captions[right_captions != row], np.flatnonzero(is_wrong[owners])
        for is_match, captions in ((True, right), (False, wrong)):
            if len(captions) and is_wrong.any():
                captions = _nearest(captions, cosines, _TEXT_CANDIDATES)
                if photo is not None:
                    yield Example("texts", is_match, float(cosines[captions[0]]), text, photo)
                if bundle.finds_things:
                    best = bundle.compare_texts(text, [texts[hit] for hit in captions]).max()
                    yield Example("reranked_texts", is_match, float(best), text, photo)


def _image_examples(dataset: Dataset, images: Sequence[ImageEncoding]) -> Iterator[Example]:
    """Search for other photos with each photo. They match if they share a main subject."""
    vectors, main = _vectors(images), list(map(main_subjects, dataset.captions))
    possible = list(map(possible_subjects, dataset.captions))
    for photo, subjects in enumerate(main):
        is_right, is_wrong = _having(subjects, main), ~_having(subjects, possible)
        is_right[photo] = False
        for is_match, hits in ((True, is_right), (False, is_wrong)):
            if subjects and hits.any():
                best = float((vectors[hits] @ vectors[photo]).max())
                yield Example("images", is_match, best, images[photo], photo)


def fit_logistic(
    features: Tensor, labels: Tensor, weights: Tensor, penalty: float = 1e-4
) -> tuple[list[float], float]:
    """Return the slope of each column and the bias of a logistic regression."""
    centre, spread = features.mean(0), features.std(0).clamp_min(1e-6)
    fitted = features.new_zeros(len(centre) + 1)

    def loss() -> Tensor:
        logits = (features - centre) / spread @ fitted[:-1] + fitted[-1]
        error = F.binary_cross_entropy_with_logits(logits, labels, weights, reduction="sum")
        return error + penalty * fitted.square().sum()

    minimise(loss, fitted, steps=200)
    slopes = fitted[:-1] / spread
    return slopes.tolist(), (fitted[-1] - slopes @ centre).item()


def _fit_curve(examples: Sequence[Example]) -> Curve:
    """Fit with matches and misses balanced, among the captions and among the bare names."""
    groups = np.array([2 * (e.photo is None) + e.is_match for e in examples])
    group_weights = np.array([1, MATCH_WEIGHT, 0.25, 0.25 * MATCH_WEIGHT])
    weights = torch.tensor(group_weights[groups] / np.bincount(groups)[groups])
    features = torch.tensor([[e.score, *query_features(e.query)] for e in examples]).double()
    labels = torch.tensor([example.is_match for example in examples]).double()
    slopes, bias = fit_logistic(features, labels, weights)
    slope, length, hubness = (round(slope, 3) for slope in slopes)
    return Curve(slope=slope, length=length, hubness=hubness, bias=round(bias, 3))


def measure_curve(curve: Curve, examples: Sequence[Example]) -> dict[str, float | int | None]:
    """Return the percentages of the matches that reach 0.5, and of the misses that don't."""
    report: dict[str, float | int | None] = {}
    for name, is_match in (("present_found", True), ("absent_empty", False)):
        side = [example for example in examples if example.is_match == is_match]
        is_right = [(curve(e.score, e.query) >= 0.5) == is_match for e in side]
        report[name] = round(100 * float(np.mean(is_right)), 1) if side else None
        report[f"{name}_of"] = len(side)
    return report


def growth(wrong_logits: Sequence[np.ndarray]) -> float:
    """Return how fast the best wrong hit's logit rises as a collection grows.

    For each query, the best of all its wrong items is compared with the best of a quarter of them.

    >>> round(growth(list(np.random.default_rng(0).normal(size=(500, 1000)))), 1)
    1.5
    """
    rates = [
        (logits.max() - fmean(logits[part::_GROWTH_PARTS].max() for part in range(_GROWTH_PARTS)))
        / (extreme_growth(len(logits)) - extreme_growth(len(logits) // _GROWTH_PARTS))
        for logits in wrong_logits
        if len(logits) >= _GROWTH_MIN_ITEMS
    ]
    return round(fmean(rates), 3) if rates else 0.0


def _with_growth(
    curves: dict[Pairing, Curve], bundle: Bundle, dataset: Dataset, cache: FeatureCache
) -> dict[Pairing, Curve]:
    images, wrong_logits = cache.encoded_images(dataset, bundle), defaultdict(list)
    captions, owners = cache.encoded_texts(dataset.texts, bundle), np.array(dataset.owners)
    possible = list(map(possible_subjects, dataset.captions))
    queries = [*_NAMES, *dataset.texts[:: max(1, len(captions) // _GROWTH_QUERIES)]]
    for query, text in zip(queries, cache.encoded_texts(queries, bundle), strict=True):
        subjects = named_subjects(query)
        is_wrong = ~_having(subjects, possible)
        if not (subjects and is_wrong.any()):
            continue
        scores, nouns, attributes, relations = (
            v[is_wrong, 0] for v in bundle.rerank(images, [text])
        )
        if text.parsed and text.is_list:
            wanted, unwanted = logic_holds(text.parsed, nouns * attributes)
            probabilities = wanted * unwanted * relations
            wrong_logits["things"].append(torch.from_numpy(probabilities).logit(1e-7).numpy())
        else:
            wrong_logits["reranked"].append(curves["reranked"].logit(scores, text))
        if curve := curves.get("reranked_texts"):
            wrong = [captions[row] for row in np.flatnonzero(is_wrong[owners])]
            scores = bundle.compare_texts(text, wrong)
            wrong_logits["reranked_texts"].append(curve.logit(scores, text))
    if bundle.finds_things:
        curves = curves | {"things": Curve(slope=1, bias=0)}
    return {
        pairing: curve.model_copy(update={"growth": growth(wrong_logits[pairing])})
        for pairing, curve in curves.items()
    }


def _report(curves: dict[Pairing, Curve], examples: Sequence[Example]) -> dict[str, object]:
    report: dict[str, object] = {
        pairing: measure_curve(
            curve, [e for e in examples if e.pairing == pairing and e.is_held_out]
        )
        for pairing, curve in curves.items()
    }
    names = [e for e in examples if e.pairing == "reranked" and e.photo is None]
    return report | {"bare_names": measure_curve(curves["reranked"], names)}


def calibrate(
    bundle: Bundle, datasets: Sequence[Dataset], cache: FeatureCache
) -> tuple[dict[Pairing, Curve], list[dict[str, object]]]:
    """Return the curves, and how they do on the held-out queries of each data set."""
    examples_of, fitting = [], defaultdict[Pairing, list[Example]](list)
    for dataset in datasets:
        images = cache.encoded_images(dataset, bundle)
        examples = [
            *_text_examples(bundle, dataset, images, cache),
            *_image_examples(dataset, images),
        ]
        examples_of.append(examples)
        for example in examples:
            if not example.is_held_out:
                fitting[example.pairing].append(example)
    curves = {
        pairing: _fit_curve(examples)
        for pairing, examples in sorted(fitting.items())
        if MIN_EXAMPLES <= sum(e.is_match for e in examples) <= len(examples) - MIN_EXAMPLES
    }
    if "reranked" not in curves:
        raise InputError(
            "Calibration needs more photos, with English captions that name everyday things."
        )
    reports = [_report(curves, examples) for examples in examples_of]
    return _with_growth(curves, bundle, max(datasets, key=len), cache), reports
