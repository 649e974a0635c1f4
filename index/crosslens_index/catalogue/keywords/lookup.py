"""Finds the items that have some words."""

from collections.abc import Sequence

import sqlalchemy as sa

from crosslens_index.catalogue.filters import Filter
from crosslens_index.catalogue.keywords.full_text import holding, holds
from crosslens_index.catalogue.keywords.words import Phrase
from crosslens_index.catalogue.reader import Condition, Reader
from crosslens_index.catalogue.schema import ITEMS, Kind, keywords

_ROWS_AN_IMAGE = 6  # Its own, and those of the usual five captions.


def _owner(kind: Kind) -> tuple[sa.Column[int], Condition]:
    """An image is found by its captions' words too."""
    if kind == "images":
        return keywords.c.image_pk, keywords.c.image_pk.is_not(None)
    return keywords.c.item_pk, keywords.c.kind == kind


def _owners(reader: Reader, kind: Kind, phrases: Sequence[Phrase]) -> sa.Select[int]:
    owner, is_of_kind = _owner(kind)
    return holding(keywords, owner, phrases, reader.on_sqlite).where(is_of_kind)


def items_with(reader: Reader, kind: Kind, phrases: Sequence[Phrase], most: int) -> set[int] | None:
    """Those with all the phrases in one row. None if they are more than `most`."""
    query, found = _owners(reader, kind, phrases), set[int]()
    for limit in (most + 1, _ROWS_AN_IMAGE * most + 1):
        rows = reader.run(query.limit(limit)).scalars().all()
        if len(found := set(rows)) > most or len(rows) < limit:
            break
    return None if len(found) > most or len(rows) == limit else found


def having(reader: Reader, kind: Kind, phrases: Sequence[Phrase]) -> Filter:
    """Each phrase may be in another of an image's rows."""
    pk, (owner, is_of_kind) = ITEMS[kind].c.pk, _owner(kind)
    for_all = (pk.in_(_owners(reader, kind, [own])) for own in phrases)
    for_each = (
        sa.exists().where(owner == pk, is_of_kind, holds(keywords.c.words, [own]))
        for own in phrases
    )
    return Filter(kind, sa.and_(*for_all), sa.and_(*for_each))
