"""The few operations on boxes that serving needs. Boxes are x1, y1, x2, y2.

They stand in for torchvision's, and are tested against them, because importing torchvision would
add half again to a server's import time, and 140 MB to its memory.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

_MAX_LOG_GROWTH = math.log(1000 / 16)


def grid_anchors(sides: Sequence[int], ratios: Sequence[float], cells: int, step: int) -> Tensor:
    """Return a box around each cell's centre, for each ratio of height to width and each side."""
    halves = [(side / r**0.5 / 2, side * r**0.5 / 2) for r in ratios for side in sides]
    around = torch.tensor([[-x, -y, x, y] for x, y in halves]).round()
    steps = step * (torch.arange(cells) + 0.5)
    centres = torch.cartesian_prod(steps, steps).flip(1)  # They go row by row.
    return (centres.repeat(1, 2)[:, None] + around).view(-1, 4)


def decode_boxes(boxes: Tensor, deltas: Tensor) -> Tensor:
    """Deltas shift a box's centre by shares of its sides, and grow the sides by logarithms."""
    sides = boxes[..., 2:] - boxes[..., :2]
    centres = boxes[..., :2] + (0.5 + deltas[..., :2]) * sides
    halves = deltas[..., 2:].clamp_max(_MAX_LOG_GROWTH).exp() * sides / 2
    return torch.cat([centres - halves, centres + halves], -1)


def nms(boxes: Tensor, max_iou: float, count: int) -> list[int]:
    """Return the first `count` rows that survive non-maximum suppression of sorted boxes."""
    x1, y1, x2, y2 = np.ascontiguousarray(boxes.detach().cpu().numpy().T)
    shared = (np.minimum.outer(x2, x2) - np.maximum.outer(x1, x1)).clip(0)
    shared *= (np.minimum.outer(y2, y2) - np.maximum.outer(y1, y1)).clip(0)
    areas = (x2 - x1) * (y2 - y1)
    are_apart = shared <= max_iou * (np.add.outer(areas, areas) - shared)
    survives, kept = np.ones(len(areas), bool), list[int]()
    for row in range(len(areas)):
        if survives[row] and len(kept) < count:
            kept.append(row)
            survives &= are_apart[row]
    return kept


def roi_align(grid: Tensor, boxes: Tensor, bins: int) -> Tensor:
    """RoIAlign with two samples a side, for boxes (..., n, 4) that are measured in cells.

    The grid is (..., channels, cells, cells), and the result (..., n, channels, bins, bins).
    Bilinear sampling is a weighted sum of the cells, so all of it is one matrix product.
    """
    cells = grid.shape[-1]
    shares = (torch.arange(2 * bins, device=boxes.device) + 0.5) / (2 * bins)
    low, high = boxes[..., :2, None], boxes[..., 2:, None]
    points = (low + shares * (high - low) - 0.5)[..., None]
    distances = (points.clamp(0, cells - 1) - torch.arange(cells, device=boxes.device)).abs()
    weights = (1 - distances).clamp_min(0) * ((points >= -1) & (points <= cells))
    across, down = weights.unflatten(-2, (bins, 2)).mean(-2).unbind(-3)
    of_cells = down[..., :, None, :, None] * across[..., None, :, None, :]  # (..., n, i, j, y, x)
    pooled = of_cells.flatten(-2).flatten(-4, -2) @ grid.flatten(-2).mT
    return pooled.unflatten(-2, (-1, bins, bins)).movedim(-1, -3)
