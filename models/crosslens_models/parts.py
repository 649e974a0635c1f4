"""The four parts of a bundle: detector, image encoder, text encoder and scorer."""

import hashlib
import json
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from PIL import Image
from pydantic import BaseModel
from torch import Tensor, nn

from crosslens_errors import ModelError
from crosslens_models.array_cache import ArrayCache
from crosslens_models.backbones.runtime import Runtime
from crosslens_models.encodings import Detections, ImageEncoding, TextEncoding, TextInputs
from crosslens_models.tensors import Batch, collate, unbatch
from crosslens_models.text import Span

REGIONS = 36
# What a text is encoded for. A `full` encoding suits every use, and is the one that is stored. A
# `query` scores images as that does, but its global vector is its description's, or an estimate.
# A `literal` one has the whole text's own vector, and may lack its parsing.
Use = Literal["full", "query", "literal"]


class Config(BaseModel, frozen=True, extra="forbid"):
    kind: str

    def identity(self) -> dict[str, object]:
        """Return what is fingerprinted. Defaults aren't, so a new option changes no old hash."""
        return {**self.model_dump(mode="json", exclude_defaults=True), "kind": self.kind}


class Part(nn.Module):
    """Holds the weights that a bundle stores. Frozen hub models are loaded apart, on first use."""

    config_type: ClassVar[type[Config]]
    is_on_siglip: ClassVar[bool] = False

    def __init__(self, config: Config, runtime: Runtime) -> None:
        super().__init__()
        self.config, self.runtime = config, runtime
        self.kind, self.device = config.kind, runtime.device
        self.backend, self.precision = (
            "torch",
            "float32",
        )  # These are its backbone's, if it has one.

    def settings(self) -> dict[str, Any]:
        return self.config.model_dump(mode="json")

    def identity(self) -> dict[str, object]:
        return self.config.identity()


class Detector(Part):
    # An image may be shrunk to this side while it is decoded. With None, it keeps its size.
    min_side: int | None = None

    def use_weights(self, location: str | None) -> None:
        """Say where this machine has the detector's weights, if they aren't in the bundle."""
        if location is not None:
            raise ModelError("This model's detector has its own weights. Drop --detector-weights.")

    def prepare(self) -> None:
        """Load whatever the bundle doesn't hold, so that a fault shows at the start."""

    def shrink(self, image: Image.Image) -> Image.Image:
        """Do the resizing that `detect` would do, on a thread that has time for it."""
        return image

    def detect(self, images: Sequence[Image.Image]) -> list[Detections]:
        raise NotImplementedError

    def start(self, images: Sequence[Image.Image]) -> Sequence[Callable[[], Detections]]:
        """Run at least the backbone. Each result then finishes one image, on any thread."""
        return [partial(copy, found) for found in self.detect(images)]

    def label(self, numbers: np.ndarray) -> tuple[str | None, str | None]:
        """Return the object's and the attribute's name for one row of `labels`."""
        return None, None


class ImageEncoder(Part):
    # The type that `regions` are stored in. int8 keeps only their direction.
    storage = "float16"
    feature_width: int  # The width of the detector's features.

    def forward(self, detections: Batch) -> Batch:
        """Return the prefilter's unit `vector`, `regions`, and whatever else the scorer needs."""
        raise NotImplementedError


@dataclass(frozen=True)
class Tokens:
    text: str  # The text as the model sees it.
    ids: list[int]
    spans: list[Span]  # Each word's span in the original text. Markers such as <start> have none.
    truncated: bool = False
    word_of_token: list[int] | None = None  # Where a word may be several tokens.


class TextEncoder(Part):
    storage = "float16"

    def tokenize(self, text: str) -> Tokens:
        raise NotImplementedError

    def is_common_word(self, word: str) -> bool:
        """Return whether the model knows this word well enough that it needn't be a keyword."""
        return word.isalpha() and len(self.tokenize(word).ids) == len(self.tokenize("a").ids)

    def is_fixed_phrase(self, phrase: str) -> bool:
        """Return whether these words name one thing together, as "hot dog" does."""
        return False

    def frozen(self) -> tuple[str, Callable[[Sequence[Tokens]], list[np.ndarray]]] | None:
        """Return the name and the function of the frozen model, whose output is worth caching."""
        return None

    def inputs(self, texts: Sequence[str], cache: ArrayCache | None = None) -> list[TextInputs]:
        """Tokenize the texts, and run the frozen model on those that the cache lacks."""
        tokenized = [self.tokenize(text) for text in texts]
        known: ArrayCache | dict[str, np.ndarray] = {} if cache is None else cache
        frozen = self.frozen()
        if frozen and (missing := [tokens for tokens in tokenized if tokens.text not in known]):
            for tokens, output in zip(missing, frozen[1](missing), strict=True):
                known[tokens.text] = output
        return [
            TextInputs(
                token_ids=np.array(tokens.ids, np.int64),
                spans=np.array(tokens.spans, np.int32),
                truncated=tokens.truncated,
                word_of_token=np.array(tokens.word_of_token, np.int64)
                if tokens.word_of_token
                else None,
                frozen=known[tokens.text] if frozen else None,
            )
            for tokens in tokenized
        ]

    def forward(self, inputs: Batch) -> Batch:
        """Return the prefilter's unit `vector`, `words`, `word_mask`, and what the scorer needs."""
        raise NotImplementedError

    def encode(self, texts: Sequence[str], cache: ArrayCache | None = None) -> list[TextEncoding]:
        inputs = self.inputs(texts, cache)
        rows: Sequence[dict[str, Any]] = unbatch(self(collate(inputs, self.device)), self.storage)
        return [
            TextEncoding(**row, spans=raw.spans, truncated=raw.truncated, precision=self.precision)
            for row, raw in zip(rows, inputs, strict=True)
        ]

    def encode_for(
        self, use: Use, texts: Sequence[str], cache: ArrayCache | None = None
    ) -> list[TextEncoding]:
        """Encode the texts with no more work than this use needs."""
        return self.encode(texts, cache)

    def literal(self, text: TextEncoding) -> TextEncoding:
        """Return the encoding of the same text as a plain description, without its parsing."""
        return text


class FoundThing(NamedTuple):
    box: list[float]
    chance: float


class Attention(NamedTuple):
    word_to_regions: Tensor  # (..., words, regions)
    region_to_words: Tensor | None = None  # (..., regions, words)
    found_things: list[FoundThing] | None = None  # One for each thing of the parsed query.


class PairScores(NamedTuple):
    """A score and log probabilities, which keep their precision near 1. See `RerankScores`."""

    scores: Tensor  # (...)
    log_nouns: Tensor  # (..., things)
    log_attributes: Tensor  # (..., things)
    log_relations: Tensor  # (...)


class Scorer(Part):
    """Scores images against texts. The leading dimensions of the two batches broadcast."""

    finds_things: ClassVar[bool] = False  # Then it also compares texts, and has a region index.

    @property
    def has_trained_prefilter(self) -> bool:
        return True

    def set_weights(self, **weights: object) -> None:
        self.config = self.config.model_copy(update=weights)

    def image_batch(self, images: Sequence[ImageEncoding]) -> Batch:
        return collate(images, self.device)

    def text_batch(self, texts: Sequence[TextEncoding]) -> Batch:
        return collate(texts, self.device)

    def forward(self, images: Batch, texts: Batch) -> Tensor:
        raise NotImplementedError

    def rerank(self, images: Batch, texts: Batch) -> PairScores:
        scores = self(images, texts)
        no_things = scores.new_zeros(*scores.shape, 0)
        return PairScores(scores, no_things, no_things, scores.new_zeros(scores.shape))

    def attention(self, images: Batch, texts: Batch) -> Attention:
        raise NotImplementedError

    def explain(self, image: ImageEncoding, text: TextEncoding) -> Attention:
        """Return the attention of one pair, on the CPU."""
        batched = self.attention(self.image_batch([image]), self.text_batch([text]))
        from_regions = None if batched.region_to_words is None else batched.region_to_words[0].cpu()
        return Attention(batched.word_to_regions[0].cpu(), from_regions)

    def compare_texts(self, query: TextEncoding, texts: Sequence[TextEncoding]) -> np.ndarray:
        raise NotImplementedError


def fingerprint(*parts: Part) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(json.dumps(part.identity(), sort_keys=True).encode())
        for name, tensor in sorted(part.state_dict().items()):
            digest.update(name.encode() + tensor.cpu().numpy().tobytes())
    return digest.hexdigest()[:16]
