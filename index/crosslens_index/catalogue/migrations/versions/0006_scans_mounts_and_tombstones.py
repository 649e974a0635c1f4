"""Record where a source has disks mounted, and let a tombstone outlive its source."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("sources", sa.Column("mounts", sa.JSON(none_as_null=True)))
    with op.batch_alter_table("tombstones", table_kwargs={"sqlite_autoincrement": True}) as table:
        table.alter_column("source_pk", nullable=True)
