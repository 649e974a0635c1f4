import uuid

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import pages
from tests.support.albums import Album
from tests.support.api import ok, within
from tests.support.processes import Service
from tests.support.servers import program

expect.set_options(timeout=pages.TIMEOUT)


@pytest.fixture(scope="module")
def browser():
    """Start Chromium for one file, since Playwright's event loop would break other tests."""
    chromium = program("chromium-headless-shell")  # Without it, Playwright may not even start.
    with sync_playwright() as playwright:
        # Emulating a GPU takes longer than drawing without one.
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture(scope="module")
def _tab(browser):
    with pages.opened(browser) as tab:
        yield tab


@pytest.fixture
def page(_tab):
    """Lend a test the file's one tab, since a new one takes longer than most tests."""
    with pages.checked(_tab):
        yield _tab
    _tab.unroute_all()
    _tab.mouse.move(0, 0)


@pytest.fixture
def new_page(browser):
    """Open a new tab, for a test that changes its clock or its size."""
    with pages.opened(browser) as tab, pages.checked(tab):
        yield tab


@pytest.fixture
def phone(browser):
    with pages.opened(browser, **pages.PHONE) as tab, pages.checked(tab):
        yield tab


@pytest.fixture
def service(library):
    """Serve the six photos, for a test that changes them."""
    with Service(data_dir=library) as started:
        yield started


@pytest.fixture(scope="module")
def six(copy_library, tmp_path_factory):
    """Serve the six photos, for tests that only read."""
    with Service(data_dir=copy_library(tmp_path_factory.mktemp("six") / "data")) as started:
        yield started


@pytest.fixture(scope="module")
def _server_of_albums(tmp_path_factory):
    with Service(data_dir=tmp_path_factory.mktemp("albums")) as started:
        yield started


@pytest.fixture
def album(_server_of_albums):
    """Give a test an empty collection of its own, which is quicker to make than a server."""
    server, name = _server_of_albums, uuid.uuid4().hex
    ok(server.http.put(f"/v1/collections/{name}"))
    return Album(within(server.http, name), f"{server.url}/?collection={name}")
