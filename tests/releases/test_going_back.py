"""Reading changes nothing in an older catalogue, and its upgrade can be taken back."""

import hashlib
import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest

from crosslens.collection import old_catalogue
from crosslens.collection.backup_folder import read_backup_info
from crosslens.collection.storage import Storage
from crosslens.settings import Settings
from crosslens_errors import StorageFullError
from crosslens_index.catalogue import Catalogue
from crosslens_index.catalogue.records import ImageItem
from crosslens_index.catalogue.schema import VERSION
from tests.support.api import cli, cli_json
from tests.support.archives import extract
from tests.support.catalogues import sql

FORMATS = {"47fe1e5": "0001", "8c90664": "0005"}
DATABASES = "sqlite", "postgresql"


def rows(location):
    """Return the rows of every table, in a form that is the same for both databases."""
    if on_sqlite := isinstance(location, Path):
        query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    else:
        query = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
    with closing((sqlite3 if on_sqlite else psycopg).connect(location)) as connection:
        if not on_sqlite:
            for kind in "json", "bool":
                loader = psycopg.types.string.TextLoader
                connection.adapters.register_loader(kind, loader)
        names = [name for (name,) in connection.execute(query) if "keywords_index" not in name]
        flags = {"t": 1, "f": 0}
        return {
            name: {
                tuple(flags.get(value, value) for value in row)
                for row in connection.execute(f"SELECT * FROM {name}")
            }
            for name in names
        }


def files(folder):
    return {
        path: hashlib.sha256(path.read_bytes()).hexdigest()
        for path in folder.rglob("*")
        if path.is_file()
    }


@pytest.fixture
def old(request, tmp_path, release, database):
    folder = extract(Path(__file__).parent / release / "library.tar.xz", tmp_path / "library")
    data, url = folder / "data", None
    if database == "postgresql":
        data, url = folder / "node", request.getfixturevalue("postgresql").new_database()
        with psycopg.connect(url) as connection:
            connection.execute((folder / "postgresql.sql").read_text("utf-8"))
    location = url or data / "catalogue.sqlite"
    return SimpleNamespace(
        data=data,
        location=location,
        rows=rows(location),
        settings=Settings(data_dir=data, database_url=url),
        flags=["--data-dir", data, *(["--database-url", url] if url else [])],
    )


@pytest.mark.parametrize(
    ("release", "database"), [("8c90664", "sqlite"), ("47fe1e5", "postgresql")]
)
def test_commands_that_read_change_nothing(old, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(scratch := tmp_path / "scratch"))
    scratch.mkdir()
    before = files(old.data)
    assert cli_json("info", *old.flags)["counts"]["images"] > 0
    assert cli_json("sources", *old.flags)["items"][0]["name"] == "photos"
    cli("sources", "show", "photos", *old.flags)
    cli("export", tmp_path / "items.csv", *old.flags)
    cli("delete", "--filter", '{"file.size": {"$gt": 0}}', "--dry-run", *old.flags)
    (stray := old.data / "originals/ab/abc").parent.mkdir(exist_ok=True)
    stray.write_bytes(b"a stray")
    assert cli_json("check", "--dry-run", *old.flags, status=1)["leftovers"] == 1
    stray.unlink()
    refusal = cli("restore", old.data.parent / "backup", *old.flags, status=1)
    assert "never overwrites" in refusal.output
    assert (rows(old.location), files(old.data)) == (old.rows, before)
    assert not list(scratch.glob("crosslens-*"))


@pytest.mark.parametrize("database", DATABASES)
@pytest.mark.parametrize("release", FORMATS)
def test_a_backup_and_the_one_that_an_upgrade_keeps_are_in_the_old_format(old, release, tmp_path):
    before = files(old.data)
    cli("backup", taken := tmp_path / "taken", *old.flags)
    assert (rows(old.location), files(old.data)) == (old.rows, before)

    with Storage(old.settings) as storage, storage.write() as writer:
        for image in writer.find(ImageItem):
            writer.delete(image)
    assert rows(old.location)["alembic_version"] == {(VERSION,)}
    (kept,) = (old.data / "before-upgrade").iterdir()
    released = json.loads((old.data.parent / "backup/backup.json").read_text())
    for backup in taken, kept:
        info, saved = read_backup_info(backup), rows(backup / "catalogue.sqlite")
        assert saved["alembic_version"] == {(FORMATS[release],)}
        assert saved == {name: old.rows[name] for name in saved} and len(saved) > 10
        for field in "format", "images", "texts", "uploads", "damaged_uploads":
            assert getattr(info, field) == released[field]
        uploads = files(backup / "originals")
        assert sorted(uploads.values()) == sorted(path.name for path in uploads)
        assert len(uploads) == info.uploads > 0


@pytest.mark.parametrize("database", DATABASES)
@pytest.mark.parametrize("release", ["8c90664"])
def test_without_room_for_the_backup_nothing_is_migrated(old, tmp_path, monkeypatch):
    def migrate(**settings):
        with Storage(old.settings.model_copy(update=settings)) as storage:
            storage.migrate()

    def fill_the_disk(*_):
        raise StorageFullError

    for module, name, replacement in (
        (shutil, "disk_usage", lambda _: SimpleNamespace(free=100_000)),
        (old_catalogue, "finish_backup", fill_the_disk),
    ):
        with monkeypatch.context() as patch:
            patch.setattr(module, name, replacement)
            with pytest.raises(StorageFullError, match=r"no room .*CROSSLENS_UPGRADE_BACKUP_DIR"):
                migrate()
        assert rows(old.location) == old.rows
        assert not list(old.data.glob("before-upgrade/*"))

    if old.settings.database_url:
        migrate(upgrade_backup_dir=tmp_path / "other disk")
        assert len(list(tmp_path.glob("other disk/*/backup.json"))) == 1
    else:
        migrate(upgrade_backup=False)
    assert rows(old.location)["alembic_version"] == {(VERSION,)}
    assert not list(old.data.glob("before-upgrade/*"))


@pytest.mark.parametrize(("release", "database"), [("8c90664", "sqlite")])
def test_an_upgrade_that_is_tried_again_keeps_one_backup_of_each_state(old, monkeypatch):
    def fail(stored, keep_copy=None, migrate=Catalogue.migrate):
        if keep_copy:
            keep_copy()
            raise KeyboardInterrupt
        migrate(stored)

    monkeypatch.setattr(Catalogue, "migrate", fail)
    for writes, backups in (0, 1), (0, 1), (1, 2):
        sql(old.data, f"UPDATE state SET sequence = sequence + {writes}")
        with Storage(old.settings) as storage, pytest.raises(KeyboardInterrupt):
            storage.migrate()
        assert len(list(old.data.glob("before-upgrade/*/backup.json"))) == backups
