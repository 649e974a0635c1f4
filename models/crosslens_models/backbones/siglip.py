"""The frozen SigLIP 2 towers, of any size, and their tokenizer.

They are written out here, and tested against transformers, because Crosslens needs what that
library doesn't offer: pooling inside a box, a choice of back end, and a token table that stays on
disk.
"""

from collections.abc import Sequence
from functools import cache
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from safetensors import safe_open
from sentencepiece import SentencePieceProcessor
from torch import Tensor, nn

from crosslens_models.backbones.runtime import Runtime
from crosslens_models.backbones.siglip_config import TowerShape, image_shape, text_shape
from crosslens_models.backbones.trunk import Affine, Layer, Side, TrunkSpec
from crosslens_models.hub import HubModel
from crosslens_models.tensors import finite, to_device
from crosslens_models.text import Span

# These are in the order of `Layer`'s fields.
_LAYER_NAMES = (
    "layer_norm1",
    *(f"self_attn.{name}_proj" for name in ("q", "k", "v", "out")),
    *("layer_norm2", "mlp.fc1", "mlp.fc2"),
)
_HAS_WIDE_ONEDNN = (
    torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
)


class Checkpoint:
    """Builds frozen layers from the memory-mapped weights under one prefix."""

    def __init__(self, source: HubModel, prefix: str, shape: TowerShape) -> None:
        self._file = safe_open(source.file("model.safetensors"), "pt")
        self._source, self._prefix, self._shape = source, prefix, shape

    def __getitem__(self, name: str) -> Tensor:
        return self._file.get_tensor(self._prefix + name)

    def parameter(self, name: str) -> nn.Parameter:
        return nn.Parameter(self[name], False)

    def linear(self, name: str, kind: type[nn.Linear] = nn.Linear) -> nn.Linear:
        weight = self.parameter(f"{name}.weight")
        layer = kind(weight.shape[1], weight.shape[0], device="meta")
        layer.weight, layer.bias = weight, self.parameter(f"{name}.bias")
        return layer

    def norm(self, name: str) -> nn.LayerNorm:
        layer = nn.LayerNorm(self._shape.width, self._shape.epsilon)
        layer.weight, layer.bias = self.parameter(f"{name}.weight"), self.parameter(f"{name}.bias")
        return layer

    def trunk(self, side: Side, tokens: int) -> TrunkSpec:
        # The layers get a mapping of their own, which goes once a back end has copied them.
        file = Checkpoint(self._source, self._prefix, self._shape)

        def layer(index: int) -> Layer:
            names = (f"encoder.layers.{index}.{name}" for name in _LAYER_NAMES)
            return Layer(*(Affine(file[f"{name}.weight"], file[f"{name}.bias"]) for name in names))

        # The path names the very commit, even where the revision is a branch.
        name = str(self._source.file("model.safetensors").resolve())
        sizes = self._shape.model_dump(include={"width", "heads", "depth", "epsilon"})
        return TrunkSpec(name, side, tokens, layer=layer, **sizes)

    def mlp(self, name: str) -> nn.Sequential:
        return nn.Sequential(
            self.linear(f"{name}.fc1", _Linear),
            nn.GELU("tanh"),
            self.linear(f"{name}.fc2", _Linear),
        )


def _linear(inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Use oneDNN on a CPU with AVX-512, since torch's default takes twice as long on AMD's."""
    if inputs.is_cpu and _HAS_WIDE_ONEDNN:
        return F.linear(inputs.to_mkldnn(), weight, bias).to_dense()
    return F.linear(inputs, weight, bias)


class _Linear(nn.Linear):
    def forward(self, inputs: Tensor) -> Tensor:
        return _linear(inputs, self.weight, self.bias)


def squash(image: Image.Image, side: int) -> Image.Image:
    """Resize an image to a square, as in SigLIP's training."""
    return image.resize((side, side), Image.Resampling.BILINEAR)


def to_pixels(images: Sequence[Image.Image], side: int, device: torch.device) -> Tensor:
    """Return (batch, 3, side, side) from -1 to 1."""
    stacked = np.stack([np.asarray(squash(image, side)) for image in images])
    return to_device(torch.from_numpy(stacked), device).permute(0, 3, 1, 2) / 127.5 - 1


def patch_coverage(boxes: Tensor, grid: int) -> Tensor:
    """Return the share of each patch in each box: (..., 4) from 0 to 1 -> (..., patches)."""
    starts = torch.arange(grid, device=boxes.device)
    low, high = (boxes[..., None] * grid).split(2, dim=-2)
    across, down = (high.minimum(starts + 1) - low.maximum(starts)).clamp_min(0).unbind(-2)
    return (down[..., :, None] * across[..., None, :]).flatten(-2)


class ImageTower(nn.Module):
    def __init__(self, source: HubModel, runtime: Runtime) -> None:
        super().__init__()
        self.shape = shape = image_shape(source)
        self._runtime = runtime
        weights = Checkpoint(source, "vision_model.", shape)
        self.patch_weight = weights.parameter("embeddings.patch_embedding.weight")
        self.patch_bias = weights.parameter("embeddings.patch_embedding.bias")
        self.positions = weights.parameter("embeddings.position_embedding.weight")
        self.trunk = runtime.trunk(source, weights.trunk("images", shape.grid**2))
        self.norm = weights.norm("post_layernorm")

        # The pooling head has one fixed query, so its logits are one small linear map.
        query_weight, key_weight, value_weight = weights["head.attention.in_proj_weight"].chunk(3)
        query_bias, _, value_bias = weights["head.attention.in_proj_bias"].chunk(3)
        query = F.linear(weights["head.probe"].flatten(), query_weight, query_bias)
        query = query.view(shape.heads, -1)
        folded = torch.einsum("hd,hdw->hw", query, key_weight.view(shape.heads, -1, shape.width))
        self.pool_logits = nn.Parameter(folded / query.shape[1] ** 0.5, False)
        self.pool_values = _Linear(shape.width, shape.width).requires_grad_(False)
        self.pool_values.load_state_dict({"weight": value_weight, "bias": value_bias})
        self.pool_out = weights.linear("head.attention.out_proj", _Linear)
        self.pool_norm = weights.norm("head.layernorm")
        self.pool_mlp = weights.mlp("head.mlp")
        self.to(runtime.device)

    def forward(self, pixels: Tensor) -> Tensor:
        """(batch, 3, side, side) -> patch features (batch, patches, width), in float32."""
        side = self.shape.patch_size
        squares = pixels.unfold(2, side, side).unfold(3, side, side).permute(0, 2, 3, 1, 4, 5)
        squares = squares.flatten(3).flatten(1, 2)
        # This equals a convolution, which would lay its weights out again at every call.
        weight, bias = self.patch_weight.flatten(1), self.patch_bias
        parts = squares.split(self._runtime.torch_batch(len(squares)))
        states = torch.cat([_linear(part, weight, bias) for part in parts])
        return finite(self.norm(self.trunk(states + self.positions)))

    def pool(self, patches: Tensor, boxes: Tensor) -> Tensor:
        """Run SigLIP's attention pooling inside each box, so that regions lie in the texts' space.

        Patches and boxes (batch, n, 4) -> unit vectors (batch, n, width). The box
        of the whole image gives SigLIP's global vector.
        """
        patches = patches.to(self.positions)
        logits = F.linear(patches, self.pool_logits).transpose(1, 2).float()
        inside = patch_coverage(boxes, self.shape.grid).clamp_min(1e-30).log()
        attention = (logits[:, :, None] + inside[:, None]).softmax(-1).to(patches)
        values = self.pool_values(patches).unflatten(-1, (self.shape.heads, -1)).transpose(1, 2)
        pooled = self.pool_out((attention @ values).transpose(1, 2).flatten(2))
        return F.normalize((pooled + self.pool_mlp(self.pool_norm(pooled))).float(), dim=-1)


class Pieces(NamedTuple):
    ids: list[int]
    spans: list[Span]  # The bytes of a rare character are several pieces, which share its span.


class SiglipTokenizer:
    """Uses SentencePiece, which loads many times faster than `tokenizer.json` does."""

    def __init__(self, source: HubModel, positions: int) -> None:
        proto = source.file("tokenizer.model").read_bytes()
        self._model, self._positions = SentencePieceProcessor(model_proto=proto), positions

    def ids(self, text: str) -> list[int]:
        """Return as many tokens as fit before the end marker."""
        return self._model.encode(text)[: self._positions - 1]

    def pieces(self, text: str) -> Pieces:
        ids, spans, start, bytes_seen = self.ids(text), [], 0, 0
        for token in ids:
            if self._model.is_byte(token):
                spans.append((start, start + 1))
                bytes_seen = (bytes_seen + 1) % len(text[start].encode())
            else:
                spans.append((start, start + len(self._model.id_to_piece(token))))
            start = start if bytes_seen else spans[-1][1]
        return Pieces(ids, spans)

    def padded(self, text: str) -> list[int]:
        """Pad to the full length. The tower computes in its padding too, so it needs all of it."""
        ids = [*self.ids(text), self._model.eos_id()]
        return ids + [self._model.pad_id()] * (self._positions - len(ids))


class TextTower(nn.Module):
    def __init__(self, source: HubModel, runtime: Runtime) -> None:
        super().__init__()
        shape = text_shape(source)
        weights = Checkpoint(source, "text_model.", shape)
        # This is no parameter, so its 786 MB stay memory-mapped and only the rows in use are read.
        self.token_table = weights["embeddings.token_embedding.weight"]
        self.positions = weights.parameter("embeddings.position_embedding.weight")
        self.trunk = runtime.trunk(source, weights.trunk("texts", shape.positions))
        self.norm = weights.norm("final_layer_norm")
        self.head = weights.linear("head")
        self.tokenizer = SiglipTokenizer(source, shape.positions)
        self.to(runtime.device)

    def forward(self, token_ids: Tensor) -> Tensor:
        """(batch, 64) on the CPU -> unit vectors (batch, width), in float32."""
        tokens = to_device(self.token_table[token_ids], self.positions.device)
        states = tokens.to(self.positions) + self.positions
        return finite(F.normalize(self.head(self.norm(self.trunk(states)[:, -1])), dim=-1))

    def tokenize(self, text: str) -> Pieces:
        return self.tokenizer.pieces(text)

    def embed(self, token_ids: Tensor) -> Tensor:
        return self.token_table[token_ids]

    def embed_words(self, words: Sequence[str]) -> Tensor:
        """Return the mean embedding of each word's tokens, as they are after a space."""
        ids = [self.tokenizer.ids(f" {word}") for word in words]
        starts = torch.tensor([0, *accumulate(map(len, ids[:-1]))])
        return F.embedding_bag(torch.tensor(list(chain(*ids))), self.token_table, starts)

    def encode(self, texts: Sequence[str]) -> Tensor:
        """Return the global vectors of lower-case texts."""
        return self(torch.tensor([self.tokenizer.padded(text) for text in texts]))


# All the bundles of a process share their towers.
image_tower, text_tower = cache(ImageTower), cache(TextTower)
