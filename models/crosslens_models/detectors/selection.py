"""The rule that picked the 36 regions of SCAN's published features (Anderson et al., 2018)."""

import torch
from torch import Tensor

_NMS, _CONFIDENT = 0.3, 0.2


def _caffe_overlaps(boxes: Tensor) -> Tensor:
    """Caffe counts both end pixels of a side."""
    areas = (boxes[:, 2:] - boxes[:, :2] + 1).prod(1)
    sides = boxes[:, None, 2:].minimum(boxes[:, 2:]) - boxes[:, None, :2].maximum(boxes[:, :2]) + 1
    shared = sides.clamp_min(0).prod(2)
    return shared / (areas[:, None] + areas - shared)


def select_regions(boxes: Tensor, probabilities: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Proposals (n, 4) in original pixels, and (n, classes) without background.

    Gives the chosen rows and their confidences: a proposal's best probability among the classes
    in whose own NMS it survives.
    """
    suppresses, by_class = _caffe_overlaps(boxes) >= _NMS, probabilities.T
    classes = torch.arange(len(by_class), device=boxes.device)
    free, kept = (
        torch.ones_like(by_class, dtype=torch.bool),
        torch.zeros_like(by_class, dtype=torch.bool),
    )
    for rows in by_class.argsort(dim=1, descending=True, stable=True).T:  # Every class in step.
        survives = free[classes, rows]
        kept[classes, rows] = survives
        free &= ~(suppresses[rows] & survives[:, None])
    confidence = (by_class * kept).amax(0)
    chosen = (confidence >= _CONFIDENT).nonzero()[:, 0]
    if len(chosen) != count:  # At exactly that many, the original leaves them in proposal order.
        chosen = confidence.argsort(descending=True, stable=True)[:count]
    return chosen, confidence[chosen]
