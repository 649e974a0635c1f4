from contextlib import ExitStack

import pytest

from tests.support.catalogues import open_storage

DATABASES = ["sqlite", "postgresql"]


def _settings(request, folder):
    is_shared = request.param == "postgresql"
    url = request.getfixturevalue("postgresql").new_database() if is_shared else None
    return {"data_dir": folder, "database_url": url}


@pytest.fixture(params=DATABASES)
def database(request, tmp_path):
    return _settings(request, tmp_path)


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
    with ExitStack() as stack:
        yield open_storage(stack, **_settings(request, tmp_path_factory.mktemp("storage")))
