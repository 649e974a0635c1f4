"""Trains the shipped design, `things`, from scratch. The towers stay frozen, so few photos do."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from crosslens_errors import InputError, require_extra
from crosslens_models.backbones.siglip import text_tower
from crosslens_models.backbones.siglip_config import image_shape
from crosslens_models.bundle import Bundle
from crosslens_models.data.datasets import Dataset
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.data.objects import Objects, objects_in, read_objects
from crosslens_models.detectors.siglip_rcnn import SiglipRcnn
from crosslens_models.hub import SIGLIP, HubModel, parse_hub_id
from crosslens_models.language.tagger import Embed, Tagger
from crosslens_models.matchers.hubness import hubness
from crosslens_models.matchers.things.image_encoder import (
    ThingImageEncoder,
    ThingImageEncoderConfig,
)
from crosslens_models.matchers.things.scorer import ThingScorer, ThingScorerConfig
from crosslens_models.matchers.things.text_encoder import ThingTextEncoder, ThingTextEncoderConfig
from crosslens_models.parts import TextEncoder
from crosslens_models.tensors import Batch
from crosslens_models.text import normalise
from crosslens_models.text_files import read_text
from crosslens_models.training import grounding, tagger, validation
from crosslens_models.training.recipes import DetectorRecipe, ThingsRecipe, load_recipe
from crosslens_models.training.scene_graphs import read_scenes

_USUAL_NOUNS = 700  # The usual noun is the mean of so many of the most frequent.
_SAMPLED_SENTENCES = 1500  # So many join the phrase table in showing how texts spread.
_CONSTANT = 0.2  # The value of every region's last direction.
_ADAPTER_STEPS, _ADAPTER_BATCH, _ADAPTER_SCALE, _ADAPTER_HUBNESS = 150, 512, 95.0, 0.6
_ADAPTER_TRUST = 0.56  # The adapter fits the training photos better than any others.
_MIXED_TERMS = ("words", "sentence", "image_hubness", "text_hubness")


class LabelFiles(NamedTuple):
    """What the shipped design can learn from, beside captioned photos."""

    objects: Sequence[Path] = ()
    scene_graphs: Path | None = None
    texts: Sequence[Path] = ()

    def read(self, datasets: Sequence[Dataset]) -> tuple[Objects | None, list[str], list[str]]:
        """Return the boxes in these photos, the labelled scenes, and the normalised texts."""
        boxes = [box for path in self.objects for box in read_objects(path)]
        names = [name for dataset in datasets for name in dataset.names]
        objects = objects_in(names, boxes) if self.objects else None
        scenes = read_scenes(self.scene_graphs) if self.scene_graphs else []
        texts = [text for path in self.texts for text in _read_texts(path)]
        if (self.scene_graphs and not scenes) or (self.texts and not texts):
            raise InputError("The scene graphs or the texts hold nothing that can be learned from.")
        return objects, scenes, texts


def _read_texts(path: Path) -> list[str]:
    lines = (line for line in read_text(path).splitlines() if any(map(str.isalnum, line)))
    return list(dict.fromkeys(normalise(line).text for line in lines))


def evenly_spaced(texts: Sequence[str], count: int) -> list[str]:
    """Sample from the whole list, since a file of captions may be sorted by subject."""
    rows = np.linspace(0, len(texts) - 1, min(count, len(texts)), dtype=int)
    return [texts[row] for row in rows]


def tower_vectors(texts: Sequence[str], encoder: TextEncoder, cache: FeatureCache) -> Tensor:
    vectors = [inputs.frozen for inputs in cache.text_inputs(texts, encoder)]
    return torch.from_numpy(np.array(vectors)).to(encoder.device).float()


def image_batch(bundle: Bundle, datasets: Sequence[Dataset], cache: FeatureCache) -> Batch:
    images = [image for dataset in datasets for image in cache.encoded_images(dataset, bundle)]
    return bundle.scorer.image_batch(images)


def require_photos(base: Bundle, datasets: Sequence[Dataset]) -> SiglipRcnn:
    """Return the base's detector, if it and the data suit this design."""
    has_features = any(dataset.detections is not None for dataset in datasets)
    if has_features or not isinstance(base.detector, SiglipRcnn):
        raise InputError("This model needs photos and the built-in detector. Use scan or mmca.")
    return base.detector


def require_detector_extra() -> None:
    """Check for what `training.detector` imports. No other step of this design needs an extra."""
    for module in ("torchvision", "transformers", "timm"):
        require_extra("training", module, "Training a detector")


def _backbone(recipe: ThingsRecipe, base: SiglipRcnn) -> HubModel:
    if recipe.backbone is None or recipe.backbone == base.backbone.repo:
        return base.backbone
    if (backbone := parse_hub_id(recipe.backbone)) is None:
        raise InputError(f"The backbone {recipe.backbone!r} isn't a hub id, such as {SIGLIP.repo}.")
    return backbone.pinned()


def _base_tagger(base: TextEncoder, embed: Embed) -> tuple[Tagger, list[str], int]:
    """Return the base's tagger, its English words and its width, if it suits the new tower."""
    if not isinstance(base, ThingTextEncoder):
        raise InputError("keep_tagger needs a --base that reads things, such as default.")
    english = base.config.english.split("|")
    new, old = embed(english[:100]), base.tower.embed_words(english[:100])
    if new.shape != old.shape or torch.cosine_similarity(new, old).min() < 0.999:
        raise InputError(
            "This backbone embeds words differently from the base's, so the base's tagger can't "
            "read them. Set keep_tagger=false."
        )
    return base.tagger, english, base.config.hidden


def _covariance_power(centred: Tensor, power: float) -> Tensor:
    variances, directions = torch.linalg.eigh((centred.T @ centred / len(centred)).double())
    return (directions * (variances + 1e-3 * variances.mean()) ** power @ directions.T).float()


@torch.no_grad()
def _fit_projections(
    regions: ThingImageEncoder,
    words: ThingTextEncoder,
    features: Tensor,
    texts: Tensor,
    usual_noun: Tensor,
) -> None:
    """Fit short vectors whose products are nearest to cos(text, region) - cos(usual noun, region).

    The last direction carries a text's product with the mean region.
    """
    mean, width = features.mean(0), regions.config.width
    texts, features = texts - usual_noun, features - mean
    joint = _covariance_power(texts, 0.5) @ _covariance_power(features, 0.5)
    left, strengths, right = torch.linalg.svd(joint)
    of_texts = (_covariance_power(texts, -0.5) @ left * strengths.sqrt()).T[: width - 1]
    of_regions = (_covariance_power(features, -0.5) @ right.T * strengths.sqrt()).T[: width - 1]
    words.project.weight.copy_(torch.cat([of_texts, mean[None] / _CONSTANT]))
    words.project.bias.copy_(-words.project.weight @ usual_noun)
    regions.project.weight.copy_(torch.cat([of_regions, 0 * mean[None]]))
    regions.project.bias.copy_(-regions.project.weight @ mean)
    regions.project.bias[-1] = _CONSTANT

    short = regions.config.probe_width
    rotation = torch.linalg.qr(torch.randn(short, short)).Q @ torch.eye(short, width)
    for encoder in (regions, words):
        encoder.to_probe.weight.copy_(rotation)


def _fit_adapter(
    words: ThingTextEncoder, captions: Tensor, photos: Tensor, owners: Tensor, decay: float
) -> None:
    """Fit the linear map that brings a caption nearer to its photo than to similar photos.

    It learns only what the cosine and hubness leave, and changes no score of the mean photo.
    """
    cosines = captions @ photos.T
    of_others = cosines.scatter(1, owners[:, None], -1)
    baseline = cosines - _ADAPTER_HUBNESS * hubness(of_others.T, words.config.neighbours)
    mean_caption, mean_photo = captions.mean(0), F.normalize(photos.mean(0), dim=0)
    without_mean = torch.eye(len(mean_photo)).to(photos) - torch.outer(mean_photo, mean_photo)
    captions, photos = captions - mean_caption, photos @ without_mean
    weights = torch.zeros_like(without_mean, requires_grad=True)
    optimiser = torch.optim.Adam([weights], 2e-4)
    for _ in range(_ADAPTER_STEPS):
        rows = torch.randint(len(captions), (_ADAPTER_BATCH,))
        logits = _ADAPTER_SCALE * (baseline[rows] + captions[rows] @ weights @ photos.T)
        loss = F.cross_entropy(logits, owners[rows]) + decay * weights.square().sum()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

    with torch.no_grad():
        left, strengths, right = torch.linalg.svd(_ADAPTER_TRUST * weights @ without_mean)
        rank = words.config.adapter_rank
        words.adapter_in.weight.copy_((left * strengths).T[:rank])
        words.adapter_in.bias.copy_(-words.adapter_in.weight @ mean_caption)
        words.adapter_out.weight.copy_(right[:rank].T)


def _fit_mixing(
    scorer: ThingScorer, shortlists: Sequence[validation.Shortlists], hubness_trust: float
) -> dict[str, float]:
    """Set the weights that make the right dev candidates most likely, and return the recalls.

    The training photos can't decide this, since the trained terms fit those far too well.
    """

    def columns(images: Batch, texts: Batch) -> Tensor:
        terms = scorer.terms(images, texts)
        parts = scorer(images, texts), *(terms[name] for name in _MIXED_TERMS)
        return torch.stack(torch.broadcast_tensors(*parts), -1)

    scorer.set_weights(offset=0.0, **dict.fromkeys(_MIXED_TERMS, 0.0))
    tables = [(lists, lists.score(columns)) for lists in shortlists]
    # Logarithms keep every weight positive. The first is the softmax's scale.
    logs = torch.tensor([100, 0.1, 0.1, 0.5, 0.5], device=scorer.device).log().requires_grad_()
    optimiser, start = torch.optim.Adam([logs], 0.1), logs.detach().clone()
    for _ in range(150):
        weights = torch.cat([torch.ones_like(logs[:1]), logs[1:].exp()])
        loss = 1e-3 * (logs - start).square().sum()  # Or a tiny dev set would have no optimum.
        for lists, table in tables:
            if (answered := lists.right.any(1)).any():
                logits = logs[0].exp() * table[answered] @ weights
                loss = loss + validation.cross_entropy(logits, lists.right[answered])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

    trusted = logs[1:].exp() * logs.new_tensor([1, 1, hubness_trust, hubness_trust])
    chosen = [round(weight, 3) for weight in trusted.tolist()]
    added = fmean((table[..., 1:] @ table.new_tensor(chosen)).mean().item() for _, table in tables)
    scorer.set_weights(**dict(zip(_MIXED_TERMS, chosen, strict=True)), offset=round(-added, 3))
    return validation.mean_recalls(
        [(lists, table @ table.new_tensor([1, *chosen])) for lists, table in tables]
    )


def train_things(
    recipe: ThingsRecipe,
    datasets: Sequence[Dataset],
    dev: Sequence[Dataset],
    labels: LabelFiles,
    base: Bundle,
    cache: FeatureCache,
) -> tuple[Bundle, dict[str, Any]]:
    """Return a new bundle and its recalls. Of the base, it can take the detector and the tagger."""
    detector, runtime = require_photos(base, datasets), base.runtime
    objects, scenes, texts = labels.read(datasets)
    if not (objects and scenes and texts):
        raise InputError(
            "Training from scratch also needs --objects, --scene-graphs and --texts. To keep the "
            "base's parts for which you have no data, use --config default."
        )
    backbone = _backbone(recipe, detector)
    if not recipe.probe_width < recipe.width <= (widest := image_shape(backbone).width):
        raise InputError(f"The width must be over probe_width, and at most {widest}.")
    detector_recipe = load_recipe(recipe.detector_config or "detector")
    if not isinstance(detector_recipe, DetectorRecipe):
        raise InputError(f"The detector_config {recipe.detector_config!r} trains no detector.")
    needs_detector = recipe.detector_config or backbone != detector.backbone
    if needs_detector:
        require_detector_extra()

    embed = text_tower(backbone, runtime).embed_words
    if recipe.keep_tagger:
        word_tagger, english, hidden = _base_tagger(base.text_encoder, embed)
    else:
        english, hidden = tagger.english_words([*scenes, *texts]), recipe.hidden
        word_tagger = tagger.train_tagger(recipe, english, scenes, texts, embed, cache)
    if needs_detector:
        from crosslens_models.training.detector import train_detector

        firsts = [dataset.first(detector_recipe.max_photos) for dataset in datasets]
        detector = train_detector(firsts, detector_recipe, backbone, cache, runtime)

    labelled = [*scenes, *tagger.label_captions(word_tagger, texts, embed)]
    phrases, nouns = tagger.frequent_phrases(labelled)
    plurals = [f"{name}s" for name in objects.classes if f"{name}s" in phrases]
    table = [*nouns[: recipe.nouns], *objects.classes, *plurals, *phrases[: recipe.phrases]]
    table = list(dict.fromkeys(table))
    captions_of = [captions for dataset in datasets for captions in dataset.captions]
    captions = [text for dataset in datasets for text in dataset.texts]
    text_bank = evenly_spaced(captions, recipe.caption_bank)
    text_bank += evenly_spaced(texts, recipe.text_bank)
    features = np.stack([photo.features for photo in cache.all_detections(datasets, detector)])
    region_features = torch.from_numpy(features).to(runtime.device).float()
    photos = region_features[:, 0]  # The first region is the whole image.
    image_bank = photos[torch.randperm(len(photos))[: recipe.image_bank]]

    sizes = recipe.model_dump(include={"width", "probe_width"})
    regions = ThingImageEncoder(
        ThingImageEncoderConfig(feature_width=detector.width, bank_size=len(text_bank), **sizes),
        runtime,
    )
    text_config = ThingTextEncoderConfig(
        tower=detector.backbone,
        hidden=hidden,
        bank_size=len(image_bank),
        english="|".join(english),
        table="|".join(table),
        names="|".join(objects.classes),
        **sizes,
    )
    words = ThingTextEncoder(text_config, runtime)
    weights = recipe.model_dump(include=set(ThingScorerConfig.model_fields))
    scorer = ThingScorer(ThingScorerConfig(**weights), runtime)
    bundle = Bundle(recipe.name, detector, regions, words, scorer).to(runtime.device)
    words.tagger.load_state_dict(word_tagger.state_dict())

    table_vectors = tower_vectors(table, words, cache)
    sentences = tower_vectors(evenly_spaced(text_bank, _SAMPLED_SENTENCES), words, cache)
    text_sample = torch.cat([table_vectors, sentences])
    usual_noun = table_vectors[:_USUAL_NOUNS].mean(0)
    _fit_projections(regions, words, region_features.flatten(0, 1), text_sample, usual_noun)
    owners = torch.tensor([photo for photo, row in enumerate(captions_of) for _ in row])
    caption_vectors = tower_vectors(captions, words, cache)
    _fit_adapter(words, caption_vectors, photos, owners.to(runtime.device), recipe.adapter_decay)
    with torch.no_grad():
        words.phrases.fill(words.project(table_vectors))
        regions.bank.fill(tower_vectors(text_bank, words, cache))
        words.bank.fill(image_bank)

    images = image_batch(bundle, datasets, cache)
    mentions = [
        [thing.phrase for text in row for thing in words.parse(text).things if thing.wanted]
        for row in captions_of
    ]
    grounding.fit_presence(scorer, words.phrases, images, objects, recipe.name_decay)
    grounding.fit_places(scorer, words.phrases, images, objects)
    grounding.train_refiner(scorer.drawer, words.phrases, images, objects, recipe.box_epochs)
    grounding.raise_common_words(scorer, words.phrases, images, mentions)
    grounding.fit_attributes(scorer, words.phrases, images, mentions)
    shortlists = validation.dev_shortlists(bundle, dev, cache, recipe.dev_candidates)
    return bundle, {"best": _fit_mixing(scorer, shortlists, recipe.hubness_trust)}
