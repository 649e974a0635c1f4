"""Finds all the dates and places that a query names, and how they go together."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from crosslens_models.dates_and_places.clauses import Clause, ClauseFinder, Holdings
from crosslens_models.dates_and_places.gazetteer import Place
from crosslens_models.dates_and_places.lists import Item
from crosslens_models.dates_and_places.periods import Period
from crosslens_models.dates_and_places.words import Words, readings_of
from crosslens_models.text import Span

_MAX_LENGTH = 1000  # The model reads no further than this.
_GLUE = ",|and|or|but|which|either|(|)|-"
_NO_SUBJECT = f"photos|the|of|from|taken|stop|~of|{_GLUE}*"


class Mention(NamedTuple):
    """A date or a place. Wanted ones of one `group` are alternatives, and all groups must hold."""

    span: Span  # It has its preposition, and not its negation.
    clause: Span  # This has the whole list that it is in, with the negation.
    name: str  # It is as it was typed.
    period: Period | None
    places: Sequence[Place]  # It may mean any of these.
    is_wanted: bool
    is_required: bool  # If not, it is only evidence.
    is_bare: bool  # It may as well be a name or a model's number, so a label with it will do.
    group: int
    option: int  # "Lisbon in 2019 or Tokyo in 2020" has two options, and either will do.


class Mentions(NamedTuple):
    mentions: Sequence[Mention] = ()
    spans: Sequence[Span] = ()  # These have the clauses, and the words that only joined them.
    rest: str | None = None  # It is the text with the spans blanked, or None if that asks nothing.


def find_mentions(
    text: str, today: date, holdings: Holdings, is_english: Callable[[str], bool]
) -> Mentions:
    """`is_english` says whether a word is a common English one."""
    readings = readings_of(text, is_english) if len(text) <= _MAX_LENGTH else []
    found = [(words, ClauseFinder(words, today, holdings).clauses()) for words in readings]
    words, clauses = max(found, key=lambda pair: _merit(*pair), default=(None, []))
    if not (words and clauses):
        return Mentions(rest=text)
    blanked = _blanked_tokens(words, clauses)
    spans = [words.span(start, end) for start, end in _runs(blanked)]
    for start, end in spans:
        text = text[:start] + " " * (end - start) + text[end:]
    left = _runs(set(range(len(words.tokens))) - blanked)
    has_subject = any(words.match(start, _NO_SUBJECT)[0].end < end for start, end in left)
    return Mentions(list(_grouped(words, clauses)), spans, text if has_subject else None)


def _merit(words: Words, clauses: Sequence[Clause]) -> tuple[int, float]:
    """The language that reads the most wins. "No Porto" is Portuguese, and "no Tokyo" English."""
    countries = {p.country_code for c in clauses for item in c.items for p in item.places[:1]}
    is_at_home = bool(countries) and countries <= words.language.countries
    return sum(clause.end - clause.start for clause in clauses), words.score + is_at_home / 4


def _runs(positions: set[int]) -> list[tuple[int, int]]:
    starts = sorted(at for at in positions if at - 1 not in positions)
    ends = sorted(at + 1 for at in positions if at + 1 not in positions)
    return list(zip(starts, ends, strict=True))


def _blanked_tokens(words: Words, clauses: Sequence[Clause]) -> set[int]:
    """Return the clauses' tokens, with the "but" of "a dog, but not in 2019" and its like."""
    blanked = {at for clause in clauses for at in range(clause.start, clause.end)}
    for clause in reversed(clauses):
        after = words.match(clause.end, f"{_GLUE}*")[0].end
        starts = (
            at
            for at in range(clause.start + 1)
            if words.match(at, f"{_GLUE}*")[0].end >= clause.start
        )
        if (before := next(starts)) == 0 or words.has(clause.end, ")"):
            blanked.update(range(clause.end, after if before == 0 else clause.end + 1))
        if before == 0 or after > clause.end or after == len(words.tokens) or after in blanked:
            blanked.update(range(before, clause.start))
    # What is left must not start or end with a word that joined it to a clause.
    for start, end in _runs(set(range(len(words.tokens))) - blanked):
        glued = words.match(start, f"{_GLUE}*")[0].end
        if glued >= end or (start and blanked.issuperset(range(start))):
            blanked.update(range(start, min(glued, end)))
    return blanked


def _link(words: Words, first: Clause, second: Clause) -> str:
    """Return the conjunction that stands between two clauses and nothing else, or ""."""
    matches = words.match(first.end, ",? or|and")
    return next(("or" if "or" in m.found else "and" for m in matches if m.end == second.start), "")


def _is_alternative(item: Item, joiner: str, earlier: Sequence[Item]) -> bool:
    """ "2019 and 2020" means either year, and "after 2019 and before 2022" means both bounds."""
    if joiner == "or":
        return True
    if not item.period:
        pairs = ((a, b) for other in earlier for a in other.places for b in item.places)
        return bool(joiner) or not any(a.contains(b) or b.contains(a) for a, b in pairs)
    periods = [other.period for other in earlier if other.period]
    if not any(map(item.period.overlaps, periods)):
        return True
    return bool(joiner) and not any(period.is_open for period in (item.period, *periods))


def _options(words: Words, clauses: Sequence[Clause]) -> list[int]:
    """Number the clauses' options. One ends where a date and a place are followed by two more."""

    def has_both(part: Sequence[Clause]) -> bool:
        return len({bool(clause.items[0].period) for clause in part if clause.is_wanted}) == 2

    numbers, start = [0], 0
    for at, pair in enumerate(pairwise(clauses), 1):
        is_new = _link(words, *pair) and has_both(clauses[start:at]) and has_both(clauses[at:])
        start = at if is_new else start
        numbers.append(numbers[-1] + bool(is_new))
    return numbers


def _grouped(words: Words, clauses: Sequence[Clause]) -> Iterator[Mention]:
    groups: list[list[Item]] = []
    open_groups: dict[bool, int] = {}  # This has the last wanted group of dates, and of places.
    for at, (clause, option) in enumerate(zip(clauses, _options(words, clauses), strict=True)):
        link = _link(words, clauses[at - 1], clause) if at else ""
        is_one_option = option == 0 and link == "or" and clauses[at - 1].is_wanted
        for item in clause.items:
            is_date, group = bool(item.period), len(groups)
            if clause.is_wanted:
                last = open_groups.get(is_date)
                if is_one_option and not item.joiner:  # As in "in Lisbon or in 2019".
                    group = open_groups[bool(clauses[at - 1].items[0].period)]
                elif last is not None and _is_alternative(item, item.joiner or link, groups[last]):
                    group = last
                open_groups[is_date] = group
            groups += [[]] * (group == len(groups))
            groups[group].append(item)
            yield Mention(
                words.span(item.start, item.end),
                words.span(clause.start, clause.end),
                words.typed(item.core.start, item.core.end),
                item.period,
                item.places,
                clause.is_wanted,
                clause.is_required,
                clause.is_bare,
                group,
                option,
            )
