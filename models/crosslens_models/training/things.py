"""Trains the shipped design, `things`, from scratch. The towers stay frozen, so few photos do."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from crosslens_errors import InputError, require_extra
from crosslens_models.backbones.siglip import text_tower
from crosslens_models.backbones.siglip_config import image_shape, text_shape
from crosslens_models.bundle import Bundle
from crosslens_models.data.datasets import Dataset
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.data.objects import Objects, objects_in, read_objects
from crosslens_models.data.tables import read_table
from crosslens_models.data.wordnet import WordNet
from crosslens_models.detectors.siglip_rcnn import SiglipRcnn
from crosslens_models.hub import SIGLIP, HubModel, parse_hub_id
from crosslens_models.language.lexicon import Lexicon, Usage
from crosslens_models.language.tagger import Embed, Tagger
from crosslens_models.matchers.things.image_encoder import (
    ThingImageEncoder,
    ThingImageEncoderConfig,
)
from crosslens_models.matchers.things.modifiers import Split
from crosslens_models.matchers.things.scorer import ThingScorer, ThingScorerConfig
from crosslens_models.matchers.things.text_encoder import ThingTextEncoder, ThingTextEncoderConfig
from crosslens_models.parts import TextEncoder
from crosslens_models.tensors import Batch, select
from crosslens_models.text import normalise
from crosslens_models.text_files import read_text
from crosslens_models.training import (
    grounding,
    linear_maps,
    mixing,
    names,
    presence,
    tagger,
    validation,
    vocabulary,
)
from crosslens_models.training.recipes import DetectorRecipe, ThingsRecipe, load_recipe
from crosslens_models.training.relatives import Relatives
from crosslens_models.training.scene_graphs import read_scenes

_USUAL_NOUNS = 700  # The usual noun is the mean of so many of the most frequent.
_SAMPLED_SENTENCES = 1500  # So many join the phrase table in showing how texts spread.


class LabelFiles(NamedTuple):
    """What the shipped design can learn from, beside captioned photos."""

    objects: Sequence[Path] = ()
    scene_graphs: Path | None = None
    texts: Sequence[Path] = ()
    vocabulary: Path | None = None
    wordnet: Path | None = None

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


def _lexicon_entries(
    wordnet: WordNet | None,
    tags: Sequence[str],
    texts: Sequence[str],
    base: TextEncoder,
    tower: HubModel,
) -> tuple[Lexicon | None, dict[str, Usage]]:
    """Return a new lexicon with the entries that it must learn, or else the base's if that fits."""
    if not (wordnet and tags):
        has_same_tower = base.settings().get("tower") == tower.model_dump()
        return getattr(base, "lexicon", None) if has_same_tower else None, {}
    entries = names.lexicon_entries(wordnet, tags, texts)
    lexicon = Lexicon(len(entries), text_shape(tower).width).to(base.device)
    lexicon.fill(entries)
    return lexicon, entries


def _check_regions_can_stay(base: Bundle, recipe: ThingsRecipe, has_new_detector: bool) -> None:
    config = base.image_encoder.config
    sizes = isinstance(config, ThingImageEncoderConfig) and (config.width, config.probe_width)
    if has_new_detector or sizes != (recipe.width, recipe.probe_width):
        raise InputError(
            "keep_regions needs a --base such as default, and keeps its backbone, its detector and "
            "its widths. Drop those keys, or set keep_regions=false."
        )


def _base_regions(base: Bundle, words: ThingTextEncoder) -> ThingImageEncoder:
    """Return the base's image encoder, and give the texts the projections that go with it."""
    regions, base_words = base.image_encoder, base.text_encoder
    assert isinstance(regions, ThingImageEncoder) and isinstance(base_words, ThingTextEncoder)
    words.project, words.to_probe = base_words.project, base_words.to_probe
    return regions


def _fit_things(
    bundle: Bundle,
    relatives: Relatives,
    objects: Objects,
    datasets: Sequence[Dataset],
    dev: Sequence[Dataset],
    recipe: ThingsRecipe,
    cache: FeatureCache,
) -> None:
    """Fit whether and where a thing is in a photo. The dev photos join only in fitting scalars."""
    words, scorer = bundle.text_encoder, bundle.scorer
    assert isinstance(words, ThingTextEncoder) and isinstance(scorer, ThingScorer)
    phrases = words.vocabulary

    def things_in(caption: str) -> list[Split]:
        wanted = [thing.phrase for thing in words.parse(caption).things if thing.wanted]
        return list(vocabulary.split_all(wanted, words.lexicon).values())

    captioned = [*datasets, *dev]
    mentions = [list(map(things_in, row)) for dataset in captioned for row in dataset.captions]
    all_images = image_batch(bundle, captioned, cache)
    images = select(all_images, slice(len(objects.shown)))
    presence.fit_noun_bias(scorer, phrases, relatives, all_images, mentions, recipe.noun_recall)
    settings = presence.NameSettings(recipe.name_decay, recipe.name_lenience)
    presence.teach_names(scorer, phrases, images, objects, settings, fits_priors=True)
    if "person" in objects.classes:
        phrases.biases[phrases.row("person")] += recipe.person_lenience
    presence.fit_attributes(scorer, phrases, all_images, mentions, recipe.attribute_lenience)
    vectors = phrases.nouns(objects.classes, None, vocabulary.table_only).vectors
    grounding.fit_places(scorer, vectors, images, objects)
    grounding.train_refiner(scorer.drawer, vectors, images, objects, recipe.box_epochs)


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
    if recipe.keep_regions:
        _check_regions_can_stay(base, recipe, bool(needs_detector))
    if needs_detector:
        require_detector_extra()

    wordnet = WordNet(labels.wordnet) if labels.wordnet else None
    tags = [tag for (tag,) in read_table(labels.vocabulary, "english")] if labels.vocabulary else []
    listed = [normalise(tag).text for tag in tags if "|" not in tag] + objects.classes
    captions = [normalise(text).text for dataset in datasets for text in dataset.texts]
    lexicon, entries = _lexicon_entries(wordnet, tags, texts, base.text_encoder, backbone)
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

    labelled = tagger.label_captions(word_tagger, [*texts, *captions], embed)
    builder = vocabulary.VocabularyBuilder(scenes, labelled, listed, lexicon, wordnet, recipe)
    photos = [photo.features for photo in cache.all_detections(datasets, detector)]
    region_features = torch.from_numpy(np.stack(photos)).to(runtime.device).float()
    wholes = region_features[:, 0]  # The first region is the whole image.
    image_bank = wholes[torch.randperm(len(wholes))[: recipe.image_bank]]
    text_bank = evenly_spaced(captions, recipe.caption_bank)
    text_bank += evenly_spaced(texts, recipe.text_bank)

    sizes = recipe.model_dump(include={"width", "probe_width"})
    wider = {"rival_words": builder.rival_words, "attributes": vocabulary.ATTRIBUTES}
    text_config = ThingTextEncoderConfig(
        tower=detector.backbone,
        hidden=hidden,
        bank_size=len(image_bank),
        lexicon_size=len(lexicon.keys) if lexicon else 0,
        english="|".join(english),
        table="|".join(builder.table),
        names="|".join(objects.classes),
        **sizes | wider,
    )
    words = ThingTextEncoder(text_config, runtime).to(runtime.device)
    words.tagger.load_state_dict(word_tagger.state_dict())
    words.lexicon = lexicon
    weights = recipe.model_dump(include=set(ThingScorerConfig.model_fields))
    scorer = ThingScorer(ThingScorerConfig(**weights | wider), runtime)

    def encode(texts: Sequence[str]) -> Tensor:
        return tower_vectors(texts, words, cache)

    if lexicon and entries:
        names.fit_lexicon(lexicon, entries, tags, encode)
    if recipe.keep_regions:
        regions = _base_regions(base, words)
    else:
        image_config = ThingImageEncoderConfig(
            feature_width=detector.width, bank_size=len(text_bank), **sizes
        )
        regions = ThingImageEncoder(image_config, runtime).to(runtime.device)
        table_vectors = encode(builder.table)
        sample = torch.cat([table_vectors, encode(evenly_spaced(text_bank, _SAMPLED_SENTENCES))])
        usual_noun = table_vectors[:_USUAL_NOUNS].mean(0)
        linear_maps.fit_projections(
            regions, words, region_features.flatten(0, 1), sample, usual_noun
        )
        regions.bank.fill(encode(text_bank))
    bundle = Bundle(recipe.name, detector, regions, words, scorer).to(runtime.device)
    captions_of = [row for dataset in datasets for row in dataset.captions]
    owners = torch.tensor([photo for photo, row in enumerate(captions_of) for _ in row])
    linear_maps.fit_adapter(
        words, encode(captions), wholes, owners.to(runtime.device), recipe.adapter_decay
    )
    words.bank.fill(image_bank)
    builder.fill(words, scorer, text_bank, encode)
    _fit_things(bundle, builder.relatives, objects, datasets, dev, recipe, cache)
    shortlists = validation.dev_shortlists(bundle, dev, cache, recipe.dev_candidates)
    return bundle, {"best": mixing.fit_mixing(scorer, shortlists, recipe.hubness_trust)}
