"""Pretrained detectors, which label the boxes that the built-in detector is trained on.

Each maps an image to rows of x1, y1, x2, y2, confidence and label.
"""

import json

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torchvision.ops import box_convert, nms
from transformers import AutoTokenizer, DetrForObjectDetection, OwlViTForObjectDetection

from crosslens_models.backbones.runtime import Runtime
from crosslens_models.hub import DETR, OWL_VIT

# Captions talk about these, and DETR's 80 classes leave them out.
EXTRA_THINGS = (
    "shirt", "jacket", "dress", "trousers", "shorts", "skirt", "hat", "helmet", "shoe", "face",
    "hair", "glasses", "bag", "tree", "building", "window", "door", "sign", "fence", "plate",
    "lamp", "flower", "wheel", "pillow", "picture frame", "box", "shelf", "cabinet", "rock",
    "towel",
)  # fmt: skip


def _pixels(
    image: Image.Image, size: tuple[int, int], mean: list[float], std: list[float]
) -> Tensor:
    pixels = torch.from_numpy(np.array(image.resize(size, Image.Resampling.BILINEAR))) / 255
    return ((pixels - torch.tensor(mean)) / torch.tensor(std)).permute(2, 0, 1)[None]


def _rows(boxes: Tensor, scores: Tensor, labels: Tensor, threshold: float) -> np.ndarray:
    corners = box_convert(boxes, "cxcywh", "xyxy").clamp(0, 1)
    rows = torch.cat([corners, scores[:, None], labels[:, None]], 1)[scores > threshold]
    return rows[nms(rows[:, :4], rows[:, 4], 0.7)].cpu().numpy()


class Detr:
    source = DETR
    LONG_SIDE, THRESHOLD = 448, 0.7

    def __init__(self, runtime: Runtime) -> None:
        self._device = runtime.device
        model = DetrForObjectDetection.from_pretrained(DETR.repo, revision=DETR.revision)
        self._model = model.to(self._device, memory_format=torch.channels_last).eval()

    @staticmethod
    def label_names() -> dict[int, str]:
        names = json.loads(DETR.file("config.json").read_bytes())["id2label"]
        return {int(label): name for label, name in names.items()}

    @torch.no_grad()
    def __call__(self, image: Image.Image) -> np.ndarray:
        scale = self.LONG_SIDE / max(image.size)
        size = max(32, round(image.width * scale)), max(32, round(image.height * scale))
        pixels = _pixels(image, size, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
        output = self._model(pixel_values=pixels.to(self._device))
        scores, labels = output.logits[0].softmax(-1)[:, :-1].max(-1)
        return _rows(output.pred_boxes[0], scores, labels, self.THRESHOLD)


class OwlVit:
    source = OWL_VIT
    SIDE, THRESHOLD = 448, 0.08

    def __init__(self, runtime: Runtime) -> None:
        self._device = runtime.device
        model = OwlViTForObjectDetection.from_pretrained(OWL_VIT.repo, revision=OWL_VIT.revision)
        self._model = model.to(self._device).eval()
        tokenizer = AutoTokenizer.from_pretrained(OWL_VIT.repo, revision=OWL_VIT.revision)
        prompts = [f"a photo of a {thing}" for thing in EXTRA_THINGS]
        tokens = tokenizer(prompts, padding=True, return_tensors="pt").to(self._device)
        with torch.no_grad():
            owl = self._model.owlvit
            self._queries = owl.text_projection(owl.text_model(**tokens).pooler_output)[None]

    @torch.no_grad()
    def __call__(self, image: Image.Image) -> np.ndarray:
        size = self.SIDE, self.SIDE
        pixels = _pixels(image, size, [0.4815, 0.4578, 0.4082], [0.2686, 0.2613, 0.2758])
        grid = self._model.image_embedder(pixels.to(self._device), interpolate_pos_encoding=True)[0]
        patches = grid.flatten(1, 2)
        scores, labels = self._model.class_predictor(patches, self._queries)[0][0].sigmoid().max(-1)
        boxes = self._model.box_predictor(patches, grid, interpolate_pos_encoding=True)[0]
        return _rows(boxes, scores, labels, self.THRESHOLD)
