"""Connections, transactions, locks and migrations, on SQLite or PostgreSQL."""

import hashlib
import json
import sqlite3
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import (
    AbstractContextManager,
    ExitStack,
    closing,
    contextmanager,
    nullcontext,
    suppress,
)
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import sqlalchemy as sa
from filelock import FileLock, Timeout

from crosslens_errors import DamagedError, OutageError, StorageError, StorageFullError
from crosslens_index.catalogue.field_index import fill_keywords, index_older_items
from crosslens_index.catalogue.old_formats import OLD_VERSIONS, copy_tables
from crosslens_index.catalogue.schema import VERSION, state
from crosslens_index.catalogue.transactions import Reader
from crosslens_index.fencing import confirm_locks, holding_lock

_WAIT_FOR_WRITER_SECONDS = 60
_POSTGRESQL_DISK_FULL = "53100"
_POSTGRESQL_DAMAGE = ("XX001", "XX002")
_SQLITE_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
# SQLite reports these kinds of damage with no specific error code.
_SIGNS_OF_DAMAGE = ("no such ", "Could not decode", "unsupported file format")
_OLDEST_SQLITE = (3, 35)  # This is the first with RETURNING.
_SIZE_OF_SCHEMA = (
    "SELECT coalesce(sum(pg_total_relation_size(relid)), 0)::bigint FROM pg_stat_user_tables "
    "WHERE schemaname = current_schema()"
)
_migrating = threading.Lock()  # Alembic keeps the running migration in a global variable.


class Schema(NamedTuple):
    """A catalogue in a PostgreSQL schema of its own, which uses another's pool of connections."""

    beside: "Database"
    name: str

    def sequence(self) -> int | None:
        with self.beside.transaction(write=False) as connection:
            return connection.exec_driver_sql(f'SELECT sequence FROM "{self.name}".state').scalar()

    def drop(self) -> None:
        with self.beside.transaction(write=True) as connection:
            # A search that holds one table may open a second transaction, which queues behind this.
            connection.exec_driver_sql("SET LOCAL lock_timeout = '3s'")
            connection.execute(sa.schema.DropSchema(self.name, cascade=True, if_exists=True))


class Database:
    def __init__(
        self,
        location: Path | str | Schema,
        keep_format: bool = False,
        may_create: bool = True,
        kept_connections: int = 16,
    ) -> None:
        """Open a SQLite file, given as a path, or a PostgreSQL URL or schema.

        An older catalogue is migrated, unless `keep_format` is set.
        """
        self._path = location if isinstance(location, Path) else None
        self._schema = location.name if isinstance(location, Schema) else None
        if self._path and self._path.is_file() and not self._path.stat().st_size:
            # SQLite would take it for a new one, and delete its log of the latest writes.
            raise DamagedError(f"The catalogue {self._path}", "it has 0 bytes")
        self._opened = ExitStack()
        if isinstance(location, Schema):
            self.engine: sa.Engine = location.beside.engine
        elif isinstance(location, Path):
            self.engine = _sqlite(location, kept_connections)
            self._opened.callback(self.engine.dispose)
        else:
            server = _postgresql().PostgreSQL(location, _WAIT_FOR_WRITER_SECONDS)
            self.engine = self._opened.enter_context(closing(server)).engine
        # Without this lock, SQLite would wait for another thread's write by polling.
        self._one_writer = threading.Lock() if self._path else nullcontext()
        try:
            if self._path and not self._path.exists():
                if not may_create:
                    raise DamagedError(f"The catalogue {self._path}", "it is gone")
                self._create(self._path)
            self.version = self._read_version()
            if self.version is None and not may_create:
                raise DamagedError(f"The catalogue in the schema {self._schema}", "it is gone")
            if not (keep_format and self.is_old):
                self.migrate()
        except BaseException:
            self.close()
            raise

    def _create(self, path: Path) -> None:
        """Build the file under another name, so that one without tables is always damaged."""
        with self.lock("migration"), _storage_errors(path):
            if path.exists():
                return
            new = path.with_name(f".{path.name}.new")
            for stale in (new, f"{new}-wal", f"{new}-shm", f"{path}-wal", f"{path}-shm"):
                Path(stale).unlink(missing_ok=True)
            engine = _sqlite(new)
            try:
                with engine.connect() as connection:
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                    _migrate(connection)
                    connection.commit()
                    connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
            finally:
                engine.dispose()
            new.replace(path)

    def _read_version(self) -> str | None:
        with self.transaction(write=False) as connection:
            version = _version(connection)
        if version is None and self._path:
            raise DamagedError(f"The catalogue {self._path}", "it lacks its tables")
        return version

    @property
    def is_old(self) -> bool:
        return self.version in OLD_VERSIONS

    def migrate(self, keep_copy: Callable[[], None] = lambda: None) -> None:
        """Write only if a migration is due, so that a current catalogue opens on a full disk."""
        if self.version == VERSION:
            return
        with self.lock("migration"):
            self.version = self._read_version()  # Another process may have had the lock.
            if self.is_old:
                keep_copy()
            with self.transaction(write=True) as connection:
                if self._schema and self.version is None:
                    connection.execute(sa.schema.CreateSchema(self._schema))
                _migrate(connection)
                if self.is_old:
                    fill_keywords(Reader(connection))
            self.version = VERSION

    @contextmanager
    def read_as_if_migrated(self) -> Iterator[Reader]:
        """Migrate in a transaction that is rolled back. It holds up every writer."""
        with self.transaction(write=False) as connection:
            _migrate(connection)
            yield Reader(connection)

    def has_table(self, name: str) -> bool:
        with self.transaction(write=False) as connection:
            return sa.inspect(connection).has_table(name)

    def size(self) -> int:
        """Return roughly how many bytes a copy takes."""
        query = _SIZE_OF_SCHEMA
        if self._path:
            query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        with self.transaction(write=False) as connection:
            return connection.exec_driver_sql(query).scalar_one()

    def copy_to(self, path: Path) -> None:
        """Copy the catalogue as of one moment, and in its own format, to a new SQLite file."""
        with self.transaction(write=False) as source, ExitStack() as opened:
            if self._path:
                try:
                    file = opened.enter_context(closing(sqlite3.connect(path)))
                    source.connection.backup(file)
                except sqlite3.Error as error:
                    raise sa.exc.DBAPIError(None, None, error) from error
                return
            opened.callback((engine := _sqlite(path)).dispose)
            with engine.connect() as target:
                target.exec_driver_sql("PRAGMA journal_mode=DELETE")  # A log would double it.
                target.exec_driver_sql("BEGIN IMMEDIATE")
                _migrate(target, _version(source) or VERSION)
                copy_tables(source, target)
                target.commit()

    @contextmanager
    def transaction(self, write: bool) -> Iterator[sa.Connection]:
        """Begin a transaction. A read sees one snapshot, and a write is on disk when it ends."""
        lock = self._one_writer if write else nullcontext()
        with _storage_errors(self._path), lock, self.engine.connect() as connection:
            if self._path:
                connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
            else:
                level = "READ COMMITTED" if write else "REPEATABLE READ"
                connection.execution_options(isolation_level=level)
            if self._schema:  # No other schema is on the path, so no query can fall back to one.
                connection.exec_driver_sql(f'SET LOCAL search_path = "{self._schema}"')
            with _fenced(connection) if write and not self._path else nullcontext():
                yield connection
            if write:
                confirm_locks()
                connection.commit()

    @contextmanager
    def lock(self, name: str, wait: bool = True, is_urgent: bool = False) -> Iterator[bool]:
        """Hold a lock across processes. It blocks no write, and is freed if its holder dies.

        Without `wait`, this yields False at once if another has the lock. On PostgreSQL, a holder
        that goes silent loses it too, and sooner if it `is_urgent` because searches wait for it.
        """
        if self._path:
            lock = FileLock(self._path.with_name(f".{name}.lock"), blocking=wait)
            with ExitStack() as held:
                with suppress(Timeout):
                    held.enter_context(lock)
                yield lock.is_locked
        else:
            # An open transaction would hold up vacuum, and might be ended for being idle.
            with _storage_errors(None), self.engine.connect() as connection:
                connection.execution_options(isolation_level="AUTOCOMMIT")
                try:
                    connection.exec_driver_sql("SET lock_timeout = 0")  # A reindex may take days.
                    key = self._lock_key(name)
                    keys = [sa.cast(part, sa.Integer) for part in divmod(key, 2**31)]
                    keys = keys if is_urgent else [sa.cast(key, sa.BigInteger)]
                    take = sa.func.pg_advisory_lock if wait else sa.func.pg_try_advisory_lock
                    is_taken = connection.execute(sa.select(take(*keys))).scalar()
                    with _fenced(connection):
                        yield wait or bool(is_taken)
                finally:
                    connection.invalidate()  # Ending the session releases the lock.

    def _lock_key(self, name: str) -> int:
        if self._schema is None:
            return zlib.crc32(f"crosslens:{name}".encode())
        # Among thousands of schemas, 32 bits would collide.
        return int.from_bytes(hashlib.sha256(f"{self._schema}:{name}".encode()).digest()[:7])

    @contextmanager
    def pause_writes(self) -> Iterator[None]:
        """Block every writer. This writes nothing, so it works on a full disk."""
        with self.transaction(write=True) as connection:
            connection.execute(sa.select(state).with_for_update())
            yield

    def close(self) -> None:
        self._opened.close()


def _postgresql() -> ModuleType:
    from crosslens_index.catalogue import postgresql  # It needs an extra.

    return postgresql


def _fenced(connection: sa.Connection) -> AbstractContextManager[None]:
    """Let this thread write only for as long as the connection, and so its locks, are there."""
    session = connection.connection.driver_connection
    return holding_lock(partial(_postgresql().confirm_session, session))


@contextmanager
def in_main_schema(connection: sa.Connection) -> Iterator[None]:
    """Reach PostgreSQL's tables outside the transaction's own schema, such as the queue's."""
    path = connection.exec_driver_sql("SHOW search_path").scalar_one()
    connection.exec_driver_sql("SET LOCAL search_path TO DEFAULT")
    yield
    connection.execute(sa.select(sa.func.set_config("search_path", path, True)))


@contextmanager
def _storage_errors(path: Path | None) -> Iterator[None]:
    try:
        yield
    except sa.exc.IntegrityError:
        raise
    except UnicodeDecodeError as error:  # SQLite's message may quote damaged bytes.
        raise DamagedError(f"The catalogue {path}", "its schema can't be read") from error
    except sa.exc.DBAPIError as error:
        code = getattr(error.orig, "sqlite_errorcode", 0) & 0xFF
        status = getattr(error.orig, "sqlstate", None)
        reason = str(error.orig).partition("\n")[0][:200]
        if code == sqlite3.SQLITE_FULL or status == _POSTGRESQL_DISK_FULL:
            raise StorageFullError("The catalogue's disk is full. Free some space.") from error
        is_damaged = code in _SQLITE_DAMAGE or status in _POSTGRESQL_DAMAGE
        if is_damaged or (path and reason.startswith(_SIGNS_OF_DAMAGE)):
            raise DamagedError(f"The catalogue {path or ''}".strip(), reason) from error
        if not path and _postgresql().is_outage(error.orig):
            raise OutageError(f"The catalogue can't be used: {reason}.") from error
        hint = " See whether its disk is full or failing." if code == sqlite3.SQLITE_IOERR else ""
        raise StorageError(f"The catalogue can't be used: {reason}.{hint}") from error


def _parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, TypeError, RecursionError) as error:
        raise DamagedError("An item in the catalogue", "`crosslens check` names it") from error


def _sqlite(path: Path, kept_connections: int = 1) -> sa.Engine:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise StorageError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and Crosslens needs 3.35. Use a "
            "newer Python, such as conda-forge's."
        )

    def configure(connection: sqlite3.Connection, _record: Any) -> None:
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "fullfsync=ON", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")
        connection.execute(f"PRAGMA journal_size_limit={64 * 1024**2}")

    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(path)),
        # The driver would begin transactions late, and never for reads.
        connect_args={"timeout": _WAIT_FOR_WRITER_SECONDS, "isolation_level": None},
        pool_size=kept_connections,
        pool_use_lifo=True,  # The last connection has the pages and the statements in its cache.
        max_overflow=-1,
        json_deserializer=_parse_json,
    )
    sa.event.listen(engine, "connect", configure)
    return engine


def _version(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def _migrate(connection: sa.Connection, version: str = VERSION) -> None:
    if (before := _version(connection)) == version:
        return
    from alembic import command  # Alembic is slow to import.
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "crosslens_index.catalogue:migrations")
    try:
        with _migrating:
            command.upgrade(config, version)
    except CommandError as error:
        raise StorageError(
            f"The catalogue was written by a newer Crosslens ({error}). Upgrade this one."
        ) from error
    if before is not None and before < "0004":
        index_older_items(Reader(connection))
