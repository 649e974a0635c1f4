"""Reads one date, such as "24.12.2023", "last summer" or "2020年7月", without its preposition."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from enum import IntEnum, auto
from typing import Any, NamedTuple

from dateutil.relativedelta import relativedelta

from crosslens_models.dates_and_places.periods import (
    ANY_YEAR,
    Days,
    Period,
    Yearly,
    day_of_year,
    month_of_year,
    months,
)
from crosslens_models.dates_and_places.vocabulary import vocabulary
from crosslens_models.dates_and_places.words import Words

_Y = r"(?P<year>(?:19|20)\d\d)"
_IN_DIGITS = [
    re.compile(rf"{pattern}(?![\d]|[./-]\d)")
    for pattern in (
        rf"{_Y}(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        rf"(?P<day>\d\d?)(?P<mark>[-/.]) ?(?P<month>\d\d?)(?P=mark) ?{_Y}",
        r"(?P<day>\d\d)(?P<mark>[/.])(?P<month>\d\d)(?P=mark)(?P<year>\d\d)",
        rf"{_Y}[-/](?P<month>\d\d)",
        rf"(?P<month>\d\d)[/.]{_Y}",
    )
]
_MONTH = "month|short_month"
_STARTS = "number count month short_month foreign_month season holiday relative unit last this past"
_STARTS += " ago decade"


class Sureness(IntEnum):
    """What a date is worth with no preposition before it."""

    NOTHING = auto()  # "Christmas" says what a photo shows.
    EVIDENCE = auto()  # "2023" may be a model's number, and "April" a name.
    SURE = auto()


class Date(NamedTuple):
    """It is a period, or something yearly, or a year, or the last two together."""

    start: int
    end: int
    sureness: Sureness
    yearly: Yearly | None = None
    year: int | None = None
    period: Period | None = None
    is_number: bool = False  # It is four digits and nothing else.

    def resolved(self, today: date) -> Period:
        """Raise ValueError if there is no such day, or if it is a season of no year."""
        if self.period:
            return self.period
        if self.yearly and self.year:
            return self.yearly.in_year(self.year)
        if self.year:
            return Period.of(months(self.year, 1, 12))
        if not self.yearly or self.yearly.kind == "season":
            raise ValueError('"A beach in summer" says what a photo shows.')
        return self.yearly.every_year(today)


def dates_at(words: Words, at: int, today: date) -> list[Date]:
    """Return the dates that start at this token, the longest first."""
    if not words.has(at, *_STARTS.split()):
        return []
    found = [*_in_digits(words, at), *_years(words, at, today), *_relative(words, at, today)]
    found += _named(words, at, today)
    return sorted(found, key=lambda each: -each.end)


def joined_range(first: Date, last: Date, today: date) -> Date:
    """Join the ends of "from June to August 2020", of which either may have the year."""
    sureness, year = max(first.sureness, last.sureness), first.year or last.year
    if first.yearly and last.yearly and not (first.year and last.year):
        start, end = first.yearly.in_year(year or ANY_YEAR), last.yearly.in_year(year or ANY_YEAR)
        if start.north > end.north and last.year:
            start = first.yearly.in_year(last.year - 1)
        elif start.north > end.north:
            end = last.yearly.in_year((year or ANY_YEAR) + 1)
        period = start.through(end)
        if not year and {first.yearly.kind, last.yearly.kind} - {"day", "month"}:
            raise ValueError("Only months and days make a range of any year.")
        period = Period(period.north, period.south, recurs=not year)
    else:
        ends = (
            end.yearly.latest(today, False) if end.yearly and not end.year else end.resolved(today)
            for end in (first, last)
        )
        period = Period.through(*ends)
    is_number = first.is_number and last.is_number
    return Date(first.start, last.end, sureness, period=period, is_number=is_number)


def _in_digits(words: Words, at: int) -> Iterator[Date]:
    start = words.tokens[at].start
    # Japanese is often typed with wide digits.
    text = "".join(unicodedata.normalize("NFKC", c)[0] for c in words.text[start : start + 16])
    for match in filter(None, (pattern.match(text) for pattern in _IN_DIGITS)):
        end = sum(token.start < start + match.end() for token in words.tokens)
        year, month = int(match["year"]), int(match["month"])
        if "day" not in match.groupdict():
            if 1 <= month <= 12:
                yield Date(at, end, Sureness.SURE, _month(month), year)
            continue
        orders = [(month, day := int(match["day"]))]
        if match.start("day") == 0 and match["mark"] != ".":  # Americans put the month first.
            orders.append((day, month))
        days = []
        for order in dict.fromkeys(orders):
            with suppress(ValueError):
                days.append(
                    date(year if year > 99 else year + (2000 if year < 50 else 1900), *order)
                )
        if days:
            meant = days if "US" in words.language.countries else days[:1]
            yield Date(at, end, Sureness.SURE, period=Period.of(*((day, day) for day in meant)))


def _years(words: Words, at: int, today: date) -> Iterator[Date]:
    for end, found in words.match(at, "year_mark? yyyy year_mark?"):
        is_number = "year_mark" not in found
        # "2020年" and "2020 года" are years, and "2000 years" is none.
        if not words.tokens[end - 1].key.isascii() or words.has(end - 1, "yyyy"):
            sureness = Sureness.EVIDENCE if is_number else Sureness.SURE
            yield Date(at, end, sureness, year=found["yyyy"], is_number=is_number)
    for end, found in words.match(at, "relative"):
        if found["relative"][1] == "year":
            yield Date(at, end, Sureness.SURE, year=today.year - found["relative"][0])
    for pattern in "last|this unit", "unit last":
        for end, found in words.match(at, pattern):
            if found["unit"] == "year":
                yield Date(at, end, Sureness.SURE, year=today.year - ("last" in found))


def _relative(words: Words, at: int, today: date) -> Iterator[Date]:
    def sure(end: int, days: Days) -> Date:
        is_word = words.is_ordinary(at, end)
        return Date(
            at, end, Sureness.EVIDENCE if is_word else Sureness.SURE, period=Period.of(days)
        )

    for end, found in words.match(at, "relative"):
        yield sure(end, _units_ago(today, *found["relative"]))
    for pattern in "last|this unit", "unit last":
        for end, found in words.match(at, pattern):
            if found["unit"] != "day":
                yield sure(end, _units_ago(today, int("last" in found), found["unit"]))
    for pattern in "count unit ago", "ago count unit":
        for end, found in words.match(at, pattern):
            yield sure(end, _units_ago(today, found["count"], found["unit"]))
    for pattern in "past count? unit", "count past unit":
        for end, found in words.match(at, pattern):
            if "count" in found or found["unit"] != "day":
                yield sure(end, (_go_back(today, found.get("count", 1), found["unit"]), today))
    for pattern in "tens decade_mark", "decade tens":
        for end, found in words.match(at, pattern):
            year = found["tens"]
            year = year if year > 99 else today.year - (today.year - year) % 100
            is_short = found["tens"] < 100 and not words.tokens[end - 1].is_unspaced
            sureness = Sureness.NOTHING if is_short else Sureness.EVIDENCE
            yield Date(at, end, sureness, period=Period.of(months(year, 1, 120)))


def _go_back(today: date, count: int, unit: str) -> date:
    steps: dict[str, Any] = {"weeks" if unit == "weekend" else f"{unit}s": count}
    return today - relativedelta(**steps)


def _units_ago(today: date, count: int, unit: str) -> Days:
    day = _go_back(today, count, unit)
    monday = day - timedelta(day.weekday())
    return {
        "day": (day, day),
        "week": (monday, monday + timedelta(6)),
        "weekend": (monday + timedelta(5), monday + timedelta(6)),
        "month": months(day.year, day.month, 1),
        "year": months(day.year, 1, 12),
    }[unit]


def _month(number: int) -> Yearly:
    return month_of_year(number, vocabulary().month_names[number])


def _yearly(words: Words, at: int) -> Iterator[Date]:
    """Yield the days, months, seasons and holidays. Those that need a year are worth nothing."""
    name = f"{_MONTH}|foreign_month"
    for pattern in f"dd day_mark? of? {name}", f"{name} the? dd day_mark?":
        for end, found in words.match(at, pattern):
            month = next(found[symbol] for symbol in name.split("|") if symbol in found)
            is_clear = "month" in found or not words.typed(at, end).islower()
            sureness = Sureness.SURE if is_clear else Sureness.NOTHING
            yield Date(at, end, sureness, day_of_year(month, found["dd"]))
    for end, found in words.match(at, f"{name} month_mark?"):
        month = next(found[symbol] for symbol in name.split("|") if symbol in found)
        yield Date(
            at, end, Sureness.EVIDENCE if "month" in found else Sureness.NOTHING, _month(month)
        )
    for end, found in words.match(at, "season|holiday"):
        # "Christmas Eve" is a day, where "Christmas" is as much a look.
        is_a_day = "holiday" in found and " " in words.typed(at, end)
        yield Date(at, end, Sureness.EVIDENCE if is_a_day else Sureness.NOTHING, *found.values())


def _days_of_one_month(words: Words, at: int) -> Iterator[Date]:
    """Yield ranges such as "3 to 5 May" and "May 3-5"."""
    for first in words.match(at, f"{_MONTH}? dd day_mark? to|- the?"):
        has_month = words.has(at, "month", "short_month")
        rest = "dd day_mark?" if has_month else f"dd day_mark? of? {_MONTH}"
        for end, found in words.match(first.end, rest):
            month = (first.found | found).get("month") or (first.found | found).get("short_month")
            if month and (days := (first.found["dd"], found["dd"]))[0] < days[1]:

                def days_in(year: int, _: bool, month: int = month, days: Any = days) -> Days:
                    return date(year, month, days[0]), date(year, month, days[1])

                yield Date(at, end, Sureness.SURE, Yearly("day", days_in))


def _named(words: Words, at: int, today: date) -> Iterator[Date]:
    def latest(end: int, yearly: Yearly | None, is_over: bool) -> Iterator[Date]:
        with suppress(ValueError):
            if yearly and yearly.kind != "day":
                yield Date(at, end, Sureness.SURE, period=yearly.latest(today, is_over))

    for named in (*_yearly(words, at), *_days_of_one_month(words, at)):
        if _can_stand_alone(words, named):
            yield named
        for gap in words.match(named.end, ",|of? the?"):
            for year in _years(words, gap.end, today):
                if year.year and named.yearly and named.yearly.kind == "season":
                    for end, found in words.match(year.end, "or|- number"):  # "Winter 2019/20".
                        is_next = found["number"] in (year.year + 1, (year.year + 1) % 100)
                        if is_next and words.typed(year.end, year.end + 1) in "/-–":
                            yield Date(at, end, Sureness.SURE, named.yearly, year.year)
                yield Date(at, year.end, Sureness.SURE, named.yearly, year.year)
        for end, _ in words.match(named.end, "last"):
            if not words.language.names_modify_nouns:
                yield from latest(end, named.yearly, is_over=True)
    for year in _years(words, at, today):
        for gap in words.match(year.end, "~of?"):
            for named in (*_yearly(words, gap.end), *_days_of_one_month(words, gap.end)):
                yield Date(at, named.end, Sureness.SURE, named.yearly, year.year)
    for start, found in words.match(at, "last|this"):
        for named in _yearly(words, start):
            if _can_stand_alone(words, named):
                yield from latest(named.end, named.yearly, is_over="last" in found)


def _can_stand_alone(words: Words, named: Date) -> bool:
    """ "Mar" is also the sea, and another language's month may be any word of this one."""
    if (
        named.yearly and named.yearly.kind in ("season", "holiday")
    ) or named.sureness > Sureness.NOTHING:
        return True
    return words.has(named.start, "short_month") and words.is_capitalised(named.start)
