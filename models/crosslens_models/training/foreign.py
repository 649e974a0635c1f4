"""Teaches a bundle other languages: their glossaries, their word lists, and one tagger for all."""

import random
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import regex
import torch

from crosslens_errors import InputError, require_extra
from crosslens_models.bundle import Bundle
from crosslens_models.data.feature_cache import FeatureCache
from crosslens_models.language.foreign import ForeignParser
from crosslens_models.language.languages import Language, read_entries, unaccented
from crosslens_models.language.lexicon import Lexicon, Usage, key_of
from crosslens_models.language.tagger import Embed
from crosslens_models.language.tags import LINKING, NAMING
from crosslens_models.loading import load_bundle
from crosslens_models.matchers.things.text_encoder import ThingTextEncoder
from crosslens_models.text import normalise
from crosslens_models.training import tagger, wordings
from crosslens_models.training.language_files import LanguageFile, read_languages
from crosslens_models.training.recipes import LanguagesRecipe
from crosslens_models.training.things import evenly_spaced, tower_vectors
from crosslens_models.training.vocabulary import table_only

_LEARNING_RATE = 6e-3
_OTHER_WORDS = (
    4000  # So many words that the glossary lacks stand in for any noun, verb or modifier.
)
_UNLISTED_NOUNS, _UNLISTED_MODIFIERS = 0.2, 0.1  # Their shares of the nouns and the modifiers.
_MORE_NOUNS = 900  # Past so many, a glossary's nouns count as rare.
_SCRIPT = regex.compile(r"\p{Han}+|[\p{Katakana}ー]+|\p{Hiragana}+")


def _frequent_words(code: str, count: int, lexicon: Lexicon) -> list[str]:
    """Return the language's most frequent words that are no names, if there is a list of them."""
    require_extra("training", "spellchecker", "Learning languages")
    from spellchecker import SpellChecker

    if not count or code not in SpellChecker.languages():
        return []
    counts = Counter(SpellChecker(language=code).word_frequency.dictionary)
    words = (normalise(word).text for word, _ in counts.most_common(count) if word.isalpha())
    return [word for word in words if word not in LINKING and Usage.NAME not in lexicon.usage(word)]


def _made_up_words(nouns: Sequence[str], rng: random.Random) -> list[str]:
    """Return new words, each the start of one noun and the end of another in the same script."""
    plain = [noun for noun in nouns if _SCRIPT.fullmatch(noun)] or nouns
    pairs = (rng.choices(plain, k=2) for _ in range(3 * _OTHER_WORDS))
    words = (first[: len(first) // 2 + 1] + last[len(last) // 2 :] for first, last in pairs)
    return [word for word in words if _SCRIPT.fullmatch(word) or plain is nouns][:_OTHER_WORDS]


def _content_rules(language: Language, frequent: list[str], rng: random.Random) -> wordings.Rules:
    """Return the rules that come from the glossary, with the forms that the word list has."""
    twins = read_entries(language.config.nouns)
    listed = [noun for noun, twin in twins.items() if twin != "nobody"]
    nouns = listed[:_MORE_NOUNS] * (1 + len(listed) // _MORE_NOUNS) + listed[_MORE_NOUNS:]
    modifiers = [*read_entries(language.config.modifiers)]
    content = [word for word in frequent if not language.is_grammar(word)]
    nouns += [word for word in content if word not in twins and language.noun(word)]
    modifiers += [word for word in content if language.modifier(word)]
    others = [word for word in content if not language.knows(word)]
    others = rng.sample(others, min(len(others), _OTHER_WORDS)) or _made_up_words(listed, rng)

    def with_others(words: list[str], share: float) -> list[str]:
        words = words * (1 + int(len(others) / share / len(words)))
        return words + rng.choices(others, k=int(share * len(words)))

    return {
        "noun": with_others(nouns, _UNLISTED_NOUNS),
        "modifier": with_others(modifiers, _UNLISTED_MODIFIERS),
        "any_word": others,
    }


def tagged_words(language: Language, marked: str) -> tuple[list[str], list[str]]:
    """Return a labelled sentence's words and tags, split as the typed sentence would be."""
    pieces, tags = wordings.parse(marked.casefold(), str.split)
    gap = " " * language.has_spaces
    of_characters = []
    for piece, tag in zip(pieces, tags, strict=True):
        following = f"{tag.rstrip('+')}+" if tag in NAMING else tag
        of_characters += [tag, *[following] * (len(piece + gap) - 1)]
    text = gap.join(pieces)
    spans = language.spans(text)
    return [text[start:end] for start, end in spans], [of_characters[start] for start, _ in spans]


def _fit(
    parser: ForeignParser,
    files: Sequence[LanguageFile],
    frequent: Sequence[list[str]],
    embed: Embed,
    recipe: LanguagesRecipe,
) -> None:
    rng, sentences, tags = random.Random(recipe.seed), [], []
    for number, (language, file) in enumerate(zip(parser.languages, files, strict=True)):
        rules = file.rules | _content_rules(language, frequent[number], rng)
        try:
            generated = wordings.sentences_of(rules, recipe.sentences, rng)
        except KeyError as error:
            raise InputError(f"The grammar in {file.code}.toml lacks the rule {error}.") from None
        for marked in generated:
            words, of_words = tagged_words(language, marked)
            sentences.append([f"{number} {word}" for word in words])  # Each has its own row.
            tags.append(of_words)

    def rows(words: Sequence[str]) -> list[int]:
        return [parser.row(parser.languages[int(n)], word) for n, word in map(str.split, words)]

    device = parser.words.device
    batches = tagger.Batches(sentences, rows, lambda ws: embed([w.split()[1] for w in ws]), device)
    firsts = torch.tensor([*parser.first_rows.values()], device=device)
    all_rows = torch.arange(parser.tagger.own.num_embeddings, device=device)
    unknown_rows = firsts[torch.searchsorted(firsts, all_rows, right=True) - 1]
    tagger.fit(parser.tagger, batches, tags, unknown_rows, rng, _LEARNING_RATE)


def _text_encoder(bundle: Bundle) -> ThingTextEncoder:
    if not (isinstance(words := bundle.text_encoder, ThingTextEncoder) and words.lexicon):
        raise InputError(
            f"The model {bundle.name!r} has no lexicon, which tells English from other languages. "
            "Use a bundle such as default or fine."
        )
    return words


def _with_languages(words: ThingTextEncoder, **settings: object) -> ThingTextEncoder:
    """Return a copy with new, untrained languages."""
    copy = ThingTextEncoder(words.config.model_copy(update=settings), words.runtime)
    kept = {name: t for name, t in words.state_dict().items() if not name.startswith("foreign.")}
    copy.load_state_dict(kept, strict=False)
    return copy.to(words.device).eval()


def _copied(words: ThingTextEncoder, source: ThingTextEncoder) -> ThingTextEncoder:
    sample = source.config.english.split("|")[:100]
    new, old = words.tower.embed_words(sample), source.tower.embed_words(sample)
    is_alike = new.shape == old.shape and torch.cosine_similarity(new, old).min() >= 0.999
    if not (source.foreign and is_alike and words.config.hidden == source.config.hidden):
        raise InputError(
            "copy_from needs a bundle that has languages, and that embeds words as the base does."
        )
    config = source.config
    copy = _with_languages(words, languages=config.languages, foreign_words=config.foreign_words)
    assert copy.foreign
    copy.foreign.tagger, copy.foreign.words = source.foreign.tagger, source.foreign.words
    return copy


def _trained(
    words: ThingTextEncoder, recipe: LanguagesRecipe, vocabulary: Path | None, cache: FeatureCache
) -> ThingTextEncoder:
    assert words.lexicon
    files = read_languages(recipe.folder, vocabulary)
    frequent = [_frequent_words(file.code, recipe.listed_words, words.lexicon) for file in files]
    keys = {
        key_of(f"{file.config.name} {unaccented(word)}")
        for file, listed in zip(files, frequent, strict=True)
        for word in listed
    }
    configs = tuple(file.config for file in files)
    words = _with_languages(words, languages=configs, foreign_words=len(keys))
    parser, embed = words.foreign, words.tower.embed_words
    assert parser
    parser.words.copy_(torch.tensor(sorted(keys)))
    # The English tagger already tells nouns from verbs by embeddings that all languages share.
    start = {name: t for name, t in words.tagger.state_dict().items() if name != "own.weight"}
    parser.tagger.load_state_dict(start, strict=False)
    inputs = recipe.seed, recipe.sentences, files, sorted(keys), embed(["a"]).tolist()
    key = inputs, words.tagger.out.weight.tolist()
    cache.train_once(
        parser.tagger, "languages", key, lambda: _fit(parser, files, frequent, embed, recipe)
    )
    return words


@torch.no_grad()
def _fit_shifts(words: ThingTextEncoder, count: int, cache: FeatureCache) -> None:
    assert words.foreign
    table = words.vocabulary
    for row, language in enumerate(words.foreign.languages):
        twins = read_entries(language.config.nouns)
        nouns = [noun for noun in twins if noun not in table and twins[noun] in table]
        if nouns := evenly_spaced([noun for noun in nouns if " " not in noun], count):
            english = table.vectors([twins[noun] for noun in nouns], table_only)
            foreign = words.project(tower_vectors(nouns, words, cache))
            words.foreign.shifts[row] = (english - foreign).mean(0)


def teach_languages(
    recipe: LanguagesRecipe, vocabulary: Path | None, base: Bundle, cache: FeatureCache
) -> tuple[Bundle, dict[str, Any]]:
    """Return the base with these languages in the place of any that it had, and their sizes."""
    torch.manual_seed(recipe.seed)
    words = _text_encoder(base)
    if recipe.copy_from:
        words = _copied(words, _text_encoder(load_bundle(recipe.copy_from, base.runtime)))
    else:
        words = _trained(words, recipe, vocabulary, cache)
    _fit_shifts(words, recipe.shift_nouns, cache)
    parts = base.detector, base.image_encoder, words, base.scorer
    nouns = {config.name: len(read_entries(config.nouns)) for config in words.config.languages}
    return Bundle(recipe.name, *parts, base.relevance), {"nouns": nouns}
