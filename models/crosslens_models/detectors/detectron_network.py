"""A Faster R-CNN on stock detectron2 0.6, run stage by stage to get its region features."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor, nn

from crosslens_errors import ModelError
from crosslens_models.backbones.preemption import allow_preemption
from crosslens_models.detectors.weight_files import check_keys, locate, read_weights

INSTALL = (
    "This detector needs detectron2, which isn't on PyPI. Make an environment with "
    "`micromamba create -n crosslens -c conda-forge python=3.12 pip detectron2=0.6 torchvision` "
    "and install Crosslens into it, or build it here with `pip install --no-build-isolation "
    "git+https://github.com/facebookresearch/detectron2.git`. See docs/papers.md."
)
BOTTOM_UP = {
    "MODEL": {
        "RESNETS": {"DEPTH": 101},
        "ROI_HEADS": {"NAME": "Res5ROIHeads", "NUM_CLASSES": 1600},
        "RPN": {"CONV_DIMS": [512], "PRE_NMS_TOPK_TEST": 6000, "POST_NMS_TOPK_TEST": 300},
        "ANCHOR_GENERATOR": {"SIZES": [[64, 128, 256, 512]]},
        "ROI_BOX_HEAD": {"POOLER_TYPE": "ROIPool"},
        "PIXEL_MEAN": [102.9801, 115.9465, 122.7717],
    },
    "INPUT": {"MIN_SIZE_TEST": 600, "MAX_SIZE_TEST": 1000},
}
_ANCHORS = "proposal_generator.anchor_generator.cell_anchors."
_BOXES_AT_ONCE = 50  # Each is 2048 x 14 x 14 inside the head.


class Heads(NamedTuple):
    features: Tensor
    logits: Tensor  # Background is the last class.
    deltas: Tensor


class Network:
    def __init__(self, settings: dict[str, Any] | None, weights: str, device: torch.device) -> None:
        """Build the network that `settings` describe, or else the bottom-up detector."""
        try:
            from detectron2.config import CfgNode, get_cfg
            from detectron2.modeling import build_model
        except ImportError as error:
            raise ModelError(INSTALL) from error
        path = locate(weights)
        tensors = read_weights(path)
        self.config, self.device = get_cfg(), device
        try:
            self.config.merge_from_other_cfg(CfgNode(BOTTOM_UP if settings is None else settings))
        except (KeyError, ValueError) as error:
            raise ModelError(f"detectron2 can't use this config: {error}") from error
        model = self.config.MODEL
        has_known_heads = model.ROI_HEADS.NAME in ("Res5ROIHeads", "StandardROIHeads")
        if model.META_ARCHITECTURE != "GeneralizedRCNN" or not has_known_heads:
            raise ModelError(
                "The config must be a GeneralizedRCNN with Res5ROIHeads or StandardROIHeads."
            )
        model.DEVICE = str(device)
        self.model = build_model(self.config)
        if settings is None:
            self._make_bottom_up(tensors, path)
        self._load(tensors, path)
        self.model.to(device).eval().requires_grad_(False)

    @property
    def classes(self) -> int:
        return self.config.MODEL.ROI_HEADS.NUM_CLASSES

    @property
    def sides(self) -> tuple[int, int]:
        return self.config.INPUT.MIN_SIZE_TEST, self.config.INPUT.MAX_SIZE_TEST

    def limit_proposals(self, count: int) -> None:
        self.model.proposal_generator.post_nms_topk[False] = count

    def regressed(self, outputs: Heads, proposals: Tensor) -> Tensor:
        """Return each proposal's corrected box, for every class."""
        predictor = self.model.roi_heads.box_predictor
        return predictor.box2box_transform.apply_deltas(outputs.deltas, proposals)

    def _make_bottom_up(self, tensors: dict[str, Tensor], path: Path) -> None:
        if len(tensors.get("proposal_generator.rpn_head.objectness_logits.weight", ())) == 24:
            raise ModelError(
                f"{path} has 24 objectness channels, so it is in the layout of MILVLG's "
                "bottom-up-attention.pytorch, which isn't supported. Use "
                "faster_rcnn_from_caffe_attr.pkl."
            )
        # Without these two patches the weights would still load, but give wrong features.
        stem = self.model.backbone.stem
        stem.forward = lambda pixels: F.max_pool2d(stem.conv1(pixels).relu_(), 3, 2, ceil_mode=True)
        res5 = self.model.roi_heads.res5
        res5[0].conv1.stride = res5[0].shortcut.stride = (1, 1)
        for block in res5:
            block.conv2.dilation = block.conv2.padding = (2, 2)
        if any(
            part in key for key in tensors for part in ("cls_embedding", "fc_attr", "attr_score")
        ):
            predictor = self.model.roi_heads.box_predictor
            predictor.cls_embedding = nn.Embedding(1601, 256)
            predictor.fc_attr, predictor.attr_score = nn.Linear(2304, 512), nn.Linear(512, 401)

    def _load(self, tensors: dict[str, Tensor], path: Path) -> None:
        # Stock detectron2 would drop stored anchors without a word. They replace the computed ones.
        buffers = dict(self.model.named_buffers())
        optional = {
            k: buffers[k] for k in tensors if k in buffers and k.startswith((_ANCHORS, "pixel_"))
        }
        check_keys(tensors, {**self.model.state_dict(), **optional}, path)
        for key, buffer in optional.items():
            buffer.copy_(tensors.pop(key))
        self.model.load_state_dict(tensors)

    def pixels(self, image: Image.Image, sides: tuple[int, int], like_caffe: bool) -> Tensor:
        """Return the image resized, in the network's channel order, from 0 to 255."""
        scale = min(sides[0] / min(image.size), sides[1] / max(image.size))
        width, height = (max(16, int(side * scale + 0.5)) for side in image.size)
        if not like_caffe:
            image = image.resize((width, height), Image.Resampling.BILINEAR)
        pixels = torch.from_numpy(np.array(image)).to(self.device).permute(2, 0, 1).float()
        if like_caffe:  # OpenCV's bilinear filter, which doesn't smooth when it shrinks.
            pixels = F.interpolate(pixels[None], (height, width), mode="bilinear")[0]
        return pixels.flip(0) if self.config.INPUT.FORMAT == "BGR" else pixels

    def propose(
        self, pixels: Sequence[Tensor], min_side: float = 0
    ) -> tuple[dict[str, Tensor], list[Tensor]]:
        """Return the backbone's feature maps, and each image's proposals."""
        images = self.model.preprocess_image([{"image": image} for image in pixels])
        maps = self.model.backbone(images.tensor)
        self.model.proposal_generator.min_box_size = min_side
        proposals, _ = self.model.proposal_generator(images, maps)
        return maps, [image.proposal_boxes.tensor for image in proposals]

    def heads(self, maps: dict[str, Tensor], row: int, boxes: Tensor) -> Heads:
        from detectron2.structures import Boxes

        heads = self.model.roi_heads
        levels = [maps[name][row : row + 1] for name in self.config.MODEL.ROI_HEADS.IN_FEATURES]
        pooled = []
        for chunk in boxes.split(_BOXES_AT_ONCE):
            allow_preemption()
            if hasattr(heads, "res5"):
                pooled.append(heads._shared_roi_transform(levels, [Boxes(chunk)]).mean((2, 3)))
            else:
                pooled.append(heads.box_head(heads.box_pooler(levels, [Boxes(chunk)])).flatten(1))
        features = torch.cat(pooled)
        return Heads(features, *heads.box_predictor(features))

    def attributes(self, outputs: Heads) -> Tensor | None:
        """Return each region's probabilities of the 400 attributes, if there is such a head."""
        predictor = self.model.roi_heads.box_predictor
        if not hasattr(predictor, "attr_score"):
            return None
        joined = torch.cat([outputs.features, predictor.cls_embedding(outputs.logits.argmax(1))], 1)
        return predictor.attr_score(predictor.fc_attr(joined).relu())[:, :-1].softmax(1)
