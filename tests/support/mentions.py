"""Reads a query's dates and places as a collection would that has photos from everywhere."""

from datetime import date

from crosslens_models.dates_and_places.mentions import find_mentions

TODAY = date(2025, 7, 16)  # A Wednesday.
_ENGLISH = set("beach boats cake cat dog horse man map night people snow soldiers tram".split())
_SMALL_TOWNS = {"Bath", "Orange", "Tromsø", "Zug"}


class _Everywhere:
    def visited(self, places):
        return [place for place in places if place.is_prominent or place.name in _SMALL_TOWNS]

    def has_label(self, places):
        return False

    def has_photo_from(self, period):
        return True


def read(text):
    return find_mentions(text, TODAY, _Everywhere(), _ENGLISH.__contains__)


def _days(period):
    def day(each):
        is_open = each in (date.min, date.max)
        return "" if is_open else each.strftime("%m-%d") if period.recurs else str(each)

    return "+".join(day(a) if a == b else f"{day(a)}..{day(b)}" for a, b in period.north)


def meaning(text):
    """Return what was read, as "not 2019-01-01..2019-12-31 & Lisbon | ~Tokyo", and what is left.

    A ~ marks evidence.
    """
    found, groups = read(text), {}
    for each in found.mentions:
        cities = (place for place in each.places if place.level == "city")
        value = _days(each.period) if each.period else next(cities, each.places[0]).name
        marks = "not " * (not each.is_wanted) + "~" * (not each.is_required)
        groups.setdefault((each.option, each.group), []).append(marks + value)
    rest = " ".join(found.rest.split()) if found.rest else ""
    return " & ".join(" | ".join(group) for group in groups.values()), rest
