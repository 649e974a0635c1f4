"""Scores a pair by its global cosine, less hubness, plus what the regions show of each thing."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from crosslens_models.backbones.runtime import Runtime
from crosslens_models.detectors.siglip_rcnn import FIXED_BOXES
from crosslens_models.encodings import ImageEncoding, TextEncoding
from crosslens_models.language.parsed_query import ParsedQuery
from crosslens_models.matchers.things import logic
from crosslens_models.matchers.things.boxes import BoxRefiner
from crosslens_models.matchers.things.image_encoder import INT8_SCALE
from crosslens_models.matchers.things.rivals import AttributeTable, RivalTable
from crosslens_models.matchers.things.text_match import compare_texts
from crosslens_models.parts import Attention, Config, FoundThing, PairScores, Scorer
from crosslens_models.tensors import Batch, collate, to_device

# These are the scales of the softmax over regions, for a thing and for the rest.
THING_SCALE, SOFT = 150.0, 100.0
Priors = tuple[float, float, float, float, float]  # A weight for each of `box_features`.
_UNTAUGHT_TRUST = 0.3  # The box refiner knows whole objects, and would take a person for a face.
_SENTENCE_WORDS, _SCENERY_LEEWAY = 6, 1.5
# A binding's sign shows swapped attributes. Its size is mostly noise, and would cost recall.
_MAX_BINDING = 0.008
_IMAGES_IN_CACHE = 40  # So many images' regions stay in the CPU's cache as floats.


class ThingScorerConfig(Config, frozen=True):
    kind: Literal["things"] = "things"
    width: int = 256
    rival_words: int = 0  # These two are the text encoder's.
    attributes: str = ""
    # The weights of the terms that `ThingScorer.terms` gives.
    sentence: float = 0.0
    words: float = 0.0
    binding: float = 0.0
    logic: float = 0.0
    list_logic: float = 0.0
    image_hubness: float = 0.0
    text_hubness: float = 0.0
    # Hubness counts only above these. Lower values come from items that are unlike the banks.
    least_image_hubness: float = 0.0
    least_text_hubness: float = 0.0
    offset: float = 0.0  # Brings the score to the level of the plain cosine, and changes no order.
    # These make the logit that a noun is present. The priors hold only for taught names.
    best_region: float = 0.5
    whole_image: float = 0.0
    rivals: float = 0.0
    bias: float = 0.0
    presence_priors: Priors = (0, 0, 0, 0, 0)
    # These make the logits that an attribute beats its rivals, and an adjective its bare noun.
    attribute: float = 0.0
    attribute_bias: float = 0.0
    adjective: float = 0.0
    adjective_bias: float = 0.0
    # These make the logit that a thing is one region and not another, for relations.
    place: float = 0.5
    place_priors: Priors = (0, 0, 0, 0, 0)


def box_features(boxes: Tensor, scores: Tensor) -> Tensor:
    """Return the features (..., regions, 5) of each region's size and objectness."""
    size = (boxes[..., 2:] - boxes[..., :2]).prod(-1).clamp_min(1e-4).log() / 3
    return torch.stack([scores, scores.sqrt(), size, size**2, (scores == 0).float()], -1)


def region_cosines(regions: Tensor, vectors: Tensor) -> Tensor:
    """Vectors (..., rows, n, width) -> their cosines (..., rows, n, regions)."""
    flat = vectors.flatten(-3, -2) / INT8_SCALE
    if flat.shape[:-2].numel() == 1:  # For one text, this takes half of einsum's time on a CPU.
        products = F.linear(regions.float(), flat.flatten(0, -2))
    else:
        products = torch.einsum("...kd,...nd->...kn", regions.float(), flat)
    return products.mT.unflatten(-2, vectors.shape[-3:-1])


def attend(regions: Tensor, vectors: Tensor) -> tuple[Tensor, Tensor]:
    """Return `region_cosines`, and the regions (..., rows, width) under each noun's attention.

    The last of a row's vectors is its noun's.
    """
    is_for_every_image = vectors.dim() == regions.dim() + 1 and len(vectors) == 1
    if is_for_every_image and regions.is_cpu and len(regions) > _IMAGES_IN_CACHE:
        blocks = [attend(block, vectors) for block in regions.split(_IMAGES_IN_CACHE)]
        cosines, attended = map(torch.cat, zip(*blocks, strict=True))
        return cosines, attended
    cosines = region_cosines(regions := regions.float(), vectors)
    return cosines, (SOFT * cosines[..., -1, :]).softmax(-1) @ regions


class RegionMatch(NamedTuple):
    """How a text's rows match the regions: (..., rows, regions), and (..., rows) for the logits."""

    cosines: Tensor
    attention: Tensor  # It uses only the thing's head, so that the attributes are scored there.
    attributes: Tensor
    logits: Tensor  # This is for the whole thing, and the next two are its factors.
    log_nouns: Tensor
    log_attributes: Tensor


class Evidence(NamedTuple):
    """What the regions show of each row, as (..., rows), or (..., rows, kinds) for attributes."""

    best_region: Tensor
    whole_image: Tensor
    rivals: Tensor
    adjectives: Tensor
    attributes: Tensor
    has_attributes: Tensor


class ThingScorer(Scorer):
    config_type = ThingScorerConfig
    config: ThingScorerConfig
    finds_things = True

    def __init__(self, config: ThingScorerConfig, runtime: Runtime) -> None:
        super().__init__(config, runtime)
        self.drawer = BoxRefiner(config.width)
        if config.rival_words:
            self.rival_table = RivalTable(config.rival_words, config.width)
            self.attribute_table = AttributeTable(config.attributes, config.width)

    def image_batch(self, images: Sequence[ImageEncoding]) -> Batch:
        return collate(images, self.device, also=("boxes", "scores"))

    def text_batch(self, texts: Sequence[TextEncoding]) -> Batch:
        arrays = logic.logic_arrays([text.parsed for text in texts])
        is_english = [bool(text.parsed and text.parsed.is_english) for text in texts]
        arrays["english_words"] = np.array([len(text.spans) for text in texts]) * is_english
        batch = collate(texts, self.device)
        if not any(text.attributes is None or text.attributes.any() for text in texts):
            batch["attributes"] = batch["attributes"][..., :0]  # Then none is scored.
        tensors = {name: to_device(torch.from_numpy(a), self.device) for name, a in arrays.items()}
        return batch | tensors

    def _priors(self, images: Batch, weights: Priors) -> Tensor:
        features = box_features(images["boxes"], images["scores"])
        return (features @ to_device(torch.tensor(weights).float(), features.device))[..., None, :]

    def evidence(self, images: Batch, texts: Batch, nouns: Tensor, attended: Tensor) -> Evidence:
        """The last two come from `attend`. Rivals meet the nouns where those fit best."""
        attended, fits = attended * (THING_SCALE / INT8_SCALE), THING_SCALE * nouns
        priors = texts["biases"][..., 3:] * self._priors(images, self.config.presence_priors)
        roles, of_no_kind = texts["attributes"], (attended[..., :0],) * 2
        return Evidence(
            (fits + priors).logsumexp(-1),
            fits[..., 0],
            self.rival_table(attended, texts["rivals"]),
            (attended * texts["words"][..., 2, :]).sum(-1),
            *(self.attribute_table.margins(attended, roles) if roles.shape[-1] else of_no_kind),
        )

    def match_regions(self, images: Batch, texts: Batch) -> RegionMatch:
        config = self.config
        if not config.rival_words:
            return self._match_without_rivals(images, texts)
        both, attended = attend(images["regions"], texts["words"][..., :2, :])
        cosines, nouns = both.unbind(-2)
        seen = self.evidence(images, texts, nouns, attended)
        bias, _, has_adjectives, _ = texts["biases"].unbind(-1)
        log_nouns = F.logsigmoid(
            config.best_region * seen.best_region
            + config.whole_image * seen.whole_image
            + config.rivals * seen.rivals
            + (config.bias + bias)
        )
        of_kinds = F.logsigmoid(config.attribute * seen.attributes + config.attribute_bias)
        of_adjectives = F.logsigmoid(config.adjective * seen.adjectives + config.adjective_bias)
        log_attributes = (of_kinds * seen.has_attributes).sum(-1) + of_adjectives * has_adjectives
        logits, attention = logic.logits_of(log_nouns + log_attributes), (SOFT * nouns).softmax(-1)
        return RegionMatch(cosines, attention, cosines - nouns, logits, log_nouns, log_attributes)

    def _match_without_rivals(self, images: Batch, texts: Batch) -> RegionMatch:
        """A stored bundle with no vocabulary has one logit for a noun and its attributes."""
        config = self.config
        cosines, heads, contexts = region_cosines(images["regions"], texts["words"]).unbind(-2)
        attention, attributes = (SOFT * heads).softmax(-1), cosines - heads
        bias, has_attributes = texts["biases"].unbind(-1)
        best = (THING_SCALE * cosines + self._priors(images, config.presence_priors)).logsumexp(-1)
        logits = (
            config.best_region * best
            + THING_SCALE * (config.whole_image * cosines[..., 0] + contexts[..., 0])
            + config.attribute * THING_SCALE * (attention * attributes).sum(-1)
            + (config.attribute_bias * has_attributes + config.bias + bias)
        )
        return RegionMatch(cosines, attention, attributes, logits, F.logsigmoid(logits), 0 * logits)

    def _places(self, images: Batch, match: RegionMatch) -> Tensor:
        """Return the probability that each thing is each region. Row 0 is the whole image."""
        logits = self.config.place * THING_SCALE * match.cosines
        places = (logits + self._priors(images, self.config.place_priors)).softmax(-1)
        places[..., 0, :] = torch.arange(places.shape[-1], device=places.device) == 0
        return places

    def _log_relations(self, images: Batch, texts: Batch, match: RegionMatch) -> Tensor:
        if not texts["steps"].shape[-2]:
            return torch.zeros_like(match.logits[..., 0])
        centres = (images["boxes"][..., :2] + images["boxes"][..., 2:]) / 2
        places = self._places(images, match)
        return logic.all_in_place(places, centres, texts["ends"], texts["steps"])

    def terms(self, images: Batch, texts: Batch) -> dict[str, Tensor]:
        match = self.match_regions(images, texts)
        return self._terms(images, texts, match, self._log_relations(images, texts, match))

    def _terms(
        self, images: Batch, texts: Batch, match: RegionMatch, log_relations: Tensor
    ) -> dict[str, Tensor]:
        is_list = texts["is_list"]
        present = logic.all_present(match.logits, texts["members"])
        constraints = logic.all_absent(match.logits, texts["unwanted"]) + log_relations
        # The bank holds English sentences. To a bare noun, nearness to them is what it asks for.
        config, length = self.config, texts["english_words"]
        is_sentence = ((length - 1) / (_SENTENCE_WORDS - 1)).clamp(0, 1)
        has_attributes = texts["members"].any(-2) & (texts["biases"][..., 1] > 0)
        bound = logic.binding(match.attention, match.attributes, has_attributes)
        return {
            "sentence": (SOFT * match.cosines[..., 0, :]).logsumexp(-1) / SOFT,
            "words": present / SOFT,
            "binding": _MAX_BINDING * (bound / _MAX_BINDING).tanh(),
            "logic": constraints * ~is_list,
            "list_logic": (present + constraints) * is_list,
            "image_hubness": -is_sentence * (images["hubness"] - config.least_image_hubness).relu(),
            "text_hubness": -(texts["hubness"] - config.least_text_hubness).relu() * (length > 0),
        }

    def rerank(self, images: Batch, texts: Batch) -> PairScores:
        match = self.match_regions(images, texts)
        log_relations = self._log_relations(images, texts, match)
        score = torch.einsum("...d,...d->...", images["vector"], texts["description"])
        for name, term in self._terms(images, texts, match, log_relations).items():
            score = score + getattr(self.config, name) * term
        of_things = match.log_nouns[..., 1:], match.log_attributes[..., 1:]
        return PairScores(score + self.config.offset, *of_things, log_relations)

    def forward(self, images: Batch, texts: Batch) -> Tensor:
        return self.rerank(images, texts).scores

    def explain(self, image: ImageEncoding, text: TextEncoding) -> Attention:
        images, texts = self.image_batch([image]), self.text_batch([text])
        match, things = self.match_regions(images, texts), texts["words"][0, :, 0]
        regions, boxes, scores = (
            tensor.expand(len(things), *tensor.shape[1:])
            for tensor in (images["regions"] / INT8_SCALE, images["boxes"], images["scores"])
        )
        fits = THING_SCALE * match.cosines[0]
        is_taught = texts["words"][0, :, 2].any(1)
        if self.config.rival_words:
            is_taught = texts["biases"][0, :, 3] > 0
        trust = torch.where(is_taught, 1, _UNTAUGHT_TRUST)[:, None]
        places, boxes = self.drawer.draw(fits, things, regions, boxes, scores, trust)
        # The drawer knows only objects. A sky or a beach fits one of the two bands instead.
        band_fit, band = fits[:, -len(FIXED_BOXES) :].max(1)
        object_fit = fits.masked_fill(images["scores"][0] == 0, -torch.inf).amax(1)
        is_scenery = (band_fit > object_fit.maximum(fits[:, 0]) - _SCENERY_LEEWAY) & ~is_taught
        boxes = images["boxes"][0, band - len(FIXED_BOXES)].where(is_scenery[:, None], boxes)
        is_scenery[0] = True
        places = (SOFT * match.cosines[0]).softmax(-1).where(is_scenery[:, None], places)
        packed = torch.cat([match.logits.mT.sigmoid(), boxes, places], 1).cpu()
        chances, boxes, places = packed[:, 0], packed[:, 1:5], packed[:, 5:]
        found_things = list(map(FoundThing, boxes.tolist(), chances.tolist()))[1:]
        rows = (text.parsed or ParsedQuery("")).rows_at(text.spans[:, 0]).tolist()
        return Attention(places[rows], found_things=found_things)

    def compare_texts(self, query: TextEncoding, texts: Sequence[TextEncoding]) -> np.ndarray:
        return compare_texts(query, texts)
