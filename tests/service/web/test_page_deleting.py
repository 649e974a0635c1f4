"""Tests that a deletion takes only what the user meant, and that all of it comes back."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.pages import button, facet, field, names, point_in, poll_now, shows, view
from tests.support.photos import blotches

pytestmark = pytest.mark.tiny


def click_again(page, point):
    """Send the second click of a double click, however long ago the first was."""
    page.mouse.move(*point)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)


def test_a_double_click_keeps_one_copy_of_one_group(page, album):
    for index in range(6):
        album.add(f"n{index}", index // 2)
    page.goto(f"{album.url}&view=duplicates")
    groups, keep = page.locator(".copies"), page.get_by_text("Keep only this").first
    expect(groups).to_have_count(3)
    point = point_in(keep)
    keep.click()
    expect(groups).to_have_count(2)
    assert point_in(keep) == point
    click_again(page, point)
    button(page, "Undo").click()  # It waits for any write before it.
    expect(page.locator("#toast span")).to_have_text("Restored 1 photo.")
    assert album.ids("bin") == []
    expect(groups).to_have_count(3)
    keep.dblclick()
    expect(page.locator("#toast")).to_contain_text("Moved 1 copy")
    assert len(album.ids("bin")) == 1


@pytest.mark.parametrize("way", ["Keep only this: a.png", "Delete b.png", "Open b.png"])
def test_a_stale_tab_never_deletes_the_last_copy(new_page, album, way):
    page, new_page.may_fail = new_page, "404"
    album.add("a")
    album.add("b")
    page.add_init_script("Object.defineProperty(document, 'hidden', {value: true})")  # No polling.
    page.goto(f"{album.url}&view=duplicates")
    expect(page.locator(".copies li")).to_have_count(2)
    ok(album.http.post("/v1/duplicates/b/keep", json={"others": ["a"]}))
    button(page, way).click()
    if way.startswith("Open"):
        button(page, "Delete").click()
    expect(page.locator("#toast")).to_contain_text("Nothing was deleted")
    assert album.ids() == ["b"]


def test_the_best_copy_has_the_caption_and_a_deleted_copy_leaves_its_own(page, album):
    album.add("bare")
    album.add("tagged", metadata={"tags": ["sea"]})
    album.add("captioned", caption=["At dawn."])
    page.goto(f"{album.url}&view=duplicates")
    expect(page.locator(".copies li")).to_contain_text(
        [re.compile("captioned.*Best.*1 caption"), re.compile("tagged.*1 field"), "bare"]
    )
    for name, kept, count in (("captioned", "tagged", 2), ("tagged", "bare", 0)):
        button(page, f"Delete {name}.png").click()
        expect(page.locator("#toast")).to_contain_text(f"and kept {kept}.png")
        expect(page.locator(".copies li")).to_have_count(count)
    assert album.captions("bare") == ["At dawn."]
    album.patch("bare", tags=["sea", "later"])
    button(page, "Undo").click()
    expect(page.locator("#toast")).to_contain_text(re.compile("Before that: .* kept tagged.png"))
    button(page, "Undo").click()
    expect(page.locator("#toast span")).to_have_text("Restored 1 photo.")
    assert [album.captions(name) for name in album.ids()] == [[], ["At dawn."], []]
    assert album.get("bare")["metadata"] == {"tags": ["later"]}


def test_a_photo_that_is_added_again_at_once_stays(new_page, album):
    page = new_page
    album.add("a")
    page.clock.install()
    page.goto(album.url)
    view(page, "a.png")
    button(page, "Delete").click()
    expect(page.locator("#toast")).to_contain_text("Moved 1 photo to the bin.")
    assert album.ids("bin") == ["a"]
    file = {"name": "again.png", "mimeType": "image/png", "buffer": blotches(0)}
    page.set_input_files("input[multiple]", file)
    expect(page.locator("#uploads span")).to_have_text("Added 1 photo.")
    with page.expect_response("**/v1/info*"):
        page.clock.fast_forward(60_000)
    page.reload()
    shows(page, "again.png")


def test_a_deletion_says_what_happened_and_a_failed_undo_can_be_tried_again(new_page, album):
    page, toast = new_page, new_page.locator("#toast")
    page.may_fail = "net::"
    for seed, name in enumerate("abc"):
        album.add(name, seed)
    page.goto(album.url)
    for name in "ab":
        field(page, f"Select {name}.png").check()
    page.route("**/v1/**", lambda route: route.abort())
    button(page, "Delete").click()
    expect(toast).to_contain_text("Deleting 2 photos failed")
    expect(toast).not_to_contain_text("Moved")
    expect(page.locator("#selection-bar")).to_contain_text("2 selected")
    page.unroute_all()

    def delete_one_first(route):
        album.http.delete("/v1/images/a")
        route.continue_()

    page.route("**/v1/batch*", delete_one_first)
    button(page, "Delete").click()
    expect(toast).to_contain_text("Moved 1 photo to the bin. 1 photo was gone already.")
    page.route("**/restore*", lambda route: route.abort())
    button(page, "Undo").click()
    expect(toast).to_contain_text("1 photo couldn't be restored. The server doesn't answer.")
    page.unroute_all()
    button(page, "Try again").click()
    shows(page, "b.png", "c.png")


def test_a_selection_holds_only_photos_of_the_list_that_is_shown(page, album):
    for seed, (name, kind) in enumerate({"a": "shoe", "b": "hat", "c": "hat"}.items()):
        album.add(name, seed, metadata={"kind": kind})
    page.goto(album.url)
    bar = page.locator("#selection-bar")
    field(page, "Select a.png").check()
    facet(page, "kind").filter(has_text="hat").click()
    expect(bar).to_contain_text("0 selected")
    expect(button(page, "Delete")).to_be_disabled()
    for name in "bc":
        field(page, f"Select {name}.png").check()
    album.patch("c", kind="cap")
    poll_now(page)
    expect(bar).to_contain_text("1 selected")
    button(page, "Delete").click()
    expect(page.locator("#toast")).to_contain_text("Moved 1 photo")
    assert album.ids() == ["a", "c"]


def test_many_photos_go_to_the_bin_and_all_come_back_from_it(page, album):
    first, *others = (f"IMG_202001{day:02}_120000" for day in range(1, 28))
    caption = album.add(first, caption=["One."])["captions"][0]["id"]
    for name in others:
        album.add(name)
    album.http.request("DELETE", f"/v1/texts/{caption}", params={"bin": True})
    page.goto(album.url)
    button(page, "Select").click()
    button(page, "Select all of January 2020").click()
    expect(page.locator("#selection-bar")).to_contain_text("27 selected")
    button(page, "Delete").click()
    expect(page.locator("#toast")).to_contain_text("Moved 27 photos to the bin.")
    expect(names(page)).to_have_count(0)
    page.goto(f"{album.url}&view=bin")
    button(page, "Restore all").click()
    expect(page.locator("#toast")).to_contain_text("Restored 28 items.")
    assert (len(album.ids()), album.captions(first)) == (27, ["One."])
