"""Estimate how much memory items would take in an answer, without parsing them."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

import sqlalchemy as sa

from crosslens_index.catalogue.schema import ITEMS, Kind, texts
from crosslens_index.catalogue.transactions import IN_LIST, Reader

# These were measured, and cover both the Python objects and the JSON that is made from them.
_BYTES_PER_CHARACTER, _BYTES_PER_VALUE, _BYTES_PER_ITEM = 8, 120, 3000


def _memory(table: sa.Table) -> sa.ColumnElement[int]:
    stored = sa.cast(table.c.metadata, sa.Text)
    stripped: sa.ColumnElement[str] = stored
    for delimiter in ",[{":  # One of these comes before each value of an object or a list.
        stripped = sa.func.replace(stripped, delimiter, "")
    length = sa.func.length(stored)
    characters = length + sa.func.length(table.c.text if table is texts else table.c.name)
    values = length - sa.func.length(stripped)
    return _BYTES_PER_ITEM + _BYTES_PER_CHARACTER * characters + _BYTES_PER_VALUE * values


def count_fitting(
    reader: Reader, kind: Kind, pks: Sequence[int], budget: int, with_captions: bool = False
) -> int:
    """Return how many of these items, counted from the first, fit in `budget` bytes."""
    table, memory = ITEMS[kind], Counter[int]()
    queries = [sa.select(table.c.pk, _memory(table)).where(table.c.pk.in_(IN_LIST))]
    if with_captions and kind == "images":
        captions = sa.select(texts.c.image_pk, sa.func.sum(_memory(texts)))
        queries.append(captions.where(texts.c.image_pk.in_(IN_LIST)).group_by(texts.c.image_pk))
    for query in queries:
        for pk, size in reader.rows_in(query, pks):
            memory[pk] += size
    return sum(total <= budget for total in accumulate(memory[pk] for pk in pks))
