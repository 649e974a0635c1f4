"""Finds the items that have certain words, in the fields that keywords may match."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa
from more_itertools import chunked

from crosslens_index.catalogue.filters import Filter
from crosslens_index.catalogue.keywords.full_text import (
    contains,
    read_documents,
    read_matching,
    select_matching,
)
from crosslens_index.catalogue.keywords.keyword_fields import Only, searched_fields
from crosslens_index.catalogue.keywords.words import Phrase, Term, phrase_of, whole_value
from crosslens_index.catalogue.schema import ITEMS, Kind, fields, images, keywords
from crosslens_index.catalogue.transactions import IN_LIST, Condition, Reader

_WORDS_AT_ONCE, _ROWS_AT_ONCE, _MANY_WORDS, _SAMPLED_ROWS = 600, 5, 100, 300
# These are the column of a row's item, and the test of its kind. Images own their captions.
_OWNERS: dict[Kind, tuple[sa.Column[int], Condition]] = {
    "images": (keywords.c.image_pk, keywords.c.image_pk.is_not(None)),
    "texts": (keywords.c.item_pk, keywords.c.kind == "texts"),
}
_WORDS_OF_ITEMS = {
    kind: sa.select(owner, keywords.c.words).where(owner.in_(IN_LIST), is_of_kind)
    for kind, (owner, is_of_kind) in _OWNERS.items()
}


def is_whole_value(reader: Reader, kind: Kind, text: str, only: Only = None) -> bool:
    """Return whether some item has exactly this text as a value."""
    # With a small limit, PostgreSQL would read the table in hope of an early match.
    return items_with(reader, kind, [[whole_value(phrase_of(text))]], 500, only) != set()


def items_with(
    reader: Reader, kind: Kind, terms: Sequence[Term], limit: int, only: Only = None
) -> set[int] | None:
    """Return the items that have all the terms in one row, or None if more rows than `limit` do."""
    owner, is_of_kind = _OWNERS[kind]
    pks = read_matching(reader, owner, _indexed(reader, kind, terms, only), is_of_kind, limit + 1)
    return set(pks) if len(pks) <= limit else None


def having(reader: Reader, kind: Kind, terms: Sequence[Term], only: Only = None) -> Filter:
    """Return a filter for the same items, however many they are."""
    pk, (owner, is_of_kind) = ITEMS[kind].c.pk, _OWNERS[kind]
    terms = _indexed(reader, kind, terms, only)
    for_each = sa.exists().where(owner == pk, is_of_kind, *map(contains, terms))
    owners = select_matching(owner, terms, reader.on_sqlite).where(is_of_kind)
    return Filter(kind, pk.in_(owners), for_each)


def items_with_any(
    reader: Reader, kind: Kind, pks: Sequence[int], words: Collection[str], only: Only = None
) -> set[int]:
    """Return those of these items that have any of the words."""
    (forms,) = _indexed(reader, kind, [[(word,) for word in words]], only)
    wanted = {word for (word,) in forms}
    rows = reader.rows_in(_WORDS_OF_ITEMS[kind], pks)
    return {pk for pk, text in rows if not wanted.isdisjoint(text.split())}


def existing_words(
    reader: Reader, kind: Kind, words: Collection[str], only: Only = None
) -> set[str]:
    """Return those of the words that some item has."""
    searched, (_, is_of_kind) = searched_fields(reader, kind, only), _OWNERS[kind]
    indexed = {form: word for word in words for (form,) in searched.indexed([(word,)])}
    found = set[str]()
    if len(indexed) > _MANY_WORDS and not reader.on_sqlite:
        # PostgreSQL's index tests every word on every row that has one. A sample of the rows
        # finds the common words, so that the index is spared those.
        last = reader.largest(keywords.c.pk)
        pks = range(last, 0, -1 - last // _SAMPLED_ROWS)
        sample = sa.select(keywords.c.words).where(keywords.c.pk.in_(IN_LIST), is_of_kind)
        sampled = (word for (row,) in reader.rows_in(sample, pks) for word in row.split())
        found.update(indexed[form] for form in sampled if form in indexed)
    for batch in chunked(indexed, _WORDS_AT_ONCE):
        # Each round finds at least one more word, however many rows have the others.
        while left := {form for form in batch if indexed[form] not in found}:
            rows = read_documents(reader, left, is_of_kind, _ROWS_AT_ONCE)
            seen = left.intersection(word for row in rows for word in row.split())
            found.update(indexed[form] for form in seen)
            if len(rows) < _ROWS_AT_ONCE or not seen:
                break
    return found


def tagged(reader: Reader, kind: Kind, values: Collection[str], only: Only = None) -> Filter:
    """Return a filter for the items with one of these values in `metadata` or `about`.

    The full-text index can't tell such a value from the name of a folder.
    """
    # The index of values starts with the field's name, so this hops from one name to the next.
    names = sa.select(sa.func.min(fields.c.name).label("name")).cte(recursive=True, nesting=True)
    following = sa.select(sa.func.min(fields.c.name)).where(fields.c.name > names.c.name)
    names = names.union_all(sa.select(following.scalar_subquery()).where(names.c.name.is_not(None)))

    def is_under(parents: Sequence[str]) -> Condition:
        # SQLite's LIKE would ignore the case.
        tests = (sa.func.substr(names.c.name + ".", 1, len(p) + 1) == f"{p}." for p in parents)
        return sa.or_(sa.false(), *tests)

    is_label = is_under(["metadata", "about"])
    if (searched := searched_fields(reader, kind, only).names) is not None:
        is_label &= is_under(searched)
    owners = sa.select(fields.c.item_pk).where(
        fields.c.name.in_(sa.select(names.c.name).where(is_label)),
        fields.c.kind == kind,
        fields.c.text.in_(values),
    )
    is_tagged = ITEMS[kind].c.pk.in_(owners.correlate(None))
    return Filter(kind, is_tagged, is_tagged)


def sample_paths(reader: Reader, count: int, only: Only = None) -> list[Phrase]:
    """Return the words in the source and name of the images with the lowest hashes."""
    searched = searched_fields(reader, "images", only)
    has_source, has_name = searched.has("file.source"), searched.has("name")
    query = sa.select(images.c.file, images.c.name).order_by(images.c.sha256).limit(count)
    return [
        phrase_of(f"{(has_source and file.get('source')) or ''}/{name if has_name else ''}")
        for file, name in reader.run(query)
    ]


def _indexed(reader: Reader, kind: Kind, terms: Sequence[Term], only: Only) -> list[Term]:
    return list(map(searched_fields(reader, kind, only).indexed, terms))
