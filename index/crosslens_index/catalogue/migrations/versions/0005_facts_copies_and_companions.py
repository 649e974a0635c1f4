"""Add a photo's facts, sidecars, perceptual hash and companion, and a source's exclusions.

All start empty. A backfill fills them from the files.
"""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_LACKS_FACTS = sa.text("facts IS NULL")


def upgrade() -> None:
    op.add_column("sources", sa.Column("excludes", sa.JSON(none_as_null=True)))
    op.add_column("locations", sa.Column("sidecars", sa.Text()))
    op.add_column("images", sa.Column("facts", sa.JSON(none_as_null=True)))
    op.create_index(
        "ix_images_without_facts",
        "images",
        ["pk"],
        sqlite_where=_LACKS_FACTS,
        postgresql_where=_LACKS_FACTS,
    )
    op.create_table(
        "likenesses",
        sa.Column("sha256", sa.Text(), primary_key=True),
        sa.Column("family", sa.Text(), nullable=False),
        *(sa.Column(f"key_{n}", sa.Integer(), nullable=False, index=True) for n in range(4)),
        sa.Column("look", sa.LargeBinary(), nullable=False),
    )
    op.create_index("ix_likenesses_family", "likenesses", ["family", "sha256"])
    op.create_table(
        "companions",
        sa.Column("image_pk", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("main_pk", sa.BigInteger(), nullable=False, index=True),
    )
