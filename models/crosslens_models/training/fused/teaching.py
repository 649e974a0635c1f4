"""What the word encoder imitates: for each word, the tower's vector of the phrase that it is in."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from crosslens_models.data.datasets import Dataset
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.encodings import TextInputs
from crosslens_models.matchers.fused import FusedWords
from crosslens_models.tensors import Batch
from crosslens_models.text import normalise
from crosslens_models.training.fused.phrases import phrase_spans

_LINK_WEIGHT = 0.05  # Of a word in no phrase, beside a whole phrase's 1.


@dataclass(frozen=True, kw_only=True, eq=False)
class TaughtInputs(TextInputs):
    phrase: np.ndarray  # For each word, counted from 1. 0 is none.
    share: np.ndarray  # Each word's share of the text.


def frequent_phrases(datasets: Sequence[Dataset], count: int) -> list[str]:
    """Each data set counts the same, however large, so that a small one's subjects are taught."""
    shares: dict[str, float] = defaultdict(float)
    for dataset in datasets:
        for text in (normalise(text).text for text in dataset.texts):
            for start, end in phrase_spans(text):
                shares[text[start:end]] += 1 / len(dataset)
    return sorted(shares, key=lambda phrase: -shares[phrase])[:count]


def tower_vectors(texts: Sequence[str], encoder: FusedWords, cache: FeatureCache) -> Tensor:
    vectors = [item.frozen for item in cache.text_inputs(texts, encoder)]
    return torch.from_numpy(np.array(vectors)).to(encoder.device).float()


class Teacher:
    def __init__(self, phrases: list[str], vectors: Tensor, sentences: Tensor, width: int) -> None:
        self.phrases, self._rows = phrases, {phrase: row for row, phrase in enumerate(phrases)}
        self.mean = vectors.mean(0)
        # The texts' main directions: a region's part outside them matches no word anyway.
        centred = torch.cat([vectors - self.mean, sentences - sentences.mean(0)])
        self.basis = torch.linalg.eigh(centred.T @ centred).eigenvectors.flip(1)[:, :width].T
        self._targets = F.normalize((vectors - self.mean) @ self.basis.T, dim=-1)

    def annotate(self, text: str, item: TextInputs) -> TaughtInputs:
        starts = item.spans[:, 0]
        rows, shares = (
            np.zeros(len(starts), np.int64),
            np.full(len(starts), _LINK_WEIGHT, np.float32),
        )
        for start, end in phrase_spans(text):
            inside = (start <= starts) & (starts < end)
            rows[inside] = self._rows.get(text[start:end], -1) + 1
            shares[inside] = 1 / max(1, inside.sum())
        return TaughtInputs(**vars(item), phrase=rows, share=shares / shares.sum())

    def loss(self, inputs: Batch, texts: Batch) -> Tensor:
        taught = inputs["share"] * (inputs["phrase"] > 0)
        errors = 1 - (texts["words"] * self._targets[inputs["phrase"] - 1]).sum(-1)
        shares = -(inputs["share"] * texts["weights"].clamp_min(1e-6).log()).sum(1).mean()
        return (errors * taught).sum() / taught.sum().clamp_min(1e-6) + 0.1 * shares
