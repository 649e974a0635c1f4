"""Training configs: TOML files, of which some ship in `configs`."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, PositiveFloat, PositiveInt, TypeAdapter, ValidationError

from crosslens_errors import InputError
from crosslens_models.matchers.stacked_attention import Form
from crosslens_models.text_files import decode_text

SHIPPED = Path(__file__).parent / "configs"


class Recipe(BaseModel, extra="forbid"):
    name: str = "trained"
    seed: int = 0
    epochs: PositiveInt = 10  # An epoch shows each photo once.
    batch_size: PositiveInt = 32  # In photos.
    learning_rate: PositiveFloat = 1e-3
    weight_decay: float = 0.0
    max_photos: PositiveInt | None = None  # Of each training folder, by name.


class MatcherRecipe(Recipe):
    captions_per_photo: PositiveInt = 2  # Drawn anew in each epoch.
    max_captions: PositiveInt | None = None  # Of each photo, in training.
    cut_every: PositiveInt | None = None  # Epochs between tenfold cuts. None: a cosine schedule.
    bfloat16_on_cpu: bool = False  # Only a CPU with bfloat16 instructions uses it.
    grad_clip: PositiveFloat = 2.0
    dev_photos: PositiveInt | None = 1000
    dev_captions: PositiveInt | None = None
    dev_candidates: PositiveInt = 20


class HingeRecipe(MatcherRecipe):
    margin: float = 0.2
    # The hardest negative alone, from a random start, sticks at twice the margin.
    warm_up_epochs: int = 1
    global_loss: float = 0.1  # The weight of a softmax loss on the prefilter's vectors.
    cross_loss: float = 0.0  # The weight of a softmax loss on the scores of cross attention.
    cross_temperature: PositiveFloat = 0.05
    regions_kept: PositiveInt | None = None  # Of each photo in training, drawn anew each time.
    standardise: bool = True  # Centre and scale the features. It is folded into the weights.
    feature_dropout: float = 0.0
    word_dropout: float = 0.0  # MMCA hides words only from its cross module.


class StackedRecipe(HingeRecipe):
    model: Literal["scan"]
    forms: tuple[Form, ...] = Field((Form(),), min_length=1)  # Several make an ensemble.
    width: PositiveInt = 1024
    embedding_width: PositiveInt = 300
    min_word_count: PositiveInt = 4
    # Start the embeddings from SigLIP's token table, at this spread. None: from noise.
    pretrained_words: PositiveFloat | None = None


class MmcaRecipe(HingeRecipe):
    model: Literal["mmca"]
    width: PositiveInt = 256
    heads: PositiveInt = 16
    filters: PositiveInt = 256
    bert_layers: int = Field(12, ge=1, le=12)
    alpha: float = 0.2
    crossed_texts: PositiveInt = 128  # How many of a batch's texts meet their hardest negatives.
    shared_projection: bool = True  # False gives the cross module its own map of the regions.
    # With a `cross_loss`, the cross term learns to take off this share of the prefilter's hubness.
    hub_discount: float = 0.0


class FusedRecipe(MatcherRecipe):
    model: Literal["default"]
    width: int = Field(320, ge=1, le=768)
    hidden: PositiveInt = 256
    lambda_softmax: float = 20.0
    phrases: PositiveInt = 7000  # The most frequent, each of which costs a pass of the tower.
    tower_captions: tuple[PositiveInt, ...] = (5,)  # A photo, for each folder; the last repeats.
    teaching_epochs: int = 4  # Of `epochs`, those that only imitate the tower.
    teaching_loss: float = 1.0
    alone_loss: float = 0.3
    swap_loss: float = 0.3
    mined_group: PositiveInt = 16  # A batch is groups of this many look-alike photos.
    projection_rate: float = 0.1  # The share of the learning rate that the projections get.
    text_bank: int = 8000
    image_bank: int = 2500


class ThingsRecipe(BaseModel, extra="forbid"):
    model: Literal["things"]
    name: str = "trained"
    seed: int = 0
    max_photos: PositiveInt | None = None
    backbone: str | None = None  # The hub id of a SigLIP 2 model. None keeps the base's.
    # Trains a new detector. None keeps the base's, if the backbone is the base's too.
    detector_config: str | None = None
    keep_tagger: bool = False  # Take the base's tagger, which is slow to teach and knows no photo.
    width: PositiveInt = 256
    probe_width: PositiveInt = 128
    hidden: PositiveInt = 96  # Of the tagger.
    sentences: PositiveInt = 600_000  # That the tagger is taught on.
    # The table has the most frequent, each of which costs a pass of the tower.
    phrases: PositiveInt = 4600
    nouns: PositiveInt = 2200
    # The bank of texts has so many of the photos' captions, and of the other texts.
    caption_bank: PositiveInt = 6200
    text_bank: PositiveInt = 3500
    image_bank: int = 2500
    adapter_decay: PositiveFloat = 0.04
    name_decay: PositiveFloat = 0.015  # Holds a taught name near the tower's own vector.
    box_epochs: PositiveInt = 45
    binding: float = 2.1
    logic: float = 0.015
    list_logic: float = 0.03
    least_image_hubness: float = 0.115
    least_text_hubness: float = 0.1
    hubness_trust: float = 0.75  # The banks fit the dev photos better than a user's.
    dev_candidates: PositiveInt = 20


class DetectorRecipe(Recipe):
    model: Literal["detector"]
    owl_vit_photos: PositiveInt | None = None  # Of each folder. DETR labels them all.


AnyRecipe = StackedRecipe | MmcaRecipe | FusedRecipe | ThingsRecipe | DetectorRecipe


def shipped_names() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def load_recipe(name: str, overrides: Sequence[str] = ()) -> AnyRecipe:
    """A shipped name or a path. Each override is `key=value`, in TOML."""
    path = SHIPPED / f"{name}.toml" if name in shipped_names() else Path(name)
    try:
        settings: dict[str, Any] = tomllib.loads(decode_text(path.read_bytes(), path))
        for override in overrides:
            try:
                settings |= tomllib.loads(override)
            except tomllib.TOMLDecodeError:  # A shell has eaten the quotes of a string.
                key, _, value = override.partition("=")
                settings[key.strip()] = value
        return TypeAdapter(Annotated[AnyRecipe, Field(discriminator="model")]).validate_python(
            settings
        )
    except OSError:
        raise InputError(
            f"There is no config {name!r}. Give a file, or {', '.join(shipped_names())}."
        ) from None
    except ValidationError as error:
        causes = "; ".join(
            f"{'.'.join(map(str, e['loc'][1:]))}: {e['msg']}" for e in error.errors()
        )
        raise InputError(f"The config {name} isn't valid: {causes}.") from None
    except ValueError as error:
        raise InputError(f"The config {name} isn't TOML: {error}.") from None
