"""Checks the bottom-up detector against the outputs in its porter's notebooks.

The figures are from the demo of airsplay/py-bottom-up-attention, at 800 and 1333 pixels.
"""

import hashlib
import io
from collections.abc import Callable
from typing import IO

import torch
from PIL import Image
from pydantic import BaseModel
from torch import Tensor

from crosslens_errors import InputError, require_extra
from crosslens_models.backbones.runtime import Runtime
from crosslens_models.detectors.detectron_network import Heads, Network
from crosslens_models.parts import REGIONS

IMAGE_SHA256 = "cb5afca9304177a472d98045a48c8cf00a07a1cfc3a960cb57777d0d6ee798a2"
NAMES = {42: "horse", 601: "pole", 234: "hat", 291: "tree", 236: "fence", 540: "people"}
PROPOSALS, SIDES, MIN_IOU = 149, (800, 1333), 0.9
# A row is x1, y1, x2, y2, the class, and for a detection its score.
DETECTIONS = (
    (169.3, 214.3, 485.1, 469.8, 42, 0.97),
    (100.8, 251.4, 394.6, 480.0, 42, 0.94),
    (586.3, 0.0, 638.9, 353.0, 601, 0.72),
    (608.1, 61.6, 637.5, 423.6, 601, 0.70),
    (281.5, 162.1, 328.4, 194.4, 234, 0.70),
    (157.4, 93.0, 392.2, 461.3, 42, 0.60),
)
GIVEN_BOXES = (
    (173.33, 215.15, 486.72, 473.73, 42),
    (121.66, 206.14, 349.05, 480.00, 42),
    (588.96, 0.00, 639.09, 369.98, 601),
    (607.92, 90.85, 637.65, 421.50, 601),
    (281.71, 162.75, 329.04, 195.57, 234),
    (153.37, 96.64, 393.07, 458.65, 42),
    (3.95, 0.30, 170.87, 370.03, 291),
    (204.78, 0.00, 300.78, 276.45, 291),
    (381.64, 318.98, 610.28, 422.89, 236),
    (423.80, 279.79, 638.00, 390.43, 540),
)


class Row(BaseModel):
    check: str
    expected: str
    found: str
    passed: bool


class Report(BaseModel):
    rows: list[Row]
    passed: bool
    verdict: str


def _name(number: float) -> str:
    return NAMES.get(int(number), f"class {int(number)}")


def _row(check: str, expected: object, found: object, passed: object) -> Row:
    return Row(check=check, expected=str(expected), found=str(found), passed=bool(passed))


def compare(given_classes: list[int], proposals: int, detections: Tensor) -> Report:
    """Compare outputs with the published ones. `detections` has rows like those of DETECTIONS."""
    from torchvision.ops import box_iou

    class_rows = [
        _row(f"given box {n}", _name(box[4]), _name(predicted), predicted == box[4])
        for n, (box, predicted) in enumerate(zip(GIVEN_BOXES, given_classes, strict=True), 1)
    ]
    # Another device's rounding can tip a few borderline cases of NMS.
    rows = [*class_rows, _row("proposals", PROPOSALS, proposals, abs(proposals - PROPOSALS) <= 5)]
    for n, (*box, number, score) in enumerate(DETECTIONS, 1):
        name, same_class = _name(number), detections[detections[:, 4] == number]
        ious, best = box_iou(torch.tensor([box]), same_class[:, :4])[0], "none"
        if len(same_class):
            best = f"{name} {same_class[ious.argmax(), 5]:.2f}, IoU {ious.max():.2f}"
        rows.append(_row(f"detection {n}", f"{name} {score:.2f}", best, (ious >= MIN_IOU).any()))
    if passed := all(row.passed for row in rows):
        summary = "The detector agrees with the published output."
    elif all(row.passed for row in class_rows):
        summary = "The given boxes agree, but the detections differ: suspect the anchors or RPN."
    else:
        summary = "The given boxes' classes differ. Is the file faster_rcnn_from_caffe_attr.pkl?"
    return Report(rows=rows, passed=passed, verdict=summary)


def _notebook_detections(
    network: Network, heads: Heads, proposals: Tensor, shape: tuple[int, int]
) -> Tensor:
    """Apply the notebook's rule: per-class NMS on regressed boxes, loosened until 36 are left."""
    from torchvision.ops import batched_nms, clip_boxes_to_image

    boxes = network.regressed(heads, proposals)
    probabilities = heads.logits.softmax(1)[:, :-1]
    rows, classes = (probabilities > 0.2).nonzero().T
    boxes = clip_boxes_to_image(boxes.view(len(proposals), -1, 4)[rows, classes], shape)
    scores = probabilities[rows, classes]
    for max_iou in (0.5, 0.6, 0.7, 0.8, 0.9):
        if len(kept := batched_nms(boxes, scores, classes, max_iou)[:REGIONS]) == REGIONS:
            break
    return torch.cat([boxes, classes[:, None], scores[:, None]], 1)[kept].cpu()


@torch.no_grad()
def check_against_published(
    weights: str, data: bytes, decode: Callable[[IO[bytes], None], Image.Image], runtime: Runtime
) -> Report:
    require_extra("papers", "torchvision", "Checking a detector")
    if hashlib.sha256(data).hexdigest() != IMAGE_SHA256:
        raise InputError(
            "The published boxes are for one image, and this is another. Use "
            "demo/data/images/input.jpg of github.com/airsplay/py-bottom-up-attention, whose "
            f"SHA-256 is {IMAGE_SHA256}."
        )
    network, image = Network(None, weights, runtime.device), decode(io.BytesIO(data), None)
    pixels = network.pixels(image, SIDES, like_caffe=False)
    height, width = pixels.shape[1:]
    scale = torch.tensor([width / image.width, height / image.height] * 2)
    maps, (proposals,) = network.propose([pixels])
    given_boxes = (torch.tensor(GIVEN_BOXES)[:, :4] * scale).to(runtime.device)
    given_classes = network.heads(maps, 0, given_boxes).logits[:, :-1].argmax(1).tolist()
    heads = network.heads(maps, 0, proposals)
    detections = _notebook_detections(network, heads, proposals, (height, width))
    detections[:, :4] /= scale
    return compare(given_classes, len(proposals), detections)
