import os
import shutil

import pytest
from hypothesis import settings

from crosslens_models.backbones.runtime import choose_runtime
from crosslens_models.loading import load_bundle
from tests.support import remembered, servers
from tests.support.api import ok, serving, upload
from tests.support.photos import PHOTOS, photo, write_folder

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.register_profile("long", max_examples=20_000, deadline=None, database=None)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith("CROSSLENS_")]:
    del os.environ[name]  # A developer's own settings must not aim a test at real data.
os.environ["CROSSLENS_OCR"] = "false"  # It would double the time of every test that indexes.
remembered.install("images", "texts")


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=3, help="How often each crash test kills.")
    parser.addoption("--damages", type=int, default=2, help="How often each file is damaged.")
    parser.addoption("--histories", default="1-100", help="The seeds of the random histories.")


@pytest.fixture(scope="session", autouse=True)
def _remember_the_towers_work(tmp_path_factory):
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "remembered"
    folder.mkdir(exist_ok=True)
    os.environ[remembered.FOLDER] = str(folder)


@pytest.fixture
def unremembered(monkeypatch):
    """For a test of the back ends themselves."""
    monkeypatch.setenv(remembered.FOLDER, "")


@pytest.fixture(scope="session")
def runtime():
    return choose_runtime()


@pytest.fixture(scope="session")
def default_bundle(runtime):
    return load_bundle("default", runtime)


@pytest.fixture(scope="session")
def photo_folder(tmp_path_factory):
    return write_folder(tmp_path_factory.mktemp("photos"))


@pytest.fixture(scope="session")
def feature_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("features")


@pytest.fixture(scope="session")
def _library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    with serving(folder) as http:
        for price, (name, (_, captions)) in enumerate(PHOTOS.items()):
            metadata = {"price": price, "group": price % 2}
            ok(
                upload(
                    http, photo(name), f"{name}.jpg", id=name, caption=captions, metadata=metadata
                )
            )
    return folder


@pytest.fixture
def library(_library, tmp_path):
    """A data folder with the photos, uploaded under their names."""
    return shutil.copytree(_library, tmp_path / "library")


@pytest.fixture
def http(library):
    with serving(library) as client:
        yield client


@pytest.fixture
def empty(tmp_path):
    with serving(tmp_path / "data") as client:
        yield client


@pytest.fixture
def redis_server():
    with servers.Redis() as server:
        yield server


@pytest.fixture(scope="session")
def postgresql():
    with servers.PostgreSQL() as server:
        yield server


@pytest.fixture(scope="session")
def s3():
    with servers.S3() as server, pytest.MonkeyPatch.context() as patch:
        for name, value in server.environment.items():
            patch.setenv(name, value)
        yield server


@pytest.fixture(scope="session")
def milvus():
    with servers.Milvus() as server:
        yield server
