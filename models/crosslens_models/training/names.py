"""Builds the lexicon, and trains its classifier to tell names and nonsense from what is seen."""

import importlib
import pkgutil
import random
import re
import string
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from itertools import chain
from pathlib import Path

import torch
import torch.nn.functional as F

from crosslens_errors import require_extra
from crosslens_models.data.wordnet import WordNet
from crosslens_models.language.colours import BASIC_COLOURS
from crosslens_models.language.lexicon import Lexicon, Usage
from crosslens_models.language.names import Encode
from crosslens_models.language.words import split
from crosslens_models.text import normalise
from crosslens_models.training.wordings import grammar_words

_SIGHTS = Path(__file__).with_name("sights.txt")
# These are WordNet's files of animals, artifacts, foods, natural objects, plants and substances.
_CONCRETE, _PEOPLE = frozenset([5, 6, 13, 17, 20, 27]), 18
_COMMON, _EVERYDAY = 5, 40  # Captions use such a word at least so often.
_TELLING = 20  # Such an ending has so many surnames for each word.
_STEPS, _DECAY = 300, 3e-3
_KEYBOARD = "qwertyuiop asdfghjkl zxcvbnm".split()


@cache
def _faker_lists(provider: str, pattern: str) -> dict[str, set[str]]:
    """Return for each of Faker's locales the single words in the lists whose names match."""
    require_extra("training", "faker", "Learning names")
    package, words = importlib.import_module(f"faker.providers.{provider}"), {}
    for locale in pkgutil.iter_modules(package.__path__):
        owner = importlib.import_module(f"{package.__name__}.{locale.name}").Provider
        lists = (getattr(owner, name) for name in dir(owner) if re.fullmatch(pattern, name))
        entries = chain(*(entries for entries in lists if isinstance(entries, Collection)))
        words[locale.name] = {entry.casefold() for entry in entries if entry.isalpha()}
    return words


def _in_languages(lists: Mapping[str, set[str]], count: int) -> set[str]:
    """Return the words that so many languages share, and those of the United States."""
    pairs = {(locale[:2], word) for locale, words in lists.items() for word in words}
    counts = Counter(word for _, word in pairs)
    return lists["en_US"] | {word for word in counts if counts[word] >= count}


def _read_sights() -> list[str]:
    lines = (line for line in _SIGHTS.read_text("utf-8").splitlines() if not line.startswith("#"))
    return [sight for line in lines for sight in line.split(", ")]


def _dictionary(wordnet: WordNet, left_out: set[str]) -> set[str]:
    nouns = wordnet.senses.keys() - left_out
    nouns |= {noun.replace("-", " ").replace("'", "") for noun in nouns if "-" in noun}
    others = chain(wordnet.adjectives, wordnet.verbs, wordnet.adverbs, wordnet.irregular)
    # "No ball" is a term of cricket, but whoever types it wants no ball.
    nouns -= {noun for noun in nouns if noun.startswith("no ")}
    return nouns | {word for word in others if " " not in word}


def _idioms(wordnet: WordNet) -> set[str]:
    """Return the phrases that are no kind of their last word. A "black cat" usually is a cat."""
    ancestors, idioms = cache(wordnet.ancestors), set()
    for phrase, senses in wordnet.senses.items():
        first, *rest = phrase.split()
        if rest and first not in (*BASIC_COLOURS, "no"):
            of_head = {key for head in wordnet.singulars(rest[-1]) for key in wordnet.senses[head]}
            if all(of_head.isdisjoint(ancestors(key)) for key in senses):
                idioms.add(phrase)
    return idioms


def _names() -> set[str]:
    """Return the given names and surnames of every locale, with their accents and without."""
    names = set().union(*_faker_lists("person", ".*(first|last)_names.*").values())
    bare = (re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", name)) for name in names)
    return {name for name in chain(names, bare) if len(name) > 2}


def _with_telling_endings(names: set[str], words: set[str]) -> set[str]:
    """Return the names whose last three or four letters end many names and few English words."""

    def endings(word: str) -> set[str]:
        return {word[-3:], word[-4:]} if len(word) > 5 and word.isalpha() else set()

    of_names, of_words = (Counter(chain(*map(endings, group))) for group in (names, words))
    telling = {end for end, count in of_names.items() if count >= _TELLING * (1 + of_words[end])}
    return {name for name in names - words if endings(name) & telling}


def lexicon_entries(
    wordnet: WordNet, vocabulary: Sequence[str], texts: Sequence[str]
) -> dict[str, Usage]:
    """Return every known word and phrase. `texts` are normalised English captions."""
    names = _names()
    given_names = _in_languages(_faker_lists("person", "first_names"), 3) & names
    frequent = _faker_lists("lorem", "word_list")
    counts = Counter(word for text in texts for word in split(text))
    tags = {normalise(tag).text for tag in vocabulary}
    common = {word for word in counts if counts[word] >= _COMMON} | tags | {*grammar_words()}
    everyday = {word for word in counts if counts[word] >= _EVERYDAY}
    # A sense is known by its first lemma: "john" is only one more word for a toilet.
    concrete = {
        sense.lemmas[0] for sense in wordnet.synsets.values() if sense.category in _CONCRETE
    }
    meanings = {noun: wordnet.synsets[keys[0]] for noun, keys in wordnet.senses.items()}
    usual = {noun for noun in concrete & meanings.keys() if meanings[noun].category in _CONCRETE}
    # It is for the tower to say which of WordNet's people it knows by sight.
    people = {
        noun
        for noun, meaning in meanings.items()
        if meaning.category == _PEOPLE and noun not in meaning.lemmas and noun.split()[0] in names
    }
    things = (concrete | {word for word in common if counts[word] >= _COMMON}) - given_names
    things |= everyday | (common & (usual | wordnet.adjectives))
    groups = {
        Usage.ENGLISH: _dictionary(wordnet, people - concrete) | common | frequent["en_US"],
        Usage.COMMON: common | frequent["en_US"],
        Usage.THING: things,
        Usage.ADJECTIVE: {word for word in wordnet.adjectives if " " not in word},
        Usage.FOREIGN: set().union(*frequent.values()),
        Usage.NAME: names,
        Usage.GIVEN_NAME: given_names,
        Usage.IDIOM: _idioms(wordnet),
    }
    words = {lemma for sense in wordnet.synsets.values() for lemma in sense.lemmas} | common
    words = {word for word in words if word.islower()} | wordnet.verbs | wordnet.adjectives
    surnames = set().union(*_faker_lists("person", ".*last_names").values())
    groups[Usage.SURNAME] = _with_telling_endings(surnames, words)
    entries = Counter[str]()
    for usage, words in groups.items():
        entries.update(dict.fromkeys(words, usage.value))
    return {entry: Usage(value) for entry, value in entries.items()}


def _nonsense(rng: random.Random) -> str:
    def some(characters: str, least: int, most: int) -> str:
        return "".join(rng.choices(characters, k=rng.randint(least, most)))

    row, letters = rng.choice(_KEYBOARD), string.ascii_lowercase
    syllables = (
        some("bdfgklmnprstvz", 1, 1) + some("aeiou", 1, 1) for _ in range(rng.randint(2, 3))
    )
    return rng.choice(
        [
            some(row, 4, 9),
            some(letters, 4, 9),
            some(letters, 1, 3) + rng.choice(["", "-", "_"]) + some(string.digits, 3, 6),
            "".join(syllables) + some("klnrstx", 0, 2),
        ]
    )


def _misspelt(word: str, rng: random.Random) -> str:
    at = rng.randrange(2, len(word) - 1)
    head, letter, following, tail = word[:at], word[at], word[at + 1], word[at + 2 :]
    middles = following, following + letter, 2 * letter + following, rng.choice("aeiou") + following
    return head + rng.choice(middles) + tail


def _examples(vocabulary: Sequence[str], rng: random.Random) -> tuple[list[str], list[str]]:
    """Return texts that pictures can show, and texts that they can't."""
    visible = _read_sights()
    tags = sorted({normalise(tag).text for tag in vocabulary})
    long_tags = [tag for tag in tags if len(tag) > 5 and tag.isalpha()]
    foreign = sorted(set().union(*_faker_lists("lorem", "word_list").values()))
    visible += [_misspelt(tag, rng) for tag in rng.sample(long_tags, min(150, len(long_tags)))]
    visible += rng.sample(tags, min(500, len(tags))) + rng.sample(foreign, 200)

    firsts, lasts = _faker_lists("person", "first_names"), _faker_lists("person", "last_names")
    popular, surnames = sorted(_in_languages(firsts, 3)), sorted(_in_languages(lasts, 2))
    locales = [locale for locale in firsts if firsts[locale] and lasts[locale]]

    def any_of(lists: Mapping[str, set[str]], locale: str) -> str:
        return rng.choice(sorted(lists[locale]))

    invisible = rng.sample(popular, 250) + rng.sample(surnames, 100)
    for locale in rng.choices(locales, k=150):
        invisible += [any_of(firsts, locale), any_of(lasts, locale)]
        invisible += [f"{any_of(firsts, locale)} {any_of(lasts, locale)}"]
    invisible += [f"{rng.choice(popular)} {rng.choice(surnames)}" for _ in range(120)]
    invisible += [_nonsense(rng) for _ in range(240)]
    known = {*visible, *tags}
    return visible, [text for text in invisible if text not in known]


def fit_lexicon(
    lexicon: Lexicon, entries: Mapping[str, Usage], vocabulary: Sequence[str], encode: Encode
) -> None:
    """Fill the lexicon, and train its classifier. This encodes about 2,400 short texts."""
    lexicon.fill(entries)
    # The seed is fixed, so that the cache has these texts in any later run.
    visible, invisible = _examples(vocabulary, random.Random(0))
    vectors = encode(visible + invisible)
    targets = vectors.new_tensor([0] * len(visible) + [1] * len(invisible))
    mean = vectors.mean(0)
    spread = (vectors - mean).std()
    optimiser = torch.optim.Adam(lexicon.parameters(), 3e-3, weight_decay=_DECAY)
    for _ in range(_STEPS):
        logits = lexicon(F.dropout((vectors - mean) / spread, 0.3))
        optimiser.zero_grad()
        F.binary_cross_entropy_with_logits(logits, targets).backward()
        optimiser.step()
    with torch.no_grad():
        lexicon.hidden.weight.div_(spread)
        lexicon.hidden.bias.sub_(lexicon.hidden.weight @ mean)
