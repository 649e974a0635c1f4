"""Makes the default model, step by step."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from crosslens_errors import InputError
from crosslens_models.backbones.runtime import Runtime
from crosslens_models.backbones.siglip import text_tower
from crosslens_models.backbones.siglip_shape import image_shape
from crosslens_models.bundle import Bundle
from crosslens_models.data.datasets import Dataset
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.data.objects import objects_in, read_objects
from crosslens_models.detectors.siglip_rcnn import SiglipRcnn
from crosslens_models.hub import SIGLIP, HubModel, parse_hub_id
from crosslens_models.matchers.things.image_encoder import (
    ThingImageEncoder,
    ThingImageEncoderConfig,
)
from crosslens_models.matchers.things.scorer import ThingScorer, ThingScorerConfig
from crosslens_models.matchers.things.text_encoder import ThingTextEncoder, ThingTextEncoderConfig
from crosslens_models.text import normalise
from crosslens_models.text_files import read_text
from crosslens_models.training.data import Shortlists, all_detections, shortlists
from crosslens_models.training.detector.heads import train_detector
from crosslens_models.training.language.scene_graphs import read_scenes
from crosslens_models.training.language.teach import english_words
from crosslens_models.training.mixing import choose_mixing
from crosslens_models.training.recipes import DetectorRecipe, ThingsRecipe, load_recipe
from crosslens_models.training.things import chances, spaces
from crosslens_models.training.things.adapter import fit_adapter
from crosslens_models.training.things.drawing import teach_drawer
from crosslens_models.training.things.reading import frequent_phrases, kept_tagger, taught_tagger

_USUAL_NOUNS, _SPREAD_TEXTS = 700, 1500


@dataclass(frozen=True)
class Lessons:
    """What this model learns from, beside captioned photos."""

    objects: Sequence[Path] = ()
    scene_graphs: Path | None = None
    texts: Sequence[Path] = ()


def _lines(path: Path) -> list[str]:
    lines = (line for line in read_text(path).splitlines() if any(map(str.isalnum, line)))
    return list(dict.fromkeys(normalise(line).text for line in lines))


def _spread_over(texts: Sequence[str], count: int) -> list[str]:
    """Not the first ones, since a file of captions may be in the order of their subjects."""
    return [texts[at] for at in np.linspace(0, len(texts) - 1, min(count, len(texts)), dtype=int)]


def _dev_shortlists(
    bundle: Bundle, dataset: Dataset, cache: FeatureCache, candidates: int
) -> list[Shortlists]:
    images = bundle.scorer.image_batch(cache.encoded_images(dataset, bundle))
    texts = bundle.scorer.text_batch(cache.encoded_texts(dataset.texts, bundle))
    matches = torch.arange(len(dataset))[:, None] == torch.tensor(dataset.owners)
    return shortlists(images, texts, matches.to(bundle.device), candidates)


def _backbone(recipe: ThingsRecipe, base: SiglipRcnn) -> HubModel:
    if recipe.backbone in (None, base.backbone.repo):
        return base.backbone
    if (found := parse_hub_id(recipe.backbone or "")) is None:
        raise InputError(f"The backbone {recipe.backbone!r} isn't a hub id, such as {SIGLIP.repo}.")
    return found.pinned()


def _new_detector(
    config: str, backbone: HubModel, photos: Sequence[Dataset], cache: FeatureCache, on: Runtime
) -> SiglipRcnn:
    if not isinstance(recipe := load_recipe(config), DetectorRecipe):
        raise InputError(f"The detector_config {config!r} doesn't train a detector.")
    return train_detector(
        [own.first(recipe.max_photos) for own in photos], recipe, backbone, cache, on
    )


def train_things(
    recipe: ThingsRecipe,
    datasets: Sequence[Dataset],
    dev: Sequence[Dataset],
    lessons: Lessons,
    base: Bundle,
    cache: FeatureCache,
) -> tuple[Bundle, dict[str, Any]]:
    detector = base.detector
    if not isinstance(detector, SiglipRcnn) or any(d.detections is not None for d in datasets):
        raise InputError("This model needs photos and the built-in detector. Use scan or mmca.")
    if not (lessons.objects and lessons.scene_graphs and lessons.texts):
        raise InputError("This model also needs --objects, --scene-graphs and --texts.")
    backbone = _backbone(recipe, detector)
    if not recipe.probe_width < recipe.width <= (most := image_shape(backbone).width):
        raise InputError(f"The width must be over probe_width, and at most {most}.")
    labelled = [box for path in lessons.objects for box in read_objects(path)]
    objects = objects_in([name for dataset in datasets for name in dataset.names], labelled)
    scenes, runtime = read_scenes(lessons.scene_graphs), detector.runtime
    captions = list(chain(*map(_lines, lessons.texts)))
    if not (scenes and captions):
        raise InputError("The scene graphs or the texts hold nothing that can be learned from.")

    tower = text_tower(backbone, runtime)
    if recipe.keep_tagger:
        tagger, english, hidden = kept_tagger(base.text_encoder, tower)
    else:
        english, hidden = english_words(scenes, captions), recipe.hidden
        tagger = taught_tagger(recipe, english, scenes, captions, tower, cache)
    if recipe.detector_config or backbone != detector.backbone:
        config = recipe.detector_config or "detector"
        detector = _new_detector(config, backbone, datasets, cache, runtime)
    phrases, nouns = frequent_phrases(tagger, scenes, captions, tower)
    plurals = [own for name in objects.classes if (own := f"{name}s") in phrases]
    table = [*nouns[: recipe.nouns], *objects.classes, *plurals, *phrases[: recipe.phrases]]
    table = list(dict.fromkeys(table))
    of_photos = [own for dataset in datasets for own in dataset.captions]
    paired = list(chain(*of_photos))
    sentences = _spread_over(paired, recipe.caption_bank) + _spread_over(captions, recipe.text_bank)
    detections = all_detections(datasets, detector, cache)
    features = torch.from_numpy(np.stack([own.features for own in detections])).float()
    features = features.to(runtime.device)
    photos = features[torch.randperm(len(features))[: recipe.image_bank], 0]

    sizes = recipe.model_dump(include={"width", "probe_width"})
    regions = ThingImageEncoder(
        ThingImageEncoderConfig(feature_width=detector.width, bank_size=len(sentences), **sizes),
        runtime,
    )
    words = ThingTextEncoder(
        ThingTextEncoderConfig(
            tower=detector.backbone,
            hidden=hidden,
            bank_size=len(photos),
            english="|".join(english),
            table="|".join(table),
            names="|".join(objects.classes),
            **sizes,
        ),
        runtime,
    )
    weights = recipe.model_dump(include=set(ThingScorerConfig.model_fields))
    scorer = ThingScorer(ThingScorerConfig(**weights), runtime)
    bundle = Bundle(recipe.name, detector, regions, words, scorer).to(runtime.device)
    words.tagger.load_state_dict(tagger.state_dict())

    def vectors(texts: Sequence[str]) -> Tensor:
        found = [own.frozen for own in cache.text_inputs(texts, words)]
        return torch.from_numpy(np.array(found)).to(runtime.device).float()

    of_table = vectors(table)
    spread = torch.cat([of_table, vectors(_spread_over(sentences, _SPREAD_TEXTS))])
    usual_noun = of_table[:_USUAL_NOUNS].mean(0)
    spaces.fit_projections(regions, words, features.flatten(0, 1), spread, usual_noun)
    owners = torch.tensor([photo for photo, own in enumerate(of_photos) for _ in own])
    owners = owners.to(runtime.device)
    fit_adapter(words, vectors(paired), features[:, 0], owners, recipe.adapter_decay)
    with torch.no_grad():
        words.phrases.fill(words.project(of_table))
        regions.bank.fill(vectors(sentences))
        words.bank.fill(photos)

    images = scorer.image_batch([i for d in datasets for i in cache.encoded_images(d, bundle)])
    named = [
        [thing.phrase for text in own for thing in words.read(text).things if thing.wanted]
        for own in of_photos
    ]
    chances.fit_presence(scorer, words.phrases, images, objects, recipe.name_decay)
    chances.fit_places(scorer, words.phrases, images, objects)
    names = words.phrases.things(objects.classes, vectors)[0][:, 0]
    teach_drawer(scorer.drawer, names, images, objects, recipe.box_epochs)
    chances.raise_common_words(scorer, words.phrases, images, named)
    chances.fit_attributes(scorer, words.phrases, images, named)
    lists = [_dev_shortlists(bundle, own, cache, recipe.dev_candidates) for own in dev]
    return bundle, {"best": choose_mixing(scorer, list(chain(*lists)), recipe.hubness_trust)}
