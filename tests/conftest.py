import gc
import os
import shutil
from functools import cache

import pytest
from hypothesis import settings

from crosslens_models import bundle_files
from crosslens_models.backbones.runtime import choose_runtime
from crosslens_models.loading import load_bundle
from tests.support import servers, tiny
from tests.support.api import ok, serving, upload
from tests.support.photos import PHOTOS, photo, write_folder

gc.set_threshold(10_000)  # By default, collecting garbage takes a twentieth of the tests' time.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.register_profile("long", max_examples=20_000, deadline=None, database=None)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith("CROSSLENS_")]:
    del os.environ[name]  # A developer's own settings must not aim a test at real data.
os.environ["CROSSLENS_OCR"] = "false"  # It would double the time of every test that indexes.

LONG_FORM = {
    "cluster": "tests/cluster",
    "detectron2": "tests/detectron2",
    "install": "tests/install",
    "training": "tests/models/training",
}
CLUSTER_SERVERS = {"milvus", "postgresql", "s3"}
SHARING_TOWERS = ("tests/models/backbones", "tests/models/detectors", "tests/models/test_bundles")


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=3, help="How often each crash test kills.")
    parser.addoption("--damages", type=int, default=2, help="How often each file is damaged.")
    parser.addoption("--histories", default="1-100", help="The seeds of the random histories.")
    parser.addoption("--customers", default="1-1", help="The seeds of two customers' requests.")
    parser.addoption("--rounds", type=int, default=1, help="How often they call every route.")


class OnlyModulesWithDoctests:
    """Keeps pytest from importing every module in search of doctests, which takes seconds."""

    def pytest_ignore_collect(self, collection_path):
        path = collection_path
        if path.suffix == ".py" and not path.name.startswith("test_"):
            return b">>>" not in path.read_bytes() or None


def pytest_configure(config):
    config.pluginmanager.register(OnlyModulesWithDoctests())  # This file's hooks see only tests/.


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Mark the tests of the CI's long form, so that `-m` can leave them out."""
    for item in items:
        for group, folder in LONG_FORM.items():
            if item.path.is_relative_to(config.rootpath / folder):
                item.add_marker(group)
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        names = [*item.fixturenames, *(value for value in parameters if isinstance(value, str))]
        if CLUSTER_SERVERS.intersection(names):
            item.add_marker("cluster")


def pytest_collection_finish():
    gc.freeze()  # The collector would otherwise walk all of torch's objects, again and again.


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """Give a worker whole files, and all those that share slow imports and towers."""
    from xdist.scheduler import LoadFileScheduling

    class ByFileOrFolder(LoadFileScheduling):
        def _split_scope(self, nodeid):
            is_of_towers = nodeid.startswith(SHARING_TOWERS)
            return "towers" if is_of_towers else super()._split_scope(nodeid)

    return ByFileOrFolder(config, log)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """Make `default` name the tiny bundle in a test that is marked `tiny`, and in its fixtures."""
    marker = item.get_closest_marker("tiny")
    is_tiny = marker and marker.args != (False,)
    bundle_files.BUILT_IN = tiny.built_in_bundles() if is_tiny else tiny.SHIPPED


@pytest.fixture(scope="session")
def runtime():
    return choose_runtime()


@pytest.fixture(scope="session")
def default_bundle(runtime):
    return load_bundle(tiny.SHIPPED / "default", runtime)


@pytest.fixture(scope="session")
def photo_folder(tmp_path_factory):
    return write_folder(tmp_path_factory.mktemp("photos"))


@pytest.fixture(scope="session")
def feature_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("features")


@pytest.fixture(scope="session")
def copy_library(tmp_path_factory):
    """Give a function that makes a data folder with the photos, uploaded under their names."""

    @cache
    def original(built_in_bundles):
        folder = tmp_path_factory.mktemp("library")
        with serving(folder) as http:
            for price, (name, (_, captions)) in enumerate(PHOTOS.items()):
                metadata = {"price": price, "group": price % 2}
                fields = {"id": name, "caption": captions, "metadata": metadata}
                ok(upload(http, photo(name), f"{name}.jpg", **fields))
        return folder

    return lambda folder: shutil.copytree(original(bundle_files.BUILT_IN), folder)


@pytest.fixture
def library(copy_library, tmp_path):
    return copy_library(tmp_path / "library")


@pytest.fixture(scope="module")
def shared_http(copy_library, tmp_path_factory):
    """Serve the library once for all the tests of a file. None of them may write to it."""
    with serving(copy_library(tmp_path_factory.mktemp("shared") / "library")) as client:
        revision = ok(client.get("/v1/info"))["revision"]
        yield client
        assert ok(client.get("/v1/info"))["revision"] == revision, "A test wrote to shared_http."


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
