"""Fits how a thing is found in a photo: whether it is there, in which region, and in what box."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from crosslens_models.data.objects import Objects, overlaps
from crosslens_models.data.sequences import with_progress
from crosslens_models.matchers.things.boxes import BoxRefiner, mirrored, overlap_ratios, sides_of
from crosslens_models.matchers.things.image_encoder import INT8_SCALE
from crosslens_models.matchers.things.phrases import Phrases
from crosslens_models.matchers.things.scorer import THING_SCALE, ThingScorer, box_features
from crosslens_models.tensors import Batch
from crosslens_models.training.losses import minimise

# This is added to the fitted logits. Many labelled things are too small to see, and missing a
# plain one is worse than showing a near miss.
_LENIENCE = 0.5
_CONTEXT_DECAY, _BIAS_DECAY = 3, 0.3
_TRAINED_DECAY = 30  # A name that has been trained before is held so many times as firmly.
_COLOURS = frozenset("black blue brown gray green orange pink purple red white yellow".split())
_LEAST_PHOTOS, _FOUND_SHARE, _MOST_RAISED, _PRIOR_PHOTOS = 4, 0.85, 4.0, 4
_BOX_BATCH = 32


def _rounded(values: Tensor) -> tuple[float, ...]:
    return tuple(round(value, 3) for value in values.tolist())


def table_only(phrases: list[str]) -> Tensor:
    """Stand in for the text tower, where every phrase is known to be in the table."""
    raise AssertionError(f"Not in the table: {phrases}")


def _logits(
    scorer: ThingScorer, images: Batch, vectors: Tensor, biases: Tensor, qualified: Tensor
) -> Tensor:
    """Return the logit that each thing is in each photo: (photos, things)."""
    things = {"words": vectors, "biases": torch.stack([biases, qualified], 1)}
    return scorer.match_regions(images, things).logits


def fit_presence(
    scorer: ThingScorer, phrases: Phrases, images: Batch, objects: Objects, decay: float
) -> None:
    """Fit the weights that hold for any name, and then a correction for each labelled name."""
    regions, names = images["regions"].float() / INT8_SCALE, objects.classes
    features = box_features(images["boxes"], images["scores"])
    cosines = THING_SCALE * regions @ phrases.vectors(names, table_only).T
    shown = torch.from_numpy(objects.shown).to(regions)
    start = regions.new_tensor([0.5, 0.1, -8, 0, 0, 0, 0, 0])
    shared, biases = start.clone(), regions.new_zeros(len(names))
    corrections = regions.new_zeros(2, regions.shape[-1], len(names))  # For regions and context.

    def loss() -> Tensor:
        corrected, context = cosines + regions @ corrections[0], regions[:, 0] @ corrections[1]
        best = (corrected + (features @ shared[3:])[..., None]).logsumexp(1)
        logits = shared[0] * best + shared[1] * corrected[:, 0] + context + shared[2] + biases
        penalty = (
            decay * (corrections[0].square().sum() + _CONTEXT_DECAY * corrections[1].square().sum())
            + _BIAS_DECAY * biases.square().sum()
            + 0.1 * (shared - start).square().sum()
        )
        return F.binary_cross_entropy_with_logits(logits, shown, reduction="sum") + penalty

    minimise(loss, shared, biases)
    minimise(loss, corrections, biases)
    best_region, whole_image, bias, *priors = _rounded(shared)
    scorer.set_weights(
        best_region=best_region,
        whole_image=whole_image,
        bias=round(bias + _LENIENCE, 3),
        presence_priors=tuple(priors),
    )
    phrases.taught = corrections.permute(2, 0, 1).contiguous() / THING_SCALE
    phrases.biases[list(map(phrases.row, names))] = biases


def adjust_names(
    scorer: ThingScorer,
    phrases: Phrases,
    rows: list[int],
    images: Batch,
    objects: Objects,
    decay: float,
) -> None:
    """Move only the labelled names, whose corrections are at `rows`, from where they stand."""
    vectors, biases, qualified = phrases.things(objects.classes, table_only)
    shown = torch.from_numpy(objects.shown).to(vectors)
    firmness = torch.where(phrases.taught[rows].any((1, 2)), _TRAINED_DECAY, 1)
    steps, bias_steps = torch.zeros_like(phrases.taught[rows]), torch.zeros_like(biases)

    def loss() -> Tensor:
        moved = vectors + steps[:, [0, 0, 1]] / THING_SCALE  # A bare name's phrase is its head.
        logits = _logits(scorer, images, moved, biases + bias_steps, qualified) - _LENIENCE
        of_regions, of_context = steps.square().sum(2).T
        penalties = decay * (of_regions + _CONTEXT_DECAY * of_context) + _BIAS_DECAY * bias_steps**2
        error = F.binary_cross_entropy_with_logits(logits, shown, reduction="sum")
        return error + (firmness * penalties).sum()

    minimise(loss, steps, bias_steps)
    phrases.taught[rows] += steps / THING_SCALE
    phrases.biases[list(map(phrases.row, objects.classes))] += bias_steps


def fit_places(scorer: ThingScorer, phrases: Phrases, images: Batch, objects: Objects) -> None:
    """Fit the softmax that says which region a thing is, for relations."""
    photos, classes = map(list, zip(*objects.boxes, strict=True))
    boxes = images["boxes"].cpu().numpy()
    ious = np.array([overlaps(boxes[photo], truth) for (photo, _), truth in objects.boxes.items()])
    is_right = torch.from_numpy(ious >= 0.5).to(scorer.device)
    vectors = phrases.things(objects.classes, table_only)[0][:, 0]
    cosines = (THING_SCALE / INT8_SCALE * images["regions"].float() @ vectors.T)[photos, :, classes]
    features = box_features(images["boxes"], images["scores"])[photos]
    weights = features.new_zeros(6)

    def loss() -> Tensor:
        log_probabilities = (weights[0] * cosines + features @ weights[1:]).log_softmax(1)
        of_right = log_probabilities.masked_fill(~is_right, -1e4).logsumexp(1)[is_right.any(1)]
        return 0.01 * weights.square().sum() - of_right.sum()

    minimise(loss, weights)
    place, *priors = _rounded(weights)
    scorer.set_weights(place=place, place_priors=tuple(priors))


def train_refiner(
    refiner: BoxRefiner,
    phrases: Phrases,
    images: Batch,
    objects: Objects,
    epochs: int,
    learning_rate: float = 6e-3,
) -> None:
    """Train the box refiner. The box of any one thing of the class is a right answer."""
    names = phrases.things(objects.classes, table_only)[0][:, 0]
    cases = torch.tensor(list(objects.boxes), device=names.device)  # Rows of a photo and a class.
    truths = [torch.from_numpy(boxes).to(names) for boxes in objects.boxes.values()]
    steps = epochs * -(-len(cases) // _BOX_BATCH)
    optimiser = torch.optim.AdamW(refiner.train().parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, learning_rate, steps + 1, pct_start=0.1
    )
    for step in with_progress(range(steps), "Training the box refiner"):
        batch = torch.randint(len(cases), (_BOX_BATCH,))
        photos, things = cases[batch, 0], names[cases[batch, 1]]
        regions, boxes = images["regions"][photos].float() / INT8_SCALE, images["boxes"][photos]
        truth = pad_sequence([truths[case] for case in batch], batch_first=True)
        if step % 2:
            boxes, truth = mirrored(boxes), mirrored(truth)
        cosines = THING_SCALE * (regions @ things[..., None])[..., 0]
        logits, moved = refiner(cosines, things, regions, boxes, images["scores"][photos])

        iou_before, nearest = overlap_ratios(boxes, truth)[..., 0].max(-1)
        iou_after = overlap_ratios(moved, truth)[..., 0].amax(-1)
        hit_rate = (logits.softmax(1) * (12 * (iou_after.detach() - 0.5)).sigmoid()).sum(1)
        # A region learns to move only if it may be chosen, and lies near a thing.
        weights = (iou_before > 0.1) * (iou_before + 0.2) * (0.7 * logits.detach()).softmax(1)
        targets = truth.take_along_dim(nearest[..., None], 1)
        offsets = (moved - targets) / sides_of(boxes).repeat(1, 1, 2)
        errors = weights * (offsets.abs().clamp_max(1).mean(-1) + 1 - iou_after)
        loss = 4 * errors.sum() / weights.sum().clamp_min(1e-6) - (hit_rate + 0.02).log().mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    refiner.eval()


@torch.no_grad()
def raise_common_words(
    scorer: ThingScorer, phrases: Phrases, images: Batch, mentions: Sequence[Sequence[str]]
) -> None:
    """Raise each word's bias until it finds most photos whose captions mention it twice.

    The tower scores plain words such as "man" too low. No word is lowered, since captions don't say
    what is absent. `mentions` has the things' phrases in each photo's captions.
    """
    photos_of = defaultdict(list)
    for photo, mentioned in enumerate(mentions):
        heads = [end for end, name in map(phrases.head, mentioned) if not name and end in phrases]
        for word in sorted({word for word in heads if heads.count(word) > 1}):
            photos_of[word].append(photo)
    if not (words := [word for word, photos in photos_of.items() if len(photos) >= _LEAST_PHOTOS]):
        return
    all_logits = _logits(scorer, images, *phrases.things(words, table_only))
    for word, logits in zip(words, all_logits.T, strict=True):
        photos = photos_of[word]
        shortfall = -logits[photos].quantile(1 - _FOUND_SHARE)
        trust = len(photos) / (len(photos) + _PRIOR_PHOTOS)
        phrases.biases[phrases.row(word)] = trust * shortfall.clamp(0, _MOST_RAISED)


def fit_attributes(
    scorer: ThingScorer, phrases: Phrases, images: Batch, mentions: Sequence[Sequence[str]]
) -> None:
    """Fit the weight of attributes, on colours.

    A caption's coloured thing counts as present, and that thing in an unmentioned colour as absent.
    """
    cases = []  # Rows of a photo, a phrase, its label and its weight.
    for photo, mentioned in enumerate(mentions):
        unmentioned = sorted(_COLOURS - {word for phrase in mentioned for word in phrase.split()})
        in_table = {phrase.partition(" ") for phrase in mentioned if phrase in phrases}
        for colour, _, thing in sorted(in_table):
            wrong = [f"{other} {thing}" for other in unmentioned if f"{other} {thing}" in phrases]
            if colour in _COLOURS and wrong:
                cases += [(photo, f"{colour} {thing}", 1.0, 1.0)]
                cases += [(photo, phrase, 0.0, 1 / len(wrong)) for phrase in wrong]
    if not cases:
        return
    photos, queries, labels, weights = zip(*cases, strict=True)
    distinct = sorted(set(queries))

    @torch.no_grad()
    def logits_with(attribute: float) -> Tensor:
        scorer.set_weights(attribute=attribute, attribute_bias=0.0)
        logits = _logits(scorer, images, *phrases.things(distinct, table_only))
        return logits[list(photos), list(map(distinct.index, queries))]

    plain = logits_with(0.0)
    effect, fitted = logits_with(1.0) - plain, plain.new_zeros(2)

    def loss() -> Tensor:
        logits = plain + fitted[0] * effect + fitted[1]
        return fitted.square().sum() * 0.1 + F.binary_cross_entropy_with_logits(
            logits, plain.new_tensor(labels), plain.new_tensor(weights), reduction="sum"
        )

    minimise(loss, fitted)
    attribute, bias = _rounded(fitted)
    scorer.set_weights(attribute=attribute, attribute_bias=round(bias + _LENIENCE, 3))
