"""Copy a catalogue from PostgreSQL to SQLite in an older format, which `schema.py` can't tell."""

import sqlalchemy as sa
from tqdm import tqdm

from crosslens_index.catalogue.schema import VERSION

OLD_VERSIONS = [f"{number:04}" for number in range(1, int(VERSION))]
_ROWS_AT_ONCE = 500


def copy_tables(source: sa.Connection, target: sa.Connection) -> None:
    """Fill the tables of `target`, which has the same format as `source`."""
    names, tables = set(sa.inspect(source).get_table_names()), sa.MetaData()
    tables.reflect(target, only=lambda name, _: name in names)
    with tqdm(desc="Copying the catalogue", unit=" rows", delay=1, mininterval=1) as progress:
        for table in tables.sorted_tables:
            # Without types, the values pass as they are, and JSON's null stays apart from SQL's.
            plain = sa.table(table.name, *(sa.column(column.name) for column in table.c))
            columns = [
                sa.cast(column, sa.Text) if isinstance(typed.type, sa.JSON) else column
                for column, typed in zip(plain.c, table.c, strict=True)
            ]
            target.execute(plain.delete())
            query = sa.select(*columns).execution_options(yield_per=_ROWS_AT_ONCE)
            for rows in source.execute(query).mappings().partitions():
                target.execute(plain.insert(), [dict(row) for row in rows])
                progress.update(len(rows))
