"""The losses over a batch's scores, and the optimiser of the small fits.

Scores are (images, texts), and `matches` is true for each text and its own image.
"""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor


def hinge(scores: Tensor, matches: Tensor, margin: float = 0.2, hardest: bool = True) -> Tensor:
    """Return the triplet loss in both directions, on the hardest negative or on the mean of all.

    An image's other captions are never negatives.

    >>> scores = torch.tensor([[0.5, 0.9, 0.4], [0.0, 0.0, 0.9]])
    >>> matches = torch.tensor([[True, True, False], [False, False, True]])
    >>> round(3 * hinge(scores, matches).item(), 4)  # Only 0.4 is within the margin of 0.5.
    0.1
    """
    owners = matches.int().argmax(0)
    positive = scores.gather(0, owners[None]).T
    total = scores.new_zeros(())
    for candidates, is_match in ((scores.T, matches.T), (scores[owners], matches[owners])):
        costs = (margin + candidates - positive).clamp_min(0).masked_fill(is_match, 0)
        per_text = costs.amax(1) if hardest else costs.sum(1) / (~is_match).sum(1).clamp_min(1)
        total = total + per_text.mean()
    return total


def contrastive(logits: Tensor, matches: Tensor) -> Tensor:
    """Return the softmax cross-entropy in both directions, which uses every negative at once."""
    owners = matches.int().argmax(0)
    siblings = matches[owners] & ~torch.eye(len(owners), dtype=torch.bool, device=logits.device)
    text_logits = logits[owners].masked_fill(siblings, -torch.inf)
    texts = torch.arange(len(owners), device=logits.device)
    return F.cross_entropy(logits.T, owners) + F.cross_entropy(text_logits, texts)


def minimise(loss: Callable[[], Tensor], *parameters: Tensor, steps: int = 120) -> None:
    """Set the parameters to those with the least loss, by L-BFGS."""
    for parameter in parameters:
        parameter.requires_grad_()
    optimiser = torch.optim.LBFGS(parameters, max_iter=steps, line_search_fn="strong_wolfe")

    def step() -> Tensor:
        optimiser.zero_grad()
        value = loss()
        value.backward()
        return value

    optimiser.step(step)
    for parameter in parameters:
        parameter.requires_grad_(False)
