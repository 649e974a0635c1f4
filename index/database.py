"""Connections, transactions and migrations."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from filelock import FileLock

from index.errors import StorageError, StorageFullError

_WAIT_FOR_WRITER_SECONDS = 60


class Database:
    def __init__(self, path: Path) -> None:
        self.engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(path)),
            # The driver would begin transactions late, and never for reads.
            connect_args={"timeout": _WAIT_FOR_WRITER_SECONDS, "isolation_level": None},
            max_overflow=-1,
        )
        sa.event.listen(self.engine, "connect", _configure)
        # Switching a new file to WAL mode doesn't wait for another process that does the same.
        with FileLock(path.with_suffix(".lock")), self.transaction(write=True) as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", "index:migrations")
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise StorageError(
                    f"{path} was written by a newer Crosslens ({error}). Upgrade this one."
                ) from error

    @contextmanager
    def transaction(self, write: bool) -> Iterator[sa.Connection]:
        """A read sees one moment. A write excludes other writers, and is on disk when it ends."""
        try:
            with self.engine.begin() as connection:
                connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
                yield connection
        except sa.exc.IntegrityError:
            raise
        except sa.exc.DatabaseError as error:
            if getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
                raise StorageFullError(
                    "The data folder's disk is full. Free some space."
                ) from error
            raise StorageError(f"The catalogue can't be used: {error.orig}.") from error

    def close(self) -> None:
        self.engine.dispose()


def _configure(connection: sqlite3.Connection, _record: Any) -> None:
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "fullfsync=ON", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")
