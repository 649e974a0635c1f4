"""Add the bin and the sources' mount points, and have duplicates compared again."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_Key = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_IS_UNCOMPARED = sa.text("uncompared_since IS NOT NULL")


def upgrade() -> None:
    _add_bin()
    _dissolve_groups()
    op.add_column("sources", sa.Column("mounts", sa.JSON(none_as_null=True)))
    # A tombstone now outlives its source.
    with op.batch_alter_table("tombstones", table_kwargs={"sqlite_autoincrement": True}) as table:
        table.alter_column("source_pk", nullable=True)


def _add_bin() -> None:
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


def _dissolve_groups() -> None:
    """A perceptual hash alone had formed them. A backfill now compares their files."""
    op.add_column("likenesses", sa.Column("uncompared_since", sa.BigInteger()))
    op.execute(
        "UPDATE likenesses SET family = sha256, uncompared_since = 1 WHERE family IN "
        "(SELECT family FROM likenesses GROUP BY family HAVING count(*) > 1)"
    )
    op.create_index(
        "ix_likenesses_uncompared",
        "likenesses",
        ["uncompared_since"],
        sqlite_where=_IS_UNCOMPARED,
        postgresql_where=_IS_UNCOMPARED,
    )
