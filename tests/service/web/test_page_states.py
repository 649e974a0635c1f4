"""Tests how the page reports each state of the server, and how other sites can use its pictures."""

import os
import re
import signal
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from playwright.sync_api import expect

from tests.support.api import counts, ok, upload
from tests.support.pages import (
    button,
    field,
    names,
    poll_now,
    search,
    skip_time_until_visible,
    view,
)
from tests.support.photos import blotches, photo, write_folder
from tests.support.processes import Service
from tests.support.servers import wait_until

pytestmark = pytest.mark.tiny


def test_an_empty_library_says_so_and_a_large_file_is_reported_in_megabytes(page, tmp_path):
    page.may_fail = "413"
    with Service(data_dir=tmp_path, max_upload_bytes=1_000_000) as service:
        page.goto(service.url)
        expect(page.locator(".message")).to_contain_text("There are no photos yet")
        file = {"name": "a.jpg", "mimeType": "image/jpeg", "buffer": bytes(1_100_000)}
        page.set_input_files("input[multiple]", file)
        expect(page.locator("#uploads li")).to_contain_text("1 MB")
        ok(upload(service.http, photo("cat"), "cat.jpg"))
        poll_now(page)
        expect(names(page)).to_have_text("cat.jpg")
        page.goto(f"{service.url}/?q=a+cat&target=texts")
        expect(page.locator(".message")).to_contain_text("There are no texts yet")


def test_the_page_stays_in_the_collection_that_its_address_names(page, service):
    ok(service.http.put("/v1/collections/shop"))
    page.goto(f"{service.url}/?collection=shop")
    file = {"name": "shirt.png", "mimeType": "image/png", "buffer": blotches(0)}
    expect(page.locator(".message")).to_contain_text("There are no photos yet")
    page.set_input_files("input[multiple]", file)
    expect(page.locator(".tile img")).not_to_have_js_property("naturalWidth", 0)
    search(page, "shirt")
    page.reload()
    expect(names(page)).to_have_text("shirt.png")
    assert counts(service.http)["images"] == 6


def test_a_hung_or_stopped_server_is_reported_and_the_page_recovers(new_page, service):
    page, trouble = new_page, new_page.locator("#trouble")
    page.may_fail = "net::"
    page.clock.install()
    page.goto(service.url)
    expect(names(page)).to_have_count(6)
    os.kill(service.process.pid, signal.SIGSTOP)
    skip_time_until_visible(page, trouble)
    expect(trouble).to_contain_text("has stopped answering")
    service.stop(signal.SIGKILL)
    search(page, "a cat")
    expect(page.locator(".message")).to_contain_text("Check that Crosslens is running")
    expect(trouble).to_contain_text("Check that Crosslens is running")
    service.start()
    page.clock.fast_forward(4000)
    expect(page.locator("#summary")).to_contain_text("Searched in")
    expect(names(page)).to_have_count(6)
    expect(page.locator("#trouble, .message")).to_have_count(0)


def test_a_busy_server_is_reported_and_tried_again(new_page, service):
    page = new_page
    page.may_fail = "429"
    page.clock.install()
    page.route("**/v1/search", lambda route: route.fulfill(status=429))
    page.goto(f"{service.url}/?like=cat")
    expect(page.locator("#busy")).to_contain_text("The server is busy")
    skip_time_until_visible(page, page.locator(".message"), 1000)
    expect(page.locator(".message")).to_contain_text("too busy")
    page.unroute("**/v1/search")
    button(page, "Try again").click()
    expect(names(page).first).to_have_text("cat.jpg")


def test_a_wrong_or_empty_key_never_erases_a_working_one(page, library):
    def use(key):
        field(page, "API key").fill(key)
        button(page, "Use key").click()

    page.may_fail, dialog = "401", page.locator("#key-dialog")
    with Service(data_dir=library, read_keys="reader", api_keys="writer") as service:
        page.goto(f"{service.url}/?q=a+cat")
        expect(dialog).to_contain_text("This server needs a key")
        use("reader")
        expect(page.locator(".tile img").first).to_have_js_property("naturalWidth", 448)
        view(page, "cat.jpg")
        expect(page.get_by_role("button", name=re.compile("Add photos|Delete|Edit"))).to_have_count(
            0
        )
        page.go_back()
        button(page, "Read-only key").click()
        expect(dialog).to_contain_text("can't add, change or delete")
        use("")
        use("wrong")
        expect(dialog).to_contain_text("refused that key")
        button(page, "Cancel").click()
        page.reload()
        button(page, "Read-only key").click()
        use("writer")
        expect(button(page, "Add photos")).to_be_visible()
        button(page, "Key").click()
        button(page, "Forget my key").click()
        expect(dialog).to_contain_text("This server needs a key")


def test_indexing_and_an_offline_folder_are_reported(page, tmp_path):
    def indexing():
        return ok(service.http.get("/v1/info"))["indexing"]

    page.may_fail = "404"
    first, second = write_folder(tmp_path / "first", ["cat"]), tmp_path / "second"
    second.mkdir()
    for index in range(201):
        (second / f"{index}.txt").touch()
    with Service(first, second, data_dir=tmp_path / "data") as service:
        service.wait_for_folder()
        page.goto(f"{service.url}/?q=a+cat")
        expect(names(page)).to_have_count(1)
        for index in range(60):  # They take long enough for the page to see the scan.
            (second / f"{index}.png").write_bytes(blotches(index))
        wait_until(lambda: indexing()["state"] == "indexing")
        poll_now(page)
        expect(page.locator("#summary")).to_contain_text("Indexing goes on")
        expect(page.locator("#indexing")).to_contain_text("You can search already")
        wait_until(lambda: counts(service.http)["images"] == 61)
        service.wait_for_folder()
        page.click("#home")
        poll_now(page)
        expect(page.locator("#summary")).to_have_text("61 photos")
        first.rename(tmp_path / "unplugged")
        wait_until(lambda: indexing()["not_seen"])
        poll_now(page)
        expect(page.locator("#indexing")).to_contain_text("The folder of 1 photo is offline")
        button(page, "first 1").click()
        view(page, "cat.jpg")
        expect(page.locator("#about")).to_contain_text("so this is its thumbnail")
        page.go_back()
        page.get_by_role("link", name="Details").click()
        expect(page.get_by_role("region", name="first")).to_contain_text("Offline")
        page.get_by_text("Skipped files and folders").click()
        button(page, "Show more").click()
        expect(page.locator(".files li")).to_have_count(201)


@pytest.mark.parametrize("is_allowed", [True, False])
def test_a_thumbnail_loads_only_on_a_site_that_cors_allows(page, library, tmp_path, is_allowed):
    page.may_fail = "403|net::|404"
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as shop:
        Thread(target=shop.serve_forever, daemon=True).start()
        site = f"http://localhost:{shop.server_port}"
        allowed = site if is_allowed else "https://shop.example"
        with Service(data_dir=library, cors_origins=allowed) as service:
            (tmp_path / "index.html").write_text(
                f'<img src="{service.url}/v1/images/cat/thumbnail">'
            )
            page.goto(site)
            expect(page.locator("img")).to_have_js_property("naturalWidth", 448 * is_allowed)
        shop.shutdown()
