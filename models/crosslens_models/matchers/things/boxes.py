"""Predicts a thing's box from the regions that may show it.

The region that fits a name best is often a part of the thing, or has much around it. So a small
network looks at how the regions overlap, moves each one's sides, and lets them vote.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

_HIDDEN, _HEADS, _SUMMARY = 64, 4, 8
_VOTING_IOU = 0.4  # The IoU from which a box joins the vote.


def sides_of(boxes: Tensor) -> Tensor:
    return (boxes[..., 2:] - boxes[..., :2]).clamp_min(1e-3)


def overlap_ratios(boxes: Tensor, others: Tensor) -> Tensor:
    """Return (..., boxes, others, 3): the intersection over the union, the box, and the other.

    >>> overlap_ratios(torch.tensor([[0, 0, 1, 1.0]]), torch.tensor([[0.5, 0, 1, 1]])).tolist()
    [[[0.5, 0.5, 1.0]]]
    """
    box, other = boxes[..., :, None, :], others[..., None, :, :]
    sides = box[..., 2:].minimum(other[..., 2:]) - box[..., :2].maximum(other[..., :2])
    shared = sides.clamp_min(0).prod(-1)
    area, other_area = sides_of(box).prod(-1), sides_of(other).prod(-1)
    union = area + other_area - shared
    return torch.stack([shared / union, shared / area, shared / other_area], -1)


def mirrored(boxes: Tensor) -> Tensor:
    x1, y1, x2, y2 = boxes.unbind(-1)
    return torch.stack([1 - x2, y1, 1 - x1, y2], -1)


def _two_layers(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, outputs))


class BoxRefiner(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(0.3)
        self.of_thing, self.of_region = nn.Linear(width, _SUMMARY), nn.Linear(width, _SUMMARY)
        self.alone = _two_layers(11 + 2 * _SUMMARY, _HIDDEN, _HIDDEN)
        self.attend = _two_layers(5, 16, _HEADS)
        self.out = _two_layers(_HIDDEN + 8 * _HEADS, _HIDDEN, 5)

    def forward(
        self, cosines: Tensor, things: Tensor, regions: Tensor, boxes: Tensor, scores: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return the logit that each region is the thing, and its moved box.

        `cosines` (cases, regions) are the scaled cosines of `things` (cases, width) and `regions`.
        """
        sides, centres = sides_of(boxes), (boxes[..., :2] + boxes[..., 2:]) / 2 - 0.5
        best = cosines.amax(1, True).expand_as(cosines)
        features = [
            *((cosines - best) / 5, cosines / 10, (cosines - cosines[:, :1]) / 5, best / 10),
            *(scores, scores.sqrt(), (scores == 0).float()),
            *(*sides.log().unbind(-1), centres[..., 1], centres[..., 0].abs()),
        ]
        thing = self.of_thing(self.dropout(4 * F.normalize(things, dim=-1)))
        region = self.of_region(self.dropout(3 * regions))
        summaries = thing[:, None].expand(*cosines.shape, -1), region
        alone = self.alone(torch.cat([torch.stack(features, -1), *summaries], -1))

        lead, scale = (cosines[:, None] - cosines[..., None]) / 5, sides.repeat(1, 1, 2)
        pairs = torch.cat([overlap_ratios(boxes, boxes), lead[..., None]], -1)
        behind_best = features[0][:, None].expand_as(lead)[..., None]
        attention = (3 * self.attend(torch.cat([pairs, behind_best], -1))).softmax(2)
        offsets = ((boxes[:, None] - boxes[:, :, None]) / scale[:, :, None]).clamp(-1, 1)
        around = (attention.mT @ torch.cat([pairs, offsets], -1)).flatten(2)
        out = self.out(torch.cat([alone, around], -1))
        return 3 * out[..., 0] + cosines / 2, boxes + out[..., 1:] * scale / 2

    def draw(
        self,
        cosines: Tensor,
        things: Tensor,
        regions: Tensor,
        boxes: Tensor,
        scores: Tensor,
        trust: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Return the probability that the thing is each region, and the thing's box (cases, 4).

        With a `trust` (cases, 1) under 1, the cosines partly decide in the network's place.
        """
        logits, moved = self(cosines, things, regions, boxes, scores)
        mirror_logits, mirror_moved = self(cosines, things, regions, mirrored(boxes), scores)
        probabilities = cosines.lerp((logits + mirror_logits) / 2, trust).softmax(1)
        moved = ((moved + mirrored(mirror_moved)) / 2).clamp(0, 1)
        overlaps = overlap_ratios(moved, moved)[..., 0]
        likeliest = ((10 * (overlaps - 0.5)).sigmoid() @ probabilities[..., None]).argmax(1, True)
        agrees = overlaps.take_along_dim(likeliest, 1) > _VOTING_IOU
        votes = probabilities[:, None] * agrees + 1e-12
        return probabilities, (votes @ moved / votes.sum(-1, True))[:, 0]
