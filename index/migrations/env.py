"""Alembic's entry point. `index.database` hands it an open transaction."""

from alembic import context

from index.schema import tables

context.configure(
    connection=context.config.attributes["connection"], target_metadata=tables, render_as_batch=True
)
context.run_migrations()
