from contextlib import ExitStack, contextmanager

import pytest

from tests.support.catalogues import open_storage

DATABASES = ["sqlite", "postgresql"]


@contextmanager
def _settings(request, folder):
    if request.param == "sqlite":
        yield {"data_dir": folder}
        return
    server = request.getfixturevalue("postgresql")
    url = server.new_database()
    yield {"data_dir": folder, "database_url": url}
    server.drop_database(url)


@pytest.fixture(params=DATABASES)
def database(request, tmp_path):
    with _settings(request, tmp_path) as settings:
        yield settings


@pytest.fixture
def opened():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def storage(database, opened):
    return open_storage(opened, **database)


@pytest.fixture(scope="module", params=DATABASES)
def module_storage(request, tmp_path_factory):
    """Return a storage that one fixture of a module fills, for tests that only read."""
    with _settings(request, tmp_path_factory.mktemp("storage")) as settings, ExitStack() as stack:
        yield open_storage(stack, **settings)
