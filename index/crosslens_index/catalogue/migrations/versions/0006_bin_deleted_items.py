"""Add the bin, and let a job send its deletions there."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_Key = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "bin_entries",
        sa.Column("pk", _Key, primary_key=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False, index=True),
        sa.Column("sha256", sa.Text(), nullable=False, index=True),
        sa.Column("image_id", sa.Text(), index=True),
        sa.Column("parent_pk", sa.BigInteger(), index=True),
        sa.Column("is_uploaded", sa.Boolean(), nullable=False),
        sa.Column("sequence", sa.BigInteger(), nullable=False),
        sa.Column("deleted", sa.Double(), nullable=False, index=True),
        sa.Column("kept", sa.Text(), nullable=False),
        sa.Column("checksum", sa.BigInteger(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "bin_views",
        sa.Column("entry_pk", _Key, sa.ForeignKey("bin_entries.pk"), primary_key=True),
        sa.Column("sha256", sa.Text(), primary_key=True, index=True),
    )
    op.add_column(
        "jobs", sa.Column("to_bin", sa.Boolean(), nullable=False, server_default=sa.false())
    )
