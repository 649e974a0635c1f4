"""Dissolve the groups of duplicates, which a perceptual hash alone had formed.

A backfill compares the files of their pictures, and groups those that are copies.
"""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_IS_UNCOMPARED = sa.text("uncompared_since IS NOT NULL")


def upgrade() -> None:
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
