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
from torchvision.ops import batched_nms, box_iou, clip_boxes_to_image

from crosslens_errors import InputError
from crosslens_models.backbones.runtime import Runtime
from crosslens_models.detectors.detectron_network import Heads, Network
from crosslens_models.parts import REGIONS

IMAGE_SHA256 = "cb5afca9304177a472d98045a48c8cf00a07a1cfc3a960cb57777d0d6ee798a2"
NAMES = {42: "horse", 601: "pole", 234: "hat", 291: "tree", 236: "fence", 540: "people"}
PROPOSALS, SIDES, MIN_IOU = 149, (800, 1333), 0.9
# x1, y1, x2, y2, class, and for a detection its score.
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


def compare(given_classes: list[int], proposals: int, detections: Tensor) -> Report:
    """`detections` are rows like those of DETECTIONS."""
    given = [
        Row(
            check=f"given box {n}",
            expected=_name(box[4]),
            found=_name(found),
            passed=found == box[4],
        )
        for n, (box, found) in enumerate(zip(GIVEN_BOXES, given_classes, strict=True), 1)
    ]
    # Another device's rounding can tip a few borderline cases of NMS.
    whole = [
        Row(
            check="proposals",
            expected=str(PROPOSALS),
            found=str(proposals),
            passed=abs(proposals - PROPOSALS) <= 5,
        )
    ]
    for n, published in enumerate(DETECTIONS, 1):
        alike = detections[detections[:, 4] == published[4]]
        overlaps, found = box_iou(torch.tensor([published[:4]]), alike[:, :4])[0], "none"
        if len(alike):
            found = (
                f"{_name(published[4])} {alike[overlaps.argmax(), 5]:.2f}, IoU {overlaps.max():.2f}"
            )
        expected = f"{_name(published[4])} {published[5]:.2f}"
        whole.append(
            Row(
                check=f"detection {n}",
                expected=expected,
                found=found,
                passed=bool((overlaps >= MIN_IOU).any()),
            )
        )
    if not all(row.passed for row in given):
        verdict = "The given boxes' classes differ. Is the file faster_rcnn_from_caffe_attr.pkl?"
    elif not all(row.passed for row in whole):
        verdict = "The given boxes agree, but the detections differ: suspect the anchors or RPN."
    else:
        verdict = "The detector agrees with the published output."
    return Report(
        rows=given + whole, passed=all(row.passed for row in given + whole), verdict=verdict
    )


def _notebook_detections(
    network: Network, heads: Heads, proposals: Tensor, shape: tuple[int, int]
) -> Tensor:
    """The notebook's rule: per-class NMS on regressed boxes, loosened until 36 are left."""
    boxes = network.regressed(heads, proposals)
    probabilities = heads.logits.softmax(1)[:, :-1]
    rows, classes = (probabilities > 0.2).nonzero().T
    boxes = clip_boxes_to_image(boxes.view(len(proposals), -1, 4)[rows, classes], shape)
    scores = probabilities[rows, classes]
    for overlap in (0.5, 0.6, 0.7, 0.8, 0.9):
        if len(kept := batched_nms(boxes, scores, classes, overlap)[:REGIONS]) == REGIONS:
            break
    return torch.cat([boxes, classes[:, None], scores[:, None]], 1)[kept].cpu()


@torch.no_grad()
def check_against_published(
    weights: str, data: bytes, decode: Callable[[IO[bytes], None], Image.Image], runtime: Runtime
) -> Report:
    if hashlib.sha256(data).hexdigest() != IMAGE_SHA256:
        raise InputError(
            "The published boxes are for one image, and this is another. Use "
            "demo/data/images/input.jpg "
            f"of github.com/airsplay/py-bottom-up-attention, whose SHA-256 is {IMAGE_SHA256}."
        )
    network, image = Network(None, weights, runtime.device), decode(io.BytesIO(data), None)
    pixels = network.pixels(image, SIDES, like_caffe=False)
    height, width = pixels.shape[1:]
    scale = torch.tensor([width / image.width, height / image.height] * 2)
    maps, (proposals,) = network.propose([pixels])
    given = network.heads(maps, 0, (torch.tensor(GIVEN_BOXES)[:, :4] * scale).to(runtime.device))
    detections = _notebook_detections(
        network, network.heads(maps, 0, proposals), proposals, (height, width)
    )
    detections[:, :4] /= scale
    return compare(given.logits[:, :-1].argmax(1).tolist(), len(proposals), detections)
