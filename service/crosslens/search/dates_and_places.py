"""Reads the dates and places in a query, as far as a collection can answer them."""

from collections.abc import Sequence
from datetime import date

from crosslens.collection.collection import Collection
from crosslens.search.date_and_place_tiers import has_label, has_photo_from
from crosslens.search.explain import part_of
from crosslens.search.schemas import Part, SearchOptions
from crosslens_errors import InputError
from crosslens_index.catalogue import Reader
from crosslens_index.catalogue.keywords.lookup import is_whole_value
from crosslens_index.catalogue.values import is_held
from crosslens_models.dates_and_places import gazetteer
from crosslens_models.dates_and_places.gazetteer import Place
from crosslens_models.dates_and_places.mentions import Mention, Mentions, find_mentions
from crosslens_models.dates_and_places.periods import Period

_MAX_MENTIONS = 20


class _Holdings:
    """Nothing is read from the catalogue until some words may be a date or a place."""

    def __init__(self, collection: Collection, options: SearchOptions) -> None:
        self._collection, self._options = collection, options
        self._held: dict[tuple[str, str], bool] = {}

    def visited(self, places: Sequence[Place]) -> list[Place]:
        if not places:
            return []
        with self._collection.read() as reader:
            return [place for place in places if self._is_visited(reader, place)]

    def _is_visited(self, reader: Reader, place: Place) -> bool:
        def has(level: str, name: str | None) -> bool:
            if (key := (level, name or "")) not in self._held:
                self._held[key] = bool(name and is_held(reader, "images", f"place.{level}", name))
            return self._held[key]

        if place.level == "continent":
            return any(has("country", name) for name in gazetteer.countries_in(place))
        return (
            has("country", place.country)
            and (place.region is None or has("region", place.region))
            and (place.level != "city" or has("city", place.name))
        )

    def has_label(self, places: Sequence[Place]) -> bool:
        with self._collection.read() as reader:
            return has_label(reader, places, self._options)

    def has_photo_from(self, period: Period) -> bool:
        with self._collection.read() as reader:
            return has_photo_from(reader, period)


def read_dates_and_places(text: str, collection: Collection, options: SearchOptions) -> Mentions:
    holdings = _Holdings(collection, options)
    found = find_mentions(text, date.today(), holdings, collection.bundle.is_common_word)
    if found.mentions and options.keywords and _names_an_item(text, found, collection, options):
        return Mentions(rest=text)
    if len(found.mentions) > _MAX_MENTIONS:
        raise InputError(
            f"A query may name {_MAX_MENTIONS} dates and places. Use a `filter` for more, or set "
            '"interpret": false.'
        )
    return found


def _names_an_item(
    text: str, found: Mentions, collection: Collection, options: SearchOptions
) -> bool:
    """A folder or a product may be called "Summer 2012", whenever its photos were taken."""
    with collection.read() as reader:
        # A bare "Lisbon" or "2022" finds what is labelled so anyway.
        if len(found.mentions) == 1 and found.mentions[0].is_bare and not found.rest:
            return bool(reader.ids("images", id=text.strip()))
        return is_whole_value(reader, "images", text, options.keyword_fields)


def interpret_mentions(text: str, mentions: Sequence[Mention]) -> list[Part]:
    """Return the dates, and then the places."""
    return [_part(text, mention) for mention in sorted(mentions, key=lambda m: m.period is None)]


def _part(text: str, mention: Mention) -> Part:
    role = ("" if mention.is_wanted else "unwanted_") + ("date" if mention.period else "place")
    part = part_of(
        text,
        mention.span,
        role,
        clause=list(mention.clause),
        group=mention.group if mention.is_wanted else None,
        required=mention.is_required,
    )
    if not (period := mention.period):
        # "Lisbon" is a city and its district, and "Cologne" may be in Germany or in Italy.
        part.phrase = min(mention.places, key=lambda place: place.level != "city").name
    elif not period.recurs:
        first, last = period.north[0]
        part.first_day = None if first == date.min else first.isoformat()
        part.last_day = None if last == date.max else last.isoformat()
        if len(period.north) > 1:
            part.note = f"“{mention.name}” may be {first} or {period.north[1][0]}, so both count."
    elif period.is_same_each_year:
        first, last = period.north[0]
        if month := period.month:
            part.month = month
        else:
            part.every_year = [first.strftime("%m-%d"), last.strftime("%m-%d")]
    return part
