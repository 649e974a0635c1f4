"""The Visual Genome "bottom-up" detector, and any other Faster R-CNN of detectron2."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
import yaml
from more_itertools import chunked
from PIL import Image
from torch import Tensor

from crosslens_errors import ModelError
from crosslens_models.detectors.detectron_network import Heads, Network
from crosslens_models.encodings import Detections
from crosslens_models.parts import REGIONS, Config, Detector
from crosslens_models.text_files import read_text

PUBLISHED_WEIGHTS = "unc-nlp/frcnn-vg-finetuned"
_MIN_PROPOSAL_SIDE = 16  # In original pixels, as in the Caffe code.
_NMS_IOU, _CONFIDENT = 0.3, 0.2
_RELATIVE_MEMORY = 8  # A picture's feature maps take about so many times SigLIP's memory.


class DetectronConfig(Config, frozen=True):
    kind: Literal["bottom-up", "detectron2"] = "bottom-up"
    weights: str = PUBLISHED_WEIGHTS  # A path or a hub id.
    settings: dict[str, Any] | None = None  # For "detectron2": its config, with the bases merged.
    sides: tuple[int, int] | None = None  # The short side, and the most for the long one.
    proposals: int | None = None
    objects: tuple[str, ...] = ()
    attributes: tuple[str, ...] = ()

    def identity(self) -> dict[str, object]:
        return {k: v for k, v in super().identity().items() if k not in ("objects", "attributes")}


class Detectron(Detector):
    config_type = DetectronConfig
    config: DetectronConfig
    min_side = 2400
    _weights: str | None = None

    def use_weights(self, location: str | None) -> None:
        self._weights = location

    @cached_property
    def network(self) -> Network:
        config = self.config
        if (config.kind == "detectron2") != (config.settings is not None):
            raise ModelError(
                "A detectron2 detector needs `settings`, and a bottom-up one takes none."
            )
        network = Network(config.settings, self._weights or config.weights, self.device)
        if config.objects and len(config.objects) != (classes := network.classes):
            raise ModelError(
                f"The objects vocabulary has {len(config.objects)} names, for {classes} classes."
            )
        if config.proposals:
            network.limit_proposals(config.proposals)
        return network

    def prepare(self) -> None:
        _ = self.network

    def label(self, numbers: np.ndarray) -> tuple[str | None, str | None]:
        vocabularies = self.config.objects, self.config.attributes
        thing, attribute = (
            names[n] if 0 <= n < len(names) else None
            for names, n in zip(vocabularies, numbers, strict=True)
        )
        return thing, attribute

    @torch.no_grad()
    def detect(self, images: Sequence[Image.Image]) -> list[Detections]:
        network, like_caffe = self.network, self.config.kind == "bottom-up"
        sides = self.config.sides or network.sides
        # Only images of one size share a pass: padding would make features depend on the batch.
        by_size, detections = defaultdict(list), {}
        for index, image in enumerate(images):
            by_size[image.size].append(index)
        at_once = max(1, self.runtime.image_batch // _RELATIVE_MEMORY)
        passes = ((size, part) for size, same in by_size.items() for part in chunked(same, at_once))
        for size, indexes in passes:
            pixels = [network.pixels(images[index], sides, like_caffe) for index in indexes]
            extent = pixels[0].new_tensor([pixels[0].shape[2], pixels[0].shape[1]] * 2)
            # Caffe keeps a side of 16 counting both ends. An icon has no such proposals to spare.
            is_filtered = like_caffe and min(size) > 2 * _MIN_PROPOSAL_SIDE
            min_side = _MIN_PROPOSAL_SIDE * pixels[0].shape[2] / size[0] - 1 if is_filtered else 0
            maps, proposals = network.propose(pixels, max(0, min_side))
            for row, (index, boxes) in enumerate(zip(indexes, proposals, strict=True)):
                boxes = boxes if len(boxes) else (extent * extent.new_tensor([0, 0, 1, 1]))[None]
                detections[index] = self._regions(
                    network.heads(maps, row, boxes), boxes / extent, size
                )
        return [detections[index] for index in range(len(images))]

    def _regions(self, heads: Heads, boxes: Tensor, size: tuple[int, int]) -> Detections:
        probabilities = heads.logits.softmax(1)[:, :-1]
        in_pixels = boxes * boxes.new_tensor(size * 2)
        rows, confidence = select_regions(in_pixels, probabilities, REGIONS)
        attributes = self.network.attributes(heads)
        objects = probabilities.argmax(1)
        attributes = torch.full_like(objects, -1) if attributes is None else attributes.argmax(1)
        named = {
            "features": heads.features[rows],
            "boxes": boxes[rows],
            "scores": confidence,
            "labels": torch.stack([objects, attributes], 1)[rows].int(),
        }
        return Detections(**{name: tensor.cpu().numpy() for name, tensor in named.items()})


def _caffe_iou(boxes: Tensor) -> Tensor:
    """Return the IoU of every two boxes. Caffe counts both end pixels of a side."""
    areas = (boxes[:, 2:] - boxes[:, :2] + 1).prod(1)
    sides = boxes[:, None, 2:].minimum(boxes[:, 2:]) - boxes[:, None, :2].maximum(boxes[:, :2]) + 1
    shared = sides.clamp_min(0).prod(2)
    return shared / (areas[:, None] + areas - shared)


def select_regions(boxes: Tensor, probabilities: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Pick proposals by the rule behind SCAN's published features (Anderson et al., 2018).

    `boxes` (n, 4) are in original pixels, and `probabilities` (n, classes) have no background.
    Return the chosen rows and their confidences. A proposal's confidence is its best probability
    among the classes whose NMS it survives.
    """
    suppresses, by_class = _caffe_iou(boxes) >= _NMS_IOU, probabilities.T
    classes = torch.arange(len(by_class), device=boxes.device)
    free = torch.ones_like(by_class, dtype=torch.bool)
    kept = torch.zeros_like(free)
    for rows in by_class.argsort(dim=1, descending=True, stable=True).T:  # All classes run in step.
        survives = free[classes, rows]
        kept[classes, rows] = survives
        free &= ~(suppresses[rows] & survives[:, None])
    confidence = (by_class * kept).amax(0)
    chosen = (confidence >= _CONFIDENT).nonzero()[:, 0]
    if len(chosen) != count:  # At exactly that many, the original leaves them in proposal order.
        chosen = confidence.argsort(descending=True, stable=True)[:count]
    return chosen, confidence[chosen]


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return base | {
        key: _merged(base.get(key) or {}, value) if isinstance(value, dict) else value
        for key, value in changes.items()
    }


def _read_settings(path: Path, depth: int = 0) -> dict[str, Any]:
    """Read a config and its bases. detectron2's reader would evaluate Python in the file."""
    try:
        settings = yaml.safe_load(read_text(path))
    except yaml.YAMLError as error:
        raise ModelError(f"{path} isn't plain YAML: {error}") from None
    if not isinstance(settings, dict) or depth > 10:
        raise ModelError(f"{path} isn't a detectron2 config, or its _BASE_ leads in a circle.")
    base = settings.pop("_BASE_", None)
    return _merged(_read_settings(path.parent / base, depth + 1), settings) if base else settings


def _read_names(path: Path | None) -> tuple[str, ...]:
    """Return the first name of each line, which may go on with synonyms."""
    lines = read_text(path).rstrip().splitlines() if path else []
    return tuple(line.split(",")[0].strip() for line in lines)


def detector_config(
    detector: str | None = None,
    detector_config: Path | None = None,
    objects_vocab: Path | None = None,
    attributes_vocab: Path | None = None,
) -> DetectronConfig:
    """Make a config from the commands' options. This needs neither detectron2 nor the weights."""
    if detector_config and not detector:
        raise ModelError("--detector-config needs its weights too. Give them with --detector.")
    weights = str(Path(detector).resolve()) if detector and Path(detector).exists() else detector
    return DetectronConfig(
        kind="detectron2" if detector_config else "bottom-up",
        weights=weights or PUBLISHED_WEIGHTS,
        settings=_read_settings(detector_config) if detector_config else None,
        objects=_read_names(objects_vocab),
        attributes=_read_names(attributes_vocab),
    )
