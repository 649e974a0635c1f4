"""Goes on training a bundle of the shipped design, and keeps each part that gets no data.

The projections always stay, because the phrase table, the trained names and the box refiner live in
their space. The mixing weights stay too, so that the base's relevance curves still fit the score.
"""

import logging
import random
from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any, TypeVar

import torch
from torch import Tensor

from crosslens_errors import InputError
from crosslens_models.bundle import Bundle
from crosslens_models.data.datasets import Dataset
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.language.words import split
from crosslens_models.matchers.things.image_encoder import ThingImageEncoder
from crosslens_models.matchers.things.scorer import ThingScorer
from crosslens_models.matchers.things.text_encoder import ThingTextEncoder
from crosslens_models.parts import Part
from crosslens_models.text import normalise
from crosslens_models.training import (
    grounding,
    presence,
    tagger,
    things,
    tuning,
    validation,
    vocabulary,
)
from crosslens_models.training.recipes import FinetuneRecipe

log = logging.getLogger(__name__)
AnyPart = TypeVar("AnyPart", bound=Part)
Scored = list[tuple[validation.Shortlists, Tensor]]
# These are far below the rates of training from scratch, so that little is forgotten.
_TAGGER_RATE, _REFINER_RATE = 5e-4, 3e-4
# The text map must lower the dev loss by this much. A few easy photos can show a smaller gain even
# where the map does harm in a larger collection.
_MIN_GAIN = 0.01
_BIAS_DECAY = 0.03  # The tower may know nothing of a user's name, so its bias may have far to go.


def _grown(part: AnyPart, **settings: object) -> AnyPart:
    """Return a copy with these settings. A table that they lengthen gains rows of zeros."""
    copy = type(part)(part.config.model_copy(update=settings), part.runtime).to(part.device)
    tensors = copy.state_dict()
    for name, tensor in part.state_dict().items():
        tensors[name][tuple(map(slice, tensor.shape))] = tensor
    return copy.eval()


def _appended(entries: str, more: Sequence[str]) -> str:
    """Add to a list in a config, which is one string with "|" between its entries."""
    return "|".join(dict.fromkeys([*entries.split("|"), *more]))


def _label_english(words: ThingTextEncoder, texts: Sequence[str]) -> list[str]:
    english = [text for text in texts if words.tagger.is_english(split(text))]
    return tagger.label_captions(words.tagger, english, words.tower.embed_words)


def _train_tagger(
    words: ThingTextEncoder, scenes: list[str], texts: Sequence[str], recipe: FinetuneRecipe
) -> ThingTextEncoder:
    """Train on the scenes, mixed with the tagger's present answers so that it keeps those."""
    known = _label_english(words, [*texts, *words.config.table.split("|")])
    mixed = known + scenes * max(1, len(known) // (2 * len(scenes)))
    words = _grown(words, english=_appended(words.config.english, tagger.english_words(scenes)))
    embed, rng = words.tower.embed_words, random.Random(recipe.seed)
    tagger.fit_tagger(words.tagger, mixed, embed, recipe.sentences, rng, _TAGGER_RATE)
    return words


@torch.no_grad()
def _add_phrases(
    words: ThingTextEncoder, phrases: Sequence[str], cache: FeatureCache
) -> ThingTextEncoder:
    if not (new := [phrase for phrase in dict.fromkeys(phrases) if phrase not in words.phrases]):
        return words
    old_vectors = words.phrases.vectors(words.config.table.split("|"), vocabulary.table_only)
    new_vectors = words.project(things.tower_vectors(new, words, cache))
    words = _grown(words, table=_appended(words.config.table, new))
    words.phrases.fill(torch.cat([old_vectors, new_vectors]))
    return words


def _add_to_bank(regions: ThingImageEncoder, vectors: Tensor) -> ThingImageEncoder:
    bank = regions.bank
    regions = _grown(regions, bank_size=len(bank.offsets) + len(vectors))
    regions.bank.fill(torch.cat([bank.offsets * bank.scales[:, None] + bank.mean, vectors]))
    return regions


def _dev_loss(scored: Scored) -> float:
    """Return a measure of the rankings that, unlike a recall, tells something on a few photos."""
    losses = (
        validation.cross_entropy(tuning.SCALE * scores[answered], lists.right[answered]).item()
        for lists, scores in scored
        if (answered := lists.right.any(1)).any()
    )
    return sum(losses) / len(scored)


def _best_hit_level(scored: Scored) -> float:
    return fmean(scores.amax(1).mean().item() for _, scores in scored)


def finetune(
    recipe: FinetuneRecipe,
    datasets: Sequence[Dataset],
    dev: Sequence[Dataset],
    labels: things.LabelFiles,
    base: Bundle,
    cache: FeatureCache,
) -> tuple[Bundle, dict[str, Any]]:
    """Return the trained bundle, and a report with its parts and the recalls before and after."""
    detector = things.require_photos(base, datasets)
    regions, words = base.image_encoder, base.text_encoder
    if not (isinstance(regions, ThingImageEncoder) and isinstance(words, ThingTextEncoder)):
        raise InputError(
            f"The base {base.name!r} doesn't read things, so it has no parts to keep. Give a "
            "--base such as default or fine, or train from scratch with --config things."
        )
    scorer = _grown(base.scorer)
    assert isinstance(scorer, ThingScorer)
    objects, scenes, texts = labels.read(datasets)
    if labels.vocabulary or labels.wordnet:
        raise InputError(
            "Only --config things builds a vocabulary. Drop --vocabulary and --wordnet."
        )
    trained = []

    if scenes:
        captions = [normalise(text).text for dataset in datasets for text in dataset.texts]
        words = _train_tagger(words, scenes, [*texts, *captions], recipe)
        trained.append("tagger")
    if scenes or texts:
        labelled = vocabulary.phrases_in([*scenes, *_label_english(words, texts)])
        splits = vocabulary.split_all(labelled, words.lexicon)
        uses = Counter(text for phrase in labelled for text in splits[phrase].texts())
        phrases = [phrase for phrase, _ in uses.most_common()]
        new_phrases = [phrase for phrase in phrases if phrase not in words.phrases]
        words = _add_phrases(words, new_phrases[: recipe.phrases], cache)
        trained.append("phrase table")
    if texts:
        sample = things.evenly_spaced(texts, recipe.text_bank)
        regions = _add_to_bank(regions, things.tower_vectors(sample, words, cache))
        trained.append("hubness bank")
    if objects:
        words = _add_phrases(words, objects.classes, cache)
        words = _grown(words, names=_appended(words.config.names, objects.classes))
        images = things.image_batch(base, datasets, cache)
        settings = presence.NameSettings(recipe.name_decay, recipe.name_lenience, _BIAS_DECAY)
        presence.teach_names(scorer, words.vocabulary, images, objects, settings)
        names = words.vocabulary.nouns(objects.classes, None, vocabulary.table_only).vectors
        grounding.train_refiner(
            scorer.drawer, names, images, objects, recipe.box_epochs, _REFINER_RATE
        )
        trained += ["names", "box refiner"]

    def score_dev(bundle: Bundle) -> Scored:
        shortlists = validation.dev_shortlists(bundle, dev, cache, recipe.dev_candidates)
        return [(lists, lists.score(bundle.scorer)) for lists in shortlists]

    bundle = Bundle(recipe.name, detector, regions, words, scorer, base.relevance)
    before = score_dev(base)
    after = score_dev(bundle) if trained else before
    with_map = tuning.fit_text_map(bundle, recipe.name, datasets, cache, recipe.epochs)
    if _dev_loss(scored := score_dev(with_map)) < _dev_loss(after) - _MIN_GAIN:
        bundle, after = with_map, scored
        trained.append("text map")
    else:
        log.warning(
            "Training on the captions didn't clearly improve the ranking of the dev photos, so "
            "that part stays the base's. More photos, also for --dev, may show a gain."
        )
    # The best hits must score as high as they did, for the base's relevance curves to hold.
    shift = _best_hit_level(before) - _best_hit_level(after)
    scorer.set_weights(offset=round(scorer.config.offset + shift, 3))
    recalls = {"base": validation.mean_recalls(before), "best": validation.mean_recalls(after)}
    return bundle, {"trained": trained, **recalls}
