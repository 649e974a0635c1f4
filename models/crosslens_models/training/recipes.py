"""The settings of a training run. They come from a TOML file, such as those in `configs`."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError

from crosslens_errors import InputError
from crosslens_models.matchers.stacked_attention import Form
from crosslens_models.text_files import decode_text

SHIPPED = Path(__file__).parent / "configs"


class Recipe(BaseModel, extra="forbid"):
    name: str = "trained"
    seed: int = 0
    max_photos: PositiveInt | None = None  # Use only the first photos of each folder, by name.


class EpochRecipe(Recipe):
    epochs: PositiveInt = 10  # An epoch shows each photo once.
    batch_size: PositiveInt = 32  # The number of photos in a step.
    learning_rate: PositiveFloat = 1e-3
    weight_decay: float = 0.0


class DetectorRecipe(EpochRecipe):
    model: Literal["detector"]
    # OWL-ViT labels only so many photos of each folder. DETR labels them all.
    owl_vit_photos: PositiveInt | None = None
    tiles: NonNegativeInt = 4  # A grid with so many tiles on a side adds regions of background.


class CaptionRecipe(Recipe):
    max_captions: PositiveInt | None = None  # Train on only the first captions of each photo.
    dev_photos: PositiveInt | None = 1000
    dev_captions: PositiveInt | None = None
    dev_candidates: PositiveInt = 20  # Validation reranks so many candidates for each query.


class MatcherRecipe(EpochRecipe, CaptionRecipe):
    captions_per_photo: PositiveInt = 2  # They are drawn anew in each epoch.
    # Cut the learning rate tenfold after so many epochs. None gives a cosine schedule.
    cut_every: PositiveInt | None = None
    bfloat16_on_cpu: bool = False  # Only a CPU with bfloat16 instructions uses it.
    grad_clip: PositiveFloat = 2.0
    margin: float = 0.2
    # These epochs use all negatives. From a random start, the hardest alone gives no progress.
    warm_up_epochs: int = 1
    global_loss: float = 0.1  # The weight of a softmax loss on the prefilter's vectors.
    cross_loss: float = 0.0  # The weight of a softmax loss on the scores of cross attention.
    cross_temperature: PositiveFloat = 0.05
    regions_kept: PositiveInt | None = None  # Train on a random sample of each photo's regions.
    standardise: bool = True  # Centre and scale the features. This is folded into the weights.
    feature_dropout: float = 0.0
    word_dropout: float = 0.0  # MMCA hides words only from its cross module.


class ScanRecipe(MatcherRecipe):
    model: Literal["scan"]
    forms: tuple[Form, ...] = Field((Form(),), min_length=1)  # Several make an ensemble.
    width: PositiveInt = 1024
    embedding_width: PositiveInt = 300
    min_word_count: PositiveInt = 4
    # Start the embeddings from SigLIP's token table, at this spread. None starts them at random.
    pretrained_words: PositiveFloat | None = None


class MmcaRecipe(MatcherRecipe):
    model: Literal["mmca"]
    width: PositiveInt = 256
    heads: PositiveInt = 16
    filters: PositiveInt = 256
    bert_layers: int = Field(12, ge=1, le=12)
    alpha: float = 0.2
    crossed_texts: PositiveInt = 128  # So many of a batch's texts meet their hardest negatives.
    shared_projection: bool = True  # False gives the cross module its own map of the regions.
    # With a `cross_loss`, the cross term learns to take off this share of the prefilter's hubness.
    hub_discount: float = 0.0


class ThingsRecipe(Recipe):
    """Trains the shipped design from scratch."""

    model: Literal["things"]
    backbone: str | None = None  # The hub id of a SigLIP 2 model. None keeps the base's.
    # Train a new detector with this config. None keeps the base's, unless the backbone changes.
    detector_config: str | None = None
    keep_regions: bool = False  # Take the base's detector and projections, so stored photos stay.
    keep_tagger: bool = False  # Take the base's tagger, which is slow to train and sees no photo.
    width: PositiveInt = 256
    probe_width: PositiveInt = 128  # The width of the region vectors.
    hidden: PositiveInt = 96  # The width of the tagger.
    sentences: PositiveInt = 600_000  # The tagger trains on so many generated sentences.
    # The phrase table holds the most frequent phrases and nouns. Each costs a pass of the tower.
    phrases: PositiveInt = 2000
    nouns: PositiveInt = 2200
    # The hubness banks hold so many of the photos' captions, of the other texts, and of the photos.
    caption_bank: PositiveInt = 6200
    text_bank: PositiveInt = 8000
    image_bank: int = 2500
    adapter_decay: PositiveFloat = 0.04
    name_decay: PositiveFloat = 0.02  # It holds a trained name near the tower's vector.
    # A noun's logit has these weights. They were chosen on the even half of COCO's dev photos.
    best_region: PositiveFloat = 0.42
    whole_image: float = 0.12
    rivals: float = -0.14
    bias: float = -6.0  # It is fitted anew if the captions name enough nouns.
    frequency: float = 0.45  # This is for the log of the noun's count in the texts.
    length: float = -3.75  # This is for the log of its vector's length.
    noun_recall: float = Field(0.79, gt=0, lt=1)  # The bias finds so many captioned nouns.
    # These are added to the fitted logits of taught names, of "person", and of attributes.
    name_lenience: float = 0.6
    person_lenience: float = -1.0
    attribute_lenience: float = 0.0
    box_epochs: PositiveInt = 45
    binding: float = 1.6
    logic: float = 0.015
    list_logic: float = 0.03
    least_image_hubness: float = 0.115
    least_text_hubness: float = 0.1
    hubness_trust: float = 0.9  # The banks fit the dev photos better than they fit a user's.
    dev_candidates: PositiveInt = 20


class FinetuneRecipe(CaptionRecipe):
    """Goes on training a bundle of the shipped design."""

    model: Literal["default"]
    epochs: PositiveInt = 25  # The most steps that fit the text map. Each sees every photo.
    name_decay: PositiveFloat = 0.004  # It holds a trained name near the base's vector.
    name_lenience: float = 0.6  # This is added to a trained name's fitted logit.
    box_epochs: PositiveInt = 10
    sentences: PositiveInt = 30_000  # The tagger trains on so many generated sentences.
    phrases: PositiveInt = 2000  # The phrase table gains at most so many rows.
    text_bank: PositiveInt = 3500  # The hubness bank of texts gains at most so many rows.


class LanguagesRecipe(Recipe):
    """Teaches the base to parse other languages than English. It needs no photos."""

    model: Literal["languages"]
    folder: Path = Path(__file__).with_name("languages")  # It has the grammars and the glossaries.
    sentences: PositiveInt = 30_000  # The tagger trains on so many in each language.
    listed_words: NonNegativeInt = 35_000  # So many frequent words of each language are stored.
    shift_nouns: PositiveInt = 120  # So many nouns of each language show where its vectors lie.
    copy_from: str | None = None  # Take this bundle's languages, and fit only their shifts.


class KnownWordsRecipe(Recipe):
    """Stores the tower's vectors of everyday words in the base. Each text costs it one pass."""

    model: Literal["known-words"]
    words: NonNegativeInt = 7500  # It knows so many of the words that are most used for things.
    adjectives: NonNegativeInt = 260  # So many get examples, as all attributes do.
    examples: PositiveInt = 7  # Each of those is stored with so many nouns.
    articles: NonNegativeInt = 600  # So many phrases are also stored with their article.
    copy_from: str | None = None  # Take this bundle's texts and vectors, if its tower is the same.


RECIPES: dict[str, type[Recipe]] = {
    "default": FinetuneRecipe,
    "things": ThingsRecipe,
    "languages": LanguagesRecipe,
    "known-words": KnownWordsRecipe,
    "detector": DetectorRecipe,
    "scan": ScanRecipe,
    "mmca": MmcaRecipe,
}


def shipped_names() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def _read_settings(name: str, overrides: Sequence[str]) -> dict[str, Any]:
    path = SHIPPED / f"{name}.toml" if name in shipped_names() else Path(name)
    try:
        settings = tomllib.loads(decode_text(path.read_bytes(), path))
    except OSError:
        raise InputError(
            f"There is no config {name!r}. Give a file, or {', '.join(shipped_names())}."
        ) from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"The config {name} isn't TOML: {error}.") from None
    for override in overrides:
        try:
            settings |= tomllib.loads(override)
        except tomllib.TOMLDecodeError:  # A shell has removed the quotes of a string.
            key, _, value = override.partition("=")
            settings[key.strip()] = value
    return settings


def load_recipe(name: str, overrides: Sequence[str] = ()) -> Recipe:
    """Load a shipped config by name, or a file. Each override is `key=value`, in TOML."""
    settings = _read_settings(name, overrides)
    if (recipe_type := RECIPES.get(str(settings.get("model")))) is None:
        raise InputError(f"The config {name} needs a model, which is one of {', '.join(RECIPES)}.")
    try:
        return recipe_type.model_validate(settings)
    except ValidationError as error:
        causes = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        message = f"The config {name} isn't valid: {causes}."
    if settings.keys() - recipe_type.model_fields.keys():
        message += f" Use only the keys {', '.join(recipe_type.model_fields)}."
        if recipe_type is FinetuneRecipe:
            message += " To change the model's sizes or its backbone, use --config things."
    raise InputError(message)
