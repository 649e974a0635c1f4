"""The text side's first step: a tagger, and the phrases that it finds most often."""

import random
from collections import Counter
from collections.abc import Sequence

from torch import cosine_similarity

from crosslens_errors import InputError
from crosslens_models.backbones.siglip import TextTower
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.language.tagger import Tagger
from crosslens_models.language.tags import TAGS
from crosslens_models.matchers.things.text_encoder import ThingTextEncoder
from crosslens_models.parts import TextEncoder
from crosslens_models.training.language.teach import self_labelled, teach_tagger
from crosslens_models.training.language.wordings import GRAMMAR, thing_phrases
from crosslens_models.training.recipes import ThingsRecipe

_SAME_WORDS = 0.999


def taught_tagger(
    recipe: ThingsRecipe,
    english: Sequence[str],
    scenes: Sequence[str],
    captions: Sequence[str],
    tower: TextTower,
    cache: FeatureCache,
) -> Tagger:
    """It is kept in the cache, since it is the slowest step and no other setting changes it."""
    width = tower.token_table.shape[1]
    tagger = Tagger(english, width, recipe.hidden)
    made_of = recipe.seed, recipe.hidden, recipe.sentences, TAGS, scenes, captions
    rng = random.Random(recipe.seed)
    cache.teach_once(
        tagger,
        "tagger",
        (made_of, tower.embed_words(["a"]).tolist(), GRAMMAR.read_bytes()),
        lambda: teach_tagger(tagger, scenes, captions, tower.embed_words, recipe.sentences, rng),
    )
    return tagger.eval()


def kept_tagger(base: TextEncoder, tower: TextTower) -> tuple[Tagger, list[str], int]:
    """The base's tagger, its English words and its size. It reads the tower's token embeddings."""
    if not isinstance(base, ThingTextEncoder):
        raise InputError("keep_tagger needs a --base that reads things, such as default.")
    english = base.config.english.split("|")
    ours, theirs = (own.embed_words(english[:100]) for own in (tower, base.tower))
    if ours.shape != theirs.shape or cosine_similarity(ours, theirs).min() < _SAME_WORDS:
        raise InputError(
            "This backbone embeds words differently from the base's, so the base's tagger can't "
            "read them. Set keep_tagger=false."
        )
    return base.tagger, english, base.config.hidden


def frequent_phrases(
    tagger: Tagger, scenes: Sequence[str], captions: Sequence[str], tower: TextTower
) -> tuple[list[str], list[str]]:
    """Whole phrases, and their last words, each from the most frequent."""
    found = thing_phrases([*scenes, *self_labelled(tagger, captions, tower.embed_words)])
    phrases = [own.replace(" - ", "-") for own in found if "|" not in own]
    counts = Counter(phrases), Counter(phrase.split()[-1] for phrase in phrases)
    whole, last = ([phrase for phrase, _ in own.most_common()] for own in counts)
    return whole, last
