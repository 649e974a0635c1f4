"""Copy a whole catalogue into an empty one. Either may be on SQLite or on PostgreSQL."""

import uuid
from collections.abc import Callable

import sqlalchemy as sa

from crosslens_errors import DamagedError
from crosslens_index.catalogue.schema import (
    ITEMS,
    VIEWS,
    bin_entries,
    changes,
    job_results,
    jobs,
    keywords,
    locations,
    missing,
    sources,
    state,
    tables,
    tombstones,
)
from crosslens_index.catalogue.transactions import Reader, WriteTransaction

_ROWS_AT_ONCE = 500
# A job belongs to the queue of the cluster that took it. A table with `info` is the server's.
_COPIED = [t for t in tables.sorted_tables if t not in (jobs, job_results) and not t.info]


def count_rows(reader: Reader) -> dict[str, int]:
    return {table.name: reader.count_rows(table) for table in _COPIED}


def copy_catalogue(
    source: Reader, target: WriteTransaction, on_rows: Callable[[int], object]
) -> None:
    for table in reversed(_COPIED):
        target.run(table.delete())
    for table in _COPIED:
        query = sa.select(table).execution_options(yield_per=_ROWS_AT_ONCE)
        try:
            with source.run(query) as result:
                for rows in result.mappings().partitions():
                    target.run(table.insert(), [dict(row) for row in rows])
                    on_rows(len(rows))
        except (sa.exc.StatementError, TypeError) as error:
            is_from_database = isinstance(error, sa.exc.DBAPIError)
            if is_from_database and not isinstance(error, sa.exc.IntegrityError):
                raise
            raise DamagedError("The catalogue", f"a row of {table.name} is unusable") from error
    # The copy's history now diverges, so it gets an identity that the source's indexes don't have.
    target.run(state.update().values(collection=uuid.uuid4().hex))
    # The log of changes remembers deleted views, whose keys must not be reused.
    logged = {kind: target.largest(changes.c.view_pk, changes.c.kind == kind) for kind in VIEWS}
    for kind, table in VIEWS.items():
        _continue_keys(target, table, logged[kind])
    _continue_keys(target, ITEMS["images"], max(target.largest(missing.c.pk), logged["images"]))
    for table in (sources, locations, tombstones, keywords, bin_entries):
        _continue_keys(target, table)


def _continue_keys(target: WriteTransaction, table: sa.Table, taken: int = 0) -> None:
    """Make the table's next key follow both its rows and the key `taken`."""
    if not (last := max(target.largest(table.c.pk), taken)):
        return
    if not target.on_sqlite:
        sequence = sa.func.pg_get_serial_sequence(table.name, "pk")
        target.run(sa.select(sa.func.setval(sequence, last)))
    elif table.dialect_options["sqlite"]["autoincrement"]:
        counters = sa.table("sqlite_sequence", sa.column("name"), sa.column("seq"))
        target.run(counters.delete().where(counters.c.name == table.name))
        target.run(counters.insert().values(name=table.name, seq=last))
