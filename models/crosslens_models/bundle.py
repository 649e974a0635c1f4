"""A bundle is a whole model: a detector, an encoder for each side, and a scorer."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from more_itertools import sliced
from PIL import Image
from torch import Tensor, nn

from crosslens_errors import InputError
from crosslens_models.array_cache import ArrayCache
from crosslens_models.backbones.preemption import allow_preemption
from crosslens_models.backbones.trunk import Side
from crosslens_models.encodings import Detections, ImageEncoding, TextEncoding
from crosslens_models.parts import (
    Attention,
    Detector,
    ImageEncoder,
    PairScores,
    Part,
    Scorer,
    TextEncoder,
    Use,
    fingerprint,
)
from crosslens_models.relevance import Curve, Pairing
from crosslens_models.tensors import all_pairs, collate, unbatch

_PAIRS_AT_ONCE = 512  # Bounds the memory of one scoring step.


class RerankScores(NamedTuple):
    """A score and probabilities for each pair. A text's things are in the order of its parsing."""

    scores: np.ndarray  # (images, texts)
    nouns: np.ndarray  # (images, texts, things): the thing's noun is seen.
    attributes: np.ndarray  # (images, texts, things): its attributes hold, given the noun.
    relations: np.ndarray  # (images, texts): all the text's relations hold.

    def of_text(self, column: int) -> "RerankScores":
        """Return one text's values, without the dimension of the texts."""
        return RerankScores(*(values[:, column] for values in self))


class Bundle(nn.Module):
    def __init__(
        self,
        name: str,
        detector: Detector,
        image_encoder: ImageEncoder,
        text_encoder: TextEncoder,
        scorer: Scorer,
        relevance: dict[Pairing, Curve] | None = None,
    ) -> None:
        super().__init__()
        self.name, self.relevance = name, relevance or {}
        self.runtime, self.device = scorer.runtime, scorer.device
        self.detector, self.image_encoder = detector, image_encoder
        self.text_encoder, self.scorer = text_encoder, scorer
        self.eval()

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        """Vectors are stored under `image` and `text`, so a new scorer re-encodes nothing."""
        return {
            "image": fingerprint(self.detector, self.image_encoder),
            "text": fingerprint(self.text_encoder),
            "scorer": fingerprint(self.scorer),
        }

    @property
    def kinds(self) -> dict[str, str]:
        return {"detector": self.detector.kind, "scorer": self.scorer.kind}

    @property
    def precisions(self) -> dict[str, str]:
        """The precisions in use, which may differ from the one that was asked for."""
        return {"images": self.detector.precision, "texts": self.text_encoder.precision}

    @property
    def backends(self) -> dict[str, str]:
        return {"images": self.detector.backend, "texts": self.text_encoder.backend}

    @property
    def sides_on_siglip(self) -> list[Side]:
        """The sides that use a SigLIP tower. Only they can run in less than float32."""
        parts: dict[Side, Part] = {"images": self.detector, "texts": self.text_encoder}
        return [side for side, part in parts.items() if part.is_on_siglip]

    @property
    def min_side(self) -> int | None:
        return self.detector.min_side

    @property
    def has_trained_prefilter(self) -> bool:
        return self.scorer.has_trained_prefilter

    @property
    def finds_things(self) -> bool:
        return self.scorer.finds_things

    def curve(self, pairing: Pairing) -> Curve | None:
        return self.relevance.get(pairing)

    def label(self, numbers: np.ndarray) -> tuple[str | None, str | None]:
        return self.detector.label(numbers)

    def use_detector_weights(self, location: str | None) -> None:
        self.detector.use_weights(location)

    def prepare_detector(self) -> None:
        self.detector.prepare()

    @torch.no_grad()
    def encode_images(self, images: Sequence[Image.Image]) -> list[ImageEncoding]:
        parts = sliced(self.detector.detect(images), self.runtime.torch_batch(len(images)))
        return [encoding for part in parts for encoding in self.encode_detections(part)]

    @torch.no_grad()
    def start_images(self, images: Sequence[Image.Image]) -> list[Callable[[], ImageEncoding]]:
        """Run the backbone. Each result then finishes one image, on any thread."""

        @torch.no_grad()
        def finish(detect: Callable[[], Detections]) -> ImageEncoding:
            return self.encode_detections([detect()])[0]

        return [partial(finish, detect) for detect in self.detector.start(images)]

    @torch.no_grad()
    def encode_detections(self, detections: Sequence[Detections]) -> list[ImageEncoding]:
        encoder, precision = self.image_encoder, self.detector.precision
        for width in {image.features.shape[1] for image in detections} - {encoder.feature_width}:
            raise InputError(
                f"The regions have {width} features, and the model {self.name!r} takes "
                f"{encoder.feature_width}. Use a model that was trained on this detector's "
                "features."
            )
        rows = unbatch(encoder(collate(detections, encoder.device)), encoder.storage)
        return [
            ImageEncoding(
                **row, boxes=raw.boxes, scores=raw.scores, labels=raw.labels, precision=precision
            )
            for row, raw in zip(rows, detections, strict=True)
        ]

    @torch.no_grad()
    def encode_texts(
        self, texts: Sequence[str], cache: ArrayCache | None = None, use: Use = "full"
    ) -> list[TextEncoding]:
        return self.text_encoder.encode_for(use, texts, cache)

    def is_common_word(self, word: str) -> bool:
        return self.text_encoder.is_common_word(word)

    def is_fixed_phrase(self, phrase: str) -> bool:
        return self.text_encoder.is_fixed_phrase(phrase)

    def literal(self, text: TextEncoding) -> TextEncoding:
        return self.text_encoder.literal(text)

    @torch.no_grad()
    def rerank(
        self, images: Sequence[ImageEncoding], texts: Sequence[TextEncoding]
    ) -> RerankScores:
        """Score every image against every text."""
        scorer, rows = self.scorer, []
        things = max(len(text.parsed.things) if text.parsed else 0 for text in texts)

        def packed(pairs: PairScores) -> Tensor:
            scores, *of_things, relations = pairs
            padded = (F.pad(values, (0, things - values.shape[-1])) for values in of_things)
            return torch.cat([scores[..., None], relations[..., None], *padded], -1)

        for chunk in sliced(images, _PAIRS_AT_ONCE):
            image_batch = scorer.image_batch(chunk)
            blocks = []
            for part in sliced(texts, _PAIRS_AT_ONCE // len(chunk)):
                allow_preemption()
                blocks.append(
                    packed(scorer.rerank(*all_pairs(image_batch, scorer.text_batch(part))))
                )
            rows.append(torch.cat(blocks, 1))
        values = torch.cat(rows).cpu().numpy()
        relations, nouns, attributes = np.split(
            np.exp(values[..., 1:], dtype=float), [1, 1 + things], -1
        )
        return RerankScores(values[..., 0], nouns, attributes, relations[..., 0])

    def score(self, images: Sequence[ImageEncoding], texts: Sequence[TextEncoding]) -> np.ndarray:
        return self.rerank(images, texts).scores

    def compare_texts(self, query: TextEncoding, texts: Sequence[TextEncoding]) -> np.ndarray:
        return self.scorer.compare_texts(query, texts)

    @torch.no_grad()
    def attention(self, image: ImageEncoding, text: TextEncoding) -> Attention:
        return self.scorer.explain(image, text)
