"""Copies a whole catalogue into an empty one, whichever database each is on."""

import uuid
from collections.abc import Callable

import sqlalchemy as sa

from crosslens_errors import DamagedError
from crosslens_index.catalogue.reader import Reader
from crosslens_index.catalogue.schema import (
    ITEMS,
    VIEWS,
    Kind,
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
from crosslens_index.catalogue.writer import Writer

_ROWS_AT_ONCE = 500
# A job belongs to the queue of the cluster that took it.
COPIED = [table for table in tables.sorted_tables if table not in (jobs, job_results)]


def count_rows(reader: Reader) -> dict[str, int]:
    counts = {table.name: sa.select(sa.func.count()).select_from(table) for table in COPIED}
    return {name: reader.run(query).scalar_one() for name, query in counts.items()}


def copy_catalogue(source: Reader, target: Writer, on_rows: Callable[[int], object]) -> None:
    for table in reversed(COPIED):
        target.run(table.delete())
    for table in COPIED:
        query = sa.select(table).execution_options(yield_per=_ROWS_AT_ONCE)
        try:
            with source.run(query) as result:
                for rows in result.mappings().partitions():
                    target.run(table.insert(), [dict(row) for row in rows])
                    on_rows(len(rows))
        except (sa.exc.StatementError, TypeError) as error:
            if isinstance(error, sa.exc.DBAPIError) and not isinstance(
                error, sa.exc.IntegrityError
            ):
                raise
            raise DamagedError("The catalogue", f"a row of {table.name} is unusable") from error
    # From here the two histories part, so no index of the source may pass for one of the copy.
    target.run(state.update().values(collection=uuid.uuid4().hex))
    # The changes remember deleted views, whose keys stay taken.
    for kind, table in VIEWS.items():
        _continue_keys(target, table, _logged(target, kind))
    _continue_keys(
        target, ITEMS["images"], max(_last_key(target, missing), _logged(target, "images"))
    )
    for table in (sources, locations, tombstones, keywords):
        _continue_keys(target, table)


def _logged(reader: Reader, kind: Kind) -> int:
    last = sa.select(sa.func.max(changes.c.view_pk)).where(changes.c.kind == kind)
    return reader.run(last).scalar() or 0


def _last_key(reader: Reader, table: sa.Table) -> int:
    return reader.run(sa.select(sa.func.max(table.c.pk))).scalar() or 0


def _continue_keys(target: Writer, table: sa.Table, taken: int = 0) -> None:
    if not (last := max(_last_key(target, table), taken)):
        return
    if target.on_sqlite:
        if not table.dialect_options["sqlite"]["autoincrement"]:
            return
        counters = sa.table("sqlite_sequence", sa.column("name"), sa.column("seq"))
        target.run(counters.delete().where(counters.c.name == table.name))
        target.run(counters.insert().values(name=table.name, seq=last))
    else:
        target.run(
            sa.select(sa.func.setval(sa.func.pg_get_serial_sequence(table.name, "pk"), last))
        )
