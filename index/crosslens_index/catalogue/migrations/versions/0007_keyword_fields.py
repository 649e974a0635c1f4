"""Add the setting `keyword_fields`, and have each item's words indexed under their fields too.

This empties the table `keywords`, and `field_index.fill_keywords` fills it again.
"""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table("keyword_fields", sa.Column("names", sa.JSON(), nullable=False))
    connection = op.get_bind()
    if connection.dialect.name != "sqlite":
        op.execute("TRUNCATE keywords")
        # Each word of a query is sought in all of the index's newest entries, so keep those few.
        op.execute("ALTER INDEX keywords_index SET (gin_pending_list_limit = 256)")
        return
    # Without its trigger, the table is emptied at once and not row by row.
    query = "SELECT sql FROM sqlite_master WHERE name = 'keywords_removed'"
    trigger = connection.exec_driver_sql(query).scalar_one()
    op.execute("DROP TRIGGER keywords_removed")
    op.execute("DELETE FROM keywords")
    op.execute("INSERT INTO keywords_index(keywords_index) VALUES('delete-all')")
    connection.exec_driver_sql(trigger)
