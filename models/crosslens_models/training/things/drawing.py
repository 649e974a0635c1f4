"""Teaches the box drawer, on the labelled things of the training photos."""

import torch
from torch.nn.utils.rnn import pad_sequence

from crosslens_models.data.objects import Objects
from crosslens_models.data.sequences import with_progress
from crosslens_models.matchers.things.boxes import BoxDrawer, mirrored, shares, sides_of
from crosslens_models.matchers.things.image_encoder import LEVELS
from crosslens_models.matchers.things.scorer import SHARP
from crosslens_models.tensors import Batch

_BATCH = 32


def teach_drawer(
    drawer: BoxDrawer, names: torch.Tensor, images: Batch, objects: Objects, epochs: int
) -> None:
    """`names` has a vector for each class. Any one thing of the class is a right answer."""
    keys = torch.tensor(list(objects.boxes), device=names.device)
    truths = [torch.from_numpy(own).to(names) for own in objects.boxes.values()]
    steps = epochs * -(-len(keys) // _BATCH)
    optimiser = torch.optim.AdamW(drawer.train().parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, steps + 1, pct_start=0.1)
    for step in with_progress(range(steps), "Teaching the boxes"):
        batch = torch.randint(len(keys), (_BATCH,))
        photos, things = keys[batch, 0], names[keys[batch, 1]]
        regions, boxes = images["regions"][photos].float() / LEVELS, images["boxes"][photos]
        right = pad_sequence([truths[at] for at in batch], batch_first=True)
        if step % 2:
            boxes, right = mirrored(boxes), mirrored(right)
        fits = SHARP * (regions @ things[..., None])[..., 0]
        logits, moved = drawer(fits, things, regions, boxes, images["scores"][photos])

        before, nearest = shares(boxes, right)[..., 0].max(-1)
        after = shares(moved, right)[..., 0].amax(-1)
        found = (logits.softmax(1) * (12 * (after.detach() - 0.5)).sigmoid()).sum(1)
        # A region learns to move only as far as it may be chosen, and lies near a thing.
        weights = (before > 0.1) * (before + 0.2) * (0.7 * logits.detach()).softmax(1)
        off = (moved - right.take_along_dim(nearest[..., None], 1)) / sides_of(boxes).repeat(
            1, 1, 2
        )
        misplaced = weights * (off.abs().clamp_max(1).mean(-1) + 1 - after)
        loss = 4 * misplaced.sum() / weights.sum().clamp_min(1e-6) - (found + 0.02).log().mean()
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        schedule.step()
    drawer.eval()
