"""Queries the full-text index: SQLite's FTS5 or PostgreSQL's GIN. Migration 0004 creates both.

They only tell which documents have certain words. A phrase's order is checked in the document.
"""

from collections.abc import Collection, Sequence
from functools import cache
from typing import TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import TSQUERY, TSVECTOR

from crosslens_index.catalogue.keywords.words import Phrase, Term, as_stored
from crosslens_index.catalogue.schema import keywords
from crosslens_index.catalogue.transactions import Condition, Reader

T = TypeVar("T")

_MAX_WORDS_OF_PHRASE = 16  # So many narrow the documents down enough.
_MAX_ALTERNATIVES = 100  # SQLite refuses a long chain of ORs, as it nests them.
_FEW_FORMS = 2
_FTS = "keywords_index"
_FTS_TABLE = sa.table(_FTS, sa.column("rowid"), sa.column(_FTS))
# Adding 0 makes the key useless as a constraint, so the planner must start from the index.
_FROM_FTS = _FTS_TABLE.join(keywords, keywords.c.pk == _FTS_TABLE.c.rowid + 0)
# This is literal SQL because PostgreSQL uses the index only for the very same expression.
_INDEXED = sa.literal_column("array_to_tsvector(string_to_array(btrim(words), ' '))", TSVECTOR)


def contains(term: Term) -> sa.ColumnElement[bool]:
    """Test one document for the term, without the index."""
    forms = (keywords.c.words.contains(as_stored(form), autoescape=True) for form in term)
    if len(term) > _MAX_ALTERNATIVES:
        return sa.case(*((form, sa.true()) for form in forms), else_=sa.false())
    return sa.or_(sa.false(), *forms)


def _has_phrase(term: Term) -> bool:
    return max(map(len, term)) > 1


def select_matching(column: sa.Column[T], terms: Sequence[Term], on_sqlite: bool) -> sa.Select[T]:
    """Select a column of the documents that have every term."""
    if not all(terms):
        return sa.select(column).where(sa.false())
    query = sa.select(column).where(*map(contains, filter(_has_phrase, terms)))
    wanted = _index_query(terms, on_sqlite)
    if on_sqlite:
        return query.select_from(_FROM_FTS).where(_FTS_TABLE.c[_FTS].op("MATCH")(wanted))
    asked: sa.ColumnElement[str] = sa.cast(sa.literal(wanted, sa.Text), TSQUERY)
    if max(map(len, terms)) > _FEW_FORMS:
        # PostgreSQL expects each unknown word in some rows. For many, it would therefore read the
        # table in hope of early matches. A subquery hides them from its planner.
        asked = sa.select(asked).scalar_subquery()
    return query.where(_INDEXED.op("@@")(asked))


@cache
def _select_from_fts(column: sa.Column[T], where: Condition) -> sa.Select[T]:
    """A search makes many lookups, and to build a statement takes longer than to run it."""
    matches = _FTS_TABLE.c[_FTS].op("MATCH")(sa.bindparam("wanted"))
    query = sa.select(column).select_from(_FROM_FTS).where(matches, where)
    return query.limit(sa.bindparam("limit"))


def read_matching(
    reader: Reader, column: sa.Column[T], terms: Sequence[Term], where: Condition, limit: int
) -> Sequence[T]:
    """Read a column of some of the documents that have every term. `where` must be a constant."""
    if reader.on_sqlite and all(terms):
        needs_order = any(map(_has_phrase, terms))
        parameters = {"wanted": _index_query(terms, True), "limit": 1 if needs_order else limit}
        found = reader.run(_select_from_fts(column, where), parameters).scalars().all()
        if not (found and needs_order):
            return found
    query = select_matching(column, terms, reader.on_sqlite).where(where)
    return reader.run(query.limit(limit)).scalars().all()


def read_documents(
    reader: Reader, words: Collection[str], where: Condition, limit: int
) -> Sequence[str]:
    """Read some of the documents that have any of many words, most of which are likely in none."""
    terms = [[(word,) for word in words]]
    if reader.on_sqlite:
        return read_matching(reader, keywords.c.words, terms, where, limit)
    # The CTE hides the limit, which would make PostgreSQL hope for an early match in the table.
    matching = select_matching(keywords.c.words, terms, False).where(where)
    query = sa.select(matching.cte().prefix_with("MATERIALIZED").c.words)
    return reader.run(query.limit(limit)).scalars().all()


def _index_query(terms: Sequence[Term], on_sqlite: bool) -> str:
    # A word holds no quote, so neither database can take any of it for syntax.
    quote, every, either = ('"', " AND ", " OR ") if on_sqlite else ("'", " & ", " | ")

    def with_words(phrase: Phrase) -> str:
        words = list(dict.fromkeys(phrase))[:_MAX_WORDS_OF_PHRASE]
        return every.join(f"{quote}{word}{quote}" for word in words)

    return every.join(f"({either.join(map(with_words, term))})" for term in terms)


def check_index(connection: sa.Connection) -> None:
    """Make SQLite raise its error for damage if the index differs from the documents."""
    connection.exec_driver_sql(f"INSERT INTO {_FTS}({_FTS}, rank) VALUES('integrity-check', 1)")


def rebuild_index(connection: sa.Connection) -> None:
    connection.exec_driver_sql(f"INSERT INTO {_FTS}({_FTS}) VALUES('rebuild')")
