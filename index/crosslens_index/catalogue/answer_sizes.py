"""How much memory items would take as an answer, told without parsing them."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

import sqlalchemy as sa

from crosslens_index.catalogue.reader import AMONG, Reader
from crosslens_index.catalogue.schema import Kind, images, texts

# Measured, as Python's objects and then as JSON again.
_FOR_A_CHARACTER, _FOR_A_VALUE, _FOR_AN_ITEM = 8, 120, 3000


def _memory(table: sa.Table) -> sa.ColumnElement[int]:
    stored = sa.cast(table.c.metadata, sa.Text)
    unmarked: sa.ColumnElement[str] = stored
    for mark in ",[{":
        unmarked = sa.func.replace(unmarked, mark, "")
    length = sa.func.length(stored)
    characters = length + sa.func.length(table.c.text if table is texts else table.c.name)
    values = length - sa.func.length(unmarked)
    return _FOR_AN_ITEM + _FOR_A_CHARACTER * characters + _FOR_A_VALUE * values


def count_fitting(
    reader: Reader, kind: Kind, pks: Sequence[int], budget: int, with_captions: bool = False
) -> int:
    """How many of these, from the first on, fit in so many bytes."""
    table, memory = images if kind == "images" else texts, Counter[int]()
    queries = [sa.select(table.c.pk, _memory(table)).where(table.c.pk.in_(AMONG))]
    if with_captions and kind == "images":
        captions = sa.select(texts.c.image_pk, sa.func.sum(_memory(texts)))
        queries.append(captions.where(texts.c.image_pk.in_(AMONG)).group_by(texts.c.image_pk))
    for query in queries:
        for pk, size in reader.rows_among(query, pks):
            memory[pk] += size
    return sum(total <= budget for total in accumulate(memory[pk] for pk in pks))
