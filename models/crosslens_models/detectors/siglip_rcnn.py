"""Faster R-CNN heads on the frozen SigLIP 2 backbone: one pass gives regions and global vector."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, NamedTuple

import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from crosslens_models.backbones import siglip
from crosslens_models.backbones.runtime import Runtime
from crosslens_models.backbones.siglip_config import image_shape
from crosslens_models.detectors.box_ops import decode_boxes, grid_anchors, nms, roi_align
from crosslens_models.encodings import Detections
from crosslens_models.hub import SIGLIP, HubModel
from crosslens_models.parts import REGIONS, Config, Detector
from crosslens_models.tensors import to_device

WHOLE_IMAGE = (0.0, 0.0, 1.0, 1.0)
# Sky and ground are no objects, but captions name them.
FIXED_BOXES = ((0.0, 0.0, 1.0, 0.35), (0.0, 0.65, 1.0, 1.0))
DETECTED = REGIONS - 1 - len(FIXED_BOXES)
_ALWAYS_KEPT = 16  # No tile replaces one of the best so many detections.
PROPOSALS, PROPOSAL_NMS, FINAL_NMS = 100, 0.7, 0.6
_POOLED, _BOX_DELTA_SCALES = 3, (5, 5, 3, 3)
_ANCHOR_RATIOS = 0.7, 1.8
_ANCHOR_SIDES = 24 / 224, 52 / 224, 120 / 224  # As shares of the image's side.


class Scored(NamedTuple):
    boxes: Tensor  # (..., 4), in pixels of the backbone's input.
    logits: Tensor

    def best(self, max_iou: float, count: int, side: int) -> "Scored":
        """Return the best boxes after NMS, clipped to an image of this side."""
        logits, order = self.logits.topk(min(4 * PROPOSALS, len(self.logits)))
        corner = self.boxes[order, :2].clamp(0, side - 2)
        boxes = torch.cat([corner, self.boxes[order, 2:].maximum(corner + 2).clamp_max(side)], 1)
        kept = nms(boxes, max_iou, count)
        return Scored(boxes[kept], logits[kept])


def _moved(images: Sequence[Scored], move: Callable[[Tensor], Tensor]) -> list[Scored]:
    """Move the boxes of all the images to another device in one copy."""
    boxes, logits = map(torch.cat, zip(*images, strict=True))
    rows = move(torch.cat([boxes, logits[:, None]], 1))
    counts = [len(image.logits) for image in images]
    return [Scored(part[:, :4], part[:, 4].contiguous()) for part in rows.split(counts)]


# These three modules name their layers as torchvision does, and bundles store those names.
class _ProposalHead(nn.Module):
    def __init__(self, channels: int, anchors: int) -> None:
        super().__init__()
        self.conv = nn.Sequential(
            nn.Sequential(nn.Conv2d(channels, channels, 3, padding=1), nn.ReLU())
        )
        self.cls_logits = nn.Conv2d(channels, anchors, 1)
        self.bbox_pred = nn.Conv2d(channels, 4 * anchors, 1)
        for name, parameter in self.named_parameters():
            nn.init.normal_(parameter, std=0.01 if name.endswith("weight") else 0)
        nn.init.constant_(self.get_parameter("cls_logits.bias"), -3.5)  # Most anchors hold nothing.

    def forward(self, maps: Tensor) -> tuple[Tensor, Tensor]:
        """Return logits (batch, anchors) and deltas (batch, anchors, 4) for `grid_anchors`."""
        hidden = self.conv(maps)
        logits = self.cls_logits(hidden).permute(0, 2, 3, 1)
        deltas = self.bbox_pred(hidden).permute(0, 2, 3, 1)
        return logits.flatten(1), deltas.reshape(len(maps), -1, 4)


class _BoxHead(nn.Module):
    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.fc6, self.fc7 = nn.Linear(inputs, hidden), nn.Linear(hidden, hidden)

    def forward(self, pooled: Tensor) -> Tensor:
        return self.fc7(self.fc6(pooled.flatten(-3)).relu()).relu()


class _BoxPredictor(nn.Module):
    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.cls_score, self.bbox_pred = nn.Linear(hidden, 1), nn.Linear(hidden, 4)

    def forward(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        return self.cls_score(hidden)[..., 0], self.bbox_pred(hidden)


class SiglipRcnnConfig(Config, frozen=True):
    kind: Literal["siglip-rcnn"] = "siglip-rcnn"
    backbone: HubModel = SIGLIP
    channels: int = 128
    hidden: int = 256
    # A grid with so many tiles on a side competes with the weaker detections. Those mostly repeat
    # better ones, while tiles show the background, such as a fence or a wall.
    tiles: int = 0


def _tile_boxes(count: int) -> Tensor:
    corners = torch.cartesian_prod(*2 * [torch.arange(count)])
    return torch.cat([corners, corners + 1], 1) / count


def _most_diverse(features: Tensor, kept: Sequence[int], count: int) -> Tensor:
    """Add to the `kept` rows the one that is least like any so far, until there are `count`.

    >>> _most_diverse(torch.tensor([[[1.0, 0], [1, 0.1], [0, 1]]]), [0], 2).tolist()
    [[0, 2]]
    """
    units = F.normalize(features - features.mean(1, True), dim=-1)
    cosines = units @ units.mT + 2 * torch.eye(units.shape[1], device=units.device)
    first = to_device(torch.tensor(kept), units.device)
    nearest, rows = cosines[:, first].amax(1), [first.expand(len(units), -1)]
    for _ in range(count - len(kept)):
        rows.append(nearest.argmin(1, True))
        nearest = nearest.maximum(cosines.take_along_dim(rows[-1][..., None], 1)[:, 0])
    return torch.cat(rows, 1).sort().values


class SiglipRcnn(Detector):
    config_type = SiglipRcnnConfig
    config: SiglipRcnnConfig
    is_on_siglip = True

    centre: Tensor
    spread: Tensor
    anchors: Tensor
    delta_scales: Tensor

    def __init__(self, config: SiglipRcnnConfig, runtime: Runtime) -> None:
        super().__init__(config, runtime)
        channels, shape = config.channels, image_shape(config.backbone)
        self.backbone, self.width = config.backbone, shape.width
        self.backend, self.precision = runtime.choice(config.backbone)
        self.side, self.grid, self.min_side = shape.image_size, shape.grid, 2 * shape.image_size
        self.register_buffer("centre", torch.zeros(self.width))
        self.register_buffer("spread", torch.ones(self.width))
        self.neck = nn.Sequential(
            nn.Dropout(0.25),
            nn.Conv2d(self.width, channels, 1),
            nn.GroupNorm(8, channels),
            nn.GELU(),
            nn.Conv2d(channels, channels, 3, padding=1),
            nn.GroupNorm(8, channels),
            nn.GELU(),
        )
        sides = [round(share * self.side) for share in _ANCHOR_SIDES]
        anchors = grid_anchors(sides, _ANCHOR_RATIOS, shape.grid, shape.patch_size)
        self.register_buffer("anchors", anchors, persistent=False)
        self.register_buffer("delta_scales", torch.tensor(_BOX_DELTA_SCALES), persistent=False)
        self.rpn = _ProposalHead(channels, len(sides) * len(_ANCHOR_RATIOS))
        self.box_head = _BoxHead(channels * _POOLED**2, config.hidden)
        self.box_predictor = _BoxPredictor(config.hidden)

    @property
    def tower(self) -> siglip.ImageTower:
        return siglip.image_tower(self.backbone, self.runtime)

    def prepare(self) -> None:
        _ = self.tower

    def shrink(self, image: Image.Image) -> Image.Image:
        return siglip.squash(image, self.side)

    def patches(self, images: Sequence[Image.Image]) -> Tensor:
        return self.tower(siglip.to_pixels(images, self.side, self.device))

    def pool(self, patches: Tensor, boxes: Tensor) -> Tensor:
        return self.tower.pool(patches, boxes)

    def propose(self, patches: Tensor) -> tuple[Tensor, Tensor, list[Scored]]:
        """Run the first stage. Return the feature maps, the anchors, and each image's boxes."""
        grid = ((patches - self.centre) / self.spread).mT.unflatten(2, (self.grid, self.grid))
        maps = self.neck(grid)
        logits, deltas = self.rpn(maps)
        return maps, self.anchors, list(map(Scored, decode_boxes(self.anchors, deltas), logits))

    def refine(self, maps: Tensor, proposals: Sequence[Scored]) -> list[Scored]:
        """Run the second stage, which corrects each proposal's box and its objectness."""
        boxes = pad_sequence([image.boxes for image in proposals], batch_first=True)
        first_logits = pad_sequence([image.logits for image in proposals], batch_first=True)
        # Pool with a margin, since an edge can only be found by seeing both sides of it.
        margin = 0.15 * (boxes[..., 2:] - boxes[..., :2]) + 4
        widened = (boxes + torch.cat([-margin, margin], -1)) * (self.grid / self.side)
        logits, deltas = self.box_predictor(self.box_head(roi_align(maps, widened, _POOLED)))
        boxes, logits = decode_boxes(boxes, deltas / self.delta_scales), first_logits + logits
        counts = (len(image.logits) for image in proposals)
        return [Scored(boxes[row, :n], logits[row, :n]) for row, n in enumerate(counts)]

    def locate(self, patches: Tensor, use_box_head: bool = True) -> tuple[Tensor, Tensor]:
        """Return boxes (batch, 36, 4) and scores: the whole image, detections, and fixed boxes."""
        maps, _, dense = self.propose(patches)
        # NMS runs on the host, which waits for a GPU once a stage, and not once an image.
        dense, upload = _moved(dense, Tensor.cpu), partial(to_device, device=patches.device)
        refined = proposals = [image.best(PROPOSAL_NMS, PROPOSALS, self.side) for image in dense]
        if use_box_head:
            refined = _moved(self.refine(maps, _moved(proposals, upload)), Tensor.cpu)
        boxes = torch.tensor([WHOLE_IMAGE] * (1 + DETECTED) + list(FIXED_BOXES))
        boxes, scores = boxes.repeat(len(patches), 1, 1), torch.zeros(len(patches), REGIONS)
        for row, image in enumerate(refined):
            best = image.best(FINAL_NMS, DETECTED, self.side)
            # Where NMS leaves too few, as on a blank image, the last proposals fill up.
            chosen = torch.cat([best.boxes, proposals[row].boxes.flip(0)])[:DETECTED]
            boxes[row, 1 : 1 + len(chosen)] = chosen / self.side
            scores[row, 1 : 1 + len(best.logits)] = best.logits.sigmoid()
        return upload(boxes), upload(scores)

    def _regions(self, patches: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the 36 regions' boxes, scores and features. The fixed boxes stay last."""
        boxes, scores = self.locate(patches)
        if not self.config.tiles:
            return boxes, scores, self.pool(patches, boxes)
        tiles = to_device(_tile_boxes(self.config.tiles), boxes.device).expand(len(boxes), -1, -1)
        boxes = torch.cat([boxes[:, : 1 + DETECTED], tiles, boxes[:, 1 + DETECTED :]], 1)
        scores, features = F.pad(scores, (0, tiles.shape[1])), self.pool(patches, boxes)
        kept = [*range(1 + _ALWAYS_KEPT), *range(boxes.shape[1])[-len(FIXED_BOXES) :]]
        images = torch.arange(len(boxes), device=boxes.device)[:, None]
        chosen = images, _most_diverse(features, kept, REGIONS)
        return boxes[chosen], scores[chosen], features[chosen]

    def detect_in_patches(self, patches: Tensor) -> list[Detections]:
        boxes, scores, features = self._regions(patches)
        named = {"boxes": boxes, "scores": scores, "features": features, "vector": features[:, 0]}
        arrays = {name: tensor.half().cpu().numpy() for name, tensor in named.items()}
        return [
            Detections(**{name: rows[i] for name, rows in arrays.items()})
            for i in range(len(patches))
        ]

    def detect(self, images: Sequence[Image.Image]) -> list[Detections]:
        parts = self.patches(images).split(self.runtime.torch_batch(len(images)))
        return [found for part in parts for found in self.detect_in_patches(part)]

    def start(self, images: Sequence[Image.Image]) -> Sequence[Callable[[], Detections]]:
        def finish(patches: Tensor) -> Detections:
            return self.detect_in_patches(patches)[0]

        return [partial(finish, patches) for patches in self.patches(images).split(1)]
