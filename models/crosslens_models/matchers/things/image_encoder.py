"""An image's regions, cut down to the directions in which they can differ for a text."""

from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crosslens_models.backbones.runtime import Runtime
from crosslens_models.matchers.hubness import Bank
from crosslens_models.parts import Config, ImageEncoder
from crosslens_models.tensors import Batch

LEVELS = 280.0  # Stored levels to one unit. Nearly no value lies past 127 of them.


class ThingImageEncoderConfig(Config, frozen=True):
    kind: Literal["things"] = "things"
    feature_width: int = 768
    width: int = 256
    probe_width: int = 128
    most_probes: int = 16
    same_cosine: float = 0.8  # A region that is this near one which has a probe gets none.
    bank_size: int = 0
    neighbours: int = 16


def _levels(values: Tensor) -> Tensor:
    return (values * LEVELS).round().clamp(-127, 127).to(torch.int8)


def most_different(vectors: Tensor, count: int, same_cosine: float) -> tuple[Tensor, Tensor]:
    """From the first on, each time the one farthest from those taken: rows, and which are kept.

    >>> rows, kept = most_different(torch.tensor([[[1.0, 0], [1, 0.1], [0, 1]]]), 3, 0.8)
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
        # A rotation of the first directions, since short codes give each the same number of bits.
        self.to_probe = nn.Linear(config.width, config.probe_width, bias=False)
        self.bank = Bank(config.bank_size, config.feature_width, config.neighbours)

    def forward(self, detections: Batch) -> Batch:
        regions = self.project(detections["features"])
        region_vectors = self.to_probe(regions)
        rows, kept = most_different(
            region_vectors, self.config.most_probes, self.config.same_cosine
        )
        return {
            "vector": detections["vector"],
            "regions": _levels(regions),
            "region_mask": detections["region_mask"],
            "region_vectors": _levels(region_vectors.take_along_dim(rows[..., None], 1)),
            "region_vector_mask": kept,
            "hubness": self.bank(detections["vector"]),
        }
