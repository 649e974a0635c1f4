"""Fits the chance that a thing is in a photo, and the chance that it is each region."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from crosslens_models.data.objects import Objects, overlaps
from crosslens_models.matchers.things.image_encoder import LEVELS
from crosslens_models.matchers.things.phrases import Phrases
from crosslens_models.matchers.things.scorer import SHARP, ThingScorer, box_features
from crosslens_models.tensors import Batch

# Many labelled things are too small to see, and missing a plain one is worse than a near miss.
_LENIENCE = 0.5
_COLOURS = frozenset("black blue brown gray green orange pink purple red white yellow".split())
_LEAST_PHOTOS, _FOUND_SHARE, _MOST_RAISED, _DOUBTED_PHOTOS = 4, 0.85, 4.0, 4


def _minimise(loss: Callable[[], Tensor], *parameters: Tensor) -> None:
    optimiser = torch.optim.LBFGS(parameters, max_iter=120, line_search_fn="strong_wolfe")

    def step() -> Tensor:
        optimiser.zero_grad()
        torch.autograd.backward(value := loss())
        return value

    optimiser.step(step)


def _rounded(values: Tensor) -> tuple[float, ...]:
    return tuple(round(value, 3) for value in values.tolist())


def _no_tower(phrases: list[str]) -> Tensor:
    raise AssertionError(f"Not in the table: {phrases}")


def _logits(scorer: ThingScorer, phrases: Phrases, images: Batch, sought: Sequence[str]) -> Tensor:
    """(photos, phrases)"""
    vectors, biases, qualified = phrases.things(sought, _no_tower)
    return scorer.look(
        images, {"words": vectors, "biases": torch.stack([biases, qualified], 1)}
    ).logits


def fit_presence(
    scorer: ThingScorer, phrases: Phrases, images: Batch, objects: Objects, decay: float
) -> None:
    """First what holds for any name, and then how each labelled name differs from that."""
    regions, names = images["regions"].float() / LEVELS, objects.classes
    features = box_features(images["boxes"], images["scores"])
    cosines = SHARP * regions @ phrases.vectors(names, _no_tower).T
    shown = torch.from_numpy(objects.shown).to(regions)
    start = regions.new_tensor([0.5, 0.1, -8, 0, 0, 0, 0, 0])
    shared, biases = start.clone(), regions.new_zeros(len(names))
    taught = regions.new_zeros(2, regions.shape[-1], len(names))

    def loss(is_taught: bool) -> Tensor:
        own, context = (regions @ taught[0], regions[:, 0] @ taught[1]) if is_taught else (0, 0)
        moved = cosines + own
        best = (moved + (features @ shared[3:])[..., None]).logsumexp(1)
        logits = shared[0] * best + shared[1] * moved[:, 0] + context + shared[2] + biases
        decays = decay * (taught[0].square().sum() + 3 * taught[1].square().sum())
        decays = decays + 0.3 * biases.square().sum() + 0.1 * (shared - start).square().sum()
        return F.binary_cross_entropy_with_logits(logits, shown, reduction="sum") + decays

    _minimise(lambda: loss(False), shared.requires_grad_(), biases.requires_grad_())
    shared.requires_grad_(False)
    _minimise(lambda: loss(True), taught.requires_grad_(), biases)
    best_region, whole_image, bias, *priors = _rounded(shared)
    scorer.set_weights(
        best_region=best_region,
        whole_image=whole_image,
        bias=round(bias + _LENIENCE, 3),
        presence_priors=tuple(priors),
    )
    phrases.taught = taught.detach().permute(2, 0, 1).contiguous() / SHARP
    phrases.biases[list(map(phrases.row, names))] = biases.detach()


def fit_places(scorer: ThingScorer, phrases: Phrases, images: Batch, objects: Objects) -> None:
    photos, names = map(list, zip(*objects.boxes, strict=True))
    boxes = images["boxes"].cpu().numpy()
    fits = np.array([overlaps(boxes[key[0]], own) >= 0.5 for key, own in objects.boxes.items()])
    is_on = torch.from_numpy(fits).to(scorer.device)
    vectors = phrases.things(objects.classes, _no_tower)[0][:, 0]
    cosines = (SHARP / LEVELS * images["regions"].float() @ vectors.T)[photos, :, names]
    features = box_features(images["boxes"], images["scores"])[photos]
    weights = features.new_zeros(6)

    def loss() -> Tensor:
        chances = (weights[0] * cosines + features @ weights[1:]).log_softmax(1)
        on_it = chances.masked_fill(~is_on, -1e4).logsumexp(1)[is_on.any(1)]
        return 0.01 * weights.square().sum() - on_it.sum()

    _minimise(loss, weights.requires_grad_())
    place, *priors = _rounded(weights)
    scorer.set_weights(place=place, place_priors=tuple(priors))


@torch.no_grad()
def raise_common_words(
    scorer: ThingScorer, phrases: Phrases, images: Batch, named: Sequence[Sequence[str]]
) -> None:
    """The tower is shy of plain words such as "man". Each is raised until it finds most photos
    whose captions name it twice. No word is lowered, since captions don't say what is absent.
    """
    photos_of = defaultdict(list)
    for photo, own in enumerate(named):
        heads = [end for end, name in map(phrases.head, own) if not name and end in phrases]
        for word in sorted({word for word in heads if heads.count(word) > 1}):
            photos_of[word].append(photo)
    if not (words := [word for word, own in photos_of.items() if len(own) >= _LEAST_PHOTOS]):
        return
    for word, logits in zip(words, _logits(scorer, phrases, images, words).T, strict=True):
        count, lacking = len(photos_of[word]), -logits[photos_of[word]].quantile(1 - _FOUND_SHARE)
        trust = count / (count + _DOUBTED_PHOTOS)
        phrases.biases[phrases.row(word)] = trust * lacking.clamp(0, _MOST_RAISED)


def fit_attributes(
    scorer: ThingScorer, phrases: Phrases, images: Batch, named: Sequence[Sequence[str]]
) -> None:
    """A caption's coloured thing is there, and the same thing in a colour of no caption isn't."""
    cases = []
    for photo, own in enumerate(named):
        said = {word for phrase in own for word in phrase.split()}
        for colour, _, thing in sorted(
            {phrase.partition(" ") for phrase in own if phrase in phrases}
        ):
            wrong = [f"{c} {thing}" for c in sorted(_COLOURS - said) if f"{c} {thing}" in phrases]
            if colour in _COLOURS and wrong:
                cases += [(photo, f"{colour} {thing}", 1.0, 1.0)]
                cases += [(photo, phrase, 0.0, 1 / len(wrong)) for phrase in wrong]
    if not cases:
        return
    photos, sought, labels, shares = zip(*cases, strict=True)
    distinct = sorted(set(sought))
    columns = []
    with torch.no_grad():
        for attribute in (0.0, 1.0):
            scorer.set_weights(attribute=attribute, attribute_bias=0.0)
            logits = _logits(scorer, phrases, images, distinct)
            columns.append(logits[list(photos), list(map(distinct.index, sought))])
    plain, fitted = columns[0], columns[0].new_zeros(2)

    def loss() -> Tensor:
        logits = plain + fitted[0] * (columns[1] - plain) + fitted[1]
        right, weights = plain.new_tensor(labels), plain.new_tensor(shares)
        return fitted.square().sum() * 0.1 + F.binary_cross_entropy_with_logits(
            logits, right, weights, reduction="sum"
        )

    _minimise(loss, fitted.requires_grad_())
    attribute, bias = _rounded(fitted)
    scorer.set_weights(attribute=attribute, attribute_bias=round(bias + _LENIENCE, 3))
