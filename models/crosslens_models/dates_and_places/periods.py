"""Stretches of the calendar, and the months, seasons and holidays that come back every year."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import Literal, NamedTuple

from dateutil.relativedelta import relativedelta

Days = tuple[date, date]  # The first and the last day. An open end is `date.min` or `date.max`.
ANY_YEAR = 2000  # It has a 29 February.
# These are the northern meteorological seasons' first months. A winter has its December's year.
SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "winter": 12}
_FIRST_YEAR_OF_HOLIDAYS = 1950


@dataclass(frozen=True)
class Period:
    north: tuple[Days, ...]
    south: tuple[Days, ...]  # Only a season differs south of the equator.
    recurs: bool = False  # It names no year.
    names: tuple[str, ...] = ()  # A label may call its month, season or holiday by one of these.

    @classmethod
    def of(cls, *days: Days) -> "Period":
        return cls(days, days)

    @property
    def is_same_each_year(self) -> bool:
        """If so, only the months and days of its one range count."""
        return self.recurs and len(self.north) == 1

    @property
    def month(self) -> int | None:
        """This is its month, if it is exactly one."""
        first, _ = self.north[0]
        return first.month if self.north == (months(first.year, first.month, 1),) else None

    @property
    def is_open(self) -> bool:
        return self.north[0][0] == date.min or self.north[0][1] == date.max

    def overlaps(self, other: "Period") -> bool:
        if self.recurs or other.recurs:
            return self.recurs != other.recurs
        return any(a <= d and c <= b for a, b in self.north for c, d in other.north)

    def changed(self, change: Callable[[date, date], Days]) -> "Period":
        north, south = ((change(*days[0]),) for days in (self.north, self.south))
        return Period(north, south)

    def within(self, other: "Period") -> "Period":
        """Return the days that both have."""
        sides = (self.north[0] + other.north[0], self.south[0] + other.south[0])
        north, south = (((max(a, c), min(b, d)),) for a, b, c, d in sides)
        return Period(north, south)

    def through(self, other: "Period") -> "Period":
        """Return the period that starts with one of the two, and ends with the other."""
        sides = (self.north[0] + other.north[0], self.south[0] + other.south[0])
        north, south = (((min(days), max(days)),) for days in sides)
        return Period(north, south)


class Yearly(NamedTuple):
    kind: Literal["day", "month", "season", "holiday"]
    # It takes a year, and whether it is for the south. It raises ValueError if there is no such day.
    days_in: Callable[[int, bool], Days]
    names: tuple[str, ...] = ()

    def in_year(self, year: int) -> Period:
        return Period((self.days_in(year, False),), (self.days_in(year, True),), names=self.names)

    def latest(self, today: date, is_over: bool) -> Period:
        """ "Last summer" is over, and "this summer" has begun."""

        def of_hemisphere(is_south: bool) -> tuple[Days]:
            recent = (self.days_in(today.year + 1 - back, is_south) for back in range(4))
            return (next((a, b) for a, b in recent if (b < today if is_over else a <= today)),)

        return Period(of_hemisphere(False), of_hemisphere(True), names=self.names)

    def every_year(self, today: date) -> Period:
        recent = range(today.year - 3, today.year + 1)
        if self.kind != "holiday":
            days = [self.days_in(ANY_YEAR, False)]
        elif len({self.days_in(year, False)[0].strftime("%m%d") for year in recent}) == 1:
            days = [self.days_in(today.year, False)]
        else:
            years = range(_FIRST_YEAR_OF_HOLIDAYS, today.year + 1)
            days = [found for year in years if (found := self._days_if_any(year))]
        return Period(tuple(days), tuple(days), recurs=True, names=self.names)

    def _days_if_any(self, year: int) -> Days | None:
        try:
            return self.days_in(year, False)
        except ValueError:  # The holiday wasn't kept yet.
            return None


def months(year: int, month: int, count: int) -> Days:
    return (first := date(year, month, 1)), first + relativedelta(months=count, days=-1)


def month_of_year(month: int, names: tuple[str, ...] = ()) -> Yearly:
    return Yearly("month", lambda year, _: months(year, month, 1), names)


def day_of_year(month: int, day: int) -> Yearly:
    return Yearly("day", lambda year, _: (date(year, month, day), date(year, month, day)))


def season(name: str, names: tuple[str, ...]) -> Yearly:
    def days_in(year: int, is_south: bool) -> Days:
        return months(year, (SEASONS[name] + 6 * is_south - 1) % 12 + 1, 3)

    return Yearly("season", days_in, names)
