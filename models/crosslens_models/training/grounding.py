"""Fits where a thing is in a photo: in which region, and in what box."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from crosslens_models.data.objects import Objects, overlaps
from crosslens_models.data.sequences import with_progress
from crosslens_models.matchers.things.boxes import BoxRefiner, mirrored, overlap_ratios, sides_of
from crosslens_models.matchers.things.image_encoder import INT8_SCALE
from crosslens_models.matchers.things.scorer import THING_SCALE, ThingScorer, box_features
from crosslens_models.tensors import Batch
from crosslens_models.training.losses import minimise
from crosslens_models.training.presence import rounded

_BOX_BATCH = 32


def fit_places(scorer: ThingScorer, names: Tensor, images: Batch, objects: Objects) -> None:
    """Fit the softmax that says which region a thing is. `names` has each class's vector."""
    photos, classes = map(list, zip(*objects.boxes, strict=True))
    boxes = images["boxes"].cpu().numpy()
    ious = np.array([overlaps(boxes[photo], truth) for (photo, _), truth in objects.boxes.items()])
    is_right = torch.from_numpy(ious >= 0.5).to(scorer.device)
    cosines = (THING_SCALE / INT8_SCALE * images["regions"].float() @ names.T)[photos, :, classes]
    features = box_features(images["boxes"], images["scores"])[photos]
    weights = features.new_zeros(6)

    def loss() -> Tensor:
        log_probabilities = (weights[0] * cosines + features @ weights[1:]).log_softmax(1)
        of_right = log_probabilities.masked_fill(~is_right, -1e4).logsumexp(1)[is_right.any(1)]
        return 0.01 * weights.square().sum() - of_right.sum()

    minimise(loss, weights)
    place, *priors = rounded(weights)
    scorer.set_weights(place=place, place_priors=tuple(priors))


def train_refiner(
    refiner: BoxRefiner,
    names: Tensor,
    images: Batch,
    objects: Objects,
    epochs: int,
    learning_rate: float = 6e-3,
) -> None:
    """Train the box refiner. The box of any one thing of the class is a right answer."""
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
