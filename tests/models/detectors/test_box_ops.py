"""Compares the box operations with torchvision's, which the shipped detector was trained with."""

import pytest
import torch

from crosslens_models.detectors.box_ops import decode_boxes, grid_anchors, nms, roi_align


@pytest.fixture
def torchvision():
    import torchvision  # This takes seconds, which collecting the tests shouldn't.

    return torchvision


@pytest.fixture
def boxes():
    """Some of these boxes reach past the edges of a grid of 14."""
    torch.manual_seed(0)
    corners = torch.rand(300, 2) * 16 - 3
    return torch.cat([corners, corners + 0.1 + torch.rand(300, 2) * 8], 1)


def test_anchors(torchvision):
    detection = torchvision.models.detection
    images = detection.image_list.ImageList(torch.empty(1, 0, 224, 224), [(224, 224)])
    generator = detection.anchor_utils.AnchorGenerator(((24, 52, 120),), ((0.7, 1.8),))
    theirs = generator(images, [torch.empty(1, 1, 14, 14)])
    assert grid_anchors((24, 52, 120), (0.7, 1.8), 14, 16).equal(theirs[0] + 8)


def test_decode_boxes(torchvision, boxes):
    deltas = 3 * torch.randn(len(boxes), 4)
    coder = torchvision.models.detection._utils.BoxCoder((1, 1, 1, 1))
    expected = coder.decode(deltas, [boxes])[:, 0]
    torch.testing.assert_close(decode_boxes(boxes, deltas), expected, atol=1e-4, rtol=1e-5)


@pytest.mark.parametrize(("max_iou", "count"), [(0.3, 300), (0.7, 100)])
def test_nms(torchvision, boxes, max_iou, count):
    expected = torchvision.ops.nms(boxes, -torch.arange(len(boxes)).float(), max_iou)[:count]
    assert nms(boxes, max_iou, count) == expected.tolist()


def test_roi_align(torchvision, boxes):
    grid = torch.randn(5, 14, 14)
    expected = torchvision.ops.roi_align(grid[None], [boxes], 3, sampling_ratio=2, aligned=True)
    torch.testing.assert_close(roi_align(grid, boxes, 3), expected, atol=1e-5, rtol=1e-5)
