"""The sizes of a SigLIP 2 model, from its `config.json` on the hub."""

from functools import cache
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from crosslens_errors import ModelError
from crosslens_models.hub import HubModel


class TowerShape(BaseModel, frozen=True):
    """A config leaves out whatever equals transformers' defaults, so these must equal them too."""

    width: int = Field(768, alias="hidden_size")
    depth: int = Field(12, alias="num_hidden_layers")
    heads: int = Field(12, alias="num_attention_heads")
    epsilon: float = Field(1e-6, alias="layer_norm_eps")


class ImageShape(TowerShape, frozen=True):
    image_size: int = 224
    patch_size: int = 16

    @property
    def grid(self) -> int:
        return self.image_size // self.patch_size


class TextShape(TowerShape, frozen=True):
    positions: int = Field(64, alias="max_position_embeddings")


class _Config(BaseModel):
    model_type: Literal["siglip"]  # NaFlex, which takes any size, is "siglip2".
    vision_config: ImageShape
    text_config: TextShape


@cache
def _config(source: HubModel) -> _Config:
    try:
        return _Config.model_validate_json(source.file("config.json").read_bytes())
    except ValidationError:
        raise ModelError(f"{source.repo} isn't a SigLIP 2 model of a fixed image size.") from None


def image_shape(source: HubModel) -> ImageShape:
    return _config(source).vision_config


def text_shape(source: HubModel) -> TextShape:
    return _config(source).text_config
