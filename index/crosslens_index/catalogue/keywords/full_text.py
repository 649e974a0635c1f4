"""Queries the full-text index: SQLite's FTS5 or PostgreSQL's GIN. Migration 0004 creates both.

They only tell which documents have certain words. A phrase's order is checked in the document.
"""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import TSQUERY, TSVECTOR

from crosslens_index.catalogue.keywords.words import Phrase, as_stored
from crosslens_index.catalogue.schema import keywords

_FTS = "keywords_index"
_FTS_TABLE = sa.table(_FTS, sa.column("rowid"), sa.column(_FTS))
# This is literal SQL because PostgreSQL uses the index only for the very same expression.
_INDEXED = sa.literal_column("array_to_tsvector(string_to_array(btrim(words), ' '))", TSVECTOR)


def contains(phrase: Phrase) -> sa.ColumnElement[bool]:
    """Test one document for the phrase, without the index."""
    return keywords.c.words.contains(as_stored(phrase), autoescape=True)


def select_matching(
    column: sa.Column[int], phrases: Sequence[Phrase], on_sqlite: bool
) -> sa.Select[int]:
    """Select a column of the documents that have every phrase."""
    # A word holds no quote, so neither database can take any of it for syntax.
    words = dict.fromkeys(word for phrase in phrases for word in phrase)
    query = sa.select(column).where(*(contains(phrase) for phrase in phrases if len(phrase) > 1))
    if on_sqlite:
        # Adding 0 makes the key useless as a constraint, so the planner must start from the index.
        joined = _FTS_TABLE.join(keywords, keywords.c.pk == _FTS_TABLE.c.rowid + 0)
        wanted = " ".join(f'"{word}"' for word in words)
        return query.select_from(joined).where(_FTS_TABLE.c[_FTS].op("MATCH")(wanted))
    wanted = " & ".join(f"'{word}'" for word in words)
    return query.where(_INDEXED.op("@@")(sa.cast(sa.literal(wanted, sa.Text), TSQUERY)))


def check_index(connection: sa.Connection) -> None:
    """Make SQLite raise its error for damage if the index differs from the documents."""
    connection.exec_driver_sql(f"INSERT INTO {_FTS}({_FTS}, rank) VALUES('integrity-check', 1)")


def rebuild_index(connection: sa.Connection) -> None:
    connection.exec_driver_sql(f"INSERT INTO {_FTS}({_FTS}) VALUES('rebuild')")
