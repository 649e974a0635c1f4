"""Fits the shipped design's linear maps: the projections of regions and texts, and the adapter."""

import torch
import torch.nn.functional as F
from torch import Tensor

from crosslens_models.matchers.hubness import hubness
from crosslens_models.matchers.things.image_encoder import ThingImageEncoder
from crosslens_models.matchers.things.text_encoder import ThingTextEncoder

_CONSTANT = 0.2  # The value of every region's last direction.
_ADAPTER_STEPS, _ADAPTER_BATCH, _ADAPTER_SCALE, _ADAPTER_HUBNESS = 150, 512, 95.0, 0.6
_WORDING_WEIGHT, _WORDING_RIDGE = 0.5, 2.0
_ADAPTER_TRUST = 0.5  # The adapter fits the training photos better than any others.


def _covariance_power(centred: Tensor, power: float) -> Tensor:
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
    """Fit short vectors whose products are nearest to cos(text, region) - cos(usual noun, region).

    The last direction carries a text's product with the mean region.
    """
    mean, width = features.mean(0), regions.config.width
    texts, features = texts - usual_noun, features - mean
    joint = _covariance_power(texts, 0.5) @ _covariance_power(features, 0.5)
    left, strengths, right = torch.linalg.svd(joint)
    of_texts = (_covariance_power(texts, -0.5) @ left * strengths.sqrt()).T[: width - 1]
    of_regions = (_covariance_power(features, -0.5) @ right.T * strengths.sqrt()).T[: width - 1]
    words.project.weight.copy_(torch.cat([of_texts, mean[None] / _CONSTANT]))
    words.project.bias.copy_(-words.project.weight @ usual_noun)
    regions.project.weight.copy_(torch.cat([of_regions, 0 * mean[None]]))
    regions.project.bias.copy_(-regions.project.weight @ mean)
    regions.project.bias[-1] = _CONSTANT

    short = regions.config.probe_width
    rotation = torch.linalg.qr(torch.randn(short, short)).Q @ torch.eye(short, width)
    for encoder in (regions, words):
        encoder.to_probe.weight.copy_(rotation)


def _wording_filter(captions: Tensor, owners: Tensor) -> Tensor:
    """Return the Wiener filter that gives a centred caption's wording, and not its content.

    Wording is what differs between the captions of one photo.
    """
    counts = torch.bincount(owners).clamp_min(1)[:, None]
    means = (
        captions.new_zeros(len(counts), captions.shape[1]).index_add(0, owners, captions) / counts
    )
    wordings, total = captions - means[owners], captions.T @ captions
    total.diagonal().add_(_WORDING_RIDGE * total.diagonal().mean() + 1e-9)
    return torch.linalg.solve(total, wordings.T @ wordings)


def fit_adapter(
    words: ThingTextEncoder, captions: Tensor, photos: Tensor, owners: Tensor, decay: float
) -> None:
    """Fit the linear map that brings a caption nearer to its photo than to similar photos.

    It learns only what the cosine and hubness leave, and changes no score of the mean photo.
    """
    cosines = captions @ photos.T
    of_others = cosines.scatter(1, owners[:, None], -1)
    baseline = cosines - _ADAPTER_HUBNESS * hubness(of_others.T, words.config.neighbours)
    mean_caption, mean_photo = captions.mean(0), F.normalize(photos.mean(0), dim=0)
    without_mean = torch.eye(len(mean_photo)).to(photos) - torch.outer(mean_photo, mean_photo)
    captions, photos = captions - mean_caption, photos @ without_mean
    weights = torch.zeros_like(without_mean, requires_grad=True)
    optimiser = torch.optim.Adam([weights], 2e-4)
    for _ in range(_ADAPTER_STEPS):
        rows = torch.randint(len(captions), (_ADAPTER_BATCH,))
        logits = _ADAPTER_SCALE * (baseline[rows] + captions[rows] @ weights @ photos.T)
        loss = F.cross_entropy(logits, owners[rows]) + decay * weights.square().sum()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

    with torch.no_grad():
        trusted = _ADAPTER_TRUST * weights - _WORDING_WEIGHT * _wording_filter(captions, owners)
        left, strengths, right = torch.linalg.svd(trusted @ without_mean)
        rank = words.config.adapter_rank
        words.adapter_in.weight.copy_((left * strengths).T[:rank])
        words.adapter_in.bias.copy_(-words.adapter_in.weight @ mean_caption)
        words.adapter_out.weight.copy_(right[:rank].T)
