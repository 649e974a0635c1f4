"""Says how probably an item fits a query's dates and places, as filters on the catalogue.

What is known to be wrong is left out. What is unknown follows what fits, and comes sooner if a
label names the place or the time. A date that is only the file's time counts as unknown.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from functools import cached_property, reduce
from itertools import product
from typing import NamedTuple

from more_itertools import map_reduce

from crosslens.search.schemas import SearchOptions
from crosslens.search.tiers import Tier
from crosslens_index.catalogue import Reader
from crosslens_index.catalogue import dates_and_places as taken
from crosslens_index.catalogue.dates_and_places import DATED_BY_FILE, EVERY_IMAGE, HAS_PLACE
from crosslens_index.catalogue.filters import Filter, among, any_of, both, negated
from crosslens_index.catalogue.keywords import lookup
from crosslens_index.catalogue.keywords.words import Term, distinct_phrases
from crosslens_models.dates_and_places import gazetteer
from crosslens_models.dates_and_places.gazetteer import Place
from crosslens_models.dates_and_places.mentions import Mention
from crosslens_models.dates_and_places.periods import Days, Period, months
from crosslens_models.dates_and_places.places import names_in_labels
from crosslens_models.dates_and_places.vocabulary import vocabulary

# These probabilities are chosen for their order, and for their side of the cut-off at 0.5.
_FITS, _PROBABLY, _BY_FILE_TIME, _UNKNOWN, _HARDLY = 1.0, 0.8, 0.6, 0.3, 0.1
_FIRST_LABELLED_YEAR, _MAX_LABELLED_DAYS = 1950, 10
_MONTH_FORMS, _DAY_FORMS = ("{}-{:02}", "{}年{}月"), ("%Y-%m-%d", "%Y%m%d", "%d.%m.%Y")
_MAX_SPELLINGS = 100

Levels = list[tuple[float, Filter]]  # An item has the highest probability whose filter it passes.


class Tiers(NamedTuple):
    tiers: Sequence[Tier] = ()  # The best comes first. No item is in two.
    possible: Filter | None = None  # It passes the items of all tiers, and is None if that is all.

    def narrow(self, where: Filter | None) -> Filter | None:
        """Leave out what is known not to fit. A tier's own filter is the one to list items by."""
        return among(where or EVERY_IMAGE, self.possible) if self.possible else where

    def for_browsing(self, least: float | None) -> list[tuple[Filter | None, float | None]]:
        """Return each tier with its relevance, when the query asks for nothing else."""
        if not self.tiers:
            return [(None, None)]
        by_relevance = map_reduce(
            self.tiers,
            lambda tier: tier.weigh(1) if self.possible else tier.evidence,
            lambda tier: tier.where,
        )
        kept = sorted((each for each in by_relevance if each >= (least or 0)), reverse=True)
        return [(any_of(by_relevance[relevance]), relevance) for relevance in kept]

    def for_counting(self, where: Filter | None, least: float | None) -> Filter | None:
        """Return a filter for all that browsing would list."""
        listed = [tier for tier, _ in self.for_browsing(least) if tier]
        return both(where, any_of(listed or [negated(EVERY_IMAGE)])) if self.tiers else where


def tiers_of(texts: Sequence[Sequence[Mention]], reader: Reader, options: SearchOptions) -> Tiers:
    """Return the tiers for the mentions of each of a search's texts. All of the texts must hold."""
    if not any(texts):
        return Tiers()
    finder, factors = _LevelFinder(reader, options), dict[tuple[bool, bool], list[Levels]]()
    for mentions in texts:
        for is_required, of_kind in map_reduce(mentions, lambda m: m.is_required).items():
            for part in _independent_parts(of_kind):
                key = is_required, is_required and part[0].period is None
                factors.setdefault(key, []).append(finder.of_all(part))
    levels = {key: _weakest(of_key) for key, of_key in factors.items()}
    required = [of_key for (is_required, _), of_key in levels.items() if is_required]
    evidence = levels.get((False, False), [(_FITS, EVERY_IMAGE)])
    filters = map_reduce(
        product(*map(_exclusive, (*required, evidence))),
        lambda mix: (math.prod(fit for fit, _ in mix[:-1]), mix[-1][0]),
        lambda mix: reduce(both, (where for _, where in mix)),
    )
    tiers = [Tier(any_of(wheres), *key) for key, wheres in filters.items()]
    possible = reduce(both, (_at_least(each, 0) for each in required)) if required else None
    return Tiers(sorted(tiers, key=lambda tier: -tier.weigh(1)), possible)


def _independent_parts(mentions: Sequence[Mention]) -> list[list[Mention]]:
    """Split the dates from the places, unless an "or" ties them together."""
    dates, places = (
        [m for m in mentions if bool(m.period) is is_date] for is_date in (True, False)
    )
    is_tied = {m.group for m in dates} & {m.group for m in places} or mentions[-1].option
    return [list(mentions)] if is_tied else list(filter(None, (dates, places)))


def _with_bounds_joined(mentions: list[Mention]) -> list[Mention]:
    """Make one period of "after 2019 and before 2022", so that one label must fit both bounds."""
    sizes = Counter(mention.group for mention in mentions)
    bounds = [
        (mention, mention.period)
        for mention in mentions
        if mention.period
        and mention.period.is_open
        and mention.is_wanted
        and sizes[mention.group] == 1
    ]
    if len(bounds) != 2:
        return mentions
    (first, period), (second, other) = bounds
    joined = first._replace(period=period.within(other))
    return [
        joined if mention is first else mention for mention in mentions if mention is not second
    ]


def _at_least(levels: Levels, least: float) -> Filter:
    return any_of([where for fit, where in levels if fit >= least] or [negated(EVERY_IMAGE)])


def _weakest(parts: Sequence[Levels]) -> Levels:
    """Return the levels at which all of the parts hold."""
    if len(parts) == 1:
        return parts[0]
    fits = {fit for levels in parts for fit, _ in levels}
    return [(fit, reduce(both, (_at_least(levels, fit) for levels in parts))) for fit in fits]


def _exclusive(levels: Levels) -> Iterator[tuple[float, Filter]]:
    by_fit = map_reduce(levels, lambda level: level[0], lambda level: level[1], any_of)
    higher: list[Filter] = []
    for fit, where in sorted(by_fit.items(), key=lambda level: -level[0]):
        yield fit, among(where, negated(any_of(higher))) if higher else where
        higher.append(where)


class _LevelFinder:
    def __init__(self, reader: Reader, options: SearchOptions) -> None:
        self._reader, self._options = reader, options

    def of_all(self, mentions: Sequence[Mention]) -> Levels:
        """Any option will do, all of its groups must hold, and any mention of a group will do."""
        levels = []
        for option in map_reduce(mentions, lambda mention: mention.option).values():
            groups = map_reduce(
                _with_bounds_joined(option), lambda m: m.group, self._of_mention
            ).values()
            levels += _weakest([[level for each in group for level in each] for group in groups])
        return levels

    def _of_mention(self, mention: Mention) -> Levels:
        if period := mention.period:
            matches, unknown = _in_period(self._reader, period), self._dated_by_file
            label = self._labelled(_labels_of_period(period))
        else:
            matches, unknown = _in_places(mention.places), negated(HAS_PLACE)
            label = self._labelled([[_labels_of_places(mention.places, mention.name)]])
        # Only a date can be unknown and match.
        guess = among(matches, unknown) if period and unknown else None
        if not mention.is_wanted:
            return _unwanted(matches, unknown, label, guess, mention.is_bare)
        levels = [(_FITS, among(matches, negated(unknown)) if guess and unknown else matches)]
        levels += [(_BY_FILE_TIME, guess)] if guess else []
        if label and (mention.is_bare or unknown):
            # A year on a label is as good as the date, since it may be the model that is sought.
            fit = _FITS if period and not mention.is_required else _PROBABLY
            levels.append((fit, label if mention.is_bare or not unknown else among(label, unknown)))
        if not mention.is_required:
            return [*levels, (_HARDLY, EVERY_IMAGE)]
        return [*levels, (_UNKNOWN, unknown)] if unknown else levels

    @cached_property
    def _dated_by_file(self) -> Filter | None:
        return DATED_BY_FILE if taken.exists(self._reader, DATED_BY_FILE) else None

    def _labelled(self, alternatives: Sequence[Sequence[Term]]) -> Filter | None:
        """Return a filter for the items that have all the terms of any alternative, if any has."""
        reader, only = self._reader, self._options.keyword_fields
        used = [terms for terms in alternatives if _is_a_label(reader, terms, self._options)]
        return any_of([lookup.having(reader, "images", t, only) for t in used]) if used else None


def _unwanted(
    matches: Filter,
    unknown: Filter | None,
    label: Filter | None,
    guess: Filter | None,
    is_bare: bool,
) -> Levels:
    """Most photos are from another place or time, so one that nothing is known of probably fits."""
    elsewhere = both(negated(unknown) if unknown else None, negated(matches))
    # "Without Paris" may be about a person, wherever the photo was taken.
    levels = [(_FITS, both(elsewhere, negated(label)) if label and is_bare else elsewhere)]
    if unknown:
        unlabelled = both(unknown, negated(label)) if label else unknown
        levels.append((_PROBABLY, both(unlabelled, negated(matches)) if guess else unlabelled))
        levels += [(_UNKNOWN, among(guess, unlabelled))] if guess else []
        levels += [(_HARDLY, among(label, unknown))] if label else []
    return levels


def _is_a_label(reader: Reader, terms: Sequence[Term], options: SearchOptions) -> bool:
    if not (options.keywords and all(terms)):
        return False
    return lookup.items_with(reader, "images", terms, 0, options.keyword_fields) is None


def has_label(reader: Reader, places: Sequence[Place], options: SearchOptions) -> bool:
    return _is_a_label(reader, [_labels_of_places(places[:1], "")], options)


def has_photo_from(reader: Reader, period: Period) -> bool:
    """A shop's photos all have the time of their upload, which is no reason to read a year."""
    return taken.exists(reader, both(_on(period, period.north), negated(DATED_BY_FILE)))


def _on(period: Period, days: Sequence[Days]) -> Filter:
    return taken.in_every_year(*days[0]) if period.is_same_each_year else taken.on_days(days)


def _in_period(reader: Reader, period: Period) -> Filter:
    """A photo with no position is taken to be from the hemisphere that most photos are from."""
    if period.north == period.south:
        return _on(period, period.north)
    is_south = negated(taken.NORTH) if taken.is_mostly_south(reader) else taken.SOUTH
    north, south = _on(period, period.north), _on(period, period.south)
    return any_of([among(north, negated(is_south)), among(south, is_south)])


def _in_places(places: Sequence[Place]) -> Filter:
    def in_place(place: Place) -> Filter:
        if place.level == "continent":
            return taken.named("country", gazetteer.countries_in(place))
        names = {"city": place.level == "city" and place.name, "region": place.region}
        names["country"] = place.country
        return reduce(among, (taken.named(level, [name]) for level, name in names.items() if name))

    return any_of(list(map(in_place, places)))


def _labels_of_places(places: Sequence[Place], typed: str) -> Term:
    names = [typed, *(name for place in places for name in names_in_labels(place))]
    return distinct_phrases(names)[:_MAX_SPELLINGS]


def _labels_of_period(period: Period) -> list[list[Term]]:
    """Return the ways in which a folder or a title may name a time that lies within the period."""
    names = distinct_phrases(period.names)
    if period.recurs:
        return [[names]]
    first, last = period.north[0]

    def lies_within(days: Days) -> bool:
        return first <= days[0] and days[1] <= last

    years = range(max(first.year, _FIRST_LABELLED_YEAR), min(last.year, date.today().year) + 1)
    numbers = [str(year) for year in years if lies_within(months(year, 1, 12))]
    alternatives: list[list[Term]] = [[distinct_phrases(map(str, years)), names]]
    for year in (year for year in years if str(year) not in numbers):
        whole = [month for month in range(1, 13) if lies_within(months(year, month, 1))]
        numbers += [form.format(year, month) for month in whole for form in _MONTH_FORMS]
        month_names = (name for month in whole for name in vocabulary().month_names[month])
        alternatives.append([[(str(year),)], distinct_phrases(month_names)])
    if (length := (last - first).days + 1) <= _MAX_LABELLED_DAYS:
        days = (first + timedelta(more) for more in range(length))
        numbers += [day.strftime(form) for day in days for form in _DAY_FORMS]
    return [[distinct_phrases(numbers)], *alternatives]
