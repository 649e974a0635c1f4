"""Chooses a scorer's mixing weights on the dev sets."""

from collections.abc import Sequence
from statistics import fmean

import torch

from crosslens_models.matchers.fused import FusedScorer
from crosslens_models.matchers.things.scorer import ThingScorer
from crosslens_models.training.data import Shortlists

TERMS = ("words", "sentence", "image_hubness", "text_hubness")


def choose_mixing(
    scorer: FusedScorer | ThingScorer, shortlists: Sequence[Shortlists], trust: float = 1.0
) -> dict[str, float]:
    """Set the weights that make the right candidates most likely, and give the recalls with them.

    The training photos can't decide this, since the trained terms are far too sure of those.
    The two weights of hubness are then multiplied by `trust`.
    """
    tables = []
    with torch.no_grad():
        if isinstance(scorer, FusedScorer):
            usual = fmean(lists.images["hubness"].mean().item() for lists in shortlists)
            scorer.set_weights(usual_image_hubness=round(usual, 3))
        scorer.set_weights(offset=0.0, **dict.fromkeys(TERMS, 0.0))
        for lists in shortlists:
            rows = []
            for pair in lists.pairs():
                images, texts = lists.batches(*pair)
                terms = scorer.terms(images, texts)
                columns = [
                    scorer(images, texts),
                    *(terms[name] for name in TERMS),
                ]
                rows.append(torch.stack(torch.broadcast_tensors(*columns), -1))
            tables.append((lists, torch.cat(rows)))

    # Logarithms, so that every weight stays positive. The first is the softmax's scale.
    logs = torch.tensor([100, 0.1, 0.1, 0.5, 0.5], device=scorer.device).log().requires_grad_()
    optimiser, start = torch.optim.Adam([logs], 0.1), logs.detach().clone()
    for _ in range(150):
        weights = torch.cat([torch.ones_like(logs[:1]), logs[1:].exp()])
        loss = 1e-3 * (logs - start).square().sum()  # Keeps a tiny dev set from running off.
        for lists, table in tables:
            if (found := lists.right.any(1)).any():
                chances = (logs[0].exp() * table[found] @ weights).log_softmax(1)
                loss = (
                    loss - chances.masked_fill(~lists.right[found], -torch.inf).logsumexp(1).mean()
                )
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()

    trusted = logs[1:].exp() * logs.new_tensor([1, 1, trust, trust])
    chosen = [round(weight, 3) for weight in trusted.tolist()]
    added = fmean((table[..., 1:] @ table.new_tensor(chosen)).mean().item() for _, table in tables)
    mixing = dict(zip(TERMS, chosen, strict=True), offset=round(-added, 3))
    scorer.set_weights(**mixing)
    return {
        f"{name}_r{k}": fmean(
            lists.recall(table @ table.new_tensor([1, *chosen]), k)
            for lists, table in tables[side::2]
        )
        for side, name in enumerate(("t2i", "i2t"))
        for k in (1, 5, 10)
    }
