"""Looks up places by name and by position, in the file that `scripts/make_gazetteer.py` writes.

The file is read where it lies, so it costs no time at the start and next to no memory.
"""

import json
import sqlite3
import threading
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

FILE = Path(__file__).with_name("gazetteer.sqlite")
STEPS_PER_DEGREE = 10_000
_PROMINENT_POPULATION = 200_000
Level = Literal["city", "region", "country", "continent"]
LEVELS: tuple[Level, ...] = "city", "region", "country", "continent"

_COLUMNS = "p.id, p.level, p.name, r.name, c.name, c.code, w.name, p.population, p.north, p.east"
_AREAS = """LEFT JOIN areas r ON r.id = p.region LEFT JOIN areas c ON c.id = p.country
    LEFT JOIN areas w ON w.id = c.continent"""
_lock = threading.Lock()


class Place(NamedTuple):
    """The names are those that items store. A region is its own `region`, and so on."""

    id: int
    level: Level
    name: str
    region: str | None
    country: str | None
    country_code: str | None
    continent: str | None
    population: int
    north: float
    east: float

    @property
    def is_prominent(self) -> bool:
        """Whether most people would take its name for a place."""
        return self.level != "city" or self.population >= _PROMINENT_POPULATION

    def contains(self, other: "Place") -> bool:
        if self.level == "continent":
            return self.name == other.continent
        is_larger = LEVELS.index(self.level) > LEVELS.index(other.level)
        return is_larger and self.country == other.country and self.region in (None, other.region)


@cache
def _connection() -> sqlite3.Connection:
    return sqlite3.connect(f"{FILE.as_uri()}?immutable=1", uri=True, check_same_thread=False)


def _rows(query: str, *values: object) -> list[Any]:
    with _lock:
        return _connection().execute(query, values).fetchall()


def _place(row: Any) -> Place:
    number, level, name, region, country, code, continent, population, north, east = row
    position = north / STEPS_PER_DEGREE, east / STEPS_PER_DEGREE
    return Place(
        number, LEVELS[level], name, region, country, code, continent, population, *position
    )


@cache
def edition() -> int:
    """Return the number that items store with their places. Other data has another number."""
    return _rows("PRAGMA user_version")[0][0]


def known_names(keys: Collection[str]) -> list[str]:
    """Return those of the keys that name a place."""
    query = (
        "SELECT value FROM json_each(?) k WHERE EXISTS (SELECT 1 FROM names WHERE key = k.value)"
    )
    return [key for (key,) in _rows(query, json.dumps(list(keys)))]


def languages_with_word(key: str) -> list[str]:
    """Return the languages whose dictionaries have a place's name as an ordinary word."""
    rows = _rows("SELECT languages FROM words WHERE key = ?", key)
    return [code for (codes,) in rows for code in codes.split()]


def places_named(key: str) -> list[Place]:
    """Return the places whose name has this `name_key`, the most populous first."""
    query = f"""SELECT {_COLUMNS} FROM names n JOIN places p ON p.id = n.place {_AREAS}
        WHERE n.key = ? ORDER BY p.population DESC"""
    return list(map(_place, _rows(query, key)))


def spellings(place: Place) -> list[str]:
    """Return a place's other names."""
    rows = _rows("SELECT names FROM spellings WHERE place = ?", place.id)
    return [name for (names,) in rows for name in names.split("|")]


def country_name(code: str) -> str:
    return _rows("SELECT name FROM areas WHERE code = ?", code)[0][0]


def countries_in(continent: Place) -> list[str]:
    return [name for (name,) in _rows("SELECT name FROM areas WHERE continent = ?", continent.id)]


def countries_of_zone(zone: str) -> set[str]:
    """Return the codes of the countries that have land in a time zone. Nearly always it is one."""
    return {code for (code,) in _rows("SELECT country FROM zones WHERE zone = ?", zone)}


def towns_in(north: float, east: float, height: float, width: float) -> list[Place]:
    """Return the towns within so many degrees of a position, across the date line too."""
    query = f"""SELECT {_COLUMNS} FROM places p {_AREAS}
        WHERE p.level = 0 AND p.north BETWEEN ?1 - ?3 AND ?1 + ?3
        AND min(abs(p.east - ?2), ?5 - abs(p.east - ?2)) <= ?4"""
    steps = (round(degrees * STEPS_PER_DEGREE) for degrees in (north, east, height, width, 360))
    return list(map(_place, _rows(query, *steps)))
