"""The days of holidays, from the `holidays` library."""

import tomllib
from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any

import holidays

from crosslens_models.dates_and_places.periods import Days, Yearly

_LONGEST_DAYS = 10


@lru_cache(1000)
def holidays_of(country: str, locale: str, year: int) -> dict[str, Days]:
    """Return a country's holidays in that year, by their names."""
    kinds = set(holidays.country_holidays(country).supported_categories) - {"school", "bank"}
    calendar = holidays.country_holidays(
        country, years=year, language=locale, categories=tuple(kinds), observed=False
    )
    days = defaultdict(list)
    for day in sorted(calendar):
        for name in calendar.get_list(day):
            if not days[name] or (day - days[name][0]).days < _LONGEST_DAYS:
                days[name].append(day)
    return {name: (found[0], found[-1]) for name, found in days.items()}


def holiday(
    names: Sequence[str],
    country: str,
    name: str,
    around: Sequence[int] = (0, 0),
    locale: str = "en_US",
) -> Yearly:
    def days_in(year: int, _is_south: bool) -> Days:
        if not (days := holidays_of(country, locale, year).get(name)):
            raise ValueError(f"{country} had no {name} in {year}.")
        return days[0] - timedelta(around[0]), days[1] + timedelta(around[1])

    return Yearly("holiday", days_in, tuple(names))


def official_names(country: str, locale: str) -> list[str]:
    """Return the names of last year's holidays. A day off in lieu has a date in its name."""
    names = holidays_of(country, locale, date.today().year - 1)
    return [name for name in names if not any(map(str.isdigit, name))]


def everyday_holidays() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("holidays.toml").read_text("utf-8"))
