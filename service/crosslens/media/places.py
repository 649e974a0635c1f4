"""Finds a position's country, region, town and time zone, with no network.

Time zones follow the borders of countries, so the zone at a position tells its country. The region
and the town are then those of the nearest town in that country.
"""

import math
from collections.abc import Mapping
from datetime import tzinfo
from typing import Any

import numpy as np
import tzfpy
from dateutil import tz

from crosslens_models.dates_and_places import gazetteer
from crosslens_models.dates_and_places.gazetteer import Place
from crosslens_models.dates_and_places.tokens import name_key

_KM_PER_DEGREE, _NEAR_KM, _OFF_SHORE_KM, _INLAND_KM = 111.2, 30, 100, 600
# A city's radius is estimated from the square root of its population.
_RADIUS_KM_FACTOR, _MAX_RADIUS_KM = 0.011, 25
_METROPOLIS = 300_000  # A smaller city's other names are often old ones, which other towns have.


def _towns_within(
    north: float, east: float, kilometres: float, countries: set[str]
) -> list[tuple[float, Place]]:
    """Return the towns of these countries, or of any, with their distances, the nearest first."""
    height = kilometres / _KM_PER_DEGREE
    width = height / max(1e-3, math.cos(math.radians(min(90, abs(north) + height))))
    towns = gazetteer.towns_in(north, east, height, width)
    towns = [town for town in towns if not countries or town.country_code in countries]
    norths, easts = np.radians([(town.north, town.east) for town in towns]).reshape(-1, 2).T
    here = math.radians(north)
    cosines = np.sin(norths) * math.sin(here)
    cosines += np.cos(norths) * math.cos(here) * np.cos(easts - math.radians(east))
    distances = (_KM_PER_DEGREE * np.degrees(np.arccos(cosines.clip(-1, 1)))).tolist()
    return sorted(pair for pair in zip(distances, towns, strict=True) if pair[0] <= kilometres)


def place_at(north: float, east: float) -> dict[str, Any]:
    """Name a position. Far from any town it has no city, and far out at sea no country either."""
    countries = set[str]().union(*map(gazetteer.countries_of_zone, tzfpy.get_tzs(east, north)))
    reaches = (_NEAR_KM, _OFF_SHORE_KM, _INLAND_KM) if countries else (_NEAR_KM, _OFF_SHORE_KM)
    towns = next(filter(None, (_towns_within(north, east, km, countries) for km in reaches)), [])
    names: dict[str, str | None] = {}
    if towns:
        distance, nearest = towns[0]
        covering = [
            town
            for kilometres, town in towns
            if kilometres <= min(_MAX_RADIUS_KM, _RADIUS_KM_FACTOR * math.sqrt(town.population))
            and (town.country, town.region) == (nearest.country, nearest.region)
        ]
        if distance <= _NEAR_KM:
            names["city"] = max(covering or [nearest], key=lambda town: town.population).name
        names |= {"region": nearest.region, "country": nearest.country}
    elif countries:
        names["country"] = gazetteer.country_name(min(countries))
    known = {level: name for level, name in names.items() if name}
    return known | {"latitude": north, "longitude": east}


def _place_named(written: Mapping[str, str]) -> dict[str, Any]:
    """Give written names the gazetteer's spelling, and complete them, where that is no guess."""
    names, around = dict[str, str | None](), list[Place]()
    for level in filter(written.__contains__, ("country", "region", "city")):
        key = name_key(written[level])
        places = [
            place
            for place in gazetteer.places_named(key)
            if place.level == level
            and (level != "city" or place.population > _METROPOLIS or name_key(place.name) == key)
            and (not around or any(area.contains(place) for area in around))
        ]
        names[level] = written[level]
        if places and (around or places[0].is_prominent):
            (place, *others), around = places, places
            if not others or place.is_prominent:
                names |= {"country": place.country, "region": place.region}
            names[level] = place.name
    return {level: name for level, name in names.items() if name}


def place_facts(position: tuple[float, float] | None, written: Mapping[str, str]) -> dict[str, Any]:
    """Return what an item stores of its place. A backfill renames those of another `gazetteer`."""
    place = place_at(*position) if position else _place_named(written)
    if written:
        place["written"] = ", ".join(written.values())
    return {"place": place, "gazetteer": gazetteer.edition()} if place else {}


def zone_at(north: float, east: float) -> tzinfo | None:
    return tz.gettz(tzfpy.get_tz(east, north) or "Etc/UTC")
