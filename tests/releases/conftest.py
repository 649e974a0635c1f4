"""Each folder here holds what one release wrote. Never regenerate its files."""

import json
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest

from tests.support.api import cli
from tests.support.archives import extract


@pytest.fixture
def unpack(request, tmp_path):
    """Give a function that unpacks an archive of the release that the test's file names."""
    folder = Path(__file__).parent / request.module.RELEASE
    return lambda name: extract(folder / f"{name}.tar.xz", tmp_path / name)


@pytest.fixture(params=["data folder", "backup", "postgresql"])
def released(request, unpack):
    """Give the release's library in each of the forms in which users may have kept it."""
    folder = unpack("library")
    settings, database = {"data_dir": folder / "data"}, "sqlite"
    if request.param == "backup":
        settings["data_dir"] = folder / "restored"
        cli("restore", folder / "backup", "--data-dir", settings["data_dir"])
    if request.param == "postgresql":
        url, database = request.getfixturevalue("postgresql").new_database(), "postgresql"
        with psycopg.connect(url) as connection:
            connection.execute((folder / "postgresql.sql").read_text("utf-8"))
        settings = {"data_dir": folder / "node", "database_url": url}
    return SimpleNamespace(
        settings=settings,
        flags=[f"--{name.replace('_', '-')}={value}" for name, value in settings.items()],
        photos=folder / "photos",
        expected=json.loads((folder / "expected.json").read_text())[database],
    )
