"""Add the tables of keywords and OCR text. `field_index.fill_keywords` fills the first."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

Key = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_ADD = "INSERT INTO keywords_index(rowid, words) VALUES (new.pk, new.words);"
_REMOVE = (
    "INSERT INTO keywords_index(keywords_index, rowid, words) VALUES ('delete', old.pk, old.words);"
)
_ON_SQLITE = (
    "CREATE VIRTUAL TABLE keywords_index USING fts5(words, content=keywords, content_rowid=pk, "
    "detail=none, columnsize=0, tokenize=\"ascii tokenchars '.,='\")",
    f"CREATE TRIGGER keywords_added AFTER INSERT ON keywords BEGIN {_ADD} END",
    f"CREATE TRIGGER keywords_removed AFTER DELETE ON keywords BEGIN {_REMOVE} END",
)
_ON_POSTGRESQL = (
    "CREATE INDEX keywords_index ON keywords "
    "USING gin (array_to_tsvector(string_to_array(btrim(words), ' ')))",
)


def upgrade() -> None:
    op.add_column("fields", sa.Column("folded", sa.Text()))
    op.create_table(
        "filings",
        sa.Column("kind", sa.Text(), primary_key=True),
        sa.Column("item_pk", sa.BigInteger(), primary_key=True),
        sa.Column("sequence", sa.BigInteger(), nullable=False),
    )
    op.create_index("ix_filings_sequence", "filings", ["kind", "sequence"])
    op.create_table(
        "picture_text",
        sa.Column("sha256", sa.Text(), primary_key=True),
        sa.Column("read_by", sa.Text(), nullable=False),
        sa.Column("lines", sa.Text(), nullable=False),
    )
    op.create_table(
        "keywords",
        sa.Column("pk", Key, primary_key=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("item_pk", sa.BigInteger(), nullable=False),
        sa.Column("image_pk", sa.BigInteger(), index=True),
        sa.Column("words", sa.Text(), nullable=False),
    )
    op.create_index("ix_keywords_item", "keywords", ["item_pk", "kind"], unique=True)
    for statement in _ON_SQLITE if op.get_bind().dialect.name == "sqlite" else _ON_POSTGRESQL:
        op.execute(statement)
