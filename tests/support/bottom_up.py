"""Random weights with the published detector's keys and shapes, and a plain forward pass of them.

Neither uses detectron2 or Crosslens, so they are a reference for both.
"""

import pickle

import numpy as np
import torch
import torch.nn.functional as F
from torchvision.ops import roi_pool

STAGES = {
    "backbone.res2": (3, 64, 64),
    "backbone.res3": (4, 256, 128),
    "backbone.res4": (23, 512, 256),
    "roi_heads.res5": (3, 1024, 512),
}
RPN, PREDICTOR = "proposal_generator.rpn_head", "roi_heads.box_predictor"
ANCHORS = "proposal_generator.anchor_generator.cell_anchors.0"
HEADS = {
    f"{RPN}.conv": (512, 1024, 3, 3),
    f"{RPN}.objectness_logits": (12, 512, 1, 1),
    f"{RPN}.anchor_deltas": (48, 512, 1, 1),
    f"{PREDICTOR}.cls_score": (1601, 2048),
    f"{PREDICTOR}.bbox_pred": (6400, 2048),
    f"{PREDICTOR}.fc_attr": (512, 2304),
    f"{PREDICTOR}.attr_score": (401, 512),
}


def make_weights():
    torch.manual_seed(0)
    weights = {f"{PREDICTOR}.cls_embedding.weight": torch.randn(1601, 256)}

    def layer(name, shape, gain=None):
        weights[f"{name}.weight"] = torch.randn(shape) * (2 / np.prod(shape[1:])) ** 0.5
        zeros = torch.zeros(shape[0])
        if gain is None:
            weights[f"{name}.bias"] = zeros
        else:
            norm = {
                "weight": zeros + gain,
                "bias": zeros,
                "running_mean": zeros,
                "running_var": zeros + 1,
            }
            weights.update({f"{name}.norm.{key}": value for key, value in norm.items()})

    layer("backbone.stem.conv1", (64, 3, 7, 7), 0.01)
    for stage, (blocks, first, mid) in STAGES.items():
        layer(f"{stage}.0.shortcut", (4 * mid, first, 1, 1), 0.8)
        for n in range(blocks):
            layer(f"{stage}.{n}.conv1", (mid, 4 * mid if n else first, 1, 1), 1)
            layer(f"{stage}.{n}.conv2", (mid, mid, 3, 3), 1)
            layer(f"{stage}.{n}.conv3", (4 * mid, mid, 1, 1), 0.2)
    for name, shape in HEADS.items():
        layer(name, shape)
    weights[f"{RPN}.anchor_deltas.weight"] *= 0  # So that a proposal is its anchor.
    return weights


def write_pickle(weights, path):
    arrays = {key: tensor.numpy() for key, tensor in weights.items()}
    path.write_bytes(pickle.dumps({"model": arrays, "__author__": "random"}, protocol=2))
    return path


def plain_features(weights, image, boxes):
    """Return the features of boxes, given in the pixels of an RGB image at the network's size."""

    def conv(name, inputs, **options):
        norm = (
            weights[f"{name}.norm.{key}"]
            for key in ("running_mean", "running_var", "weight", "bias")
        )
        return F.batch_norm(F.conv2d(inputs, weights[f"{name}.weight"], **options), *norm)

    def stage(name, inputs, stride, dilation=1):
        for n in range(STAGES[name][0]):
            inner = conv(f"{name}.{n}.conv1", inputs, stride=1 if n else stride).relu()
            inner = conv(f"{name}.{n}.conv2", inner, padding=dilation, dilation=dilation).relu()
            skipped = inputs if n else conv(f"{name}.0.shortcut", inputs, stride=stride)
            inputs = (conv(f"{name}.{n}.conv3", inner) + skipped).relu()
        return inputs

    bgr = np.asarray(image, np.float32)[..., ::-1] - np.float32([102.9801, 115.9465, 122.7717])
    maps = conv(
        "backbone.stem.conv1", torch.from_numpy(bgr).permute(2, 0, 1)[None], stride=2, padding=3
    )
    maps = F.max_pool2d(maps.relu(), 3, 2, padding=0, ceil_mode=True)
    for name, stride in (("backbone.res2", 1), ("backbone.res3", 2), ("backbone.res4", 2)):
        maps = stage(name, maps, stride)
    return stage("roi_heads.res5", roi_pool(maps, [boxes], 14, 1 / 16), 1, dilation=2).mean((2, 3))
