"""Fits the weights of the score's terms."""

from collections.abc import Sequence
from statistics import fmean

import torch
from torch import Tensor

from crosslens_models.matchers.things.scorer import ThingScorer
from crosslens_models.tensors import Batch
from crosslens_models.training import validation

_MIXED_TERMS = ("words", "sentence", "image_hubness", "text_hubness")


def fit_mixing(
    scorer: ThingScorer, shortlists: Sequence[validation.Shortlists], hubness_trust: float
) -> dict[str, float]:
    """Set the weights that make the right dev candidates most likely, and return the recalls.

    The training photos can't decide this, since the trained terms fit those far too well.
    """

    def columns(images: Batch, texts: Batch) -> Tensor:
        terms = scorer.terms(images, texts)
        parts = scorer(images, texts), *(terms[name] for name in _MIXED_TERMS)
        return torch.stack(torch.broadcast_tensors(*parts), -1)

    scorer.set_weights(offset=0.0, **dict.fromkeys(_MIXED_TERMS, 0.0))
    tables = [(lists, lists.score(columns)) for lists in shortlists]
    # Logarithms keep every weight positive. The first is the softmax's scale.
    logs = torch.tensor([100, 0.15, 0.15, 0.5, 0.5], device=scorer.device).log().requires_grad_()
    optimiser, start = torch.optim.Adam([logs], 0.1), logs.detach().clone()
    for _ in range(150):
        weights = torch.cat([torch.ones_like(logs[:1]), logs[1:].exp()])
        loss = 1e-3 * (logs - start).square().sum()  # Or a tiny dev set would have no optimum.
        for lists, table in tables:
            if (answered := lists.right.any(1)).any():
                logits = logs[0].exp() * table[answered] @ weights
                loss = loss + validation.cross_entropy(logits, lists.right[answered])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

    trusted = logs[1:].exp() * logs.new_tensor([1, 1, hubness_trust, hubness_trust])
    chosen = [round(weight, 3) for weight in trusted.tolist()]
    added = fmean((table[..., 1:] @ table.new_tensor(chosen)).mean().item() for _, table in tables)
    scorer.set_weights(**dict(zip(_MIXED_TERMS, chosen, strict=True)), offset=round(-added, 3))
    return validation.mean_recalls(
        [(lists, table @ table.new_tensor([1, *chosen])) for lists, table in tables]
    )
