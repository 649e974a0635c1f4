"""Finds the clauses that say when or where, such as "not in 2019 or 2020" and "東京と大阪で".

A clause is a negation, and a list of dates or of places with their prepositions. The patterns are
the same for every language. A symbol that starts with ~ follows its date or place.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple, Protocol

from crosslens_models.dates_and_places.dates import Date, Sureness, dates_at, joined_range
from crosslens_models.dates_and_places.gazetteer import Place
from crosslens_models.dates_and_places.periods import Period
from crosslens_models.dates_and_places.places import Name, may_be_named, names_at
from crosslens_models.dates_and_places.words import SHORT_QUERY, Words

_SIDES = "before", "after", "since", "until"
_LEAD = "taken? since|until|before|after|between|in|during|from|of? the?"
_TRAIL = "~before|~after|~since|~until? ~in|~of?"
_NEGATION = "except|not photos* which* taken? photos*", "without"
_LINKS = "in during from of to between before after since until and or but except not without the"
_ENDS = f"{_LINKS} taken which photos ends , stop ( )".split()
_ANCHORS = "number month short_month foreign_month season holiday relative unit".split()
_LONGEST_LEAD = 14  # A clause has its first date or place within so many tokens.


class Holdings(Protocol):
    """What a collection has. Words that it can't answer stay part of the description."""

    def visited(self, places: Sequence[Place]) -> list[Place]:
        """Return those of the places where a photo was taken."""

    def has_label(self, places: Sequence[Place]) -> bool: ...

    def has_photo_from(self, period: Period) -> bool: ...


class Item(NamedTuple):
    start: int
    end: int
    core: Date | Name
    marks: frozenset[str]  # These are the symbols of its prepositions, without their ~.
    has_trail: bool = False
    joiner: str = ""  # It is "and", "or" or "," after the first of a list.
    period: Period | None = None
    places: Sequence[Place] = ()


class Clause(NamedTuple):
    start: int
    end: int
    items: Sequence[Item]
    is_wanted: bool
    is_required: bool  # If not, it is only evidence.
    is_bare: bool  # Nothing shows that it isn't a name or a model's number.


@dataclass(frozen=True)
class ClauseFinder:
    words: Words
    today: date
    holdings: Holdings

    def clauses(self) -> list[Clause]:
        words, found, at = self.words, list[Clause](), 0
        for anchor in range(len(words.tokens)):
            if anchor >= at and (words.has(anchor, *_ANCHORS) or may_be_named(words, anchor)):
                at = max(at, anchor - _LONGEST_LEAD)
                while at <= anchor:
                    at, clause = self._clause_at(at, found[-1].end if found else -1)
                    found += [clause] if clause else []
        return found

    def _clause_at(self, at: int, last_end: int) -> tuple[int, Clause | None]:
        """Return where to go on, and the clause that starts here."""
        words = self.words
        is_after_article = words.follows(at, "the", "of") and words.gap_before(at) in "'’"
        if not words.symbols[at] or (words.is_glued(at) and not is_after_article):
            return at + 1, None
        negations = [match for pattern in _NEGATION for match in words.match(at, pattern)]
        if self._opens(at, last_end):  # In "a wall with no pictures from 2019", they are a thing.
            negations += words.match(at, "without photos* taken?")
        for start, negation in (*sorted(negations, key=lambda match: -match.end), (at, {})):
            for items in self._lists(start):
                tail = words.match(items[-1].end, "~except? ~in|~of? taken? ~of?")[0]
                denial = {*negation, *tail.found} & {"except", "not", "without", "~except"}
                if not self._is_complete(items, tail.end, bool(denial)):
                    continue
                if words.follows(at, "describes"):  # As in "built between 1950 and 1960".
                    return tail.end, None
                if clause := self._judged(at, tail.end, items, denial, last_end):
                    return tail.end, clause
        return at + 1, None

    def _lists(self, at: int) -> Iterator[list[Item]]:
        """Yield each list that starts here, the longest first."""
        for first in self._items(at):
            items = [first]
            while following := next(self._following(items[-1]), None):
                items.append(following)
            yield from (items[:end] for end in range(len(items), 0, -1))

    def _following(self, item: Item) -> Iterator[Item]:
        for start, found in self.words.match(item.end, ",? or|and? either?"):
            if joiner := next((name for name in ("or", "and", ",") if name in found), ""):
                for other in self._items(start):
                    is_alike = type(other.core) is type(item.core)
                    if is_alike and not (joiner == "," and other.start < other.core.start):
                        if not self._is_a_word(other):
                            yield other._replace(joiner=joiner)

    def _items(self, at: int) -> Iterator[Item]:
        words = self.words
        for start, lead in words.match(at, _LEAD):
            marks = frozenset(lead) - {"taken", "the"}
            for core, is_range in self._dates(start, marks):
                end, trail = words.match(core.end, _TRAIL)[0]
                of_date = marks | {name.removeprefix("~") for name in trail}
                if is_range and of_date:
                    of_date = frozenset(["in"])
                if "between" not in of_date:
                    yield Item(at, end, core, of_date, bool(trail))
            if marks <= {"in", "from", "of"}:
                for name in names_at(words, start, self.holdings.visited):
                    end, trail = words.match(name.end, "~in|~of?")[0]
                    yield Item(at, end, name, marks | ({"in"} if trail else set()), bool(trail))

    def _dates(self, at: int, marks: frozenset[str]) -> Iterator[tuple[Date, bool]]:
        """Yield the ranges and then the dates, each with whether it is a range."""
        words, link = self.words, "to|-|and" if "between" in marks else "to|-"
        for first in dates_at(words, at, self.today):
            for gap in words.match(first.end, f"{link} the?"):
                lasts = dates_at(words, gap.end, self.today)
                if first.is_number and first.year and "-" in gap.found:  # As in "2019-21".
                    short = (match.found["count"] for match in words.match(gap.end, "count"))
                    years = (first.year // 100 * 100 + count for count in short if count < 100)
                    lasts += [
                        first._replace(end=gap.end + 1, year=y) for y in years if y > first.year
                    ]
                for last in lasts:
                    with suppress(ValueError):
                        yield joined_range(first, last, self.today), True
            yield first, False

    def _is_a_word(self, item: Item) -> bool:
        core = item.core
        return isinstance(core, Name) and core.is_word and not self.words.is_capitalised(core.start)

    def _is_complete(self, items: Sequence[Item], end: int, is_denied: bool) -> bool:
        """A date or a name before a noun describes that noun: "in 1920s clothes", "Paris fashion"."""
        words, last = self.words, items[-1]
        if words.has(last.core.end, "not_before") or words.is_glued(end):
            return False
        if end > last.core.end or self._ends(end):
            return True
        is_sure = isinstance(last.core, Date) and last.core.sureness is Sureness.SURE
        if isinstance(last.core, Date) and last.core.is_number:
            return items[0].start == 0 and not items[0].marks and words.length <= SHORT_QUERY
        may_modify = words.tokens[end - 1].key.isascii() and any(
            language.names_modify_nouns for language in words.likely
        )
        is_marked = items[0].marks - {"of"} or (is_denied and words.tokens[end - 1].is_unspaced)
        return not may_modify and bool(is_marked or is_sure)

    def _ends(self, at: int) -> bool:
        words = self.words
        if at == len(words.tokens) or words.has(at, *_ENDS) or "." in words.gap_before(at):
            return True
        if words.has(at, "-") or words.tokens[at].key.endswith(words.language.verb_endings):
            return True
        return self._starts_another(at)

    def _starts_another(self, at: int) -> bool:
        dates = dates_at(self.words, at, self.today)
        if any(found.sureness > Sureness.NOTHING for found in dates):
            return True
        names = names_at(self.words, at, self.holdings.visited)
        return any(not name.is_word and self.holdings.visited(name.places) for name in names)

    def _opens(self, at: int, last_end: int) -> bool:
        """Whether nothing that is said before this token runs on into it."""
        words = self.words
        if at in (0, last_end) or words.has(at - 1, ",", "stop", "(", "-"):
            return True
        if words.follows(at, "and", "or", "but") and at - 1 == last_end:
            return True
        return any(match.end == at for match in words.match(0, "photos|the|of|either*"))

    def _closes(self, at: int) -> bool:
        words = self.words
        at = words.match(at, "photos*")[0].end
        if at == len(words.tokens) or words.has(at, ",", "stop", ")", "-", "except"):
            return True
        leads = words.match(at, "and|or|but? except? in|during|from|before|after|since|between?")
        return any(self._starts_another(start) for start, _ in leads)

    def _judged(
        self, at: int, end: int, items: Sequence[Item], denial: set[str], last_end: int
    ) -> Clause | None:
        """Decide whether the words are meant as a date or a place, and how surely."""
        words, first = self.words, items[0]
        marks = first.marks | (items[-1].marks if items[-1].has_trail else set())
        is_led = bool(marks - {"of"}) or words.has(first.start, "taken")
        is_sure = any(isinstance(i.core, Date) and i.core.sureness is Sureness.SURE for i in items)
        if denial == {"not"} and not (is_led or is_sure):
            return None
        opens = self._opens(at, last_end)
        is_set_off = opens and self._closes(end)
        # The tagger would take "No boats, Tokyo, 2020" for a list of what is unwanted.
        is_after_denial = is_set_off and any(words.has(i, "without", "~without") for i in range(at))
        must_read = bool(denial) or is_after_denial
        if not (is_led or denial or opens) and words.follows(
            at, *_LINKS.split(), "number", "month"
        ):
            if not (is_sure and words.follows(at, "and", "or", "but")):
                return None
        if not (is_led or denial or is_sure or opens or words.length <= SHORT_QUERY or marks):
            return None
        if isinstance(first.core, Date):
            judged = self._judged_dates(items, marks, denial, is_set_off, must_read)
        else:
            judged = self._judged_places(items, is_led, denial, opens, is_set_off, must_read, end)
        if not judged:
            return None
        return Clause(at, end, judged[0], not denial, judged[1], not (is_led or is_sure))

    def _judged_dates(
        self,
        items: Sequence[Item],
        marks: frozenset[str],
        denial: set[str],
        is_set_off: bool,
        must_read: bool,
    ) -> tuple[list[Item], bool] | None:
        """Return the items with their periods, and whether they are required."""
        words = self.words
        cores = _sharing_years(items)
        try:
            dated = [
                item._replace(period=self._period(core, item.marks))
                for item, core in zip(items, cores, strict=True)
            ]
        except (ValueError, OverflowError):  # Such as the 31st of April.
            return None
        sureness, first = max(core.sureness for core in cores), cores[0]
        if marks - {"of"} or sureness is Sureness.SURE:
            return dated, True
        if "without" in denial and not first.is_number:  # "Without April" is about a person.
            return None
        if denial:
            return dated, True
        if sureness is Sureness.NOTHING:
            return None
        if first.yearly and words.is_ordinary(first.start, first.end):
            is_name = words.is_capitalised(first.start) and (first.start > 0 or is_set_off)
            if not (is_name or marks or (is_set_off and "en" != words.language.code)):
                return None
        has_photo = must_read or any(
            self.holdings.has_photo_from(i.period) for i in dated if i.period
        )
        return (dated, False) if has_photo else None

    def _period(self, core: Date, marks: frozenset[str]) -> Period:
        side = next((side for side in _SIDES if side in marks), None)
        if not side:
            return core.resolved(self.today)
        if core.yearly and not core.year:
            if core.yearly.kind in ("season", "holiday") and side != "since":
                raise ValueError('"A tree after Christmas" says what a photo shows.')
            period = core.yearly.latest(self.today, is_over=False)
        else:
            period = core.resolved(self.today)
        changes = {
            "before": lambda first, _: (date.min, first - timedelta(1)),
            "after": lambda _, last: (last + timedelta(1), date.max),
            "since": lambda first, _: (first, date.max),
            "until": lambda _, last: (date.min, last),
        }
        return period.changed(changes[side])

    def _judged_places(
        self,
        items: Sequence[Item],
        is_led: bool,
        denial: set[str],
        opens: bool,
        is_set_off: bool,
        must_read: bool,
        end: int,
    ) -> tuple[list[Item], bool] | None:
        """Return the items with their places, and whether they are required."""
        words, holdings = self.words, self.holdings
        names = [item.core for item in items if isinstance(item.core, Name)]
        first, is_required = names[0], is_led or bool(denial) or is_set_off
        if not (
            is_required
            or (self._closes(end) and not items[0].marks and first.start == items[0].start)
        ):
            return None  # As in "a map of France".
        if first.is_word:
            is_capitalised = words.is_capitalised(first.start)
            is_cased = (
                words.text[words.tokens[first.start].start].swapcase()
                != words.text[words.tokens[first.start].start]
            )
            if is_led:
                is_all = is_set_off and first.is_prominent and first.start == items[0].start + 1
                if not (is_capitalised or not is_cased or (is_all and items[0].start > 0)):
                    return None
            elif not (is_capitalised and first.is_prominent and (is_set_off or denial)):
                return None
            elif first.start == 0 and first.is_stored_name and len(items) == 1:
                # A query starts with a capital anyway, and keywords find "Turkey" as a label.
                if not dates_at(words, words.match(end, ",?")[0].end, self.today):
                    return None
                is_required = False
        visited = [holdings.visited(name.places) for name in names]
        is_known = any(visited) or (must_read and first.is_prominent)
        if not (is_known or (is_led and not first.is_word and holdings.has_label(first.places))):
            return None
        placed = []
        for item, name, found in zip(items, names, visited, strict=True):
            meant = found or [place for place in name.places if place.is_prominent]
            if not meant and item.joiner and name.is_word:
                return None  # The list ends before it, as in "in Lisbon and Rose".
            placed.append(item._replace(places=meant or name.places[:1]))
        return placed, is_required


def _sharing_years(items: Sequence[Item]) -> list[Date]:
    """Complete the lists "July and August 2020", "2020年7月和8月" and "Christmas 2019 and 2020"."""
    dates, shared = [item.core for item in items if isinstance(item.core, Date)], list[Date]()
    for at, each in enumerate(dates):
        if each.yearly and not each.year:
            others = (
                other for other in (*dates[at:], *dates[:at][::-1]) if other.yearly and other.year
            )
            if other := next(others, None):
                each = each._replace(year=other.year, sureness=Sureness.SURE)
        elif each.is_number and shared and shared[-1].year and items[at].start == each.start:
            each = each._replace(yearly=shared[-1].yearly)
        shared.append(each)
    return shared
