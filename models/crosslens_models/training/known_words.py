"""Stores the text tower's vectors of everyday words and phrases, which spares queries its pass."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from crosslens_errors import InputError
from crosslens_models.bundle import Bundle
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.language.languages import read_entries
from crosslens_models.language.lexicon import Usage
from crosslens_models.loading import load_bundle
from crosslens_models.matchers.things.known_texts import MIN_EXAMPLES
from crosslens_models.matchers.things.modifiers import Split
from crosslens_models.matchers.things.text_encoder import ThingTextEncoder
from crosslens_models.training import tagger, vocabulary
from crosslens_models.training.recipes import KnownWordsRecipe
from crosslens_models.training.things import evenly_spaced, tower_vectors

_WORD = re.compile(r"[a-z]+(?:-[a-z]+)*")
_WITH_ARTICLE = re.compile(r"\b(an?|the) \{thing ([a-z ]+)\}")
# The table finds a plural in "s" or "es" by its singular, but not one of these.
_PLURALS = {r"(?<=[^aeiou])y$": "ies", r"fe?$": "ves", r"man$": "men"}
# These stand in where the texts use a modifier with too few nouns.
_CARRIERS = "dog car room woman shirt tree".split()
_COUNTS, _PAIRED_NOUNS, _PAIRS, _COMPARED = 12, 500, 120, 100
_SAME_TOWER = 0.998  # A tower's vectors in int8 and in float32 have about this mean cosine.


def _usage(words: ThingTextEncoder, text: str) -> Usage:
    return words.lexicon.usage(text) if words.lexicon else Usage(0)


def _with_article(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"


def _most_common(counts: Counter[str], count: int) -> list[str]:
    return [text for text, _ in counts.most_common(count)]


def _plurals(words: ThingTextEncoder, nouns: Sequence[str]) -> Iterator[str]:
    for noun in nouns:
        for ending, plural in _PLURALS.items():
            form = re.sub(ending, plural, noun)
            is_noun = _usage(words, noun) & (Usage.ADJECTIVE | Usage.THING) != Usage.ADJECTIVE
            if form != noun and is_noun and Usage.ENGLISH in _usage(words, form):
                yield form


def _homographs(words: ThingTextEncoder) -> Iterator[str]:
    """Yield the glossaries' nouns that are English words too, and so are read as those alone."""
    for config in words.config.languages:
        nouns = (noun for noun in read_entries(config.nouns) if _WORD.fullmatch(noun))
        yield from (noun for noun in nouns if Usage.ENGLISH in _usage(words, noun))


def _fixed_phrases(words: ThingTextEncoder, nouns: Sequence[str]) -> list[str]:
    """Return the dictionary's phrases that start with an attribute, such as "red panda".

    Only its vector tells whether such a phrase means just what its words say.
    """
    attributes = words.vocabulary.attributes.words
    phrases = [f"{attribute} {noun}" for attribute in attributes for noun in nouns]
    usages = words.lexicon.own_usages(phrases) if words.lexicon else []
    return [phrase for phrase, usage in zip(phrases, usages, strict=False) if usage]


def _examples(
    words: ThingTextEncoder,
    splits: Sequence[Split],
    glossary: Sequence[str],
    recipe: KnownWordsRecipe,
) -> Iterator[str]:
    """Yield each frequent modifier with the nouns that it is used with most."""
    table, nouns_of = words.vocabulary, defaultdict[str, Counter[str]](Counter)
    for split in splits:
        if split.noun in table:
            for modifier in (split.number, *split.attributes, *split.adjectives):
                nouns_of[modifier][split.noun] += 1
    adjectives = Counter(word for split in splits for word in split.adjectives)
    counts = Counter(split.number for split in splits if split.number)
    frequent = *_most_common(adjectives, recipe.adjectives), *_most_common(counts, _COUNTS)
    for modifier in dict.fromkeys([*table.attributes.words, *glossary, *frequent]):
        used = _most_common(nouns_of[modifier], 2 * recipe.examples)
        nouns = dict.fromkeys([*used, *(noun for noun in _CARRIERS if noun in table)])
        phrases = [f"{modifier} {noun}" for noun in nouns]
        literal = [phrase for phrase in phrases if Usage.ENGLISH not in _usage(words, phrase)]
        yield from literal[: max(MIN_EXAMPLES, recipe.examples)]


@torch.no_grad()
def choose_texts(
    words: ThingTextEncoder, captions: Sequence[str], recipe: KnownWordsRecipe
) -> list[str]:
    """Return the phrase table, the glossaries' English, and what the captions use most."""
    table, languages = words.config.table.split("|"), words.config.languages
    labelled = tagger.label_captions(words.tagger, captions, words.tower.embed_words)
    phrases = vocabulary.phrases_in(labelled)
    splits = vocabulary.split_all(phrases, words.lexicon)
    used = Counter(word for phrase in phrases for word in phrase.split() if _WORD.fullmatch(word))
    twins = [twin for config in languages for twin in read_entries(config.nouns).values()]
    modifiers = [twin for config in languages for twin in read_entries(config.modifiers).values()]
    modifiers = [modifier for modifier in modifiers if " " not in modifier]
    twins = [twin for twin in twins if words.vocabulary.listed(twin) not in words.vocabulary]
    nouns = list(dict.fromkeys([*table, *twins, *modifiers, *_most_common(used, recipe.words)]))
    with_articles = Counter(map(" ".join, _WITH_ARTICLE.findall(" ".join(labelled))))
    texts = [
        *nouns,
        *_plurals(words, nouns),
        *_homographs(words),
        *_fixed_phrases(words, nouns),
        *_examples(words, [splits[phrase] for phrase in phrases], modifiers, recipe),
        *_most_common(with_articles, recipe.articles),
        *map(_with_article, filter(None, words.config.names.split("|"))),
    ]
    return list(dict.fromkeys(texts))


def with_room_for(words: ThingTextEncoder, known: str) -> ThingTextEncoder:
    """Return a copy with no known vectors, and with room for those of these texts."""
    copy = ThingTextEncoder(words.config.model_copy(update={"known": known}), words.runtime)
    kept = {name: t for name, t in words.state_dict().items() if not name.startswith("known.")}
    copy.load_state_dict(kept, strict=False)
    return copy.to(words.device).eval()


@torch.no_grad()
def with_known_texts(
    words: ThingTextEncoder, texts: Sequence[str], encode: Callable[[list[str]], Tensor]
) -> ThingTextEncoder:
    """Return a copy that holds the vectors of these texts, which must include its table."""
    words = with_room_for(words, "|".join(texts))
    assert words.known
    is_example = [" " in text and Usage.ENGLISH not in _usage(words, text) for text in texts]
    words.known.fill(encode(list(texts)), is_example)
    nouns = words.config.table.split("|")[:_PAIRED_NOUNS]
    firsts, seconds = (random.Random(seed).choices(nouns, k=_PAIRS) for seed in (1, 2))
    pairs = map(" and ".join, zip(*(map(_with_article, n) for n in (firsts, seconds)), strict=True))
    words.known.fit_pairs(encode(firsts), encode(seconds), encode(list(pairs)))
    return words


def _copied(words: ThingTextEncoder, source: Bundle, cache: FeatureCache) -> ThingTextEncoder:
    """SigLIP 2's models of one size have nearly one text tower, whatever their images' size."""
    other = source.text_encoder
    if isinstance(other, ThingTextEncoder) and other.known:
        sample = evenly_spaced(other.config.known.split("|"), _COMPARED)
        new = tower_vectors(sample, words, cache)
        old = torch.stack(list(map(other.known.vector, sample))).to(new.device)
        if new.shape == old.shape and torch.cosine_similarity(new, old).mean() >= _SAME_TOWER:
            words = with_room_for(words, other.config.known)
            words.known = other.known
            return words
    raise InputError(
        "copy_from needs a bundle that has known words, and that encodes texts as the base does."
    )


def store_known_words(
    recipe: KnownWordsRecipe, captions: Sequence[str], base: Bundle, cache: FeatureCache
) -> tuple[Bundle, dict[str, Any]]:
    """Return the base with these known words in the place of any that it had, and their number."""
    words = base.text_encoder
    if not (isinstance(words, ThingTextEncoder) and words.config.rival_words):
        raise InputError(
            f"The model {base.name!r} has no vocabulary. Use a bundle such as default or fine."
        )
    if recipe.copy_from:
        words = _copied(words, load_bundle(recipe.copy_from, base.runtime), cache)
    elif captions:
        encode = partial(tower_vectors, encoder=words, cache=cache)
        words = with_known_texts(words, choose_texts(words, captions, recipe), encode)
    else:
        raise InputError("Give --texts, whose captions show which words are frequent.")
    parts = base.detector, base.image_encoder, words, base.scorer
    return Bundle(recipe.name, *parts, base.relevance), {"texts": words.config.known.count("|") + 1}
