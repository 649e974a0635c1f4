"""The default model: SigLIP's global cosine, plus SCAN, minus each side's hubness.

A hub is an image that lies near every sentence, or the reverse. Its mean cosine to the nearest
vectors of a shipped bank measures that, and is stored with it.
"""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
import regex
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from models import siglip
from models.batches import Batch
from models.hub import SIGLIP, HubModel
from models.matchers.scan_model import run_gru
from models.parts import Attention, Config, ImageEncoder, Scorer, TextEncoder, Tokens
from models.runtime import Runtime
from models.scan import Form, Match, gram_matrix, scan
from models.text import normalise

# A token that starts a word: after a space, a punctuation mark, or in a script without spaces.
_WORD_START = regex.compile(r"[\s\p{P}\p{S}\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]")


class FusedRegionsConfig(Config, frozen=True):
    kind: Literal["fused"] = "fused"
    width: int = 320
    bank_size: int = 0
    neighbours: int = 16


class FusedWordsConfig(Config, frozen=True):
    kind: Literal["fused"] = "fused"
    tower: HubModel = SIGLIP
    hidden: int = 256
    width: int = 320
    bank_size: int = 0
    neighbours: int = 16


class FusedScorerConfig(Config, frozen=True):
    kind: Literal["fused"] = "fused"
    lambda_softmax: float = 20.0
    words: float = 0.0  # The weights of the terms that `FusedScorer.terms` gives.
    sentence: float = 0.0
    image_hubness: float = 0.0
    text_hubness: float = 0.0
    usual_image_hubness: float = 0.0
    offset: float = 0.0  # Brings the score to the level of the plain cosine, and changes no order.
    # Where each gate is shut, and where it is fully open.
    agreement_gate: tuple[float, float] = (0.15, 0.3)
    length_gate: tuple[float, float] = (1.0, 6.0)


class Bank(nn.Module):
    """Vectors of the other modality, in int8 as offsets from their mean."""

    mean: Tensor
    offsets: Tensor
    scales: Tensor

    def __init__(self, size: int, neighbours: int) -> None:
        super().__init__()
        self.neighbours = neighbours
        self.register_buffer("mean", torch.zeros(siglip.WIDTH))
        self.register_buffer("offsets", torch.zeros(size, siglip.WIDTH, dtype=torch.int8))
        self.register_buffer("scales", torch.zeros(size))

    def fill(self, vectors: Tensor) -> None:
        self.mean = vectors.mean(0)
        self.scales = (vectors - self.mean).abs().amax(1).clamp_min(1e-4) / 127
        self.offsets = ((vectors - self.mean) / self.scales[:, None]).round().to(torch.int8)

    def forward(self, vectors: Tensor) -> Tensor:
        if not len(self.offsets):
            return vectors.new_zeros(len(vectors))
        cosines = (vectors @ self.offsets.float().T) * self.scales + (vectors @ self.mean)[:, None]
        return cosines.topk(min(self.neighbours, len(self.offsets))).values.mean(1)


class FusedRegions(ImageEncoder):
    config_type = FusedRegionsConfig
    storage = "int8"

    def __init__(self, config: FusedRegionsConfig, runtime: Runtime) -> None:
        super().__init__(config, runtime)
        self.project = nn.Linear(siglip.WIDTH, config.width)
        self.bank = Bank(config.bank_size, config.neighbours)

    def forward(self, detections: Batch) -> Batch:
        return {
            "vector": detections["vector"],
            "regions": self.project(detections["features"]),
            "region_mask": detections["region_mask"],
            "hubness": self.bank(detections["vector"]),
        }


class FusedWords(TextEncoder):
    """A bi-GRU over the tower's token embeddings gives each word the vector of its phrase."""

    config_type = FusedWordsConfig
    config: FusedWordsConfig

    def __init__(self, config: FusedWordsConfig, runtime: Runtime) -> None:
        super().__init__(config, runtime)
        self.dropout = nn.Dropout(0.15)
        self.embed = nn.Linear(siglip.WIDTH, config.hidden)
        self.rnn = nn.GRU(config.hidden, config.hidden, batch_first=True, bidirectional=True)
        # One more output than the width: how much the word counts.
        self.out = nn.Sequential(
            nn.Linear(2 * config.hidden, 2 * config.hidden),
            nn.GELU(),
            nn.Linear(2 * config.hidden, config.width + 1),
        )
        self.direct = nn.Linear(siglip.WIDTH, config.width, bias=False)
        self.project_sentence = nn.Linear(siglip.WIDTH, config.width)
        self.bank = Bank(config.bank_size, config.neighbours)

    @property
    def tower(self) -> siglip.TextTower:
        return siglip.text_tower(self.config.tower, self.runtime)

    def tokenize(self, text: str) -> Tokens:
        normal = normalise(text)
        found = self.tower.tokenizer.encode(normal.text)
        count = sum(found.attention_mask) - 1  # Less <eos>.
        words: list[tuple[int, int]] = []
        word_of_token = []
        for start, end in found.offsets[:count]:
            is_same_character = bool(words) and start < words[-1][1]
            is_only_a_space = bool(words) and normal.text[slice(*words[-1])] == " "
            starts_word = not words or _WORD_START.match(normal.text[start])
            follows_a_mark = start > 0 and _WORD_START.match(normal.text[start - 1])
            if is_same_character or is_only_a_space or not (starts_word or follows_a_mark):
                words[-1] = (words[-1][0], end)
            else:
                words.append((start, end))
            word_of_token.append(len(words) - 1)
        spans = [normal.original_span(*word) for word in words]
        truncated = words[-1][1] < len(normal.text)
        return Tokens(normal.text, found.ids[:count], spans, truncated, word_of_token)

    def frozen(self) -> tuple[str, Callable[[Sequence[Tokens]], list[np.ndarray]]]:
        def sentence_vectors(texts: Sequence[Tokens]) -> list[np.ndarray]:
            return list(self.tower.encode([tokens.text for tokens in texts]).half().cpu().numpy())

        return (
            f"sentences-{self.config.tower.revision[:8]}-{self.runtime.precision}",
            sentence_vectors,
        )

    def encode_words(self, inputs: Batch) -> Batch:
        mask = inputs["token_mask"]
        embeddings = self.tower.token_table[inputs["token_ids"].cpu()].to(mask.device)
        embeddings = self.dropout(F.layer_norm(embeddings, (siglip.WIDTH,)))
        tokens = self.embed(embeddings)
        states = self.out(torch.cat([run_gru(self.rnn, tokens, mask), tokens], -1))

        membership = (F.one_hot(inputs["word_of_token"]) * mask[..., None]).mT.float()
        shares, word_mask = F.normalize(membership, 1, -1), membership.any(-1)
        states = shares @ states
        words = states[..., 1:] + 0.1 * self.direct(shares @ embeddings)
        weights = F.normalize(states[..., 0].sigmoid() * word_mask, 1, -1)
        return {"words": F.normalize(words, dim=-1), "word_mask": word_mask, "weights": weights}

    def forward(self, inputs: Batch) -> Batch:
        encoded, vector = self.encode_words(inputs), inputs["frozen"]
        sentence = F.normalize(self.project_sentence(vector), dim=-1)
        pooled = torch.einsum("bn,bnd->bd", encoded["weights"], encoded["words"])
        return {
            **encoded,
            "vector": vector,
            "sentence": sentence,
            "hubness": self.bank(vector),
            # Low where the small encoder misreads a text, as on words that it wasn't taught.
            "agreement": F.cosine_similarity(pooled, sentence),
        }


def as_one_word(sentences: Tensor) -> Batch:
    """A whole sentence attends to the regions too, which works in every language of the tower."""
    weights = sentences.new_ones(*sentences.shape[:-1], 1)
    return {"words": sentences[..., None, :], "word_mask": weights.bool(), "weights": weights}


def with_unit_regions(images: Batch) -> Batch:
    regions = F.normalize(images["regions"].float(), dim=-1)
    return {**images, "regions": regions, "gram": gram_matrix(regions)}


def _gate(values: Tensor, shut_and_open: tuple[float, float]) -> Tensor:
    shut, fully_open = shut_and_open
    return ((values - shut) / (fully_open - shut)).clamp(0, 1)


class FusedScorer(Scorer):
    config_type = FusedScorerConfig
    config: FusedScorerConfig

    def attend(self, images: Batch, texts: Batch) -> Match:
        """Without the paper's normalisation over the words, so that one word can attend too."""
        form = Form(normalisation="no_norm", lambda_softmax=self.config.lambda_softmax)
        masks = images["region_mask"], texts["word_mask"]
        return scan(
            images["regions"], texts["words"], form, *masks, texts["weights"], images["gram"]
        )

    def terms(self, images: Batch, texts: Batch) -> dict[str, Tensor]:
        images = with_unit_regions(images)
        understood = _gate(texts["agreement"], self.config.agreement_gate)
        # The bank holds sentences. To a bare noun, nearness to them is the very thing it asks for.
        is_sentence = _gate(texts["word_mask"].sum(-1), self.config.length_gate)
        # Only the excess is gated. Else, among texts, the short ones would all be spared a penalty.
        excess = images["hubness"] - self.config.usual_image_hubness
        return {
            "words": understood * self.attend(images, texts).score,
            "sentence": self.attend(images, as_one_word(texts["sentence"])).score,
            "image_hubness": -is_sentence * excess,
            "text_hubness": -texts["hubness"],
        }

    def forward(self, images: Batch, texts: Batch) -> Tensor:
        score = (
            torch.einsum("...d,...d->...", images["vector"], texts["vector"]) + self.config.offset
        )
        for name, term in self.terms(images, texts).items():
            score = score + getattr(self.config, name) * term
        return score

    def attention(self, images: Batch, texts: Batch) -> Attention:
        return Attention(self.attend(with_unit_regions(images), texts).attention)
