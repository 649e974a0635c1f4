"""Reads a date and a place from a query, and turns them into filters."""

import re
import unicodedata
from datetime import date
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from crosslens.collection.collection import Collection
from crosslens.search.explain import part_of
from crosslens.search.schemas import Part
from crosslens_index.catalogue.columns import ColumnName
from crosslens_index.catalogue.filters import Filter, both, compile_filter, in_month
from crosslens_index.catalogue.keywords.lookup import is_whole_value
from crosslens_models.language.dates import Period, blank_spans, find_period
from crosslens_models.language.places import Place, find_place
from crosslens_models.text import Span

_PLACE_FIELDS = "place.city", "place.region", "place.country"
_AFFIXES = re.compile(r"^(the|state of|city of) | (city|province|region|prefecture|county)$")
_ALIASES = {
    **dict.fromkeys(["us", "usa", "america"], "united states"),
    **dict.fromkeys(["uk", "britain", "great britain"], "united kingdom"),
    "holland": "netherlands",
    "uae": "united arab emirates",
    "nyc": "new york",
    "czech republic": "czechia",
    "turkiye": "turkey",
}


class DateAndPlace(NamedTuple):
    period: Period | None = None
    place: Place | None = None

    @property
    def spans(self) -> list[Span]:
        return [part.span for part in self if part]

    def narrow(self, where: Filter | None) -> Filter | None:
        period, tests = self.period, list[dict[str, Any]]()
        if period and period.month:
            where = both(where, in_month("images", period.month))
        elif period:
            bounds = {"$gte": period.first, "$lte": period.last}
            tests.append({"date": {key: day.isoformat() for key, day in bounds.items() if day}})
        for names in self.place.names if self.place else ():
            tests.append({"$or": [{field: {"$in": list(names)}} for field in _PLACE_FIELDS]})
        for test in tests:
            where = both(where, compile_filter(test, "images"))
        return where

    def interpretation(self, text: str) -> list[Part]:
        parts, period, place = [], self.period, self.place
        if period:
            first, last = (day.isoformat() if day else None for day in (period.first, period.last))
            days = {"first_day": first, "last_day": last, "month": period.month}
            parts.append(part_of(text, period.span, "date", **days))
        if place:
            phrase = ", ".join(spellings[0] for spellings in place.names)
            parts.append(part_of(text, place.span, "place", phrase=phrase))
        return parts


def find_date_and_place(text: str, collection: Collection, with_keywords: bool) -> DateAndPlace:
    """Find the text's date and place. Only places where the collection has a photo count."""
    stored_places = cache(lambda: _stored_places(collection))

    def spellings(name: str) -> list[str]:
        key = _place_key(name)
        return sorted(place for place in stored_places() if _place_key(place) == key)

    period = find_period(text, date.today())
    rest = blank_spans(text, [period.span]) if period else text
    place = find_place(rest, spellings) if rest else None
    if with_keywords and (period or place):
        # A folder or a product may be called "Summer 2012", whenever its photos were taken.
        with collection.read() as reader:
            if is_whole_value(reader, "images", text):
                return DateAndPlace()
    return DateAndPlace(period, place)


def _stored_places(collection: Collection) -> set[str]:
    with collection.read() as reader:
        names = (ColumnName("images", field) for field in _PLACE_FIELDS)
        columns = [collection.columns.current(reader, name) for name in names]
    return {
        column.values[code].text
        for column in columns
        for code in np.bincount(column.codes).nonzero()[0]
    }


@lru_cache(50_000)
def _place_key(name: str) -> str:
    """Return what all spellings of a place's name have in common.

    >>> [_place_key(name) for name in ("São Paulo", "the U.S.A", "St. Louis", "New York City")]
    ['sao paulo', 'united states', 'saint louis', 'new york']
    """
    decomposed = unicodedata.normalize("NFKD", name.casefold().replace(".", ""))
    unaccented = "".join(letter for letter in decomposed if not unicodedata.combining(letter))
    words = ["saint" if word == "st" else word for word in re.findall(r"\w+", unaccented)]
    key = _AFFIXES.sub("", " ".join(words))
    return _ALIASES.get(key, key)
