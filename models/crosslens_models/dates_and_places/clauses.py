"""Decides which lists of dates or places say when or where a photo was taken, and how surely.

A clause is such a list with its negation. A preposition makes it a condition. Without one, a name
or a year must stand apart from the other words, and is mostly just evidence.
"""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple, Protocol

from crosslens_models.dates_and_places.dates import Date, Sureness
from crosslens_models.dates_and_places.gazetteer import Place
from crosslens_models.dates_and_places.lists import Item, ListReader, with_periods
from crosslens_models.dates_and_places.periods import Period
from crosslens_models.dates_and_places.places import Name, may_be_named
from crosslens_models.dates_and_places.words import SHORT_QUERY, Words

_ANCHORS = "number month short_month foreign_month season holiday relative unit".split()
_LONGEST_LEAD = 14  # A clause has its first date or place within so many tokens.
_DENIALS = frozenset(["except", "not", "without", "~except"])
_LINKS = "in during from of to between before after since until and or but except not without the"
_ENDS = f"{_LINKS} taken which photos ends , stop ( ) -".split()


class Holdings(Protocol):
    """What a collection has. Words that it can't answer stay part of the description."""

    def visited(self, places: Sequence[Place]) -> list[Place]:
        """Return those of the places where a photo was taken."""

    def has_label(self, places: Sequence[Place]) -> bool: ...

    def has_photo_from(self, period: Period) -> bool: ...


class Clause(NamedTuple):
    start: int
    end: int
    items: Sequence[Item]
    denial: frozenset[str]  # These are the symbols that negate it.
    is_led: bool  # It has a preposition, before it or after it.
    is_required: bool = True  # If not, it is only evidence.

    @property
    def is_wanted(self) -> bool:
        return not self.denial

    @property
    def is_bare(self) -> bool:
        """Whether nothing shows that it isn't a name or a model's number."""
        return not (self.is_led or any(item.is_sure for item in self.items))


class ClauseFinder:
    def __init__(self, words: Words, today: date, holdings: Holdings) -> None:
        self._words, self._today, self._holdings = words, today, holdings
        self._reader, self._found = ListReader(words, today, holdings.visited), list[Clause]()

    def clauses(self) -> list[Clause]:
        words, at = self._words, 0
        for anchor in range(len(words.tokens)):
            if anchor >= at and (words.has(anchor, *_ANCHORS) or may_be_named(words, anchor)):
                at = max(at, anchor - _LONGEST_LEAD)
                while at <= anchor:
                    at = self._read_at(at)
        return self._found

    def _read_at(self, at: int) -> int:
        """Add the clause that starts at this token, if there is one. Return where to go on."""
        words = self._words
        is_elided = at > 0 and words.gap_before(at) in ("'", "’") and words.follows(at, "the", "of")
        if not words.symbols[at] or (words.is_glued(at) and not is_elided):
            return at + 1
        negations = words.match(at, "except|not photos* which* taken? photos*")
        if words.has(at, "without"):  # In "a wall with no pictures from 2019", they are a thing.
            negations += words.match(at, "without photos* taken?" if self._opens(at) else "without")
        for start, negation in (*negations, (at, {})):
            for items in self._reader.lists_at(start):
                end, tail = words.match(items[-1].end, "~except? ~in|~of? taken? ~of?")[0]
                marks = items[0].marks | (items[-1].marks if end > items[-1].core.end else set())
                denial = _DENIALS & {*negation, *tail}
                clause = Clause(at, end, items, denial, is_led=bool(marks - {"of", "near"}))
                if not self._is_complete(clause):
                    continue
                if words.follows(at, "describes"):  # As in "built between 1950 and 1960".
                    return end
                if meant := self._if_meant(clause):
                    self._found.append(meant)
                    return end
        return at + 1

    def _is_complete(self, clause: Clause) -> bool:
        """Before a noun, a date or a name describes that: "in 1920s clothes", "Paris fashion"."""
        words, end, last = self._words, clause.end, clause.items[-1]
        if words.has(last.core.end, "not_before") or words.is_glued(end):
            return False
        if end > last.core.end or self._ends(end, last.core):
            return True
        if isinstance(last.core, Date) and last.core.is_number:  # As in "2019 wedding".
            return (
                last.core.start == 0
                and words.length <= SHORT_QUERY
                and " " in words.gap_before(end)
            )
        token = words.tokens[end - 1]
        if token.key.isascii() and any(language.names_modify_nouns for language in words.likely):
            return False
        return not clause.is_bare or (bool(clause.denial) and token.is_unspaced)

    def _ends(self, at: int, core: Date | Name) -> bool:
        words = self._words
        if at == len(words.tokens) or words.has(at, *_ENDS) or "." in words.gap_before(at):
            return True
        if words.tokens[at].key.endswith(words.language.verb_endings):
            return True
        reader = self._reader
        return reader.starts_a_date(at) or (isinstance(core, Date) and reader.starts_a_place(at))

    def _opens(self, at: int) -> bool:
        """Whether nothing that is said before this token runs on into it."""
        words, last_end = self._words, self._found[-1].end if self._found else 0
        if words.has(at - 1, ",", "stop", "(", "-"):
            return True
        joiners = "and|or|but?" if self._found else "photos|the|of|either*"
        return any(match.end == at for match in words.match(last_end, joiners))

    def _closes(self, at: int) -> bool:
        """Whether what follows this token is no more about it."""
        words = self._words
        at = words.match(at, "photos*")[0].end
        if at == len(words.tokens) or words.has(at, ",", "stop", ")", "-", "except"):
            return True
        leads = words.match(at, "and|or|but? except? in|during|from|before|after|since|between?")
        reader = self._reader
        return any(
            reader.starts_a_date(start) or reader.starts_a_place(start) for start, _ in leads
        )

    def _if_meant(self, clause: Clause) -> Clause | None:
        words, at = self._words, clause.start
        if clause.denial == {"not"} and clause.is_bare:  # Spanish "no" is Portuguese for "in the".
            return None
        opens = self._opens(at)
        if not (clause.is_led or clause.denial or opens):
            starts_anew = not clause.is_bare and words.follows(at, "and", "or", "but")
            if words.follows(at, *_LINKS.split(), "number", "month") and not starts_anew:
                return None
            if clause.is_bare and words.length > SHORT_QUERY and not clause.items[0].marks:
                return None
        is_set_off = opens and self._closes(clause.end)
        # The tagger would take "No boats, Tokyo, 2020" for a list of what is unwanted.
        follows_denial = is_set_off and any(words.has(i, "without", "~without") for i in range(at))
        if isinstance(clause.items[0].core, Date):
            return self._if_dates(clause, is_set_off, follows_denial)
        return self._if_places(clause, is_set_off, follows_denial)

    def _if_dates(self, clause: Clause, is_set_off: bool, follows_denial: bool) -> Clause | None:
        try:
            clause = clause._replace(items=with_periods(clause.items, self._today))
        except (ValueError, OverflowError):
            return None
        words, first = self._words, clause.items[0].core
        assert isinstance(first, Date)
        if first.yearly and not first.year and first.yearly.kind != "day":
            if words.language.names_modify_nouns and words.follows(first.start, "the"):
                return None  # As in "ring in the new year".
        if not clause.is_bare:
            return clause
        if clause.denial:  # "Without April" is about a person.
            return clause if first.is_number or "without" not in clause.denial else None
        if first.sureness is Sureness.NOTHING:
            return None
        if first.yearly and words.is_ordinary(first.start, first.end):
            # "May" is a month, and "march", "May the best win" and "Theresa May" have none.
            if is_set_off:
                is_month = words.is_capitalised(first.start) or words.language.code != "en"
            else:
                is_month = words.is_capitalised(first.start) and words.is_small(first.start - 1)
            if not is_month:
                return None
        periods = filter(None, (item.period for item in clause.items))
        is_answered = follows_denial or any(map(self._holdings.has_photo_from, periods))
        return clause._replace(is_required=False) if is_answered else None

    def _if_places(self, clause: Clause, is_set_off: bool, follows_denial: bool) -> Clause | None:
        names = [item.core for item in clause.items if isinstance(item.core, Name)]
        first, holdings = names[0], self._holdings
        if self._words.follows(first.start, "the") and not self._takes_an_article(first):
            return None
        if "near" in clause.items[0].marks and not clause.denial:
            if first.is_word or not first.is_prominent:
                return None
            clause = clause._replace(is_required=False)
        elif not (clause.is_led or clause.denial or is_set_off):
            # "Cat Tokyo" may name a place, and "a map of France" names a thing.
            is_apart = first.start == clause.start > 0 and self._words.gap_before(first.start)
            if first.is_word or not (is_apart and first.is_prominent and self._closes(clause.end)):
                return None
            clause = clause._replace(is_required=False)
        elif first.is_word:
            if not (meant_clause := self._if_not_the_word(clause, first, is_set_off)):
                return None
            clause = meant_clause
        visited = [holdings.visited(name.places) for name in names]
        is_answered = any(visited) or (first.is_prominent and (clause.denial or follows_denial))
        may_be_labelled = clause.is_led and not first.is_word
        if not (is_answered or (may_be_labelled and holdings.has_label(first.places))):
            return None
        items = []
        for item, name, found in zip(clause.items, names, visited, strict=True):
            meant = found or [place for place in name.places if place.is_prominent]
            if not meant and name.is_word and item.joiner:
                return None  # The list ends before it, as in "in Lisbon and Rose".
            items.append(item._replace(places=meant or name.places[:1]))
        return clause._replace(items=items)

    def _takes_an_article(self, name: Name) -> bool:
        """ "In the US" and "in der Toskana" name places, and "in the Bath" and "im Zug" don't."""
        if any(place.level == "country" for place in name.places):
            return not name.is_word or self._words.is_capitalised(name.start)
        is_english = self._words.language.names_modify_nouns
        is_marked = self._words.is_capitalised(name.start) or not is_english
        return is_marked and not name.is_word and (name.is_prominent or is_english)

    def _if_not_the_word(self, clause: Clause, name: Name, is_set_off: bool) -> Clause | None:
        """Return the clause if "Nice", "china" or "Zug" is meant as a place in it."""
        words = self._words
        if words.tokens[name.start].is_unspaced:  # It has no capital to tell by.
            countries = {code for language in words.likely for code in language.countries}
            is_known = any(
                place.country_code in countries or (place.level == "city" and place.is_prominent)
                for place in name.places
            )
            return (
                clause
                if is_known and clause.is_led and "~of" not in clause.items[0].marks
                else None
            )
        if clause.is_led:
            is_all_asked = (
                is_set_off and name.is_prominent and words.has(clause.start - 1, "photos")
            )
            return clause if words.is_capitalised(name.start) or is_all_asked else None
        if not (words.is_capitalised(name.start) and name.is_prominent):
            return None
        if name.start > 0 or len(clause.items) > 1 or not name.is_stored_name:
            return clause
        # A query starts with a capital anyway, and keywords find "Turkey" beside the birds.
        has_date = self._reader.starts_a_date(words.match(clause.end, ",?")[0].end)
        return clause._replace(is_required=False) if has_date else None
