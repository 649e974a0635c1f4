"""A migration that is killed after any of its statements leaves the catalogue as it was."""

import json
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import psycopg
import pytest

from tests.support.api import listed_as_released, serving

RELEASE = "47fe1e5"
# This migrates in a child that dies one statement later each time. It waits for a line in between.
KILLER = """
import itertools, os, signal, sys, tempfile
from pathlib import Path
import sqlalchemy as sa
from crosslens_index.catalogue import Catalogue

with tempfile.TemporaryDirectory() as folder:  # So that no child has anything left to import.
    Catalogue(Path(folder, "warm.sqlite")).close()
location = sys.argv[1] if "://" in sys.argv[1] else Path(sys.argv[1])
for statements in itertools.count(1):
    if not os.fork():
        counter = itertools.count(1)
        @sa.event.listens_for(sa.Engine, "after_cursor_execute")
        def kill(*_):
            if next(counter) == statements:
                os.kill(os.getpid(), signal.SIGKILL)
        Catalogue(location)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
    if not sys.stdin.readline():
        break
"""
OLD_TABLES = "alembic_version", "images", "texts", "encodings", "changes", "tombstones", "fields"


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_nothing_is_lost(unpack, request, database):
    folder = unpack("library")
    location, settings = folder / "data/catalogue.sqlite", {"data_dir": folder / "data"}
    if database == "postgresql":
        location = request.getfixturevalue("postgresql").new_database()
        settings = {"data_dir": folder / "node", "database_url": location}
        with psycopg.connect(location) as connection:
            connection.execute((folder / "postgresql.sql").read_text("utf-8"))

    def rows():
        with closing(
            (sqlite3 if database == "sqlite" else psycopg).connect(location)
        ) as connection:
            return [connection.execute(f"SELECT * FROM {table}").fetchall() for table in OLD_TABLES]

    before, kills, pipes = rows(), 0, {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", KILLER, location], **pipes, text=True) as killer:
        while (status := int(killer.stdout.readline())) == -signal.SIGKILL:
            assert rows() == before, kills
            kills += 1
            print(file=killer.stdin, flush=True)
    assert (status, kills > 20) == (0, True)

    expected = json.loads((folder / "expected.json").read_text())[database]
    with serving(**settings) as http:
        for kind in ("images", "texts"):
            assert listed_as_released(http, kind, expected[kind]) == expected[kind]
