"""The linear maps of the default model. They follow from how texts and regions spread."""

import torch
from torch import Tensor

from crosslens_models.matchers.things.image_encoder import ThingImageEncoder
from crosslens_models.matchers.things.text_encoder import ThingTextEncoder

_CONSTANT = 0.2  # The value of every region's last direction.


def _power(centred: Tensor, power: float) -> Tensor:
    """Of the covariance."""
    variances, directions = torch.linalg.eigh((centred.T @ centred / len(centred)).double())
    return (directions * (variances + 1e-3 * variances.mean()) ** power @ directions.T).float()


@torch.no_grad()
def fit_projections(
    regions: ThingImageEncoder,
    words: ThingTextEncoder,
    features: Tensor,
    texts: Tensor,
    usual_noun: Tensor,
) -> None:
    """The short vectors whose products are nearest to cos(text, region) - cos(usual noun, region).

    The last direction carries a text's product with the mean region.
    """
    mean, width = features.mean(0), regions.config.width
    spreads = texts - usual_noun, features - mean
    left, strengths, right = torch.linalg.svd(_power(spreads[0], 0.5) @ _power(spreads[1], 0.5))
    of_texts, of_regions = (
        (_power(spread, -0.5) @ own * strengths.sqrt()).T[: width - 1]
        for spread, own in zip(spreads, (left, right.T), strict=True)
    )
    words.project.weight.copy_(torch.cat([of_texts, mean[None] / _CONSTANT]))
    words.project.bias.copy_(-words.project.weight @ usual_noun)
    regions.project.weight.copy_(torch.cat([of_regions, 0 * mean[None]]))
    regions.project.bias.copy_(-regions.project.weight @ mean)
    regions.project.bias[-1] = _CONSTANT

    short = regions.config.probe_width
    rotation = torch.linalg.qr(torch.randn(short, short)).Q @ torch.eye(short, width)
    for part in (regions, words):
        part.to_probe.weight.copy_(rotation)
