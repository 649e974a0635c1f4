"""Finds the items that have certain words."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa

from crosslens_index.catalogue.filters import Filter
from crosslens_index.catalogue.keywords.full_text import contains, select_matching
from crosslens_index.catalogue.keywords.words import Phrase, Term, phrase_of, whole_value
from crosslens_index.catalogue.schema import ITEMS, Kind, fields, images, keywords
from crosslens_index.catalogue.transactions import IN_LIST, Condition, Reader


def is_whole_value(reader: Reader, kind: Kind, text: str) -> bool:
    """Return whether some item has exactly this text as a value."""
    return items_with(reader, kind, [[whole_value(phrase_of(text))]], 0) is None


def items_with(reader: Reader, kind: Kind, terms: Sequence[Term], limit: int) -> set[int] | None:
    """Return the items that have all the terms in one row, or None if more rows than `limit` do."""
    pks = reader.run(_select_items(reader, kind, terms).limit(limit + 1)).scalars().all()
    return set(pks) if len(pks) <= limit else None


def having(reader: Reader, kind: Kind, terms: Sequence[Term]) -> Filter:
    """Return a filter for the same items, however many they are."""
    pk, (owner, is_of_kind) = ITEMS[kind].c.pk, _owner(kind)
    for_each = sa.exists().where(owner == pk, is_of_kind, *map(contains, terms))
    return Filter(kind, pk.in_(_select_items(reader, kind, terms)), for_each)


def items_with_any(
    reader: Reader, kind: Kind, pks: Sequence[int], words: Collection[str]
) -> set[int]:
    """Return those of these items that have any of the words."""
    owner, is_of_kind = _owner(kind)
    query = sa.select(owner, keywords.c.words).where(owner.in_(IN_LIST), is_of_kind)
    wanted = frozenset(words)
    return {pk for pk, text in reader.rows_in(query, pks) if not wanted.isdisjoint(text.split())}


def tagged(kind: Kind, values: Collection[str]) -> Filter:
    """Return a filter for the items with one of these values in `metadata` or `about`.

    The full-text index can't tell such a value from the name of a folder.
    """
    # The index of values starts with the field's name, so this hops from one name to the next.
    names = sa.select(sa.func.min(fields.c.name).label("name")).cte(recursive=True, nesting=True)
    following = sa.select(sa.func.min(fields.c.name)).where(fields.c.name > names.c.name)
    names = names.union_all(sa.select(following.scalar_subquery()).where(names.c.name.is_not(None)))
    is_label = names.c.name.startswith("metadata.") | names.c.name.startswith("about.")
    owners = sa.select(fields.c.item_pk).where(
        fields.c.name.in_(sa.select(names.c.name).where(is_label)),
        fields.c.kind == kind,
        fields.c.text.in_(values),
    )
    is_tagged = ITEMS[kind].c.pk.in_(owners.correlate(None))
    return Filter(kind, is_tagged, is_tagged)


def sample_paths(reader: Reader, count: int) -> list[Phrase]:
    """Return the words in the source and name of the images with the lowest hashes."""
    query = sa.select(images.c.file, images.c.name).order_by(images.c.sha256).limit(count)
    return [phrase_of(f"{file.get('source') or ''}/{name}") for file, name in reader.run(query)]


def _owner(kind: Kind) -> tuple[sa.Column[int], Condition]:
    """Return the column of a row's item, and the test of its kind. Images own their captions."""
    if kind == "images":
        return keywords.c.image_pk, keywords.c.image_pk.is_not(None)
    return keywords.c.item_pk, keywords.c.kind == kind


def _select_items(reader: Reader, kind: Kind, terms: Sequence[Term]) -> sa.Select[int]:
    owner, is_of_kind = _owner(kind)
    return select_matching(owner, terms, reader.on_sqlite).where(is_of_kind)
