import gzip
import io
import tarfile

import pytest
from click.testing import CliRunner

from crosslens.cli import main
from tests.support.api import cli

pytestmark = pytest.mark.tiny


def restore(archive, data_dir, status=0):
    arguments = ["restore", "-", "--data-dir", str(data_dir)]
    result = CliRunner().invoke(main, arguments, input=archive, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def archive_of(name, **fields):
    member = tarfile.TarInfo(name)
    for field, value in fields.items():
        setattr(member, field, value)
    return member.tobuf() + bytes(1024)


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    yield
    assert not list(folder.iterdir())


def test_an_archive_restores_and_unpacks_into_an_ordinary_backup(library, tmp_path, scratch):
    cli("collections", "create", "acme", "--data-dir", library)
    saved = cli("backup", "-", "--data-dir", library)
    assert "Saved 6 images" in saved.stderr
    assert "in 2 collections" in restore(gzip.compress(saved.stdout_bytes, 1), tmp_path / "new")
    listed = [
        cli("list", "--json", "--data-dir", data).stdout for data in (library, tmp_path / "new")
    ]
    assert listed[0] == listed[1] and len(listed[0].splitlines()) == 6
    assert "agree" in cli("check", "--dry-run", "--data-dir", tmp_path / "new").output
    assert "never overwrites" in restore(saved.stdout_bytes, library, status=1)
    with tarfile.open(fileobj=io.BytesIO(saved.stdout_bytes)) as archive:
        archive.extractall(tmp_path / "folder", filter="data")
    assert "6 images" in cli("restore", tmp_path / "folder", "--data-dir", tmp_path / "b").output


def test_a_bad_archive_changes_nothing(library, tmp_path, scratch):
    whole = cli("backup", "-", "--data-dir", library).stdout_bytes
    with tarfile.open(fileobj=io.BytesIO(whole)) as archive:
        last = archive.getmembers()[-1].offset
    for bad in (
        *(b"", b"no archive", whole[: len(whole) // 2], whole[:last]),
        *(archive_of("../outside"), archive_of(str(tmp_path / "outside"))),
        archive_of("backup.json", type=tarfile.SYMTYPE, linkname=str(tmp_path / "outside")),
    ):
        assert "isn't a whole archive" in restore(bad, tmp_path / "new", status=1)
    assert not (tmp_path / "new").exists() and not (tmp_path / "outside").exists()


def test_a_mistaken_command_says_how_it_goes(library):
    assert "give a FOLDER" in cli("backup", "-", "--json", status=2).output
    assert "restore - <" in cli("restore", library / "catalogue.sqlite", status=2).output
