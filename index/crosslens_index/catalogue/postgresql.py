"""Connects to PostgreSQL, so that neither a silent server nor a silent process holds anyone up.

No time limit can tell a silent peer from a slow one, and PostgreSQL has none for a client that
stops in the middle of a statement. So each process has a heartbeat, on a connection of its own:

- If the server doesn't answer a beat, the process gives up every statement that is waiting.
- If another process's beats stop while it is in someone's way, this one ends that one's sessions.

Each session's `application_name` names its process, and the heartbeat's also counts the beats.
"""

import itertools
import logging
import re
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import psycopg
import sqlalchemy as sa
from psycopg.abc import PQGen
from psycopg.conninfo import conninfo_to_dict

from crosslens_errors import OutageError, StorageError
from crosslens_index.outages import Outage

log = logging.getLogger(__name__)
logging.getLogger("sqlalchemy.pool").setLevel(logging.CRITICAL)  # It logs each lost connection.
Result = TypeVar("Result")

_BEAT_SECONDS, _RETRY_SECONDS = 1, 0.2
SILENT_SECONDS = 20  # A process that has missed its beats for this long loses its locks.
_SILENT_SECONDS_IF_URGENT = 5  # This holds if it has a lock that a search is waiting for.
_LONGEST_COUNTED_GAP = 3  # In a longer gap between two beats, the others may have been stopped too.
# psycopg polls ten times a second. Unlike the clock, polls stop while this process is frozen.
_POLLS_FOR_AN_ANSWER = 60
# With these, each side notices in seconds instead of hours that the other's machine has vanished.
_CLIENT_OPTIONS = {
    "connect_timeout": 3,
    "keepalives_idle": 10,
    "keepalives_interval": 2,
    "tcp_user_timeout": 10_000,
}
# An older server lacks some of these, and a pooler refuses them as options of the connection.
_SESSION_SETTINGS = f"""
    SELECT set_config(name, value, false) FROM pg_settings JOIN (VALUES
        ('tcp_keepalives_idle', '10'),
        ('tcp_keepalives_interval', '2'),
        ('tcp_keepalives_count', '5'),
        ('tcp_user_timeout', '{SILENT_SECONDS}s'),
        ('idle_session_timeout', '0'),
        ('lock_timeout', %s)
    ) AS wanted (name, value) USING (name)
"""
_BEAT = """
    SELECT set_config('application_name', %s, false), array(
        SELECT DISTINCT application_name FROM pg_stat_activity
        WHERE datname = current_database()
            AND application_name ~ '^crosslens-[0-9a-f]{16}( [0-9]+)?$'
    )
"""
# Nobody need be waiting for an advisory lock, since some only try it. An urgent one has two keys.
# All the sessions end at once, since those that are queued for the lock would get it in turn.
_END_SESSIONS = """
    WITH sessions AS (
        SELECT pid, usesysid FROM pg_stat_activity
        WHERE split_part(application_name, ' ', 1) = %(process)s
    ), blockers AS (
        SELECT unnest(pg_blocking_pids(pid)) FROM pg_locks WHERE NOT granted
    )
    SELECT count(pg_terminate_backend(pid)) FROM sessions
    WHERE pg_has_role(usesysid, 'USAGE') AND EXISTS (
        SELECT FROM sessions JOIN pg_locks USING (pid) WHERE CASE WHEN %(only_if_urgent)s
            THEN locktype = 'advisory' AND objsubid = 2 AND pid IN (TABLE blockers)
            ELSE locktype = 'advisory' OR pid IN (TABLE blockers)
        END
    )
"""


class _NoAnswerError(psycopg.OperationalError):
    def __init__(self) -> None:
        super().__init__("it doesn't answer")


def _polling(steps: PQGen[Result], gives_up: Callable[[int], bool]) -> PQGen[Result]:
    """Take a statement's steps, unless `gives_up` says so for a count of empty polls in a row."""
    try:
        awaited, polls = next(steps), 0
        while True:
            ready = yield awaited
            polls = 0 if ready else polls + 1
            if polls and gives_up(polls):
                raise _NoAnswerError
            awaited = steps.send(ready)
    except StopIteration as end:
        result: Result = end.value
        return result


def _is_overdue(polls: int) -> bool:
    return polls >= _POLLS_FOR_AN_ANSWER


class _Connection(psycopg.Connection[Any]):
    gives_up: Callable[[int], bool] = staticmethod(_is_overdue)

    def wait(self, gen: PQGen[Result], *arguments: Any, **options: Any) -> Result:
        try:
            return super().wait(_polling(gen, self.gives_up), *arguments, **options)
        except _NoAnswerError:
            self.pgconn.finish()
            raise


class _QueueConnection(psycopg.AsyncConnection[Any]):
    async def wait(self, gen: PQGen[Result], *arguments: Any, **options: Any) -> Result:
        try:
            return await super().wait(_polling(gen, _is_overdue), *arguments, **options)
        except _NoAnswerError:
            self.pgconn.finish()
            raise


def queue_pool_options(url: str) -> dict[str, Any]:
    """Return the options of a pool for the job queue, whose statements are all short."""

    async def configure(connection: _QueueConnection) -> None:
        await connection.set_autocommit(True)  # It then holds no lock between two statements.

    options = _CLIENT_OPTIONS | conninfo_to_dict(url)
    return {"connection_class": _QueueConnection, "kwargs": options, "configure": configure}


def is_outage(error: BaseException | None) -> bool:
    """Tell whether the server is out of reach, which the heartbeat logs."""
    if not isinstance(error, psycopg.OperationalError):
        return False
    if error.sqlstate:
        return error.sqlstate.startswith(("08", "57P"))
    return not re.search("too many|connection slots", str(error))  # The server is only full.


def confirm_session(connection: psycopg.Connection[Any]) -> None:
    try:
        connection.execute("", prepare=False)
    except psycopg.Error as error:
        raise OutageError(
            "This process has lost its lock in PostgreSQL, as one of the two was silent for too "
            "long or has stopped. Try again."
        ) from error


class _Peers:
    """Measures how long each of the other processes has been silent."""

    def __init__(self, own_name: str) -> None:
        self._own_name, self._seen_at = own_name, time.monotonic()
        self._beats: dict[str, str] = {}
        self.silence: dict[str, float] = {}

    def observe(self, session_names: list[str]) -> None:
        now = time.monotonic()
        gap, self._seen_at = min(now - self._seen_at, _LONGEST_COUNTED_GAP), now
        beats: dict[str, str] = {}
        for process, _, beat in (name.partition(" ") for name in sorted(session_names)):
            if process != self._own_name:
                beats[process] = beat or self._beats.get(process, "")
        self.silence = {
            process: self.silence[process] + gap if self._beats.get(process) == beat else 0
            for process, beat in beats.items()
        }
        self._beats = beats


class PostgreSQL:
    """A pool of connections, with the heartbeat that watches over them."""

    def __init__(self, url: str, lock_seconds: int) -> None:
        """A statement waits for `lock_seconds` for a lock whose holder is alive."""
        try:
            parsed = sa.make_url(url).set(drivername="postgresql+psycopg")
        except (sa.exc.ArgumentError, ValueError):
            raise StorageError(
                "CROSSLENS_DATABASE_URL must look like postgresql://user:password@host:5432/name."
            ) from None
        self.engine = sa.create_engine(
            parsed,
            pool_pre_ping=True,
            pool_size=8,
            max_overflow=-1,  # The number of the service's threads limits the connections.
            creator=self._connect_for_pool,
        )
        self._name, self._lock_seconds = f"crosslens-{secrets.token_hex(8)}", lock_seconds
        _, given = self.engine.dialect.create_connect_args(parsed)
        self._options: dict[str, Any] = {**_CLIENT_OPTIONS, **given, "application_name": self._name}
        self._outage, self._is_silent = Outage("PostgreSQL"), False
        self._closed = threading.Event()
        threading.Thread(target=self._keep_beating, name="heartbeat", daemon=True).start()

    def _connect(self) -> _Connection:
        connection = _Connection.connect(autocommit=True, **self._options)
        try:
            connection.execute(_SESSION_SETTINGS, [f"{self._lock_seconds}s"])
        except BaseException:
            connection.close()
            raise
        return connection

    def _connect_for_pool(self) -> _Connection:
        if self._is_silent:
            raise _NoAnswerError
        connection = self._connect()
        connection.autocommit, connection.gives_up = False, lambda _polls: self._is_silent
        return connection

    def _keep_beating(self) -> None:
        peers, numbers, pause = _Peers(self._name), itertools.count(), float(_BEAT_SECONDS)
        while not self._closed.wait(pause):
            try:
                with self._connect() as connection:
                    self._beat(connection, next(numbers), peers)
                    while not self._closed.wait(_BEAT_SECONDS):
                        self._beat(connection, next(numbers), peers)
            except psycopg.Error as error:
                # A server that refuses connections keeps nobody waiting, and may be back at once.
                if isinstance(error, _NoAnswerError | psycopg.errors.ConnectionTimeout):
                    self._is_silent = True
                if not self._closed.is_set():
                    self._outage.begin(error)
                pause = _RETRY_SECONDS

    def _beat(self, connection: _Connection, number: int, peers: _Peers) -> None:
        ((_, session_names),) = connection.execute(_BEAT, [f"{self._name} {number}"])
        self._is_silent = False
        self._outage.end()
        peers.observe(session_names)
        for process, seconds in peers.silence.items():
            if seconds >= _SILENT_SECONDS_IF_URGENT:
                values = {"process": process, "only_if_urgent": seconds < SILENT_SECONDS}
                with suppress(psycopg.errors.InsufficientPrivilege):  # It is a superuser's.
                    if connection.execute(_END_SESSIONS, values).fetchall() != [(0,)]:
                        log.warning(
                            "%s has been silent for %.0f s, so its locks were freed.",
                            process,
                            seconds,
                        )

    def close(self) -> None:
        self._closed.set()
        self.engine.dispose()
