"""SCAN as published: a linear map for regions and a GRU for words, alone or as an ensemble.

Regions and words have one vector for each member: (batch, items, members, width).
"""

from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from crosslens_errors import require_extra
from crosslens_models.backbones.runtime import Runtime
from crosslens_models.matchers.stacked_attention import (
    EPSILON,
    Form,
    Match,
    gram_matrix,
    stacked_attention,
)
from crosslens_models.matchers.word_tokens import lower_ascii, word_tokens
from crosslens_models.parts import Attention, Config, ImageEncoder, Scorer, TextEncoder, Tokens
from crosslens_models.tensors import Batch, masked_mean
from crosslens_models.text import normalise


class RegionMember(Config, frozen=True):
    kind: Literal["linear"] = "linear"
    width: int = 1024
    unit_length: bool = True


class StackedRegionsConfig(Config, frozen=True):
    kind: Literal["scan"] = "scan"
    feature_width: int = 2048
    members: tuple[RegionMember, ...] = (RegionMember(),)
    storage: Literal["float16", "float32"] = "float16"


class WordMember(Config, frozen=True):
    kind: Literal["gru"] = "gru"
    vocabulary: tuple[str, ...]
    embedding_width: int = 300
    width: int = 1024
    layers: int = 1
    bidirectional: bool = True
    unit_length: bool = True


class StackedWordsConfig(Config, frozen=True):
    kind: Literal["scan"] = "scan"
    members: tuple[WordMember, ...]
    # "ascii" is what the authors' code does. "fold" also evens out other scripts and Unicode forms.
    casing: Literal["fold", "ascii"] = "fold"
    max_tokens: int = 512
    storage: Literal["float16", "float32"] = "float16"


class StackedScorerConfig(Config, frozen=True):
    kind: Literal["scan"] = "scan"
    forms: tuple[Form, ...] = (Form(),)
    trained_prefilter: bool = True  # It is false if no loss ever saw the pooled vectors.


def _joined(members: list[Tensor], unit_length: list[bool], mask: Tensor) -> tuple[Tensor, Tensor]:
    """Stack the members, padded to one width, and pool them into the prefilter's vector."""
    width = max(member.shape[-1] for member in members)
    units = [member / (member.norm(dim=-1, keepdim=True) + EPSILON) for member in members]
    vector = torch.cat([F.normalize(masked_mean(unit, mask), dim=-1) for unit in units], -1)
    kept = [u if scaled else m for m, u, scaled in zip(members, units, unit_length, strict=True)]
    stacked = torch.stack([F.pad(member, (0, width - member.shape[-1])) for member in kept], 2)
    return stacked, F.normalize(vector, dim=-1)


class StackedRegions(ImageEncoder):
    config_type = StackedRegionsConfig
    config: StackedRegionsConfig

    def __init__(self, config: StackedRegionsConfig, runtime: Runtime) -> None:
        super().__init__(config, runtime)
        self.storage, self.feature_width = config.storage, config.feature_width
        self.members = nn.ModuleList(
            nn.Linear(config.feature_width, m.width) for m in config.members
        )

    def forward(self, detections: Batch) -> Batch:
        mask = detections["region_mask"]
        regions, vector = _joined(
            [member(detections["features"]) for member in self.members],
            [member.unit_length for member in self.config.members],
            mask,
        )
        gram = gram_matrix(regions.transpose(1, 2)).permute(0, 2, 3, 1)
        return {"vector": vector, "regions": regions, "gram": gram, "region_mask": mask}


def run_gru(gru: nn.GRU, inputs: Tensor, mask: Tensor) -> Tensor:
    """Run a GRU without the padding, and average its two directions."""
    packed = pack_padded_sequence(inputs, mask.sum(1).cpu(), batch_first=True, enforce_sorted=False)
    states, _ = pad_packed_sequence(gru(packed)[0], batch_first=True, total_length=mask.shape[1])
    return states.unflatten(-1, (-1, gru.hidden_size)).mean(-2)


class Gru(nn.Module):
    def __init__(self, config: WordMember) -> None:
        super().__init__()
        self.embed = nn.Embedding(len(config.vocabulary), config.embedding_width)
        nn.init.uniform_(self.embed.weight, -0.1, 0.1)
        self.rnn = nn.GRU(
            config.embedding_width,
            config.width,
            config.layers,
            batch_first=True,
            bidirectional=config.bidirectional,
        )

    def forward(self, token_ids: Tensor, mask: Tensor) -> Tensor:
        return run_gru(self.rnn, self.embed(token_ids), mask)


class StackedWords(TextEncoder):
    config_type = StackedWordsConfig
    config: StackedWordsConfig
    member_ids: Tensor

    def __init__(self, config: StackedWordsConfig, runtime: Runtime) -> None:
        super().__init__(config, runtime)
        require_extra("papers", "nltk", "A SCAN model")
        self.storage = config.storage
        self.members = nn.ModuleList(Gru(member) for member in config.members)
        # Members may number their words differently, so tokens get ids in the union of them all.
        union = dict.fromkeys(word for member in config.members for word in member.vocabulary)
        self.word_ids = {word: number for number, word in enumerate(union)}
        tables = [
            {word: n for n, word in enumerate(member.vocabulary)} for member in config.members
        ]
        member_ids = [[table.get(word, table["<unk>"]) for word in union] for table in tables]
        self.register_buffer("member_ids", torch.tensor(member_ids), persistent=False)

    def tokenize(self, text: str) -> Tokens:
        normal = normalise(text)
        if self.config.casing == "ascii":
            lowered = lower_ascii(text)
            words = word_tokens(lowered)
        else:
            lowered = normal.text
            words = [(w, normal.original_span(a, b)) for w, (a, b) in word_tokens(lowered) if a < b]
        room = self.config.max_tokens - 2
        kept = [("<start>", (0, 0)), *words[:room], ("<end>", (0, 0))]
        ids = [self.word_ids.get(word, self.word_ids["<unk>"]) for word, _ in kept]
        return Tokens(lowered, ids, [span for _, span in kept], truncated=len(words) > room)

    def is_common_word(self, word: str) -> bool:
        return word in self.word_ids

    def forward(self, inputs: Batch) -> Batch:
        mask, ids = inputs["token_mask"], self.member_ids[:, inputs["token_ids"]]
        words, vector = _joined(
            [member(its_ids, mask) for member, its_ids in zip(self.members, ids, strict=True)],
            [member.unit_length for member in self.config.members],
            mask,
        )
        return {"vector": vector, "words": words, "word_mask": mask}


class StackedScorer(Scorer):
    config_type = StackedScorerConfig
    config: StackedScorerConfig

    @property
    def has_trained_prefilter(self) -> bool:
        return self.config.trained_prefilter

    def matches(self, images: Batch, texts: Batch) -> list[Match]:
        masks = images["region_mask"], texts["word_mask"]
        regions, words = images["regions"].unbind(-2), texts["words"].unbind(-2)
        members = zip(regions, words, self.config.forms, images["gram"].unbind(-1), strict=True)
        return [
            stacked_attention(r, w, form, *masks, region_gram=gram) for r, w, form, gram in members
        ]

    def forward(self, images: Batch, texts: Batch) -> Tensor:
        return torch.stack([match.score for match in self.matches(images, texts)]).mean(0)

    def attention(self, images: Batch, texts: Batch) -> Attention:
        def mean(direction: str) -> Tensor | None:
            members = zip(matches, self.config.forms, strict=True)
            weights = [match.attention for match, form in members if form.direction == direction]
            return torch.stack(weights).mean(0) if weights else None

        matches = self.matches(images, texts)
        from_words, from_regions = mean("t2i"), mean("i2t")
        # With one form only, an item's best matches are those that attend to it most.
        if from_words is None:
            assert from_regions is not None
            from_words = F.normalize(from_regions.mT * images["region_mask"][..., None, :], 1, -1)
        if from_regions is None:
            from_regions = F.normalize(from_words.mT * texts["word_mask"][..., None, :], 1, -1)
        return Attention(from_words, from_regions)
