"""Keep missing photos, let a tombstone outlive its path, and add checksums. No vector is read."""

import time

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

Key = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    for table, name, kind in (
        ("sources", "caption_file", sa.LargeBinary()),
        ("sources", "scanned", sa.Double()),
        ("sources", "not_seen", sa.Integer()),
        ("representations", "vector_checksum", sa.BigInteger()),
        ("representations", "parts_checksum", sa.BigInteger()),
        ("jobs", "changed", sa.Double()),
    ):
        op.add_column(table, sa.Column(name, kind))
    op.execute(f"UPDATE jobs SET changed = {time.time()}")
    _number_tombstones()
    _create_missing()


def _number_tombstones() -> None:
    columns = "source_pk, path, sha256, stamp"
    op.execute(f"CREATE TABLE old_tombstones AS SELECT {columns} FROM tombstones")
    op.drop_table("tombstones")
    op.create_table(
        "tombstones",
        sa.Column("pk", Key, primary_key=True),
        sa.Column("source_pk", Key, sa.ForeignKey("sources.pk"), nullable=False),
        sa.Column("path", sa.LargeBinary(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("stamp", sa.Text(), nullable=False),
        sa.Column("since", sa.Double()),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_tombstones_path", "tombstones", ["source_pk", "path"])
    op.execute(f"INSERT INTO tombstones ({columns}) SELECT {columns} FROM old_tombstones")
    op.drop_table("old_tombstones")


def _create_missing() -> None:
    op.create_table(
        "missing",
        sa.Column("pk", Key, primary_key=True, autoincrement=False),
        sa.Column("id", sa.Text(), nullable=False, unique=True),
        sa.Column("sha256", sa.Text(), nullable=False, index=True),
        sa.Column("source_pk", Key, sa.ForeignKey("sources.pk"), index=True),
        sa.Column("path", sa.LargeBinary(), nullable=False),
        sa.Column("stamp", sa.Text(), nullable=False),
        sa.Column("captions_hash", sa.Text()),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("since", sa.Double(), nullable=False),
        sa.Column("kept", sa.Text()),
        sa.Column("checksum", sa.BigInteger()),
    )
    op.create_table(
        "missing_views",
        sa.Column("missing_pk", Key, sa.ForeignKey("missing.pk"), primary_key=True),
        sa.Column("sha256", sa.Text(), primary_key=True, index=True),
    )
