"""Let the indexes of the fields' values answer filters and facets without their table."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.drop_index("ix_images_without_facts", "images", if_exists=True)  # No query uses it.
    for name in ("ix_fields_text", "ix_fields_number"):
        op.drop_index(name, "fields", if_exists=True)
    by_text = ["name", "kind", "text", "item_pk", "type", "number"]
    op.create_index("ix_fields_by_text", "fields", by_text, if_not_exists=True)
    op.create_index(
        "ix_fields_by_number",
        "fields",
        ["name", "kind", "number", "item_pk", "type"],
        sqlite_where=sa.text("number IS NOT NULL"),
        postgresql_where=sa.text("number IS NOT NULL"),
        if_not_exists=True,
    )
