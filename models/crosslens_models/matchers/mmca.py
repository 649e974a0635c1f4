"""Multi-modality cross attention (Wei et al., CVPR 2020): i_0 . c_0 + alpha (i_1 . c_1)."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from crosslens_errors import require_extra
from crosslens_models.backbones.runtime import Runtime
from crosslens_models.hub import BERT, HubModel
from crosslens_models.parts import Attention, Config, ImageEncoder, Scorer, TextEncoder, Tokens
from crosslens_models.tensors import Batch, masked_mean
from crosslens_models.text import normalise

if TYPE_CHECKING:
    from tokenizers import Tokenizer

BERT_WIDTH = 768


class MmcaRegionsConfig(Config, frozen=True):
    kind: Literal["mmca"] = "mmca"
    feature_width: int = 2048
    width: int = 256
    heads: int = 16
    shared_projection: bool = True  # If false, cross attention has its own projection.


class MmcaWordsConfig(Config, frozen=True):
    kind: Literal["mmca"] = "mmca"
    bert: HubModel = BERT
    bert_layers: int = 12
    width: int = 256
    filters: int = 256
    max_tokens: int = 128


class MmcaScorerConfig(Config, frozen=True):
    kind: Literal["mmca"] = "mmca"
    width: int = 256
    heads: int = 16
    filters: int = 256
    alpha: float = 0.2


@cache
def _load_bert(source: HubModel, layers: int, device: torch.device) -> nn.Module:
    from transformers import BertModel, logging

    source.file("config.json")
    folder = source.file("model.safetensors").parent
    logging.set_verbosity_error()  # It would list the layers that are left out on purpose.
    bert = BertModel.from_pretrained(folder, num_hidden_layers=layers, add_pooling_layer=False)
    return bert.to(device).eval()


def _transformer_unit(width: int, heads: int) -> nn.TransformerEncoderLayer:
    return nn.TransformerEncoderLayer(width, heads, 2 * width, dropout=0.0, batch_first=True)


class PhraseConvolutions(nn.Module):
    """Convolutions of widths 1, 2 and 3, max-pooled over the positions, then a linear layer."""

    def __init__(self, in_width: int, filters: int, out_width: int) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(nn.Conv1d(in_width, filters, size) for size in (1, 2, 3))
        self.out = nn.Linear(3 * filters, out_width)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        padding = ~mask[:, None]
        sequence = states.mT.masked_fill(padding, 0)
        pooled = [
            convolution(F.pad(sequence, (0, extra))).masked_fill(padding, -torch.inf).amax(-1)
            for extra, convolution in enumerate(self.convolutions)
        ]
        return F.normalize(self.out(torch.cat(pooled, -1).relu()), dim=-1)


class MmcaRegions(ImageEncoder):
    config_type = MmcaRegionsConfig

    def __init__(self, config: MmcaRegionsConfig, runtime: Runtime) -> None:
        super().__init__(config, runtime)
        self.feature_width = config.feature_width
        self.project = nn.Linear(config.feature_width, config.width)
        self.unit = _transformer_unit(config.width, config.heads)
        self.cross_project = (
            None if config.shared_projection else nn.Linear(config.feature_width, config.width)
        )

    def forward(self, detections: Batch) -> Batch:
        regions, mask = self.project(detections["features"]), detections["region_mask"]
        i_0 = masked_mean(self.unit(regions, src_key_padding_mask=~mask), mask)
        if self.cross_project is not None:
            regions = self.cross_project(detections["features"])
        return {"vector": F.normalize(i_0, dim=-1), "regions": regions, "region_mask": mask}


class MmcaWords(TextEncoder):
    config_type = MmcaWordsConfig
    config: MmcaWordsConfig

    def __init__(self, config: MmcaWordsConfig, runtime: Runtime) -> None:
        super().__init__(config, runtime)
        for module in ("tokenizers", "transformers"):
            require_extra("papers", module, "An MMCA model")
        self.dropout = nn.Dropout(0.1)
        self.convolutions = PhraseConvolutions(BERT_WIDTH, config.filters, config.width)
        self.project = nn.Linear(BERT_WIDTH, config.width)

    @cached_property
    def tokenizer(self) -> "Tokenizer":
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(self.config.bert.file("tokenizer.json")))
        tokenizer.enable_truncation(self.config.max_tokens)
        return tokenizer

    def tokenize(self, text: str) -> Tokens:
        normal = normalise(text)
        encoded = self.tokenizer.encode(normal.text)
        spans = [normal.original_span(a, b) if a < b else (0, 0) for a, b in encoded.offsets]
        return Tokens(normal.text, encoded.ids, spans, truncated=bool(encoded.overflowing))

    def frozen(self) -> tuple[str, Callable[[Sequence[Tokens]], list[np.ndarray]]]:
        config = self.config
        return f"bert-{config.bert.tag}-{config.bert_layers}-{config.max_tokens}", self._states

    @torch.no_grad()
    def _states(self, texts: Sequence[Tokens]) -> list[np.ndarray]:
        bert = _load_bert(self.config.bert, self.config.bert_layers, self.device)
        ids = pad_sequence([torch.tensor(tokens.ids) for tokens in texts], batch_first=True)
        lengths = torch.tensor([len(tokens.ids) for tokens in texts])
        mask = torch.arange(ids.shape[1]) < lengths[:, None]
        states = bert(ids.to(self.device), mask.to(self.device)).last_hidden_state
        return [row[:n] for row, n in zip(states.half().cpu().numpy(), lengths, strict=True)]

    def forward(self, inputs: Batch) -> Batch:
        states, mask = self.dropout(inputs["frozen"]), inputs["token_mask"]
        c_0 = self.convolutions(states, mask)
        return {"vector": c_0, "words": self.project(states), "word_mask": mask}


class MmcaScorer(Scorer):
    config_type = MmcaScorerConfig
    config: MmcaScorerConfig

    def __init__(self, config: MmcaScorerConfig, runtime: Runtime) -> None:
        super().__init__(config, runtime)
        self.unit = _transformer_unit(config.width, config.heads)
        self.convolutions = PhraseConvolutions(config.width, config.filters, config.width)

    @staticmethod
    def _stacked(images: Batch, texts: Batch) -> tuple[Tensor, Tensor, torch.Size, int]:
        """Return each pair's regions and words as one sequence, with the pairs flattened."""
        pairs = torch.broadcast_shapes(images["vector"].shape, texts["vector"].shape)[:-1]
        states = [part.expand(*pairs, -1, -1) for part in (images["regions"], texts["words"])]
        masks = [part.expand(*pairs, -1) for part in (images["region_mask"], texts["word_mask"])]
        sequence, mask = torch.cat(states, -2).flatten(0, -3), torch.cat(masks, -1).flatten(0, -2)
        return sequence, mask, pairs, states[0].shape[-2]

    def image_alone(self, images: Batch) -> Tensor:
        """Return i_1 of each image, with no words to attend to."""
        mask = images["region_mask"]
        states = self.unit(images["regions"], src_key_padding_mask=~mask)
        return F.normalize(masked_mean(states, mask), dim=-1)

    def text_alone(self, texts: Batch) -> Tensor:
        """Return c_1 of each text, with no regions to attend to."""
        mask = texts["word_mask"]
        return self.convolutions(self.unit(texts["words"], src_key_padding_mask=~mask), mask)

    def cross_term(self, images: Batch, texts: Batch) -> Tensor:
        """Return i_1 . c_1 of each pair."""
        sequence, mask, pairs, k = self._stacked(images, texts)
        joint = self.unit(sequence, src_key_padding_mask=~mask)
        i_1 = F.normalize(masked_mean(joint[:, :k], mask[:, :k]), dim=-1)
        c_1 = self.convolutions(joint[:, k:], mask[:, k:])
        return (i_1 * c_1).sum(-1).view(pairs)

    def forward(self, images: Batch, texts: Batch) -> Tensor:
        self_score = (images["vector"] * texts["vector"]).sum(-1)
        return self_score + self.config.alpha * self.cross_term(images, texts)

    def attention(self, images: Batch, texts: Batch) -> Attention:
        sequence, mask, pairs, k = self._stacked(images, texts)
        _, weights = self.unit.self_attn(sequence, sequence, sequence, key_padding_mask=~mask)
        weights = weights.unflatten(0, pairs)
        return Attention(
            F.normalize(weights[..., k:, :k], 1, -1), F.normalize(weights[..., :k, k:], 1, -1)
        )
