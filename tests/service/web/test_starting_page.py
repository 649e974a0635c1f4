import socket
from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from crosslens.api.starting import answering
from crosslens_models.hub import HubModel
from tests.support.hub import Hub
from tests.support.servers import free_port


def test_the_page_follows_the_download_and_then_gives_way(page, tmp_path, monkeypatch):
    page.may_fail, port = "503|net::", free_port()
    address = f"http://127.0.0.1:{port}/?q=cat"
    with (
        ThreadPoolExecutor() as pool,
        Hub({"weights": bytes(42_000_000)}, tmp_path) as hub,
        socket.create_server(("127.0.0.1", port)) as listener,
        answering(listener, ""),
    ):
        hub.use_in_this_process(monkeypatch)
        page.goto(address)
        expect(page.get_by_text("It is loading the model")).to_be_visible()
        pool.submit(HubModel(repo="owner/name", revision="main").file, "weights")
        bar = page.get_by_role("progressbar", name="has 10 of 42 MB")
        assert round(bar.evaluate("bar => bar.position"), 2) == 0.25
    expect(page.get_by_text("The server doesn't answer")).to_be_visible()
    page.route(address, lambda route: route.fulfill(content_type="text/html", body="The search"))
    expect(page.locator("body")).to_have_text("The search")
