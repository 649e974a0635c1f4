"""Tests how the page reports the server's states, its accessibility, and its use by other sites."""

import os
import re
import signal
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support import pages
from tests.support.api import ok, upload
from tests.support.pages import button, field, names, search, view
from tests.support.photos import blotches, photo, write_folder
from tests.support.processes import Service


def test_an_empty_library_says_so_and_a_large_file_is_reported_in_megabytes(page, tmp_path):
    page.may_fail = "413"
    with Service(data_dir=tmp_path, max_upload_bytes=1_000_000) as service:
        page.goto(service.url)
        expect(page.locator(".message")).to_contain_text("There are no photos yet")
        file = {"name": "a.jpg", "mimeType": "image/jpeg", "buffer": bytes(1_100_000)}
        page.set_input_files("input[multiple]", file)
        expect(page.locator("#uploads li")).to_contain_text("1 MB")
        ok(upload(service.http, photo("cat"), "cat.jpg"))
        expect(names(page)).to_have_text("cat.jpg")
        page.goto(f"{service.url}/?q=a+cat&target=texts")
        expect(page.locator(".message")).to_contain_text("There are no texts yet")


def test_a_hung_or_stopped_server_is_reported_and_the_page_recovers(page, service):
    page.may_fail = "net::"
    page.goto(service.url)
    expect(names(page)).to_have_count(6)
    os.kill(service.process.pid, signal.SIGSTOP)
    expect(page.locator("#trouble")).to_contain_text("has stopped answering")
    service.stop(signal.SIGKILL)
    search(page, "a cat")
    expect(page.locator(".message")).to_contain_text("Check that Crosslens is running")
    expect(page.locator("#trouble")).to_contain_text("Check that Crosslens is running")
    service.start()
    expect(names(page).first).to_have_text("cat.jpg")
    expect(page.locator("#trouble, .message")).to_have_count(0)


def test_a_busy_server_is_reported_and_tried_again(page, six):
    page.may_fail = "429"
    page.route("**/v1/search", lambda route: route.fulfill(status=429))
    page.goto(f"{six.url}/?q=a+cat")
    expect(page.locator("#busy")).to_contain_text("The server is busy")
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


def test_the_status_has_each_source_the_work_and_each_file_left_out(page, family):
    page.goto(family.url)
    page.get_by_role("link", name="Status").click()
    expect(page.locator("#status")).to_contain_text("8 photos, 2 videos and 1 text")
    expect(page.locator(".work")).to_contain_text("Reading the text in pictures")
    source = page.get_by_role("region", name="Pictures")
    for text in ("Online", "captions.jsonl, line 2"):
        expect(source).to_contain_text(text)
    for title, line in (
        ("1 file couldn't be read", "broken.jpg .*not an image"),
        ("Skipped files and folders", "notes.txt It is no file of a kind"),
    ):
        page.get_by_text(title).click()
        expect(field(page, title).locator("li")).to_have_text(re.compile(line))


def test_indexing_and_an_offline_folder_are_reported(page, tmp_path):
    page.may_fail = "404"
    first, second = write_folder(tmp_path / "first", ["cat"]), tmp_path / "second"
    second.mkdir()
    for index in range(201):
        (second / f"{index}.txt").touch()
    with Service(first, second, data_dir=tmp_path / "data") as service:
        page.goto(f"{service.url}/?q=a+cat")
        expect(names(page)).to_have_count(1)
        for index in range(40):
            (second / f"{index}.png").write_bytes(blotches(index))
        expect(page.locator("#summary")).to_contain_text("Indexing goes on")
        expect(page.locator("#indexing")).to_contain_text("You can search already")
        service.wait_for_folder()
        page.click("#home")
        expect(page.locator("#summary")).to_have_text("41 photos")
        first.rename(tmp_path / "unplugged")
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


@pytest.mark.parametrize(
    "options", [{}, {"color_scheme": "dark"} | pages.PHONE], ids=["light", "dark"]
)
def test_axe_finds_nothing_serious(browser, family, options):
    def check(ready):
        expect(page.locator(ready).first).to_be_visible()
        violations = Axe().run(page).response["violations"]
        serious = [rule for rule in violations if rule["impact"] in ("serious", "critical")]
        assert [(rule["id"], rule["nodes"][0]["html"]) for rule in serious] == []

    with pages.opened(browser, bypass_csp=True, **options) as page:
        page.goto(family.url)
        button(page, "Select").click()
        check(".tile img")
        page.goto(f"{family.url}/?q=a+cat+and+no+dog+in+Lisbon")
        if options:
            button(page, "Filters").click()
        page.get_by_text("More filters").click()
        check(".facet")
        view(page, "cat.jpg")
        button(page, "Edit captions and metadata").click()
        button(page, "Add a field").click()
        check(".word")
        button(page, "Cancel").click()
        page.goto(f"{family.url}/?view=status")
        check(".source")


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
