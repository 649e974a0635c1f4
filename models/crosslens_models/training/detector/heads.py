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
from crosslens_models.backbones.runtime import Runtime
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
from crosslens_models.training.detector.teachers import Detr, OwlVit
from crosslens_models.training.recipes import DetectorRecipe

log = logging.getLogger(__name__)
MIN_TRAINING_AREA = 0.006  # Under a patch's size, there is nothing to see.
MIN_MEASURED_AREA = 0.01
TEACHER_WEIGHTS = (1.0, 0.4)  # DETR's boxes, and OWL-ViT's, which are far less sure.
_ANCHORS_PER_BOX, _TRAINING_PROPOSALS = 4, 48


def teacher_boxes(
    dataset: Dataset, teacher: type[Detr | OwlVit], cache: FeatureCache, runtime: Runtime
) -> list[Tensor]:
    """For each photo, rows of x1, y1, x2, y2, confidence and label."""
    labelled = cache.open(f"boxes-{teacher.source.tag}")
    if missing := [photo for photo, key in enumerate(dataset.hashes) if key not in labelled]:
        label = teacher(runtime)
        for photo in with_progress(missing, f"Labelling with {teacher.source.repo}"):
            labelled[dataset.hashes[photo]] = label(dataset.image(photo, 448))
    return [torch.from_numpy(labelled[key]) for key in dataset.hashes]


def _stacked(patches: Sequence[np.ndarray], runtime: Runtime) -> Tensor:
    return torch.from_numpy(np.stack(patches)).to(runtime.device).float()


def _augmented(
    patches: Tensor, truths: Sequence[Tensor], size: int, cells: int
) -> tuple[Tensor, list[Tensor]]:
    """Mosaics of mirrored and shifted patch grids.

    Encoding changed pixels would cost a pass of the backbone. Without this the heads learn the
    photos by heart.
    """
    canvas = patches.unflatten(1, (cells, cells))
    decode_boxes, boxes, step = [], [], size // cells
    for row in range(len(patches)):
        grid, parts = torch.empty_like(canvas[row]), []
        # Four photos meet at a random point, each showing a random part of itself.
        x, y = (
            torch.randint(0, cells + 1, (2,)).tolist() if torch.rand(()) < 0.7 else (cells, cells)
        )
        tiles = (
            (0, 0, x, y),
            (x, 0, cells - x, y),
            (0, y, x, cells - y),
            (x, y, cells - x, cells - y),
        )
        for offset, (left, top, width, height) in enumerate(tiles):
            source, truth = (
                canvas[(row + offset) % len(patches)],
                truths[(row + offset) % len(patches)].clone(),
            )
            if torch.rand(()) < 0.5:
                source, truth[:, [0, 2]] = source.flip(1), size - truth[:, [2, 0]]
            from_x, from_y = (int(torch.randint(cells - side + 1, ())) for side in (width, height))
            grid[top : top + height, left : left + width] = source[
                from_y : from_y + height, from_x : from_x + width
            ]
            shifted = truth[:, :4] + step * truth.new_tensor([left - from_x, top - from_y] * 2)
            low, high = (
                step * truth.new_tensor(c * 2) for c in ([left, top], [left + width, top + height])
            )
            truth[:, :4] = shifted.clamp(low, high)
            areas = box_area(truth[:, :4])
            parts.append(
                truth[(areas > 0.25 * box_area(shifted)) & (areas > MIN_TRAINING_AREA * size**2)]
            )
        decode_boxes.append(grid.flatten(0, 1))
        boxes.append(torch.cat(parts))
    return torch.stack(decode_boxes), boxes


def _stage_loss(found: Scored, truth: Tensor, true_rows: Tensor, found_rows: Tensor) -> Tensor:
    """GIoU on the matched boxes. A score's target is its box's IoU, so good boxes rank first."""
    boxes, (true_boxes, weights) = found.boxes[found_rows], truth[true_rows].split([4, 1], 1)
    quality = box_iou(boxes.detach(), true_boxes).diagonal().clamp_min(0.1) * weights[:, 0]
    targets = torch.zeros_like(found.logits).scatter_reduce(0, found_rows, quality, "amax")
    scoring = F.binary_cross_entropy_with_logits(found.logits, targets, reduction="sum")
    return scoring + 2 * (weights[:, 0] * generalized_box_iou_loss(boxes, true_boxes)).sum()


def _loss(detector: SiglipRcnn, patches: Tensor, truths: Sequence[Tensor]) -> Tensor:
    """Every true box gets the same number of anchors.

    With Faster R-CNN's usual IoU threshold, large objects take nearly all of them on so coarse a
    grid, and small ones are never found.
    """
    maps, anchors, dense = detector.propose(patches)
    proposals = [
        Scored(own.boxes.detach(), own.logits.detach()).best(
            PROPOSAL_NMS, _TRAINING_PROPOSALS, detector.side
        )
        for own in dense
    ]
    losses = []
    for truth, first, proposed, second in zip(
        truths, dense, proposals, detector.refine(maps, proposals), strict=True
    ):
        fit = box_iou(truth[:, :4], anchors) + box_iou(truth[:, :4], first.boxes.detach())
        rows = torch.arange(len(truth), device=truth.device).repeat_interleave(_ANCHORS_PER_BOX)
        losses.append(_stage_loss(first, truth, rows, fit.topk(_ANCHORS_PER_BOX).indices.flatten()))
        if len(truth):
            overlap, nearest = box_iou(truth[:, :4], proposed.boxes).max(0)
            matched = (overlap > 0.4).nonzero()[:, 0]
            losses.append(_stage_loss(second, truth, nearest[matched], matched))
    return torch.stack(losses).sum() / (_ANCHORS_PER_BOX * max(1, sum(map(len, truths))))


def train_detector(
    datasets: Sequence[Dataset],
    recipe: DetectorRecipe,
    backbone: HubModel,
    cache: FeatureCache,
    runtime: Runtime,
) -> SiglipRcnn:
    torch.manual_seed(recipe.seed)
    detector: SiglipRcnn = build_part("detector", SiglipRcnnConfig(backbone=backbone), runtime)
    settings = recipe.model_dump(exclude={"name"})
    made_of = settings, backbone, detector.precision, [own.hashes for own in datasets]
    cache.teach_once(
        detector, "detector", made_of, lambda: _teach(detector, datasets, recipe, cache)
    )
    return detector.eval()


def _teach(
    detector: SiglipRcnn, datasets: Sequence[Dataset], recipe: DetectorRecipe, cache: FeatureCache
) -> None:
    runtime = detector.runtime
    size, cells = detector.side, detector.grid
    patches = [item for dataset in datasets for item in cache.patches(dataset, detector)]
    labelled = [
        found
        for dataset in datasets
        for found in zip_longest(
            teacher_boxes(dataset, Detr, cache, runtime),
            teacher_boxes(dataset.first(recipe.owl_vit_photos), OwlVit, cache, runtime),
            fillvalue=torch.empty(0, 6),
        )
    ]
    boxes = []  # For each photo, rows of a box in pixels and its weight.
    for found in labelled:
        weighted = zip(found, TEACHER_WEIGHTS, strict=True)
        rows = torch.cat(
            [F.pad(own[:, :4] * size, (0, 1), value=weight) for own, weight in weighted]
        )
        rows = rows[box_area(rows[:, :4]) > MIN_TRAINING_AREA * size**2]
        boxes.append(rows[nms(rows[:, :4], rows[:, 4], 0.7)].to(runtime.device))
    sample = _stacked(patches[:: max(1, len(patches) // 100)], runtime).flatten(0, 1)
    detector.centre, detector.spread = sample.mean(0), sample.std(0)
    if not any(map(len, boxes)):
        raise InputError("The teachers found no object in these photos. Give more varied ones.")

    optimiser = torch.optim.AdamW(detector.parameters(), weight_decay=recipe.weight_decay)
    steps = recipe.epochs * -(-len(patches) // recipe.batch_size)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, recipe.learning_rate, steps + 20, pct_start=0.1
    )
    detector.train()
    for epoch in trange(recipe.epochs, desc="Training the detector"):
        seen = []
        for batch in torch.randperm(len(patches)).split(recipe.batch_size):
            photos = batch.tolist()
            features = _stacked([patches[photo] for photo in photos], runtime)
            loss = _loss(
                detector, *_augmented(features, [boxes[photo] for photo in photos], size, cells)
            )
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            optimiser.step()
            schedule.step()
            seen.append(loss.item())
        log.info("Epoch %d: loss %.3f", epoch + 1, np.mean(seen))


@torch.no_grad()
def measure_coverage(
    detector: SiglipRcnn, dataset: Dataset, cache: FeatureCache
) -> dict[str, dict[str, float]]:
    """The share of DETR's boxes over 1% of the image that 36 regions overlap, by IoU."""
    runtime = detector.runtime
    truths = [rows[:, :4] for rows in teacher_boxes(dataset, Detr, cache, runtime)]
    overlaps: dict[str, list[Tensor]] = {"proposals": [], "box_head": []}
    patches = cache.patches(dataset, detector)
    for photos in in_batches(range(len(dataset)), 16, "Measuring coverage"):
        features = _stacked([patches[photo] for photo in photos], runtime)
        for name, found in overlaps.items():
            for photo, regions in zip(
                photos, detector.locate(features, name == "box_head")[0], strict=True
            ):
                truth = truths[photo][box_area(truths[photo]) > MIN_MEASURED_AREA]
                found.append(box_iou(truth, regions.cpu()).amax(1))
    return {
        name: {
            f"iou_{iou}": 100 * (torch.cat(found) >= iou).float().mean().item()
            for iou in (0.5, 0.7)
        }
        for name, found in overlaps.items()
    }
