"""The global cosine, less hubness, plus what the regions say of each thing."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from crosslens_models.backbones.runtime import Runtime
from crosslens_models.encodings import ImageEncoding, TextEncoding
from crosslens_models.matchers.things import logic
from crosslens_models.matchers.things.boxes import BoxDrawer
from crosslens_models.matchers.things.image_encoder import LEVELS
from crosslens_models.matchers.things.text_match import compare_texts
from crosslens_models.parts import Attention, Config, FoundThing, Scorer
from crosslens_models.tensors import Batch, collate, to_device

SHARP, SOFT = 150.0, 100.0  # Scales of the softmax over regions, for a thing and for the rest.
Priors = tuple[float, float, float, float, float]  # A weight for each of `box_features`.
_SENTENCE_WORDS, _SCENERY_LEEWAY = 6, 1.5
_MOST_BOUND = (
    0.008  # A binding's sign tells a swap. Its size is mostly noise, and would cost recall.
)


class ThingScorerConfig(Config, frozen=True):
    kind: Literal["things"] = "things"
    width: int = 256
    # The weights of the terms that `ThingScorer.terms` gives.
    sentence: float = 0.0
    words: float = 0.0
    binding: float = 0.0
    logic: float = 0.0
    list_logic: float = 0.0
    image_hubness: float = 0.0
    text_hubness: float = 0.0
    # Hubness counts only from here. What lies lower is unlike the banks, which can't judge it.
    least_image_hubness: float = 0.0
    least_text_hubness: float = 0.0
    offset: float = 0.0  # Brings the score to the level of the plain cosine, and changes no order.
    # The logit that a thing is there.
    best_region: float = 0.5
    whole_image: float = 0.0
    bias: float = 0.0
    attribute: float = 0.0
    attribute_bias: float = 0.0
    presence_priors: Priors = (0, 0, 0, 0, 0)
    # The logit that it is one region and not another, for relations.
    place: float = 0.5
    place_priors: Priors = (0, 0, 0, 0, 0)


def box_features(boxes: Tensor, scores: Tensor) -> Tensor:
    """What a region is like whatever is in it: (..., regions, 5)."""
    size = (boxes[..., 2:] - boxes[..., :2]).prod(-1).clamp_min(1e-4).log() / 3
    return torch.stack([scores, scores.sqrt(), size, size**2, (scores == 0).float()], -1)


class Seen(NamedTuple):
    """Of each of a text's rows: (..., rows, regions), or (..., rows) for the logits."""

    cosines: Tensor
    attention: Tensor  # By the thing's head alone, so that its attributes can then be judged there.
    attributes: Tensor
    logits: Tensor


class ThingScorer(Scorer):
    config_type = ThingScorerConfig
    config: ThingScorerConfig
    finds_things = True

    def __init__(self, config: ThingScorerConfig, runtime: Runtime) -> None:
        super().__init__(config, runtime)
        self.drawer = BoxDrawer(config.width)

    def image_batch(self, images: Sequence[ImageEncoding]) -> Batch:
        return collate(images, self.device, also=("boxes", "scores"))

    def text_batch(self, texts: Sequence[TextEncoding]) -> Batch:
        arrays = logic.logic_arrays([text.parsed for text in texts])
        arrays["words_read"] = np.array([len(own.spans) if own.parsed else 0 for own in texts])
        tensors = {
            name: to_device(torch.from_numpy(own), self.device) for name, own in arrays.items()
        }
        return collate(texts, self.device) | tensors

    def _priors(self, images: Batch, weights: Priors) -> Tensor:
        features = box_features(images["boxes"], images["scores"])
        return (features @ features.new_tensor(weights))[..., None, :]

    def look(self, images: Batch, texts: Batch) -> Seen:
        config, vectors = self.config, texts["words"] / LEVELS
        found = torch.einsum(
            "...kd,...nd->...kn", images["regions"].float(), vectors.flatten(-3, -2)
        )
        cosines, heads, contexts = found.mT.unflatten(-2, (-1, 3)).unbind(-2)
        attention, attributes = (SOFT * heads).softmax(-1), cosines - heads
        bias, is_qualified = texts["biases"].unbind(-1)
        best = (SHARP * cosines + self._priors(images, config.presence_priors)).logsumexp(-1)
        logits = (
            config.best_region * best
            + SHARP * (config.whole_image * cosines[..., 0] + contexts[..., 0])
            + config.attribute * SHARP * (attention * attributes).sum(-1)
            + (config.attribute_bias * is_qualified + config.bias + bias)
        )
        return Seen(cosines, attention, attributes, logits)

    def places(self, images: Batch, seen: Seen) -> Tensor:
        """The chance that each row's thing is each region. The description is the whole image."""
        logits = self.config.place * SHARP * seen.cosines
        places = (logits + self._priors(images, self.config.place_priors)).softmax(-1)
        places[..., 0, :] = torch.arange(places.shape[-1], device=places.device) == 0
        return places

    def terms(self, images: Batch, texts: Batch) -> dict[str, Tensor]:
        seen, is_list = self.look(images, texts), texts["is_list"]
        present = logic.all_present(seen.logits, texts["members"])
        meant = logic.all_absent(seen.logits, texts["unwanted"])
        if texts["steps"].shape[-2]:
            centres = (images["boxes"][..., :2] + images["boxes"][..., 2:]) / 2
            places = self.places(images, seen)
            meant = meant + logic.all_in_place(places, centres, texts["ends"], texts["steps"])
        # The bank holds English sentences. To a bare noun, nearness to them is what it asks for.
        config, length = self.config, texts["words_read"]
        is_sentence = ((length - 1) / (_SENTENCE_WORDS - 1)).clamp(0, 1)
        is_qualified = texts["members"].any(-2) & (texts["biases"][..., 1] > 0)
        bound = logic.binding(seen.attention, seen.attributes, is_qualified)
        return {
            "sentence": (SOFT * seen.cosines[..., 0, :]).logsumexp(-1) / SOFT,
            "words": present / SOFT,
            "binding": _MOST_BOUND * (bound / _MOST_BOUND).tanh(),
            "logic": meant * ~is_list,
            "list_logic": (present + meant) * is_list,
            "image_hubness": -is_sentence * (images["hubness"] - config.least_image_hubness).relu(),
            "text_hubness": -(texts["hubness"] - config.least_text_hubness).relu() * (length > 0),
        }

    def rerank(self, images: Batch, texts: Batch) -> tuple[Tensor, Tensor]:
        terms = self.terms(images, texts)
        score = torch.einsum("...d,...d->...", images["vector"], texts["description"])
        for name, term in terms.items():
            score = score + getattr(self.config, name) * term
        return score + self.config.offset, (terms["logic"] + terms["list_logic"]).exp()

    def forward(self, images: Batch, texts: Batch) -> Tensor:
        return self.rerank(images, texts)[0]

    def explain(self, image: ImageEncoding, text: TextEncoding) -> Attention:
        images, texts = self.image_batch([image]), self.text_batch([text])
        seen, things = self.look(images, texts), texts["words"][0, :, 0]
        for_each = (
            own.expand(len(things), *own.shape[1:])
            for own in (images["regions"] / LEVELS, images["boxes"], images["scores"])
        )
        fits = SHARP * seen.cosines[0]
        places, boxes = self.drawer.draw(fits, things, *for_each)
        # The drawer knows only objects. A sky or a beach fits one of the two bands instead.
        is_band = images["scores"][0] == 0
        is_band[0] = False
        of_scenery, scenery = fits.masked_fill(~is_band, -torch.inf).max(1)
        is_taught = texts["words"][0, :, 2].any(1)
        is_scenery = (of_scenery > fits.amax(1) - _SCENERY_LEEWAY) & ~is_taught
        boxes[is_scenery] = images["boxes"][0, scenery[is_scenery]]
        is_scenery[0] = True
        places[is_scenery] = (SOFT * seen.cosines[0, is_scenery]).softmax(-1)
        found_things = list(map(FoundThing, boxes.tolist(), seen.logits[0].sigmoid().tolist()))[1:]
        rows = (
            text.parsed.rows_at(text.spans[:, 0]).tolist() if text.parsed else [0] * len(text.spans)
        )
        return Attention(places[rows].cpu(), found_things=found_things)

    def compare_texts(self, query: TextEncoding, texts: Sequence[TextEncoding]) -> np.ndarray:
        return compare_texts(query, texts)
