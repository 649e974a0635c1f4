"""Copies a whole catalogue into an empty one, whichever database each is on."""

import uuid
from collections.abc import Callable

import sqlalchemy as sa

from index.catalogue import Reader, Writer
from index.schema import ITEMS, changes, job_results, jobs, sources, state, tables

_ROWS_AT_ONCE = 500
# A job belongs to the queue of the cluster that took it.
COPIED = [table for table in tables.sorted_tables if table not in (jobs, job_results)]


def count_rows(reader: Reader) -> dict[str, int]:
    counts = {table.name: sa.select(sa.func.count()).select_from(table) for table in COPIED}
    return {name: reader.connection.execute(query).scalar_one() for name, query in counts.items()}


def copy_catalogue(source: Reader, target: Writer, on_rows: Callable[[int], object]) -> None:
    for table in reversed(COPIED):
        target.connection.execute(table.delete())
    for table in COPIED:
        query = sa.select(table).execution_options(yield_per=_ROWS_AT_ONCE)
        with source.connection.execute(query) as result:
            for rows in result.mappings().partitions():
                target.connection.execute(table.insert(), [dict(row) for row in rows])
                on_rows(len(rows))
    # From here the two histories part, so no index of the source may pass for one of the copy.
    target.connection.execute(state.update().values(collection=uuid.uuid4().hex))
    _continue_keys(target.connection, sources, sa.select(sa.func.max(sources.c.pk)))
    for kind, table in ITEMS.items():  # The changes remember deleted items, whose keys stay taken.
        highest = sa.select(sa.func.max(changes.c.item_pk)).where(changes.c.kind == kind)
        _continue_keys(target.connection, table, highest)


def _continue_keys(connection: sa.Connection, table: sa.Table, highest: sa.Executable) -> None:
    if (last := connection.execute(highest).scalar()) is None:
        return
    if connection.dialect.name == "postgresql":
        counter = sa.func.pg_get_serial_sequence(table.name, "pk")
        connection.execute(sa.select(sa.func.setval(counter, last)))
    else:
        counters = sa.table("sqlite_sequence", sa.column("name"), sa.column("seq"))
        connection.execute(counters.delete().where(counters.c.name == table.name))
        connection.execute(counters.insert().values(name=table.name, seq=last))
