"""Training and validation photos, as what the trainable parts take."""

import bisect
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from crosslens_models.bundle import Bundle
from crosslens_models.data.datasets import Dataset
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.data.sequences import LazyItems
from crosslens_models.encodings import Detections
from crosslens_models.parts import Detector
from crosslens_models.tensors import Batch, collate, crossed, select

PREFILTER = "prefilter_"  # Starts the name of a recall that no reranking had a part in.


def all_detections(
    datasets: Sequence[Dataset], detector: Detector, cache: FeatureCache
) -> Sequence[Detections]:
    """Those of every data set in turn, read from disk as they are needed."""
    parts = [cache.detections(dataset, detector) for dataset in datasets]
    starts = [0, *itertools.accumulate(map(len, parts))]

    def read(photo: int) -> Detections:
        part = bisect.bisect_right(starts, photo) - 1
        return parts[part][photo - starts[part]]

    return LazyItems(starts[-1], read)


def draw_captions(
    captions: Sequence[Sequence[str]], photos: Sequence[int], count: int
) -> tuple[list[str], Tensor]:
    """Up to `count` random captions of each photo, and `matches` (photos, texts)."""
    drawn = [
        (row, captions[photo][choice])
        for row, photo in enumerate(photos)
        for choice in torch.randperm(len(captions[photo]))[:count].tolist()
    ]
    owners = torch.tensor([row for row, _ in drawn])
    return [text for _, text in drawn], torch.arange(len(photos))[:, None] == owners


def scored_by_length(
    score: Callable[[Batch, Batch], Tensor], images: Batch, texts: Batch
) -> Tensor:
    """Every pair, as (..., images, texts). Texts of like length share a pass, to save padding."""
    lengths, groups = texts["word_mask"].sum(1), []
    order = lengths.argsort()
    for rows in order.chunk(3):
        longest = int(lengths[rows[-1]])
        own: Batch = {
            n: texts[n][rows, :longest] for n in ("words", "word_mask", "weights") if n in texts
        }
        groups.append(score(*crossed(images, own)))
    return torch.cat(groups, -1)[..., order.argsort()]


@dataclass
class Shortlists:
    """For each query, its candidates by global vector, and which of them are right."""

    images: Batch
    texts: Batch
    queries_are_texts: bool
    candidates: Tensor
    right: Tensor

    def pairs(self, chunk: int = 16) -> Sequence[tuple[slice, Tensor]]:
        return [
            (slice(at, at + chunk), self.candidates[at : at + chunk])
            for at in range(0, len(self.right), chunk)
        ]

    def batches(self, queries: slice, candidates: Tensor) -> tuple[Batch, Batch]:
        """Images and texts that broadcast to (queries, candidates)."""
        asking, asked = (
            (self.texts, self.images) if self.queries_are_texts else (self.images, self.texts)
        )
        own = {name: tensor[:, None] for name, tensor in select(asking, queries).items()}
        return (
            (select(asked, candidates), own)
            if self.queries_are_texts
            else (own, select(asked, candidates))
        )

    def recall(self, scores: Tensor, k: int) -> float:
        best = scores.topk(min(k, scores.shape[1])).indices
        return 100 * self.right.gather(1, best).any(1).float().mean().item()


def shortlists(images: Batch, texts: Batch, matches: Tensor, candidates: int) -> list[Shortlists]:
    """Text to image, then image to text. `matches` is (images, texts)."""
    cosines, found = images["vector"] @ texts["vector"].T, []
    for by_text, scores, right in ((True, cosines.T, matches.T), (False, cosines, matches)):
        best = scores.topk(min(candidates, scores.shape[1])).indices
        found.append(Shortlists(images, texts, by_text, best, right.gather(1, best)))
    return found


class DevSet:
    def __init__(self, dataset: Dataset, bundle: Bundle, cache: FeatureCache) -> None:
        device = bundle.device
        self.detections = collate(cache.detections(dataset, bundle.detector)[:], device)
        self.inputs = collate(cache.text_inputs(dataset.texts, bundle.text_encoder), device)
        self.matches = torch.arange(len(dataset), device=device)[:, None] == torch.tensor(
            dataset.owners, device=device
        )

    @torch.no_grad()
    def shortlists(self, bundle: Bundle, candidates: int) -> list[Shortlists]:
        images, texts = bundle.image_encoder(self.detections), bundle.text_encoder(self.inputs)
        return shortlists(images, texts, self.matches, candidates)

    @torch.no_grad()
    def recalls(self, bundle: Bundle, candidates: int) -> dict[str, float]:
        found: dict[str, float] = {}
        for name, lists in zip(("t2i", "i2t"), self.shortlists(bundle, candidates), strict=True):
            scores = torch.cat([bundle.scorer(*lists.batches(*pair)) for pair in lists.pairs()])
            found |= {f"{name}_r{k}": lists.recall(scores, k) for k in (1, 5, 10)}
            found[f"{PREFILTER}{name}_r1"] = 100 * lists.right[:, 0].float().mean().item()
        return found
