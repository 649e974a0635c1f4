"""Fits the linear map that brings a caption nearer to its own photo than to those like it."""

import torch
import torch.nn.functional as F
from torch import Tensor

from crosslens_models.matchers.hubness import hubness
from crosslens_models.matchers.things.text_encoder import ThingTextEncoder

_STEPS, _BATCH, _SCALE, _HUBNESS = 150, 512, 95.0, 0.6
_TRUST = 0.56  # It fits the training photos better than any others.


def fit_adapter(
    words: ThingTextEncoder, captions: Tensor, photos: Tensor, owners: Tensor, decay: float
) -> None:
    """It learns only what the cosine and hubness leave, and adds nothing to the mean photo."""
    cosines = captions @ photos.T
    of_others = cosines.scatter(1, owners[:, None], -1)
    known = cosines - _HUBNESS * hubness(of_others.T, words.config.neighbours)
    usual, mean_photo = captions.mean(0), F.normalize(photos.mean(0), dim=0)
    without_mean = torch.eye(len(usual)).to(usual) - torch.outer(mean_photo, mean_photo)
    captions, photos = captions - usual, photos @ without_mean
    weights = torch.zeros_like(without_mean, requires_grad=True)
    optimiser = torch.optim.Adam([weights], 2e-4)
    for _ in range(_STEPS):
        rows = torch.randint(len(captions), (_BATCH,))
        logits = _SCALE * (known[rows] + captions[rows] @ weights @ photos.T)
        loss = F.cross_entropy(logits, owners[rows]) + decay * weights.square().sum()
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()

    with torch.no_grad():
        left, strengths, right = torch.linalg.svd(_TRUST * weights @ without_mean)
        rank = words.config.adapter_rank
        words.adapter_in.weight.copy_((left * strengths).T[:rank])
        words.adapter_in.bias.copy_(-words.adapter_in.weight @ usual)
        words.adapter_out.weight.copy_(right[:rank].T)
