"""Projects an image's regions onto the directions in which they can differ for a text."""

from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crosslens_models.backbones.runtime import Runtime
from crosslens_models.matchers.hubness import Bank
from crosslens_models.parts import Config, ImageEncoder
from crosslens_models.tensors import Batch

INT8_SCALE = 280.0  # The scale of the int8 values. At this scale, nearly none is clipped.


class ThingImageEncoderConfig(Config, frozen=True):
    kind: Literal["things"] = "things"
    feature_width: int = 768
    width: int = 256
    probe_width: int = 128  # Stored bundles call a region vector a "probe".
    most_probes: int = 16
    same_cosine: float = 0.8  # A region this near to an indexed region isn't indexed itself.
    bank_size: int = 0
    neighbours: int = 16


def _quantise(values: Tensor) -> Tensor:
    return (values * INT8_SCALE).round().clamp(-127, 127).to(torch.int8)


def farthest_points(vectors: Tensor, count: int, same_cosine: float) -> tuple[Tensor, Tensor]:
    """Sample by farthest point, from the first vector on. Return the rows, and which are kept.

    >>> rows, kept = farthest_points(torch.tensor([[[1.0, 0], [1, 0.1], [0, 1]]]), 3, 0.8)
    >>> rows[kept].tolist()
    [0, 2]
    """
    units = F.normalize(vectors, dim=-1)
    cosines, images = units @ units.mT, torch.arange(len(vectors), device=vectors.device)
    nearest, rows, kept = cosines[:, 0], [images * 0], [images >= 0]
    for _ in range(min(count, vectors.shape[1]) - 1):
        lowest, row = nearest.min(1)
        rows.append(row)
        kept.append(lowest < same_cosine)
        nearest = nearest.maximum(cosines[images, row])
    return torch.stack(rows, 1), torch.stack(kept, 1)


class ThingImageEncoder(ImageEncoder):
    config_type = ThingImageEncoderConfig
    config: ThingImageEncoderConfig

    def __init__(self, config: ThingImageEncoderConfig, runtime: Runtime) -> None:
        super().__init__(config, runtime)
        self.feature_width = config.feature_width
        self.project = nn.Linear(config.feature_width, config.width)
        # This rotates the first directions, since short codes give each the same number of bits.
        self.to_probe = nn.Linear(config.width, config.probe_width, bias=False)
        self.bank = Bank(config.bank_size, config.feature_width, config.neighbours)

    def forward(self, detections: Batch) -> Batch:
        regions = self.project(detections["features"])
        region_vectors = self.to_probe(regions)
        count, same_cosine = self.config.most_probes, self.config.same_cosine
        rows, kept = farthest_points(region_vectors, count, same_cosine)
        return {
            "vector": detections["vector"],
            "regions": _quantise(regions),
            "region_mask": detections["region_mask"],
            "region_vectors": _quantise(region_vectors.take_along_dim(rows[..., None], 1)),
            "region_vector_mask": kept,
            "hubness": self.bank(detections["vector"]),
        }
