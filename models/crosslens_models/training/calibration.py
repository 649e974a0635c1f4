"""Fits a bundle's relevance curves, so that 0.5 parts a true match from the best of none.

A caption and its photo are a match. So are a subject's bare name and a photo of it. The other
side is the best hit that the same query finds once every photo that may show its subject is gone.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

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
from crosslens_models.encodings import Encoding
from crosslens_models.relevance import Curve, Pairing, query_features
from crosslens_models.training.growth import growth

_CANDIDATES, _TEXT_CANDIDATES, MIN_EXAMPLES = 10, 50, 20
# Losing a true match is worse than showing a near miss.
MATCH_WEIGHT = 1.4
_NAMES = [name for own in SUBJECTS for name in (own, f"a{'n' * (own[0] in 'aeiou')} {own}")]
_GROWTH_QUERIES = 100


@dataclass(frozen=True)
class Example:
    pairing: Pairing
    is_match: bool
    score: float
    query: Encoding
    photo: int | None  # None for a bare name.


def _vectors(items: Sequence[Encoding]) -> np.ndarray:
    return np.stack([item.vector for item in items]).astype(np.float32)


def _examples(bundle: Bundle, dataset: Dataset, cache: FeatureCache) -> list[Example]:
    images = cache.encoded_images(dataset, bundle)
    queries, owners = [*dataset.texts, *_NAMES], [*dataset.owners, *[None] * len(_NAMES)]
    texts = cache.encoded_texts(queries, bundle)
    image_vectors, text_vectors = _vectors(images), _vectors(texts)
    possible, main = [
        list(map(find, dataset.captions)) for find in (possible_subjects, main_subjects)
    ]
    caption_owners, found = np.array(dataset.owners), []
    named = list(map(named_subjects, dataset.texts))

    def lacking(subjects: set[str]) -> np.ndarray:
        return np.array([not subjects & own for own in possible])

    for row in with_progress(range(len(texts)), "Scoring"):
        text, photo, subjects = texts[row], owners[row], named_subjects(queries[row])
        cosines = image_vectors @ text_vectors[row]
        groups = (
            [(True, [p]) for p, own in enumerate(main) if subjects & own][:5]
            if photo is None
            else [(True, [photo])]
        )
        absent = np.flatnonzero(lacking(subjects)) if subjects else np.empty(0, int)
        if len(absent):
            groups.append((False, absent[np.argsort(-cosines[absent])[:_CANDIDATES]].tolist()))
        # A list's relevance needs no curve, unless the user asks for it not to be interpreted.
        scored = bundle.literal(text) if text.is_list else text
        for is_match, photos in groups:
            reranked = bundle.score([images[p] for p in photos], [scored]).max()
            found.append(Example("reranked", is_match, float(reranked), scored, photo))
            found.append(Example("plain", is_match, float(cosines[photos].max()), text, photo))
        nearness = text_vectors[: len(caption_owners)] @ text_vectors[row]
        alike = np.flatnonzero(caption_owners == photo)
        if photo is None:
            alike = np.flatnonzero([bool(subjects & own) for own in named])[:1]
        unlike = np.flatnonzero(np.isin(caption_owners, absent))
        for is_match, rivals in ((True, alike[alike != row]), (False, unlike)):
            if len(rivals) and len(absent):
                rivals = rivals[np.argsort(-nearness[rivals])[:_TEXT_CANDIDATES]]
                if photo is not None:
                    found.append(
                        Example("texts", is_match, float(nearness[rivals[0]]), text, photo)
                    )
                if bundle.finds_things:
                    best = bundle.compare_texts(text, [texts[own] for own in rivals]).max()
                    found.append(Example("reranked_texts", is_match, float(best), text, photo))

    for photo, subjects in enumerate(main):
        alike = np.array(
            [bool(subjects & own) and other != photo for other, own in enumerate(main)]
        )
        for is_match, rivals in ((True, alike), (False, lacking(subjects))):
            if subjects and rivals.any():
                found.append(
                    Example(
                        "images",
                        is_match,
                        float((image_vectors[rivals] @ image_vectors[photo]).max()),
                        images[photo],
                        photo,
                    )
                )
    return found


def logistic(
    features: Tensor, labels: Tensor, weights: Tensor, penalty: float = 1e-4
) -> tuple[list[float], float]:
    """A slope for each column, and the bias."""
    centre, spread = features.mean(0), features.std(0).clamp_min(1e-6)
    fitted = features.new_zeros(len(centre) + 1, requires_grad=True)

    def loss() -> Tensor:
        fitted.grad = None
        logits = (features - centre) / spread @ fitted[:-1] + fitted[-1]
        value = (
            F.binary_cross_entropy_with_logits(logits, labels, weights, reduction="sum")
            + penalty * fitted.square().sum()
        )
        torch.autograd.backward(value)
        return value

    torch.optim.LBFGS([fitted], max_iter=200, line_search_fn="strong_wolfe").step(loss)
    slopes = fitted.detach()[:-1] / spread
    return slopes.tolist(), (fitted.detach()[-1] - slopes @ centre).item()


def _fit(examples: Sequence[Example]) -> Curve:
    """With matches and misses balanced among captions and among bare names."""
    groups = np.array([2 * (e.photo is None) + e.is_match for e in examples])
    weights = torch.tensor(
        np.array([1, MATCH_WEIGHT, 0.25, 0.25 * MATCH_WEIGHT])[groups] / np.bincount(groups)[groups]
    )
    raw = torch.tensor([[e.score, *query_features(e.query)] for e in examples]).double()
    slopes, bias = logistic(raw, torch.tensor([e.is_match for e in examples]).double(), weights)
    slope, length, hubness = (round(own, 3) for own in slopes)
    return Curve(slope=slope, length=length, hubness=hubness, bias=round(bias, 3))


def passing(curve: Curve, examples: Sequence[Example]) -> dict[str, float | int | None]:
    report: dict[str, float | int | None] = {}
    for name, is_match in (("present_found", True), ("absent_empty", False)):
        own = [e for e in examples if e.is_match == is_match]
        passes = np.array([curve(e.score, e.query) >= 0.5 for e in own])
        report |= {
            name: round(100 * float((passes == is_match).mean()), 1) if own else None,
            f"{name}_of": len(own),
        }
    return report


def _with_growth(
    curves: dict[Pairing, Curve], bundle: Bundle, dataset: Dataset, cache: FeatureCache
) -> dict[Pairing, Curve]:
    images, wrong = cache.encoded_images(dataset, bundle), defaultdict(list)
    captions, owners = cache.encoded_texts(dataset.texts, bundle), np.array(dataset.owners)
    possible = list(map(possible_subjects, dataset.captions))
    queries = [*_NAMES, *dataset.texts[:: max(1, len(captions) // _GROWTH_QUERIES)]]
    for query, text in zip(queries, cache.encoded_texts(queries, bundle), strict=True):
        subjects = named_subjects(query)
        lacks = np.array([not subjects & own for own in possible])
        if not (subjects and lacks.any()):
            continue
        scores, chances = (own[lacks, 0] for own in bundle.rerank(images, [text]))
        if text.is_list:
            wrong["things"].append(torch.from_numpy(chances).logit(1e-7).numpy())
        else:
            wrong["reranked"].append(curves["reranked"].logit(scores, text))
        if curve := curves.get("reranked_texts"):
            others = [captions[row] for row in np.flatnonzero(lacks[owners])]
            wrong["reranked_texts"].append(curve.logit(bundle.compare_texts(text, others), text))
    if bundle.finds_things:
        curves = curves | {"things": Curve(slope=1, bias=0)}
    return {
        name: curve.model_copy(update={"growth": growth(wrong[name])})
        for name, curve in curves.items()
    }


def calibrate(
    bundle: Bundle, datasets: Sequence[Dataset], cache: FeatureCache
) -> tuple[dict[Pairing, Curve], list[dict[str, object]]]:
    """Fit on the even photos' queries and the bare names, and report on the odd photos'."""
    found = [_examples(bundle, dataset, cache) for dataset in datasets]
    curves: dict[Pairing, Curve] = {}
    for pairing in sorted({example.pairing for own in found for example in own}):
        fitting = [
            e for own in found for e in own if e.pairing == pairing and not (e.photo or 0) % 2
        ]
        if min(sum(e.is_match == side for e in fitting) for side in (True, False)) >= MIN_EXAMPLES:
            curves[pairing] = _fit(fitting)
    if "reranked" not in curves:
        raise InputError(
            "Calibration needs more photos, with English captions that name everyday things."
        )
    report: list[dict[str, object]] = [
        {
            name: passing(curve, [e for e in own if e.pairing == name and (e.photo or 0) % 2])
            for name, curve in curves.items()
        }
        | {
            "bare_names": passing(
                curves["reranked"], [e for e in own if e.pairing == "reranked" and e.photo is None]
            )
        }
        for own in found
    ]
    return _with_growth(curves, bundle, max(datasets, key=len), cache), report
