"""When and where a query wants its photos to have been taken, and the filter for that."""

from datetime import date
from typing import Any, NamedTuple

from crosslens.search.corpora.place_names import PLACE_FIELDS
from crosslens.search.corpora.protocol import Corpus
from crosslens.search.schemas import Part, SearchOptions
from crosslens_index.catalogue.filters import Filter, both, compile_filter, in_month
from crosslens_models.language.dates import Period, find_period, rest_of
from crosslens_models.language.places import Place, find_place


class Circumstances(NamedTuple):
    period: Period | None = None
    place: Place | None = None

    def rest_of(self, text: str) -> str | None:
        return rest_of(text, [own.span for own in self if own])

    def narrow(self, where: Filter | None) -> Filter | None:
        period, tests = self.period, list[dict[str, Any]]()
        if period and period.month:
            where = both(where, in_month("images", period.month))
        elif period:
            sides = {"$gte": period.first, "$lte": period.last}
            tests.append({"date": {key: day.isoformat() for key, day in sides.items() if day}})
        for names in self.place.names if self.place else ():
            tests.append({"$or": [{field: {"$in": list(names)}} for field in PLACE_FIELDS]})
        for test in tests:
            where = both(where, compile_filter(test, "images"))
        return where

    def parts(self, text: str) -> list[Part]:
        def part(span: tuple[int, int], role: str, **more: Any) -> Part:
            return Part(text=text[slice(*span)], span=span, role=role, **more)

        found, period, place = [], self.period, self.place
        if period:
            first, last = (day.isoformat() if day else None for day in (period.first, period.last))
            found.append(
                part(period.span, "date", first_day=first, last_day=last, month=period.month)
            )
        if place:
            found.append(part(place.span, "place", phrase=", ".join(own[0] for own in place.names)))
        return found


def find_circumstances(text: str, options: SearchOptions, corpus: Corpus) -> Circumstances:
    if not (corpus.has_dates and options.interpret and options.rerank):
        return Circumstances()
    if options.target != "images":
        return Circumstances()
    period = find_period(text, date.today())
    rest = rest_of(text, [period.span]) if period else text
    found = Circumstances(period, find_place(rest, corpus.places_named) if rest else None)
    # A folder or a product may be called "Summer 2012", whenever its photos were taken.
    is_a_name = any(found) and options.keywords and corpus.names_an_item(text, "images")
    return Circumstances() if is_a_name else found
