"""The few operations on boxes that serving needs, tested against torchvision's.

Importing torchvision takes as long as importing torch, which would be a third of a server's start.
Boxes are x1, y1, x2, y2.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

_LARGEST_GROWTH = math.log(1000 / 16)


def grid_anchors(sides: Sequence[int], ratios: Sequence[float], cells: int, step: int) -> Tensor:
    """For each cell by rows, each ratio of height to width, and each side: a box on its centre."""
    halves = [(side / r**0.5 / 2, side * r**0.5 / 2) for r in ratios for side in sides]
    around = torch.tensor([[-x, -y, x, y] for x, y in halves]).round()
    middles = step * (torch.arange(cells) + 0.5)
    return (torch.cartesian_prod(middles, middles).flip(1).repeat(1, 2)[:, None] + around).view(
        -1, 4
    )


def decode_boxes(boxes: Tensor, deltas: Tensor) -> Tensor:
    """Deltas shift a box's centre by shares of its sides, and grow the sides by logarithms."""
    sides = boxes[..., 2:] - boxes[..., :2]
    centres = boxes[..., :2] + (0.5 + deltas[..., :2]) * sides
    halves = deltas[..., 2:].clamp_max(_LARGEST_GROWTH).exp() * sides / 2
    return torch.cat([centres - halves, centres + halves], -1)


def nms(boxes: Tensor, overlap: float, count: int) -> list[int]:
    """Non-maximum suppression of boxes that are sorted best first. It stops at `count`."""
    x1, y1, x2, y2 = np.ascontiguousarray(boxes.detach().cpu().numpy().T)
    shared = (np.minimum.outer(x2, x2) - np.maximum.outer(x1, x1)).clip(0)
    shared *= (np.minimum.outer(y2, y2) - np.maximum.outer(y1, y1)).clip(0)
    areas = (x2 - x1) * (y2 - y1)
    spares = shared <= overlap * (np.add.outer(areas, areas) - shared)
    free, kept = np.ones(len(areas), bool), list[int]()
    for row in range(len(areas)):
        if free[row] and len(kept) < count:
            kept.append(row)
            free &= spares[row]
    return kept


def roi_align(grid: Tensor, boxes: Tensor, bins: int) -> Tensor:
    """RoIAlign with two samples a side: (channels, cells, cells) -> (boxes, channels, bins, bins).

    The boxes are in cells. Bilinear sampling works on each axis alone, so it is a matrix product.
    """
    cells = grid.shape[-1]
    shares = (torch.arange(2 * bins, device=boxes.device) + 0.5) / (2 * bins)
    low, high = boxes[:, :2, None], boxes[:, 2:, None]
    points = (low + shares * (high - low) - 0.5)[..., None]
    distances = (points.clamp(0, cells - 1) - torch.arange(cells, device=boxes.device)).abs()
    weights = (1 - distances).clamp_min(0) * ((points >= -1) & (points <= cells))
    across, down = weights.unflatten(2, (bins, 2)).mean(3).unbind(1)
    return torch.einsum("njx,nicx->ncij", across, torch.einsum("niy,cyx->nicx", down, grid))
