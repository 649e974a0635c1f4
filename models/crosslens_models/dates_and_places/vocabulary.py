"""Gathers every language's words for dates and places, from its file and from the libraries.

`dateparser` has the months, the units and words such as "yesterday". `holidays` has the holidays.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import regex

from crosslens_models.dates_and_places import periods
from crosslens_models.dates_and_places.tokens import (
    joined,
    language_files,
    listed,
    name_key,
    tokens_of,
)

MONTHS = """january february march april may june july august september october november
december""".split()
UNITS = "day", "week", "weekend", "month", "year"
_INFLECTED = "month", "holiday"


@dataclass(frozen=True, eq=False)
class Language:
    code: str
    countries: frozenset[str]
    letter: regex.Pattern[str]  # It matches a letter of the language's scripts.
    ordinary: frozenset[str]  # These sets hold keys, as `name_key` gives them.
    never_places: frozenset[str]
    names_modify_nouns: bool
    verb_endings: tuple[str, ...]


class Meaning(NamedTuple):
    language: str
    symbol: str  # The grammar's patterns are written in these.
    value: Any = None


class Vocabulary(NamedTuple):
    languages: list[Language]
    by_key: dict[str, list[Meaning]]
    by_stem: dict[str, list[Meaning]]
    starts: frozenset[str]  # Each phrase's first tokens are here, as keys or as stems.
    month_names: dict[int, tuple[str, ...]]


def _language(code: str, file: dict[str, Any]) -> Language:
    def keys(field: str) -> frozenset[str]:
        return frozenset(map(name_key, listed(file.get(field, ""))))

    return Language(
        code,
        frozenset(file["countries"]),
        regex.compile("|".join(rf"\p{{{script}}}" for script in file["script"].split())),
        keys("ordinary"),
        keys("never_places"),
        file.get("names_modify_nouns", False),
        tuple(file.get("verb_endings", ())),
    )


def _is_abbreviation(name: str, names: Iterable[str]) -> bool:
    return len(name) <= 4 and any(o.lower().startswith(name.lower()) for o in names if o != name)


def _units_and_counts(
    file: dict[str, Any], known: dict[str, Any]
) -> Iterator[tuple[str, str, Any]]:
    for unit in UNITS:
        # "A" and "m" abbreviate units, and mean much else.
        long = (word for word in known.get(unit, ()) if len(word) > 1 or not word.isascii())
        for word in (*long, *listed(file["words"].get(unit, ""))):
            yield word, "unit", unit
            if unit == "year":
                yield word, "year_mark", None
    for number, words in enumerate(listed(file["words"]["numbers"]), 1):
        yield from ((word, "count", number) for word in words.split("/"))
    yield from ((word, "ago", None) for word in known["ago"] if "ago" not in file["words"])
    added = {meaning: listed(words) for meaning, words in file.get("relative", {}).items()}
    for meaning, words in (*known["relative-type"].items(), *added.items()):
        if (past := regex.fullmatch(r"(\d+) (\w+) ago", meaning)) and past[2] in UNITS:
            yield from ((word, "relative", (int(past[1]), past[2])) for word in words)


def _phrases() -> Iterator[tuple[str, Meaning]]:
    # These two take a fifth of a second to import, which a command that doesn't search is spared.
    from dateparser.languages.loader import default_loader

    from crosslens_models.dates_and_places import festivals

    files = language_files()
    known = {code: default_loader.get_locale(code).info for code in files}

    def everywhere(table: str, key: str) -> tuple[str, ...]:
        return tuple(word for file in files.values() for word in listed(file[table].get(key, "")))

    seasons = {name: periods.season(name, everywhere("words", name)) for name in periods.SEASONS}
    everyday = {
        key: festivals.holiday(everywhere("holidays", key), **days)
        for key, days in festivals.everyday_holidays().items()
    }
    for code, file in files.items():
        for symbol, words in file["words"].items():
            if symbol not in (*UNITS, "numbers"):
                meaning = ("season", seasons[symbol]) if symbol in seasons else (symbol, None)
                yield from ((word, Meaning(code, *meaning)) for word in listed(words))
        for word, symbol, value in _units_and_counts(file, known[code]):
            yield word, Meaning(code, symbol, value)
        for number, month in enumerate(MONTHS, 1):
            for name in (names := known[code][month]):
                symbol = "short_month" if _is_abbreviation(name, names) else "month"
                yield name, Meaning(code, symbol, number)
        # An everyday name goes first, so "Natale" is all of Christmas.
        for key, names in file["holidays"].items():
            yield from ((name, Meaning(code, "holiday", everyday[key])) for name in listed(names))
        for country in file["countries"]:
            for name in festivals.official_names(country, locale := file["holiday_locale"]):
                official = festivals.holiday([name], country, name, locale=locale)
                yield name, Meaning(code, "holiday", official)


@cache
def vocabulary() -> Vocabulary:
    by_key, by_stem = defaultdict(list), defaultdict(list)
    starts, month_names = set[str](), defaultdict[int, dict[str, None]](dict)
    for phrase, meaning in _phrases():
        tokens = tokens_of(phrase)
        by_key[joined(tokens)].append(meaning)
        if meaning.symbol in _INFLECTED and joined(tokens, stems=True) != joined(tokens):
            by_stem[joined(tokens, stems=True)].append(meaning)
        if meaning.symbol == "month":
            month_names[meaning.value][phrase] = None
        for end in range(1, len(tokens)):
            starts.update(joined(tokens[:end], stems) for stems in (False, True))
    languages = [_language(code, file) for code, file in language_files().items()]
    names = {month: tuple(found) for month, found in month_names.items()}
    return Vocabulary(languages, dict(by_key), dict(by_stem), frozenset(starts), names)
