"""Tests that the page's messages are true, and can be seen."""

from zipfile import ZipFile

import pytest
from playwright.sync_api import expect

from tests.support.api import cli, ok
from tests.support.pages import button, field, names, poll_now, search, view
from tests.support.photos import blotches
from tests.support.processes import Service
from tests.support.servers import wait_until

pytestmark = pytest.mark.tiny


def test_a_server_started_with_no_folder_reports_its_sources_and_exports_count_files(
    page, tmp_path
):
    def export():
        with page.expect_response("**/v1/export"):
            button(page, "Export").click()

    page.may_fail, toast = "404", page.locator("#toast")
    for seed, name in enumerate(("away", "here")):
        (tmp_path / name).mkdir()
        (tmp_path / name / f"{name}.png").write_bytes(blotches(seed))
        cli("index", tmp_path / name, "--data-dir", tmp_path / "data")
    (tmp_path / "away").rename(tmp_path / "unplugged")
    with Service(data_dir=tmp_path / "data") as service:
        wait_until(lambda: ok(service.http.get("/v1/info"))["indexing"])
        service.wait_for_folder()
        page.goto(service.url)
        expect(page.locator("#indexing")).to_contain_text("The folder of 1 photo is offline")
        field(page, "Select away.png").check()
        export()
        expect(toast).to_contain_text("Nothing was exported")
        field(page, "Select here.png").check()
        with page.expect_download() as download:
            export()
        expect(toast).to_contain_text("Exported only 1 of 2 photos")
        with ZipFile(download.value.path()) as archive:
            assert archive.namelist() == ["photos/here.png", "photos.csv"]


@pytest.mark.parametrize(
    ("seconds", "words"),
    [(0, "Under a minute left."), (700, "About 12 min left."), (16_900, "About 4 h 40 min left.")],
)
def test_the_banner_has_the_time_that_a_scan_has_left(page, album, seconds, words):
    report = {"state": "indexing", "done": 5, "total": 9, "seconds_left": seconds}
    info = ok(album.http.get("/v1/info")) | {"indexing": report}
    page.route("**/v1/info*", lambda route: route.fulfill(json=info))
    page.goto(album.url)
    expect(page.locator("#indexing")).to_contain_text(f"Indexing: 5 of 9 files. {words} You can")


def test_messages_show_and_work_over_an_open_photo(page, album):
    page.may_fail = "net::"
    album.add("a")
    album.add("b", 1)
    page.goto(album.url)
    view(page, "a.png")
    button(page, "Delete").click()
    expect(names(page)).to_have_count(1)
    view(page, "b.png")
    button(page, "Undo").click()  # A covered button takes no click.
    expect(page.locator("#viewer #toast")).to_contain_text("Restored 1 photo.")
    page.route("**/v1/info*", lambda route: route.abort())
    poll_now(page)
    page.locator("#trouble").click()
    expect(page.locator("#viewer-name")).to_have_text("b.png")


def test_the_same_text_is_sent_again_after_a_failure(page, album):
    def fail():
        page.route("**/v1/search*", lambda route: route.fulfill(status=500))

    page.may_fail = "500"
    album.add("a")
    page.goto(album.url)
    expect(names(page)).to_have_count(1)
    fail()
    search(page, "a cat")
    expect(page.locator(".message")).to_contain_text("Something went wrong")
    page.unroute_all()
    search(page, "a cat")
    view(page, "a.png")
    expect(page.locator("#sentence")).to_contain_text("cat")
    fail()
    field(page, "Try a sentence on this photo").fill("a dog")
    button(page, "Match").click()
    expect(page.locator("#about [role=alert]")).to_contain_text("Something went wrong")
    page.unroute_all()
    button(page, "Match").click()
    expect(page.locator("#about [role=alert]")).to_have_count(0)
    expect(page.locator("#sentence")).to_contain_text("dog")
