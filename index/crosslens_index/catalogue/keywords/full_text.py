"""Queries the full-text index: SQLite's FTS5 or PostgreSQL's GIN. Migration 0004 creates both.

They only tell which documents have certain words. A phrase's order is checked in the document.
"""

from collections.abc import Collection, Sequence

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import TSQUERY, TSVECTOR

from crosslens_index.catalogue.keywords.words import Phrase, Term, as_stored
from crosslens_index.catalogue.schema import keywords

_MAX_WORDS_OF_PHRASE = 16  # So many narrow the documents down enough.
_MAX_ALTERNATIVES = 100  # SQLite refuses a long chain of ORs, as it nests them.
_FEW_FORMS = 2
_FTS = "keywords_index"
_FTS_TABLE = sa.table(_FTS, sa.column("rowid"), sa.column(_FTS))
# This is literal SQL because PostgreSQL uses the index only for the very same expression.
_INDEXED = sa.literal_column("array_to_tsvector(string_to_array(btrim(words), ' '))", TSVECTOR)


def contains(term: Term) -> sa.ColumnElement[bool]:
    """Test one document for the term, without the index."""
    forms = (keywords.c.words.contains(as_stored(form), autoescape=True) for form in term)
    if len(term) > _MAX_ALTERNATIVES:
        return sa.case(*((form, sa.true()) for form in forms), else_=sa.false())
    return sa.or_(sa.false(), *forms)


def select_matching(
    column: sa.Column[int], terms: Sequence[Term], on_sqlite: bool
) -> sa.Select[int]:
    """Select a column of the documents that have every term."""
    if not all(terms):
        return sa.select(column).where(sa.false())
    query = sa.select(column).where(*(contains(term) for term in terms if max(map(len, term)) > 1))
    wanted = _index_query(terms, on_sqlite)
    if on_sqlite:
        # Adding 0 makes the key useless as a constraint, so the planner must start from the index.
        joined = _FTS_TABLE.join(keywords, keywords.c.pk == _FTS_TABLE.c.rowid + 0)
        return query.select_from(joined).where(_FTS_TABLE.c[_FTS].op("MATCH")(wanted))
    asked: sa.ColumnElement[str] = sa.cast(sa.literal(wanted, sa.Text), TSQUERY)
    if max(map(len, terms)) > _FEW_FORMS:
        # PostgreSQL expects each unknown word in some rows. For many, it would therefore read the
        # table in hope of early matches. A subquery hides them from its planner.
        asked = sa.select(asked).scalar_subquery()
    return query.where(_INDEXED.op("@@")(asked))


def select_documents(
    words: Collection[str], where: sa.ColumnElement[bool], on_sqlite: bool
) -> sa.Select[str]:
    """Select the documents that have any of many words, most of which are likely in none."""
    matching = select_matching(keywords.c.pk, [[(word,) for word in words]], on_sqlite)
    query = matching.where(where).with_only_columns(keywords.c.words)
    # The CTE hides any limit, which would make PostgreSQL hope for an early match in the table.
    return query if on_sqlite else sa.select(query.cte().prefix_with("MATERIALIZED").c.words)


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
