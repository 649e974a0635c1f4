"""Tests adding, editing, tagging, exporting and deleting."""

import re
from zipfile import ZipFile

import pytest
from playwright.sync_api import expect

from tests.support.api import listed, ok, upload
from tests.support.pages import HTML, button, drop, field, names, shows, tile, view
from tests.support.photos import blotches, photo, picture, saved
from tests.support.servers import wait_until

pytestmark = pytest.mark.tiny


def add(page, files):
    with page.expect_file_chooser() as chooser:
        button(page, "Add photos").click()
    chooser.value.set_files(
        [{"name": name, "mimeType": "image/png", "buffer": data} for name, data in files.items()]
    )


def test_uploads_keep_their_failures_and_a_dropped_folder_is_added(page, service, tmp_path):
    page.may_fail = "422"
    page.goto(service.url)
    page.fill("#query", "half a thought")
    add(page, {"a.png": blotches(0), "notes.png": b"no image", "cat.png": photo("cat")})
    report = page.locator("#uploads")
    expect(report).to_contain_text("Added 1 photo. 1 already here. 1 not added.")
    (tmp_path / "Trip/inner").mkdir(parents=True)
    (tmp_path / "Trip/inner/b.png").write_bytes(blotches(1))
    (tmp_path / "Trip/list.txt").write_text("milk")
    drop(page, [tmp_path / "Trip"], "Add to the library")
    expect(report).to_contain_text("Added 2 photos.")
    expect(report.locator("li")).to_have_text(
        [re.compile("notes.png .*not an image"), "Trip/list.txt It is no picture."]
    )
    expect(names(page)).to_have_count(8)
    expect(page.locator("#query")).to_have_value("half a thought")
    button(page, "Dismiss").click()
    expect(report).to_have_count(0)


def test_html_stays_text_everywhere(page, service):
    for name in ("one", "two"):
        fields = {"id": name, "caption": [HTML], "metadata": {HTML: HTML}}
        ok(upload(service.http, blotches(0), f"{HTML}.png", **fields))
    page.goto(service.url)
    page.locator(".facet button", has_text=HTML).click()
    expect(page.locator(".chip")).to_contain_text(f"{HTML}: {HTML}")
    view(page, HTML)
    page.click("#captions button")
    for place in ("#captions", "#metadata", "#relevance"):
        expect(page.locator(place)).to_contain_text("relevant" if place == "#relevance" else HTML)
    expect(page.locator("#sentence")).to_contain_text("<")
    expect(page.locator("b, img[src=x]")).to_have_count(0)
    page.goto(f"{service.url}/?view=duplicates")
    expect(page.locator(".copies strong").first).to_contain_text(HTML)
    expect(page.locator("b, img[src=x]")).to_have_count(0)


def test_captions_and_metadata_are_edited_and_the_rest_is_untouched(page, service):
    kept = {"serial": 2**60 + 1, "zip": "01234", "size": {"w": 1, "h": 2}, "tags": ["a"]}
    ok(service.http.patch("/v1/images/cat", json={"metadata": kept}))
    page.goto(f"{service.url}/?like=cat&photo=cat")
    expect(page.locator("#metadata")).to_contain_text(str(2**60 + 1))
    button(page, "Edit captions and metadata").click()
    field(page, "Caption 1").fill("Our cat.")
    button(page, "Remove caption 2").click()
    button(page, "Add a caption").click()
    page.keyboard.type("She sleeps.")
    for name, text in (("zip", "99"), ("size", '{"w": 3}'), ("tags", "a, b"), ("price", "2.5")):
        field(page, f"Value of {name}").fill(text)
    button(page, "Remove group").click()
    button(page, "Add a field").click()
    page.keyboard.type("zip")
    field(page, "Value of zip").last.fill("7")
    button(page, "Save").click()
    expect(page.locator("#editor")).to_contain_text("Two fields are named “zip”")
    field(page, "Name of field 6").fill("age")
    for step in ("Next photo", "Previous photo"):
        button(page, step).click()
    ok(service.http.patch("/v1/images/cat", json={"metadata": {"meanwhile": True}}))
    button(page, "Save").click()
    expect(page.locator("#captions li")).to_have_text(["Our cat.", "She sleeps."])
    expect(page.locator("#editable")).to_be_focused()
    changed = {"zip": "99", "size": {"w": 3}, "tags": ["a", "b"], "price": 2.5, "age": 7}
    assert listed(service.http)["cat"]["metadata"] == kept | changed | {"meanwhile": True}
    expect(page.locator("#editable")).to_contain_text("Removed 1 caption and 1 field.")
    button(page, "Undo").click()
    expect(page.locator("#captions li")).to_have_count(3)
    assert listed(service.http)["cat"]["metadata"]["group"] == 1
    button(page, "Edit captions and metadata").click()
    field(page, "Caption 1").fill("Never saved.")
    button(page, "Cancel").click()
    expect(page.locator("#captions li").first).to_have_text("Our cat.")


def test_many_are_tagged_with_undo_and_exported(page, service):
    ok(service.http.patch("/v1/images/cat", json={"metadata": {"tags": "pet"}}))
    before = listed(service.http)
    page.goto(f"{service.url}/?like=cat")
    button(page, "Select").click()
    page.locator(".tile > button").nth(0).click()
    page.locator(".tile > button").nth(3).click(modifiers=["Shift"])
    page.locator(".tile input").nth(1).uncheck()
    chosen = page.locator(".selected .name").all_text_contents()
    field(page, "Tag to add").fill("print")
    button(page, "Tag").click()
    expect(page.locator("#toast")).to_contain_text("Tagged 3 photos with “print”.")
    expect(page.get_by_role("region", name="tags")).to_contain_text("print 3")
    assert listed(service.http)["cat"]["metadata"]["tags"] == ["pet", "print"]
    button(page, "Undo").click()
    expect(page.locator("#toast")).to_contain_text("Took “print” off 3 photos.")
    assert listed(service.http) == before
    with page.expect_download() as download:
        button(page, "Export").click()
    with ZipFile(download.value.path()) as archive:
        assert set(archive.namelist()) == {"photos.csv", *(f"photos/{name}" for name in chosen)}
    button(page, "Done").click()
    expect(page.locator(".selected, #selection-bar")).to_have_count(0)


def test_a_deletion_is_undone_at_once_or_from_the_bin(page, service):
    http, page.may_fail = service.http, "409"
    before = listed(http)
    page.goto(service.url)
    for name in ("cat", "coins"):
        field(page, f"Select {name}.jpg").check()
    button(page, "Delete").click()
    shows(page, "astronaut", "coffee", "rocket", "motorcycle")
    expect(button(page, "Undo")).to_be_focused()
    page.keyboard.press("Enter")
    expect(names(page)).to_have_count(6)
    assert listed(http) == before
    for name in ("cat", "coins", "rocket"):
        view(page, f"{name}.jpg")
        button(page, "Delete").click()
        expect(tile(page, name)).to_have_count(0)
    ok(upload(http, blotches(0), id="coins"))
    page.reload()
    page.get_by_role("link", name="Bin").click()
    expect(page.locator("#bin strong")).to_have_text(["rocket.jpg", "coins.jpg", "cat.jpg"])
    expect(page.locator("#bin img").last).not_to_have_js_property("naturalWidth", 0)
    button(page, "Restore cat.jpg").click()
    expect(page.locator("#toast")).to_contain_text("Restored 1 photo.")
    button(page, "Restore coins.jpg").click()
    button(page, "Restore with a new id").click()
    expect(page.locator("#bin li")).to_have_count(1)
    assert (listed(http)["cat"], len(listed(http))) == (before["cat"], 6)
    button(page, "Empty the bin").click()
    assert http.delete("/v1/images/cat", params={"bin": True}).is_success  # The user can't know.
    button(page, "Delete for good").click()
    expect(page.locator("#bin strong")).to_have_text(["cat.jpg"])
    button(page, "Empty the bin").click()
    button(page, "Delete for good").click()
    expect(page.locator(".message")).to_contain_text("The bin is empty")
    assert ok(http.get("/v1/bin"))["total"] == 0


def test_duplicates_stand_side_by_side_and_the_best_is_kept(page, service):
    page.may_fail = "404"  # A copy may be deleted while its thumbnail is on its way.
    for side in (200, 300):
        data = saved(picture("astronaut").resize((side, side)))
        typed = {"caption": [f"Of {side}."], "metadata": {"tags": [str(side)]}}
        ok(upload(service.http, data, f"{side}.jpg", id=f"small{side}", **typed))
    before = listed(service.http)
    page.goto(service.url)
    page.get_by_role("link", name="Duplicates").click()
    copies = page.locator(".copies li")
    expect(copies).to_contain_text([re.compile("512 × 512.*Best"), "300 × 300", "200 × 200"])
    assert len({copy.bounding_box()["y"] for copy in copies.all()}) == 1
    button(page, "Open 300.jpg").click()
    expect(page.locator("#viewer-name")).to_have_text("300.jpg")
    page.keyboard.press("Escape")
    button(page, "Delete 200.jpg").click()
    expect(copies).to_have_count(2)
    button(page, "Undo").click()
    expect(copies).to_have_count(3)
    button(page, "Keep only this: astronaut.jpg").click()
    expect(page.locator(".message")).to_contain_text("There are no duplicates")
    kept = listed(service.http)["astronaut"]
    assert (kept["metadata"]["tags"], len(kept["captions"])) == (["300", "200"], 4)
    button(page, "Undo").click()
    wait_until(lambda: listed(service.http) == before)
    page.get_by_role("link", name="Photos").click()
    expect(tile(page, "astronaut.jpg")).to_be_visible()


def test_fifty_groups_of_duplicates_come_on_request_and_stay_open(page, service):
    page.may_fail = "404"  # A copy may be deleted while its thumbnail is on its way.
    for index in range(100):
        ok(upload(service.http, blotches(index // 2), f"{index}.png", id=f"n{index}"))
    page.goto(f"{service.url}/?view=duplicates")
    groups, heading = page.locator(".copies"), page.locator("#duplicates h2")
    for count in (20, 40):
        expect(groups).to_have_count(count)
        expect(heading).to_have_text(f"Over {count} groups of copies")
        button(page, "Show more").click()
    expect(heading).to_have_text("50 groups of copies")
    assert len(set(groups.locator("strong").all_text_contents())) == 100
    for count in (49, 48):
        groups.last.get_by_text("Keep only this").first.click()
        expect(groups).to_have_count(count)
    expect(groups.last).to_be_in_viewport()
    for count in (49, 50):
        button(page, "Undo").click()
        expect(groups).to_have_count(count)
    assert len(listed(service.http)) == 106
