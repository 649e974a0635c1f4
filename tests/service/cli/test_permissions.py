"""`os.access` goes by the real user. So only that is changed, and Python can still be read."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from crosslens.cli.permissions import lacking_permission
from crosslens.settings import Settings
from tests.support.api import cli
from tests.support.servers import free_port, wait_until

pytestmark = [pytest.mark.tiny, pytest.mark.skipif(os.geteuid(), reason="It needs two users.")]
USER = f"1026:{os.getgid()}"


@contextmanager
def as_the_user():
    os.setresuid(1026, 0, 0)
    try:
        yield
    finally:
        os.setresuid(0, 0, 0)


@pytest.fixture
def folder():
    """pytest's own folders are closed to other users."""
    with tempfile.TemporaryDirectory(suffix=" with a space") as name:
        os.chmod(name, 0o755)
        yield Path(name)


@pytest.fixture
def data(library, folder):
    data = shutil.copytree(library, folder / "data")
    shutil.copytree(library, data / "collections" / ("a" * 32))
    subprocess.run(["chown", "-R", USER, data], check=True)
    (data / "lost+found").mkdir(0o700)
    return data


@pytest.mark.parametrize(
    "pattern", ["catalogue.sqlite", ".migration.lock", "originals/??", "collections/*/*.sqlite"]
)
def test_a_server_refuses_data_that_it_cant_write_and_says_what_to_run(data, pattern):
    (data / ".migration.lock").touch()
    os.chown(data / ".migration.lock", 1026, -1)
    os.chown(path := next(data.glob(pattern)), 1000, 1000)
    with as_the_user():
        output = cli("serve", "--port", 0, "--data-dir", data, status=1).output
    assert f"The user {USER} may not write {path}." in output
    subprocess.run(shlex.split(output.partition("run: sudo")[2]), check=True)
    with as_the_user():
        assert lacking_permission(Settings(data_dir=data), []) is None


def test_each_cause_has_its_remedy(data):
    (catalogue := data / "catalogue.sqlite").chmod(0o444)
    with as_the_user():
        assert "run: chmod -R u+rwX" in lacking_permission(Settings(data_dir=data), [])
    os.chown(catalogue, 1000, 1000)
    with as_the_user():
        fault = lacking_permission(Settings(data_dir=data, compose_service="crosslens"), [])
    manual = (Path(__file__).parents[3] / "docs/docker.md").read_text("utf-8")
    command = fault.partition("run: ")[2].replace(shlex.quote(str(data)), "/data")
    assert command.replace(USER, "1026:100") in manual


def test_under_compose_a_server_waits_for_the_photos_of_another_user(folder):
    (photos := folder / "photos").mkdir(0o700)
    os.chown(photos, 1027, 100)
    with as_the_user():
        output = cli("serve", photos, "--port", 0, "--data-dir", folder / "data", status=1).output
    assert f"may not read {photos}, which belongs to 1027:100. Run Crosslens as that" in output

    def detail():
        with suppress(httpx.ConnectError):
            return http.get("/readyz").json()["detail"]
        return ""

    program = "import os; os.setresuid(1026, 0, 0); from crosslens.cli import main; main()"
    arguments = "serve", photos, f"--port={(port := free_port())}", f"--data-dir={folder}/data"
    environment = {"PYTHONPATH": ":".join(sys.path), "CROSSLENS_COMPOSE_SERVICE": "crosslens"}
    with (
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=90) as http,
        subprocess.Popen(
            [sys.executable, "-c", program, *arguments],
            env=os.environ | environment,
            stderr=subprocess.PIPE,
            text=True,
        ) as server,
    ):
        try:
            wait_until(lambda: "`docker compose logs crosslens` says what to do" in detail())
            assert not (folder / "data").exists()  # So the other user needs no chown.
            photos.chmod(0o755)
            wait_until(lambda: "loading the model" in detail())
        finally:
            server.kill()
        assert server.stderr.read().count("Put CROSSLENS_USER=1027:100 in .env") == 1
