"""Ranks the dev photos and their captions as a search would: a shortlist, and then a rerank."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

import torch
from torch import Tensor

from crosslens_models.bundle import Bundle
from crosslens_models.data.datasets import Dataset
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.tensors import Batch, select

DIRECTIONS = ("t2i", "i2t")
_QUERIES_AT_ONCE = 16


@dataclass
class Shortlists:
    """Each query's candidates by global vector, and which of them are right."""

    images: Batch
    texts: Batch
    direction: str
    candidates: Tensor  # (queries, candidates)
    right: Tensor

    @torch.no_grad()
    def score(self, scorer: Callable[[Batch, Batch], Tensor]) -> Tensor:
        """Return the scorer's output for every query and candidate: (queries, candidates, ...)."""
        by_text = self.direction == "t2i"
        queries, targets = (self.texts, self.images) if by_text else (self.images, self.texts)
        scores = []
        for rows in torch.arange(len(self.right)).split(_QUERIES_AT_ONCE):
            pair = select(targets, self.candidates[rows]), select(queries, rows[:, None])
            scores.append(scorer(*pair) if by_text else scorer(*reversed(pair)))
        return torch.cat(scores)

    def recall(self, scores: Tensor, k: int) -> float:
        best = scores.topk(min(k, scores.shape[1])).indices
        return 100 * self.right.gather(1, best).any(1).float().mean().item()


def cross_entropy(logits: Tensor, right: Tensor) -> Tensor:
    """Return the mean loss of picking a right candidate. Every query must have one."""
    return -logits.log_softmax(1).masked_fill(~right, -torch.inf).logsumexp(1).mean()


def shortlist(images: Batch, texts: Batch, owners: Sequence[int], size: int) -> list[Shortlists]:
    """Return the shortlists in both directions. `owners` has the photo of each text."""
    cosines = images["vector"] @ texts["vector"].T
    matches = (torch.arange(len(cosines))[:, None] == torch.tensor(owners)).to(cosines.device)
    lists = []
    for direction, scores, right in (("t2i", cosines.T, matches.T), ("i2t", cosines, matches)):
        best = scores.topk(min(size, scores.shape[1])).indices
        lists.append(Shortlists(images, texts, direction, best, right.gather(1, best)))
    return lists


def dev_shortlists(
    bundle: Bundle, dev: Sequence[Dataset], cache: FeatureCache, size: int
) -> list[Shortlists]:
    """Return the shortlists of every dev set, encoded as a collection would store them."""
    lists = []
    for dataset in dev:
        images = bundle.scorer.image_batch(cache.encoded_images(dataset, bundle))
        texts = bundle.scorer.text_batch(cache.encoded_texts(dataset.texts, bundle))
        lists += shortlist(images, texts, dataset.owners, size)
    return lists


def mean_recalls(scored: Sequence[tuple[Shortlists, Tensor]]) -> dict[str, float]:
    """Return Recall@1, 5 and 10 in each direction, as the mean over the dev sets."""
    return {
        f"{direction}_r{k}": fmean(
            lists.recall(scores, k) for lists, scores in scored if lists.direction == direction
        )
        for direction in DIRECTIONS
        for k in (1, 5, 10)
    }
