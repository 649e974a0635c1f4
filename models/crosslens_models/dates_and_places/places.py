"""Reads one place, such as "Köln" or "Paris, Texas", without its preposition."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from crosslens_models.dates_and_places import gazetteer
from crosslens_models.dates_and_places.gazetteer import Place
from crosslens_models.dates_and_places.tokens import language_files, listed, name_key, tokens_of
from crosslens_models.dates_and_places.vocabulary import Language, vocabulary
from crosslens_models.dates_and_places.words import SHORT_QUERY, Words

_LONG_NAME, _SHORT_UNSPACED_NAME, _LARGE_POPULATION = 6, 2, 1_000_000
Visited = Callable[[Sequence[Place]], list[Place]]  # It keeps the places where a photo was taken.


class Name(NamedTuple):
    start: int
    end: int
    places: Sequence[Place]  # The name may mean any of these.
    is_word: bool  # It is an ordinary word too.
    is_stored_name: bool  # Items store it as it was typed, so keywords find it as well.

    @property
    def is_prominent(self) -> bool:
        return any(place.is_prominent for place in self.places)


def names_at(words: Words, at: int, visited: Visited) -> list[Name]:
    """Return the places that start at this token, the longest first."""
    found = []
    for name in _plain_names(words, at):
        while longer := next(_qualified(words, name, visited), None):
            name = longer
        found.append(name)
    return sorted(found, key=lambda name: -name.end)


def may_be_named(words: Words, at: int) -> bool:
    """Most ordinary words are some village's name too, and this passes over them quickly."""
    has_sign = words.length <= SHORT_QUERY or not words.text[words.tokens[at].start].islower()
    return any(has_sign or not name.is_word for name in _plain_names(words, at))


def _plain_names(words: Words, at: int) -> Iterator[Name]:
    for end, key in words.symbols[at].get("place", ()):
        if not words.is_glued(end) and (found := _look_up(key, words.likely)):
            yield Name(at, end, *found)


@lru_cache(2000)
def _look_up(key: str, languages: tuple[Language, ...]) -> tuple[list[Place], bool, bool] | None:
    if any(key in language.never_places for language in languages):
        return None
    places, in_dictionaries = gazetteer.places_named(key), gazetteer.languages_with_word(key)
    # Chinese translates the names of "Garden" and "Paradise", and has no dictionary here.
    is_short = len(key) <= _SHORT_UNSPACED_NAME and tokens_of(key)[0].is_unspaced
    is_word = any(key in language.ordinary for language in languages) or any(
        not any(_is_mainly(place, key, language, languages) for place in places)
        for language in languages
        if language.code in in_dictionaries or is_short
    )
    return places, is_word, any(p.is_prominent and name_key(p.name) == key for p in places)


def _is_mainly(place: Place, key: str, language: Language, likely: Sequence[Language]) -> bool:
    """Whether a word mainly means this place. Dictionaries have "london" and "roma" too."""
    is_large = place.level == "country" or place.population >= _LARGE_POPULATION
    # The English file lists those of the large places that are everyday words.
    is_english = (is_large or place.level == "continent") and key in _english_keys(place)
    if language.code == "en" or (is_english and any(each.code == "en" for each in likely)):
        return is_english
    if any(place.country_code in each.countries for each in likely if each.code != "en"):
        return place.is_prominent and (place.level == "city" or not key.isascii())
    # Many regions are called "Nord". GeoNames has a city's name in every language, so Seoul is "Sol".
    is_distinct = len(key) >= _LONG_NAME or key == name_key(place.name) or not key.isascii()
    return place.level in ("country", "continent") or (
        place.level == "city" and is_large and is_distinct
    )


@lru_cache(200)
def names_in_labels(place: Place) -> list[str]:
    """Return the names that a label may call a place by. A folder "Soul" isn't about Seoul."""

    def is_clear(key: str) -> bool:
        codes = gazetteer.languages_with_word(key)
        languages = [each for each in vocabulary().languages if each.code in codes]
        is_mainly = any(_is_mainly(place, key, each, [each]) for each in languages)
        return len(key) > 2 * key.isascii() + 1 and (is_mainly or not languages)

    return [place.name, *(name for name in gazetteer.spellings(place) if is_clear(name_key(name)))]


def _english_keys(place: Place) -> set[str]:
    added = language_files()["en"]["places"].get(place.country_code, "") * (
        place.level == "country"
    )
    return set(map(name_key, [place.name, *listed(added)]))


def _qualified(words: Words, name: Name, visited: Visited) -> Iterator[Name]:
    """Yield the name with a next one that says where it lies, or which part of it is meant."""
    for gap in words.match(name.end, ",|in|~of?"):
        for other in _plain_names(words, gap.end):
            inner = [a for a in name.places if any(b.contains(a) for b in other.places)]
            if (
                not (inner or other.is_word) and words.tokens[gap.end].is_unspaced
            ):  # 日本の東京 goes from large to small.
                inner = [b for b in other.places if any(a.contains(b) for a in name.places)]
            narrowed = Name(name.start, other.end, inner, name.is_word and other.is_word, False)
            # "Berlin, New York" is a list, though the state of New York has a village called Berlin.
            is_list = name.is_prominent and any(
                b.level == "city" and b.is_prominent and b.name.startswith(area.name)
                for b in other.places
                for area in other.places
                if area.level != "city"
            )
            if inner and (narrowed.is_prominent or not is_list or visited(inner)):
                yield narrowed
