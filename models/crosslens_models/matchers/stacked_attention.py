"""SCAN, stacked cross attention (Lee et al., ECCV 2018), as pure functions of tensors.

Leading dimensions broadcast. Regions ``[:, None]`` against words ``[None]`` score every pair, and
equal leading dimensions score matched pairs.
"""

from typing import Literal, NamedTuple

import torch
import torch.nn.functional as F
from pydantic import BaseModel
from torch import Tensor

EPSILON = 1e-8

# "published" is the paper's. The others are the authors' code's `raw_feature_norm`.
Normalisation = Literal["published", "clipped_l2norm", "l2norm", "clipped", "no_norm", "softmax"]
Pooling = Literal["avg", "lse", "max", "sum"]


class Form(BaseModel, frozen=True, extra="forbid"):
    direction: Literal["t2i", "i2t"] = "t2i"
    pooling: Pooling = "avg"
    normalisation: Normalisation = "published"
    lambda_softmax: float = 9.0
    lambda_lse: float = 6.0


class Match(NamedTuple):
    score: Tensor  # (...)
    attention: Tensor  # t2i: (..., words, regions). i2t: (..., regions, words). Rows sum to 1.


def stacked_attention(
    regions: Tensor,
    words: Tensor,
    form: Form,
    region_mask: Tensor | None = None,
    word_mask: Tensor | None = None,
    region_gram: Tensor | None = None,
) -> Match:
    """Score regions (..., k, d) against words (..., n, d). Masks are true where an item is real.

    The queries are the words for t2i and the regions for i2t. `region_gram` is
    `gram_matrix(regions)`, which is most of the work and the same for every text, so it is stored.

    >>> regions = torch.tensor([[1.0, 0.0], [0.0, 1.0]])
    >>> match = stacked_attention(regions, torch.tensor([[1.0, 0.0]]), Form())
    >>> round(match.score.item(), 3), match.attention.round().tolist()
    (1.0, [[1.0, 0.0]])
    """
    sides = [(words, _mask_or_all(word_mask, words)), (regions, _mask_or_all(region_mask, regions))]
    is_t2i = form.direction == "t2i"
    (queries, query_mask), (context, context_mask) = sides if is_t2i else sides[::-1]

    # 1. The similarity of every query to every context item, normalised across the queries.
    similarity = torch.einsum("...kd,...nd->...kn", regions, words)
    similarity = (similarity.mT if is_t2i else similarity).contiguous()
    similarity = _zero_padding(similarity, query_mask, context_mask)
    logits = form.lambda_softmax * _normalised(similarity, query_mask, form.normalisation)

    # 2. Each query attends to the context.
    attention = logits.masked_fill(~context_mask[..., None, :], -torch.inf).softmax(-1)

    # 3. Its cosine with what it sees. That sum is never built: the Gram matrix gives its length.
    gram = region_gram if is_t2i and region_gram is not None else gram_matrix(context)
    gram = _zero_padding(gram, context_mask, context_mask)
    squared_length = (attention * torch.einsum("...qc,...ce->...qe", attention, gram)).sum(-1)
    lengths = squared_length.clamp_min(EPSILON**2).sqrt() * queries.norm(dim=-1)
    relevance = (attention * similarity).sum(-1) / lengths.clamp_min(EPSILON)

    # 4. Pool over the queries.
    return Match(_pooled(relevance, query_mask, form), attention)


def gram_matrix(items: Tensor) -> Tensor:
    """Return the dot product of every two items: (..., k, d) -> (..., k, k)."""
    return items @ items.mT


def _mask_or_all(mask: Tensor | None, items: Tensor) -> Tensor:
    return items.new_ones(items.shape[-2], dtype=torch.bool) if mask is None else mask


def _zero_padding(matrix: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    return matrix.where(rows[..., :, None], 0).where(columns[..., None, :], 0)


def _normalised(similarity: Tensor, query_mask: Tensor, kind: Normalisation) -> Tensor:
    if kind == "softmax":
        return similarity.masked_fill(~query_mask[..., None], -torch.inf).softmax(-2)
    if kind in ("published", "clipped", "clipped_l2norm"):
        similarity = F.leaky_relu(similarity, 0.0 if kind == "published" else 0.1)
    if kind in ("published", "l2norm", "clipped_l2norm"):
        # Padding is zero here, so it adds nothing to the length.
        length = similarity.square().sum(-2, keepdim=True).clamp_min(1e-30).sqrt()
        similarity = similarity / (length + EPSILON)
    return similarity


def _pooled(relevance: Tensor, mask: Tensor, form: Form) -> Tensor:
    if form.pooling == "max":
        return relevance.masked_fill(~mask, -torch.inf).amax(-1)
    if form.pooling == "lse":
        scaled = (form.lambda_lse * relevance).masked_fill(~mask, -torch.inf)
        return scaled.logsumexp(-1) / form.lambda_lse
    total = relevance.masked_fill(~mask, 0).sum(-1)
    return total if form.pooling == "sum" else total / mask.sum(-1)
