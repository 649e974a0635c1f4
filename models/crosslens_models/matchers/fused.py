"""The `fused` model: SigLIP's global cosine, plus SCAN, minus each side's hubness.

It can't be trained any more, but data folders still hold bundles of it.
"""

from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.linalg import vector_norm

from crosslens_models.backbones.runtime import Runtime
from crosslens_models.backbones.siglip_config import text_shape
from crosslens_models.hub import SIGLIP, HubModel
from crosslens_models.matchers.hubness import Bank
from crosslens_models.matchers.siglip_text import SiglipTextEncoder
from crosslens_models.matchers.stacked import run_gru
from crosslens_models.matchers.stacked_attention import EPSILON, Form, stacked_attention
from crosslens_models.parts import Attention, Config, ImageEncoder, Scorer
from crosslens_models.tensors import Batch


class FusedRegionsConfig(Config, frozen=True):
    kind: Literal["fused"] = "fused"
    feature_width: int = 768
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
    # Each gate is shut at its first value, and fully open at its second.
    agreement_gate: tuple[float, float] = (0.15, 0.3)
    length_gate: tuple[float, float] = (1.0, 6.0)


class FusedRegions(ImageEncoder):
    config_type = FusedRegionsConfig
    storage = "int8"

    def __init__(self, config: FusedRegionsConfig, runtime: Runtime) -> None:
        super().__init__(config, runtime)
        self.feature_width = config.feature_width
        self.project = nn.Linear(config.feature_width, config.width)
        self.bank = Bank(config.bank_size, config.feature_width, config.neighbours)

    def forward(self, detections: Batch) -> Batch:
        return {
            "vector": detections["vector"],
            "regions": self.project(detections["features"]),
            "region_mask": detections["region_mask"],
            "hubness": self.bank(detections["vector"]),
        }


class FusedWords(SiglipTextEncoder):
    """A bi-GRU over the tower's token embeddings gives each word the vector of its phrase."""

    config_type = FusedWordsConfig
    config: FusedWordsConfig

    def __init__(self, config: FusedWordsConfig, runtime: Runtime) -> None:
        super().__init__(config, runtime, config.tower)
        tower_width = text_shape(config.tower).width
        self.embed = nn.Linear(tower_width, config.hidden)
        self.rnn = nn.GRU(config.hidden, config.hidden, batch_first=True, bidirectional=True)
        # The extra output is the word's weight.
        self.out = nn.Sequential(
            nn.Linear(2 * config.hidden, 2 * config.hidden),
            nn.GELU(),
            nn.Linear(2 * config.hidden, config.width + 1),
        )
        self.direct = nn.Linear(tower_width, config.width, bias=False)
        self.project_sentence = nn.Linear(tower_width, config.width)
        self.bank = Bank(config.bank_size, tower_width, config.neighbours)

    def forward(self, inputs: Batch) -> Batch:
        mask, vector = inputs["token_mask"], inputs["frozen"]
        embeddings = self.tower.embed(inputs["token_ids"].cpu()).to(mask.device)
        embeddings = F.layer_norm(embeddings, embeddings.shape[-1:])
        tokens = self.embed(embeddings)
        states = self.out(torch.cat([run_gru(self.rnn, tokens, mask), tokens], -1))

        membership = (F.one_hot(inputs["word_of_token"]) * mask[..., None]).mT.float()
        shares, word_mask = F.normalize(membership, 1, -1), membership.any(-1)
        states = shares @ states
        words = F.normalize(states[..., 1:] + 0.1 * self.direct(shares @ embeddings), dim=-1)
        weights = F.normalize(states[..., 0].sigmoid() * word_mask, 1, -1)
        # The whole sentence attends to the regions too, which works in every language.
        sentence = F.normalize(self.project_sentence(vector), dim=-1)
        pooled = torch.einsum("bn,bnd->bd", weights, words)
        return {
            "words": words,
            "word_mask": word_mask,
            "weights": weights,
            "vector": vector,
            "sentence": sentence,
            "hubness": self.bank(vector),
            # This is low where the small encoder misreads a text, as with words that it never saw.
            "agreement": F.cosine_similarity(pooled, sentence),
        }


def _gate(values: Tensor, shut_and_open: tuple[float, float]) -> Tensor:
    shut, fully_open = shut_and_open
    return ((values - shut) / (fully_open - shut)).clamp(0, 1)


class FusedScorer(Scorer):
    config_type = FusedScorerConfig
    config: FusedScorerConfig

    def _attended_cosines(self, images: Batch, queries: Tensor) -> Tensor:
        """Return SCAN's cosine of each query with what it attends to.

        This neither scales the regions nor builds their Gram matrix, which are most of the work.
        """
        regions, mask = images["regions"].float(), images["region_mask"][..., None, :]
        scales = 1 / vector_norm(regions, dim=-1).clamp_min(1e-12)[..., None, :]
        similarity = torch.einsum("...kd,...nd->...kn", regions, queries).mT.contiguous() * scales
        logits = self.config.lambda_softmax * similarity
        attention = logits.masked_fill(~mask, -torch.inf).softmax(-1)
        attended = torch.einsum("...nk,...kd->...nd", attention * scales, regions)
        lengths = vector_norm(attended, dim=-1) * vector_norm(queries, dim=-1)
        return (attention * similarity).sum(-1) / lengths.clamp_min(EPSILON)

    def terms(self, images: Batch, texts: Batch) -> dict[str, Tensor]:
        queries = torch.cat([texts["words"], texts["sentence"][..., None, :]], -2)
        cosines = self._attended_cosines(images, queries)
        weights = texts["weights"] * texts["word_mask"]
        understood = _gate(texts["agreement"], self.config.agreement_gate)
        # The bank holds sentences. To a bare noun, nearness to them is the very thing it asks for.
        is_sentence = _gate(texts["word_mask"].sum(-1), self.config.length_gate)
        # Only the excess is gated. Else, among texts, the short ones would all be spared a penalty.
        excess = images["hubness"] - self.config.usual_image_hubness
        return {
            "words": understood * (cosines[..., :-1] * weights).sum(-1) / weights.sum(-1),
            "sentence": cosines[..., -1],
            "image_hubness": -is_sentence * excess,
            "text_hubness": -texts["hubness"],
        }

    def forward(self, images: Batch, texts: Batch) -> Tensor:
        cosine = torch.einsum("...d,...d->...", images["vector"], texts["vector"])
        score = cosine + self.config.offset
        for name, term in self.terms(images, texts).items():
            score = score + getattr(self.config, name) * term
        return score

    def attention(self, images: Batch, texts: Batch) -> Attention:
        # The paper's normalisation over the words is left out, so that one word can attend too.
        form = Form(normalisation="no_norm", lambda_softmax=self.config.lambda_softmax)
        regions = F.normalize(images["regions"].float(), dim=-1)
        masks = images["region_mask"], texts["word_mask"]
        return Attention(stacked_attention(regions, texts["words"], form, *masks).attention)
