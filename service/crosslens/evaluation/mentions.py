"""Finds what English captions name. It uses no model, so every model gets the same truth."""

import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from crosslens_models.language.colours import BASIC_COLOURS

_LONGEST_NAME, _MAX_WORDS_AFTER_COLOUR = 3, 2
# A colour doesn't reach a noun across one of these, as in "a white plate of broccoli".
_BREAKS = frozenset(
    "a an the of on in at by to with and or is are has near next under behind for from . ,".split()
)


class Entry(NamedTuple):
    name: str
    signs: tuple[str, ...]  # These other words suggest that it is in a photo.


@cache
def word_lists() -> dict[str, list[Entry]]:
    """Return the lists of `words.toml`. Those of absent subjects are named by their kind."""
    lists = tomllib.loads(files("crosslens.evaluation").joinpath("words.toml").read_text("utf-8"))
    lists |= lists.pop("absent")
    return {
        title: [
            Entry(name, tuple(signs))
            for entry in text.split(";")
            for name, *signs in [[" ".join(words.split()) for words in entry.split(",")]]
        ]
        for title, text in lists.items()
    }


def _tokens(text: str) -> list[str]:
    return re.findall(r"\w+|[.,]", text.lower().replace("gray", "grey"))


def forms_of(name: str) -> set[str]:
    """Return the ways to write a name: singular, plural, and as one word. Some are no words.

    >>> {"bookshelves", "book shelf"} <= forms_of("Book-shelf")
    True
    """
    name = " ".join(_tokens(name))
    irregular = re.sub("fe?$", "ves", re.sub("y$", "ies", re.sub("man$", "men", name)))
    forms = {name, f"{name}s", f"{name}es", irregular}
    return forms | {form.replace(" ", "") for form in forms}


def _colours_before(tokens: Sequence[str], start: int) -> set[str]:
    """Return the colours of the noun at `start`.

    >>> sorted(_colours_before("a red and white double decker bus".split(), 6))
    ['red', 'white']
    """
    before = list(reversed(tokens[:start]))
    for skipped, word in enumerate(before[: _MAX_WORDS_AFTER_COLOUR + 1]):
        if word in _BREAKS:
            break
        if word in BASIC_COLOURS:
            colours = set()
            for earlier in before[skipped:]:
                if earlier in BASIC_COLOURS:
                    colours.add(earlier)
                elif earlier not in ("and", ","):
                    break
            return colours
    return set()


class Mentions:
    """An index of a data set's captions. Each answer is an array with a value for each photo."""

    def __init__(self, captions: Sequence[Sequence[str]], classes: Iterable[str] = ()) -> None:
        """`classes` are nouns to know besides the shipped ones."""
        lists = word_lists()
        titles = "nouns", "idioms", "scenes", "synonyms"
        nouns = [entry.name for title in titles for entry in lists[title]]
        nouns += [*classes, *(word for entry in lists["synonyms"] for word in entry.signs)]
        self._nouns = {form for noun in nouns for form in forms_of(noun)}
        self.photos = len(captions)
        self._anywhere: dict[str, set[int]] = defaultdict(set)
        # Each noun has the photo, the caption and the colours of each of its uses.
        self._uses: dict[str, list[tuple[int, int, set[str]]]] = defaultdict(list)
        for photo, texts in enumerate(captions):
            for caption, tokens in enumerate(map(_tokens, texts)):
                for start in range(len(tokens)):
                    for length in range(1, _LONGEST_NAME + 1):
                        self._anywhere[" ".join(tokens[start : start + length])].add(photo)
                for start, noun in self._head_nouns(tokens):
                    self._uses[noun].append((photo, caption, _colours_before(tokens, start)))

    def _noun_at(self, tokens: list[str], start: int) -> list[str]:
        runs = (tokens[start : start + length] for length in range(_LONGEST_NAME, 0, -1))
        return next((run for run in runs if " ".join(run) in self._nouns), [])

    def _head_nouns(self, tokens: list[str]) -> Iterator[tuple[int, str]]:
        """Yield each noun and its start. "A water bottle in a skate park" has no water or park."""
        start = 0
        while start < len(tokens):
            noun = self._noun_at(tokens, start)
            if noun and not self._noun_at(tokens, start + len(noun)):
                yield start, " ".join(noun)
            start += len(noun) or 1

    def _uses_of(self, names: Iterable[str]) -> list[tuple[int, int, set[str]]]:
        return [
            use for name in names for form in forms_of(name) for use in self._uses.get(form, [])
        ]

    def suggest(self, *names: str) -> np.ndarray:
        """Return whether any caption has any of the words, in whatever role."""
        forms = (form for name in names for form in forms_of(name))
        photos = [photo for form in forms for photo in self._anywhere.get(form, ())]
        return np.isin(np.arange(self.photos), photos)

    def count(self, name: str) -> np.ndarray:
        """Return how many captions name the noun."""
        captions = {(photo, caption) for photo, caption, _ in self._uses_of([name])}
        return np.bincount(np.array([photo for photo, _ in captions], int), minlength=self.photos)

    def colours(self, *names: str) -> list[Counter[str]]:
        """Return how often captions give each colour to a thing with any of these names."""
        colours = [Counter[str]() for _ in range(self.photos)]
        for photo, _, given in self._uses_of(names):
            colours[photo].update(given)
        return colours
