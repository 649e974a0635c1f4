"""Chooses which of a query's words to look for, and finds the items that have them, in tiers."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

import sqlalchemy as sa

from crosslens_index.catalogue.filters import Filter
from crosslens_index.catalogue.keywords.full_text import contains, select_matching
from crosslens_index.catalogue.keywords.words import (
    Phrase,
    distinct_phrases,
    phrase_of,
    whole_value,
)
from crosslens_index.catalogue.schema import ITEMS, Kind, keywords
from crosslens_index.catalogue.transactions import Condition, Reader

# An opening quote starts a word, which the mark for inches doesn't.
_QUOTED = re.compile(r'(?<![^\s(])"([^"]+)"|[“„«「]([^“”«»「」]+)[”“»」]')
_COUNT_OR_YEAR = re.compile(r"\d\d?|(19|20)\d\d")
_MAX_TERMS, _MAX_PHRASE_WORDS, _MAX_QUERY_LENGTH = 8, 64, 1000
_MIN_TIER_LIMIT, _MAX_TIER_LIMIT = 3, 2000
_FEW, _UNCOMMON = 1 / 50, 1 / 4  # These are shares of the collection.
_ROWS_PER_IMAGE = 6  # An image has one row, and usually five captions with one each.


class Keywords(NamedTuple):
    """A term is what stands between spaces, so `ZK-7713` is one term, and a phrase of two words."""

    text: str
    quoted: Sequence[Phrase] = ()
    terms: Sequence[Phrase] = ()  # These stand outside the quotes.
    unusual: Sequence[Phrase] = ()  # The model knows little about these terms.
    has_conditions: bool = False  # With a negation or a relation, one word is no evidence.


class Evidence(Enum):
    """How strongly its words suggest that an item is relevant."""

    WHOLE_VALUE = auto()
    ALL_WORDS = auto()
    RARE_WORDS = auto()
    NONE = auto()


class Tier(NamedTuple):
    item_pks: set[int] | None  # None stands for all items with the phrases, however many.
    phrases: Sequence[Phrase]
    evidence: Evidence = Evidence.NONE


def choose_keywords(
    text: str,
    ignored: Iterable[tuple[int, int]],
    has_conditions: bool,
    is_common_word: Callable[[str], bool],
) -> Keywords:
    """Pick the words of a query that are worth looking for, outside the `ignored` spans."""
    if len(text) > _MAX_QUERY_LENGTH:
        return Keywords(text)
    rest = text
    for start, end in ignored:
        rest = rest[:start] + " " * (end - start) + rest[end:]

    def phrases(texts: Iterable[str]) -> list[Phrase]:
        return [phrase[:_MAX_PHRASE_WORDS] for phrase in distinct_phrases(texts)]

    def is_usual(word: str) -> bool:
        is_letter = len(word) == 1 and word.isascii()
        return is_letter or bool(_COUNT_OR_YEAR.fullmatch(word)) or is_common_word(word)

    def is_code(term: Phrase) -> bool:
        return len(term) > 1 and any(word.isdigit() for word in term)

    quoted = phrases(straight or curly for straight, curly in _QUOTED.findall(rest))
    terms = phrases(_QUOTED.sub(" ", rest).split())
    unusual = [term for term in terms if is_code(term) or not all(map(is_usual, term))]
    return Keywords(
        text, quoted[:_MAX_TERMS], terms[: 4 * _MAX_TERMS], unusual[:_MAX_TERMS], has_conditions
    )


def find_tiers(reader: Reader, kind: Kind, query: Keywords, collection_size: int) -> list[Tier]:
    """Return the tiers that add an item, strongest first. No filter is applied."""
    tiers, taken = [], set[int]()
    for tier in _all_tiers(reader, kind, query, collection_size):
        if tier.item_pks is None or tier.item_pks - taken:
            tiers.append(tier)
            taken |= tier.item_pks or set()
    return tiers


def _all_tiers(reader: Reader, kind: Kind, query: Keywords, size: int) -> Iterator[Tier]:
    few, uncommon = (
        min(_MAX_TIER_LIMIT, max(_MIN_TIER_LIMIT, int(share * size))) for share in (_FEW, _UNCOMMON)
    )
    terms, unusual = query.terms, query.unusual
    is_all_unusual = bool(unusual) and len(unusual) == len(terms)
    limit = _MAX_TIER_LIMIT if is_all_unusual else few

    def find(phrases: Sequence[Phrase], limit: int) -> set[int]:
        return items_with(reader, kind, phrases, limit) or set()

    if whole := phrase_of(query.text):
        by_id = set(reader.ids(kind, id=query.text.strip()))
        yield Tier(by_id, [whole], Evidence.WHOLE_VALUE)
        yield Tier(find([whole_value(whole)], limit) - by_id, [whole], Evidence.WHOLE_VALUE)
    if query.quoted:
        yield Tier(None, query.quoted, Evidence.NONE if terms else Evidence.ALL_WORDS)
    if not unusual:
        return
    yield Tier(find(terms, limit), terms, Evidence.ALL_WORDS)
    if not is_all_unusual:
        pks = find(unusual, uncommon)
        is_evidence = len(pks) <= few and not query.has_conditions
        yield Tier(pks, unusual, Evidence.RARE_WORDS if is_evidence else Evidence.NONE)
    if len(unusual) > 1:
        counts = Counter(pk for term in unusual for pk in find([term], few))
        for matched in range(len(unusual), (len(unusual) - 1) // 2, -1):
            yield Tier({pk for pk, count in counts.items() if count == matched}, unusual)


def is_whole_value(reader: Reader, kind: Kind, text: str) -> bool:
    """Return whether some item has exactly this text as a value."""
    return items_with(reader, kind, [whole_value(phrase_of(text))], 0) is None


def items_with(
    reader: Reader, kind: Kind, phrases: Sequence[Phrase], limit: int
) -> set[int] | None:
    """Return the items that have all the phrases in one row, or None if they exceed the limit."""
    query = _select_items(reader, kind, phrases)
    for row_limit in (limit + 1, _ROWS_PER_IMAGE * limit + 1):
        pks = reader.run(query.limit(row_limit)).scalars().all()
        if len(set(pks)) > limit:
            break
        if len(pks) < row_limit:
            return set(pks)
    return None


def having(reader: Reader, kind: Kind, phrases: Sequence[Phrase]) -> Filter:
    """Return a filter for the items with every phrase. Each may be in another of their rows."""
    pk, (owner, is_of_kind) = ITEMS[kind].c.pk, _owner(kind)
    for_all = (pk.in_(_select_items(reader, kind, [phrase])) for phrase in phrases)
    for_each = (sa.exists().where(owner == pk, is_of_kind, contains(phrase)) for phrase in phrases)
    return Filter(kind, sa.and_(*for_all), sa.and_(*for_each))


def _owner(kind: Kind) -> tuple[sa.Column[int], Condition]:
    """Return the column of a row's item, and the test of its kind. Images own their captions."""
    if kind == "images":
        return keywords.c.image_pk, keywords.c.image_pk.is_not(None)
    return keywords.c.item_pk, keywords.c.kind == kind


def _select_items(reader: Reader, kind: Kind, phrases: Sequence[Phrase]) -> sa.Select[int]:
    owner, is_of_kind = _owner(kind)
    return select_matching(owner, phrases, reader.on_sqlite).where(is_of_kind)
