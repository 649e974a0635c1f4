"""Losses over a batch's scores (images, texts). `matches` is true for each text's own image."""

import torch
import torch.nn.functional as F
from torch import Tensor


def hinge(scores: Tensor, matches: Tensor, margin: float = 0.2, hardest: bool = True) -> Tensor:
    """The triplet loss in both directions, on the hardest negative or the mean of all, per text.

    An image's other captions are never negatives.

    >>> scores = torch.tensor([[0.5, 0.9, 0.4], [0.0, 0.0, 0.9]])
    >>> matches = torch.tensor([[True, True, False], [False, False, True]])
    >>> round(3 * hinge(scores, matches).item(), 4)  # Only 0.4 is within the margin of 0.5.
    0.1
    """
    owners = matches.int().argmax(0)
    positive = scores.gather(0, owners[None]).T
    total = scores.new_zeros(())
    for rivals, own in ((scores.T, matches.T), (scores[owners], matches[owners])):
        costs = (margin + rivals - positive).clamp_min(0).masked_fill(own, 0)
        total = (
            total + (costs.amax(1) if hardest else costs.sum(1) / (~own).sum(1).clamp_min(1)).mean()
        )
    return total


def contrastive(logits: Tensor, matches: Tensor) -> Tensor:
    """Softmax cross-entropy in both directions, which learns from every negative at once."""
    owners = matches.int().argmax(0)
    others = matches[owners] & ~torch.eye(len(owners), dtype=torch.bool, device=logits.device)
    wrong_texts = logits[owners].masked_fill(others, -torch.inf)
    own = torch.arange(len(owners), device=logits.device)
    return F.cross_entropy(logits.T, owners) + F.cross_entropy(wrong_texts, own)
