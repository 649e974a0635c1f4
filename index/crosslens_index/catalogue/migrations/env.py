"""Alembic's entry point. `crosslens_index.catalogue.database` hands it an open transaction."""

from alembic import context

from crosslens_index.catalogue.schema import tables

context.configure(
    connection=context.config.attributes["connection"], target_metadata=tables, render_as_batch=True
)
context.run_migrations()
