"""Trains the Faster R-CNN heads on boxes labelled by pretrained detectors, and measures them."""

import logging
from collections.abc import Sequence
from itertools import zip_longest

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torchvision.ops import box_area, box_iou, generalized_box_iou_loss, nms
from tqdm import trange

from crosslens_errors import InputError
from crosslens_models.backbones.runtime import Runtime, image_arithmetic
from crosslens_models.data.datasets import Dataset
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.data.sequences import in_batches, with_progress
from crosslens_models.detectors.siglip_rcnn import (
    PROPOSAL_NMS,
    Scored,
    SiglipRcnn,
    SiglipRcnnConfig,
)
from crosslens_models.hub import HubModel
from crosslens_models.part_kinds import build_part
from crosslens_models.training.recipes import DetectorRecipe
from crosslens_models.training.teachers import Detr, OwlVit

log = logging.getLogger(__name__)
MIN_TRAINING_AREA = 0.006  # Under a patch's size, there is nothing to see.
MIN_MEASURED_AREA = 0.01
_OWL_VIT_WEIGHT = 0.4  # Its boxes are far less sure than DETR's.
_ANCHORS_PER_BOX, _TRAINING_PROPOSALS = 4, 48


def teacher_boxes(
    dataset: Dataset, teacher: type[Detr | OwlVit], cache: FeatureCache, runtime: Runtime
) -> list[Tensor]:
    """Return each photo's model-labelled boxes: rows of x1, y1, x2, y2, confidence and label."""
    labelled = cache.open(f"boxes-{teacher.source.tag}")
    if missing := [photo for photo, key in enumerate(dataset.hashes) if key not in labelled]:
        label = teacher(runtime)
        for photo in with_progress(missing, f"Labelling with {teacher.source.repo}"):
            labelled[dataset.hashes[photo]] = label(dataset.image(photo, 448))
    return [torch.from_numpy(labelled[key]) for key in dataset.hashes]


def _targets(detr: Tensor, owl_vit: Tensor, side: int) -> Tensor:
    """Merge one photo's labelled boxes into rows of a box in pixels and its weight."""
    weighted = (detr, 1.0), (owl_vit, _OWL_VIT_WEIGHT)
    rows = torch.cat([F.pad(boxes[:, :4] * side, (0, 1), value=value) for boxes, value in weighted])
    rows = rows[box_area(rows[:, :4]) > MIN_TRAINING_AREA * side**2]
    return rows[nms(rows[:, :4], rows[:, 4], 0.7)]


def _stacked(patches: Sequence[np.ndarray], runtime: Runtime) -> Tensor:
    return torch.from_numpy(np.stack(patches)).to(runtime.device).float()


def _mosaic(
    grids: Tensor, truths: Sequence[Tensor], first: int, side: int
) -> tuple[Tensor, Tensor]:
    """Return the patches and boxes of a mosaic of four photos of a batch, from the `first` on.

    The photos meet at a random point, and each shows a random part of itself, perhaps mirrored.
    Without this the heads learn the photos by heart. It works on the patch grids, since encoding
    changed pixels would cost a pass of the backbone.
    """
    cells = grids.shape[1]
    mosaic, kept, step = torch.empty_like(grids[first]), [], side // cells
    x, y = torch.randint(0, cells + 1, (2,)).tolist() if torch.rand(()) < 0.7 else (cells, cells)
    right, below = cells - x, cells - y
    tiles = (0, 0, x, y), (x, 0, right, y), (0, y, x, below), (x, y, right, below)
    for photo, (left, top, width, height) in enumerate(tiles, first):
        grid, truth = grids[photo % len(grids)], truths[photo % len(grids)].clone()
        if torch.rand(()) < 0.5:
            grid, truth[:, [0, 2]] = grid.flip(1), side - truth[:, [2, 0]]
        from_x, from_y = (int(torch.randint(cells - span + 1, ())) for span in (width, height))
        crop = grid[from_y : from_y + height, from_x : from_x + width]
        mosaic[top : top + height, left : left + width] = crop
        shifted = truth[:, :4] + step * truth.new_tensor([left - from_x, top - from_y] * 2)
        low = step * truth.new_tensor([left, top] * 2)
        high = step * truth.new_tensor([left + width, top + height] * 2)
        truth[:, :4] = shifted.clamp(low, high)
        areas = box_area(truth[:, :4])
        kept.append(
            truth[(areas > 0.25 * box_area(shifted)) & (areas > MIN_TRAINING_AREA * side**2)]
        )
    return mosaic.flatten(0, 1), torch.cat(kept)


def _stage_loss(predicted: Scored, truth: Tensor, true_rows: Tensor, rows: Tensor) -> Tensor:
    """Return the loss of matched boxes. A score's target is its IoU, so good boxes rank first."""
    boxes, (true_boxes, weights) = predicted.boxes[rows], truth[true_rows].split([4, 1], 1)
    quality = box_iou(boxes.detach(), true_boxes).diagonal().clamp_min(0.1) * weights[:, 0]
    targets = torch.zeros_like(predicted.logits).scatter_reduce(0, rows, quality, "amax")
    scoring = F.binary_cross_entropy_with_logits(predicted.logits, targets, reduction="sum")
    return scoring + 2 * (weights[:, 0] * generalized_box_iou_loss(boxes, true_boxes)).sum()


def _loss(detector: SiglipRcnn, patches: Tensor, truths: Sequence[Tensor]) -> Tensor:
    """Return the loss of both stages. Every true box gets the same number of anchors.

    With Faster R-CNN's usual IoU threshold, large objects take nearly all of them on so coarse a
    grid, and small ones are never found.
    """
    maps, anchors, first_stage = detector.propose(patches)
    detached = (Scored(boxes.detach(), logits.detach()) for boxes, logits in first_stage)
    proposals = [dense.best(PROPOSAL_NMS, _TRAINING_PROPOSALS, detector.side) for dense in detached]
    losses = []
    for truth, first, proposed, second in zip(
        truths, first_stage, proposals, detector.refine(maps, proposals), strict=True
    ):
        fit = box_iou(truth[:, :4], anchors) + box_iou(truth[:, :4], first.boxes.detach())
        rows = torch.arange(len(truth), device=truth.device).repeat_interleave(_ANCHORS_PER_BOX)
        losses.append(_stage_loss(first, truth, rows, fit.topk(_ANCHORS_PER_BOX).indices.flatten()))
        if len(truth):
            overlap, nearest = box_iou(truth[:, :4], proposed.boxes).max(0)
            matched = (overlap > 0.4).nonzero()[:, 0]
            losses.append(_stage_loss(second, truth, nearest[matched], matched))
    return torch.stack(losses).sum() / (_ANCHORS_PER_BOX * max(1, sum(map(len, truths))))


def _train(
    detector: SiglipRcnn, datasets: Sequence[Dataset], recipe: DetectorRecipe, cache: FeatureCache
) -> None:
    runtime, side = detector.runtime, detector.side
    patches = [grid for dataset in datasets for grid in cache.patches(dataset, detector)]
    targets = [
        _targets(detr, owl_vit, side).to(runtime.device)
        for dataset in datasets
        for detr, owl_vit in zip_longest(
            teacher_boxes(dataset, Detr, cache, runtime),
            teacher_boxes(dataset.first(recipe.owl_vit_photos), OwlVit, cache, runtime),
            fillvalue=torch.empty(0, 6),
        )
    ]
    if not any(map(len, targets)):
        raise InputError("DETR and OWL-ViT found no object in these photos. Give more varied ones.")
    sample = _stacked(patches[:: max(1, len(patches) // 100)], runtime).flatten(0, 1)
    detector.centre, detector.spread = sample.mean(0), sample.std(0)

    optimiser = torch.optim.AdamW(detector.train().parameters(), weight_decay=recipe.weight_decay)
    steps = recipe.epochs * -(-len(patches) // recipe.batch_size)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, recipe.learning_rate, steps + 20, pct_start=0.1
    )
    for epoch in trange(recipe.epochs, desc="Training the detector"):
        losses = []
        for batch in torch.randperm(len(patches)).split(recipe.batch_size):
            grids = _stacked([patches[photo] for photo in batch], runtime)
            grids = grids.unflatten(1, (detector.grid, detector.grid))
            truths = [targets[photo] for photo in batch]
            mosaics = [_mosaic(grids, truths, first, side) for first in range(len(batch))]
            inputs, boxes = zip(*mosaics, strict=True)
            loss = _loss(detector, torch.stack(inputs), boxes)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            losses.append(loss.item())
        log.info("Epoch %d: loss %.3f", epoch + 1, np.mean(losses))


def train_detector(
    datasets: Sequence[Dataset],
    recipe: DetectorRecipe,
    backbone: HubModel,
    cache: FeatureCache,
    runtime: Runtime,
) -> SiglipRcnn:
    torch.manual_seed(recipe.seed)
    config = SiglipRcnnConfig(backbone=backbone, tiles=recipe.tiles)
    detector: SiglipRcnn = build_part("detector", config, runtime)
    settings = recipe.model_dump(exclude={"name", "tiles"})
    arithmetic = image_arithmetic(detector.backend, detector.precision)
    key = settings, backbone, arithmetic, [dataset.hashes for dataset in datasets]
    cache.train_once(detector, "detector", key, lambda: _train(detector, datasets, recipe, cache))
    return detector.eval()


@torch.no_grad()
def measure_coverage(
    detector: SiglipRcnn, dataset: Dataset, cache: FeatureCache
) -> dict[str, dict[str, float]]:
    """Return the percentage of DETR's boxes over 1% of the image that some region overlaps."""
    runtime = detector.runtime
    labelled = [rows[:, :4] for rows in teacher_boxes(dataset, Detr, cache, runtime)]
    truths = [boxes[box_area(boxes) > MIN_MEASURED_AREA] for boxes in labelled]
    best_ious: dict[str, list[Tensor]] = {"proposals": [], "box_head": []}
    patches = cache.patches(dataset, detector)
    for photos in in_batches(range(len(dataset)), 16, "Measuring coverage"):
        features = _stacked([patches[photo] for photo in photos], runtime)
        for stage, ious in best_ious.items():
            regions = detector.locate(features, stage == "box_head")[0].cpu()
            for photo, boxes in zip(photos, regions, strict=True):
                ious.append(box_iou(truths[photo], boxes).amax(1))
    return {
        stage: {
            f"iou_{least}": 100 * (torch.cat(ious) >= least).float().mean().item()
            for least in (0.5, 0.7)
        }
        for stage, ious in best_ious.items()
    }
