"""Add the list of a server's named collections, and the bundles that they share."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

_Ordered = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "collections",
        sa.Column("place", sa.Text(), primary_key=True),
        sa.Column("id", sa.Text(), nullable=False, index=True),
        sa.Column("name", _Ordered, unique=True),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("deleted", sa.Double()),
        sa.Column("erase_at", sa.Double(), index=True),
    )
    op.create_table(
        "shared_bundles",
        sa.Column("bundle", sa.Text(), primary_key=True),
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("data", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "bundle_uses",
        sa.Column("place", sa.Text(), primary_key=True),
        sa.Column("bundle", sa.Text(), primary_key=True),
    )
