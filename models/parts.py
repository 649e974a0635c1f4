"""The four parts of a bundle: detector, image encoder, text encoder and scorer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from PIL import Image
from pydantic import BaseModel
from torch import Tensor, nn

from models.array_cache import ArrayCache
from models.batches import Arrays, Batch
from models.errors import ModelError
from models.runtime import Runtime
from models.text import Span

REGIONS = 36


class Config(BaseModel, frozen=True, extra="forbid"):
    kind: str

    def identity(self) -> dict[str, object]:
        """What goes into the fingerprint. Defaults don't, so a new option changes no old one."""
        return {**self.model_dump(mode="json", exclude_defaults=True), "kind": self.kind}


class Part(nn.Module):
    """Holds the weights that a bundle stores. Frozen hub models are loaded apart, on first use."""

    config_type: ClassVar[type[Config]]

    def __init__(self, config: Config, runtime: Runtime) -> None:
        super().__init__()
        self.config, self.runtime = config, runtime


class Detector(Part):
    # How far an image may be shrunk while it is decoded. None means not at all.
    min_side: ClassVar[int | None] = None

    def use_weights(self, location: str | None) -> None:
        """Say where this machine has the detector's weights, if they aren't in the bundle."""
        if location is not None:
            raise ModelError("This model's detector has its own weights. Drop --detector-weights.")

    def prepare(self) -> None:
        """Load whatever the bundle doesn't hold, so that a fault shows at the start."""

    def detect(self, images: Sequence[Image.Image]) -> list[Arrays]:
        """For each image: `features` (k, d), `boxes` (k, 4) from 0 to 1, and `scores` (k).

        A detector may add a global `vector`, and `labels` (k, 2) of object and attribute numbers.
        """
        raise NotImplementedError

    def label(self, numbers: np.ndarray) -> tuple[str | None, str | None]:
        """The names of one row of `labels`."""
        return None, None


class ImageEncoder(Part):
    # The type that `regions` are stored in. int8 keeps only their direction.
    storage = "float16"

    def forward(self, detections: Batch) -> Batch:
        """Gives the prefilter's unit `vector`, `regions`, and whatever else the scorer needs."""
        raise NotImplementedError


@dataclass(frozen=True)
class Tokens:
    text: str  # As the model sees it.
    ids: list[int]
    spans: list[Span]  # Of each word, in the original text. Markers such as <start> are empty.
    truncated: bool = False
    word_of_token: list[int] | None = None  # Where a word may be several tokens.


class TextEncoder(Part):
    storage = "float16"

    def tokenize(self, text: str) -> Tokens:
        raise NotImplementedError

    def frozen(self) -> tuple[str, Callable[[Sequence[Tokens]], list[np.ndarray]]] | None:
        """The name and the function of the frozen model whose output is worth caching."""
        return None

    def inputs(
        self, texts: Sequence[str], cache: ArrayCache | None = None, run_frozen: bool = True
    ) -> list[Arrays]:
        """What `forward` takes, for each text."""
        tokenized = [self.tokenize(text) for text in texts]
        items = []
        for tokens in tokenized:
            item: Arrays = {
                "token_ids": np.array(tokens.ids, np.int64),
                "spans": np.array(tokens.spans, np.int32),
                "truncated": np.array(tokens.truncated),
            }
            if tokens.word_of_token is not None:
                item["word_of_token"] = np.array(tokens.word_of_token, np.int64)
            items.append(item)
        if run_frozen and (frozen := self.frozen()):
            known: ArrayCache | Arrays = {} if cache is None else cache
            if missing := [tokens for tokens in tokenized if tokens.text not in known]:
                for tokens, output in zip(missing, frozen[1](missing), strict=True):
                    known[tokens.text] = output
            for item, tokens in zip(items, tokenized, strict=True):
                item["frozen"] = known[tokens.text]
        return items

    def forward(self, inputs: Batch) -> Batch:
        """Gives the prefilter's unit `vector`, `words`, `word_mask`, and what the scorer needs."""
        raise NotImplementedError


class Attention(NamedTuple):
    word_to_regions: Tensor  # (..., words, regions)
    region_to_words: Tensor | None = None  # (..., regions, words)


class Scorer(Part):
    """Both methods take batches whose leading dimensions broadcast."""

    @property
    def has_trained_prefilter(self) -> bool:
        return True

    def forward(self, images: Batch, texts: Batch) -> Tensor:
        raise NotImplementedError

    def attention(self, images: Batch, texts: Batch) -> Attention:
        raise NotImplementedError
