"""Asks SQLite's FTS5 or PostgreSQL's GIN index. Migration 0004 makes both.

They only say which documents have some words. The order of a phrase is checked in the document.
"""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import TSQUERY, TSVECTOR

from crosslens_index.catalogue.keywords.words import Phrase, spelt

FTS = "keywords_index"
_fts = sa.table(FTS, sa.column("rowid"), sa.column(FTS))
# Spelt out, since PostgreSQL uses the index only for the very same expression.
_INDEXED = sa.literal_column("array_to_tsvector(string_to_array(btrim(words), ' '))", TSVECTOR)


def holds(words: sa.ColumnElement[str], phrases: Sequence[Phrase]) -> sa.ColumnElement[bool]:
    """With no index."""
    return sa.and_(sa.true(), *(words.contains(spelt(own), autoescape=True) for own in phrases))


def holding(
    documents: sa.Table, column: sa.Column[int], phrases: Sequence[Phrase], on_sqlite: bool
) -> sa.Select[int]:
    """That column of the documents which have every phrase."""
    # A word holds no quote, so neither database can take any of it for syntax.
    words = dict.fromkeys(word for own in phrases for word in own)
    query = sa.select(column).where(holds(documents.c.words, [p for p in phrases if len(p) > 1]))
    if on_sqlite:
        # Added to, the key has no use as a constraint, so the planner must start from the index.
        joined = _fts.join(documents, documents.c.pk == _fts.c.rowid + 0)
        wanted = " ".join(f'"{word}"' for word in words)
        return query.select_from(joined).where(_fts.c[FTS].op("MATCH")(wanted))
    wanted = " & ".join(f"'{word}'" for word in words)
    return query.where(_INDEXED.op("@@")(sa.cast(sa.literal(wanted, sa.Text), TSQUERY)))


def check_index(connection: sa.Connection) -> None:
    """SQLite raises its error for damage if the index differs from the documents."""
    connection.exec_driver_sql(f"INSERT INTO {FTS}({FTS}, rank) VALUES('integrity-check', 1)")


def rebuild_index(connection: sa.Connection) -> None:
    connection.exec_driver_sql(f"INSERT INTO {FTS}({FTS}) VALUES('rebuild')")
