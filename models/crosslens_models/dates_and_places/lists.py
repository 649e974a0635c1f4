"""Reads a list of dates or of places with their prepositions: "in 2019 or 2020", "東京と大阪で".

The patterns are the same for every language. A symbol that starts with ~ follows its date or place.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

from crosslens_models.dates_and_places.dates import Date, Sureness, dates_at, joined_range
from crosslens_models.dates_and_places.gazetteer import Place
from crosslens_models.dates_and_places.periods import Period
from crosslens_models.dates_and_places.places import Name, Visited, names_at
from crosslens_models.dates_and_places.words import Match, Words

_LEAD = "taken? since|until|before|after|between|in|during|from|of|near? the? part_of?"
_SIDE_AFTER = "~before|~after|~since|~until?"
_SIDES = {
    "before": lambda first, _: (date.min, first - timedelta(1)),
    "after": lambda _, last: (last + timedelta(1), date.max),
    "since": lambda first, _: (first, date.max),
    "until": lambda _, last: (date.min, last),
}


class Item(NamedTuple):
    start: int
    end: int
    core: Date | Name
    marks: frozenset[str]  # These are the symbols of its prepositions, without their ~.
    joiner: str = ""  # It is "and", "or" or "," after the first of a list.
    period: Period | None = None  # One of these two is set once the list is known to be meant.
    places: Sequence[Place] = ()

    @property
    def is_sure(self) -> bool:
        """Whether it is a date even with no preposition."""
        return isinstance(self.core, Date) and self.core.sureness is Sureness.SURE


@dataclass(frozen=True)
class ListReader:
    words: Words
    today: date
    visited: Visited

    def lists_at(self, at: int) -> Iterator[list[Item]]:
        """Yield each list that starts at this token, the longest first."""
        for first in self._items(at):
            items = [first]
            while following := next(self._following(items[-1]), None):
                items.append(following)
            yield from (items[:end] for end in range(len(items), 0, -1))

    def starts_a_date(self, at: int) -> bool:
        return any(
            each.sureness > Sureness.NOTHING for each in dates_at(self.words, at, self.today)
        )

    def starts_a_place(self, at: int) -> bool:
        names = names_at(self.words, at, self.visited)
        return any(not name.is_word and self.visited(name.places) for name in names)

    def _following(self, item: Item) -> Iterator[Item]:
        for start, found in self.words.match(item.end, ",? or|and? either?"):
            joiner = next((name for name in ("or", "and", ",") if name in found), "")
            for other in self._items(start) if joiner else ():
                core = other.core
                # "Not in Lisbon, in Tokyo" is two lists.
                is_new = type(core) is not type(item.core) or (joiner == "," and start < core.start)
                is_word = isinstance(core, Name) and core.is_word
                if not is_new and (not is_word or self.words.is_capitalised(core.start)):
                    yield other._replace(joiner=joiner)

    def _items(self, at: int) -> Iterator[Item]:
        words = self.words
        for start, lead in words.match(at, _LEAD):
            marks = frozenset(lead) - {"the", "part_of"}
            for core, is_range in self._dates(start, "between" in marks):
                end, trail = self._trail(words.match(core.end, _SIDE_AFTER)[0])
                of_date = marks | {name.removeprefix("~") for name in trail}
                if is_range or "between" not in of_date:
                    yield Item(
                        at, end, core, frozenset(["in"]) if is_range and of_date else of_date
                    )
            if marks <= {"taken", "in", "from", "of", "near"} and "part_of" not in lead:
                for name in names_at(words, start, self.visited):
                    end, trail = self._trail(Match(name.end, {}))
                    yield Item(at, end, name, marks | {"in", *trail} if trail else marks)

    def _trail(self, before: Match) -> Match:
        """Add the postposition. The で of ではない is none, since that word denies."""
        if self.words.has(before.end, "~except"):
            return before
        end, found = self.words.match(before.end, "~in|~of?")[0]
        return Match(end, before.found | found)

    def _dates(self, at: int, is_between: bool) -> Iterator[tuple[Date, bool]]:
        """Yield the ranges and the dates that start here, each with whether it is a range."""
        words = self.words
        for first in dates_at(words, at, self.today):
            for start, link in words.match(
                first.end, "to|-|and the?" if is_between else "to|- the?"
            ):
                lasts = dates_at(words, start, self.today)
                if first.is_number and first.year and "-" in link:  # As in "2019-21".
                    for end, found in words.match(start, "count"):
                        if first.year % 100 < found["count"] < 100:
                            year = first.year // 100 * 100 + found["count"]
                            lasts.append(first._replace(end=end, year=year))
                for last in lasts:
                    with suppress(ValueError):
                        yield joined_range(first, last, self.today), True
            yield first, False


def with_periods(items: Sequence[Item], today: date) -> list[Item]:
    """Give a list of dates their periods. Raise ValueError if one has none, as 31 April hasn't."""
    pairs = zip(items, _sharing_years(items), strict=True)
    return [
        item._replace(core=core, period=_period(core, item.marks, today)) for item, core in pairs
    ]


def _sharing_years(items: Sequence[Item]) -> list[Date]:
    """Complete the lists "July and August 2020", "2020年7月和8月" and "Christmas 2019 and 2020"."""
    dates, shared = [item.core for item in items if isinstance(item.core, Date)], list[Date]()
    for at, each in enumerate(dates):
        if each.yearly and not each.year:
            nearest = (other for other in (*dates[at:], *dates[:at][::-1]) if other.yearly)
            if year := next(filter(None, (other.year for other in nearest)), None):
                each = each._replace(year=year, sureness=Sureness.SURE)
        elif each.is_number and shared and shared[-1].year and items[at].start == each.start:
            each = each._replace(yearly=shared[-1].yearly)
        shared.append(each)
    return shared


def _period(core: Date, marks: frozenset[str], today: date) -> Period:
    if not (side := next((side for side in _SIDES if side in marks), None)):
        return core.resolved(today)
    if not core.yearly or core.year:
        return core.resolved(today).changed(_SIDES[side])
    if core.yearly.kind in ("season", "holiday") and side != "since":
        raise ValueError('"A tree after Christmas" says what a photo shows.')
    return core.yearly.latest(today, is_over=False).changed(_SIDES[side])
