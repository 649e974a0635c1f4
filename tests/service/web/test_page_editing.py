"""Tests that an edit is saved whole or not at all, and erases nothing that others wrote."""

import pytest
from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.pages import button, facet, field

pytestmark = pytest.mark.tiny


def edit(page, album, name="a"):
    page.goto(f"{album.url}&photo={name}")
    button(page, "Edit captions and metadata").click()


def save(page):
    button(page, "Save").click()
    expect(page.locator("#editor")).to_have_count(0)


def test_an_old_draft_keeps_what_was_added_since(page, album):
    album.add("a", metadata={"tags": ["sea", "old"], "rooms": ["hall"], "size": {"w": 1}})
    edit(page, album)
    field(page, "Value of tags").fill("sea, mine")
    field(page, "Value of size").fill('{"w": 2}')
    button(page, "Remove rooms").click()
    album.patch("a", tags=["sea", "old", "print"], rooms=["hall", "attic"], size={"h": 5})
    ok(album.http.post("/v1/texts", json={"image_id": "a", "text": "Theirs."}))
    page.may_fail = "412"

    def write_in_between(route):
        album.patch("a", tags=["sea", "old", "print", "late"])
        route.continue_()

    page.route("**/v1/images/a?bin*", write_in_between)
    save(page)
    assert album.get("a")["metadata"] == {
        "tags": ["sea", "print", "late", "mine"],
        "rooms": ["attic"],
        "size": {"w": 2, "h": 5},
    }
    assert album.captions("a") == ["Theirs."]


def test_a_value_that_both_changed_is_replaced_only_once_the_user_knows(page, album):
    caption = album.add("a", caption=["First."], metadata={"price": 1})["captions"][0]["id"]
    edit(page, album)
    field(page, "Value of price").fill("2")
    field(page, "Caption 1").fill("Mine.")
    album.patch("a", price=3)
    ok(album.http.patch(f"/v1/texts/{caption}", json={"text": "Theirs.", "metadata": {"by": "x"}}))
    before = album.get("a")
    button(page, "Save").click()
    for news in ("“price” was changed to “3”", "“First.” was changed to “Theirs.”"):
        expect(page.locator("#editor [role=alert]")).to_contain_text(news)
    assert album.get("a") == before
    save(page)
    [saved] = album.get("a")["captions"]
    assert (saved["id"], saved["text"], saved["metadata"]) == (caption, "Mine.", {"by": "x"})
    assert album.get("a")["metadata"] == {"price": 2}


def test_a_refused_caption_changes_nothing(page, album):
    page.may_fail = "413"
    before = album.add("a", caption=["One.", "Two."], metadata={"price": 1})
    edit(page, album)
    field(page, "Value of price").fill("2")
    field(page, "Caption 2").fill("long " * 2001)
    button(page, "Remove caption 1").dblclick()
    button(page, "Save").click()
    expect(page.locator("#editor")).to_contain_text("Nothing was saved. A text has 10,005")
    assert album.get("a") == before
    field(page, "Caption 1").fill("Short.")
    save(page)
    assert (album.captions("a"), album.get("a")["metadata"]) == (["Short."], {"price": 2})
    assert album.ids("bin") == [before["captions"][0]["id"]]


def test_tags_are_split_at_commas_and_one_with_a_comma_looks_like_one(page, album):
    album.add("a")
    edit(page, album)
    button(page, "Add a field").click()
    page.keyboard.type("tags ")
    page.locator(".fields textarea").fill("beach, sun, 2024")
    save(page)
    assert album.get("a")["metadata"] == {"tags": ["beach", "sun", "2024"]}
    expect(page.locator(".tag")).to_have_text(["beach", "sun", "2024"])
    album.patch("a", tags="Paris, Texas", rooms=[])
    edit(page, album)
    expect(field(page, "Value of tags")).to_have_value('["Paris, Texas"]')
    field(page, "Value of rooms").fill("hall、attic")
    save(page)
    assert album.get("a")["metadata"] == {"tags": "Paris, Texas", "rooms": ["hall", "attic"]}
    expect(page.locator(".tag")).to_have_text(["Paris, Texas", "hall", "attic"])


def test_a_double_click_on_tag_tags_once_and_another_write_is_no_conflict(page, album):
    album.add("a", metadata={"tags": ["sun"]})
    album.add("b", 1)
    page.goto(album.url)
    for name in "ab":
        field(page, f"Select {name}.png").check()

    def write_in_between(route):
        album.patch("b", price=1)
        route.continue_()

    page.route("**/v1/batch*", write_in_between)
    field(page, "Tag to add").fill("beach, sun")
    button(page, "Tag").dblclick()
    expect(page.locator("#toast span")).to_have_text("Tagged 2 photos with “beach” and “sun”.")
    assert album.get("b")["metadata"] == {"price": 1, "tags": ["beach", "sun"]}
    button(page, "Undo").click()
    expect(page.locator("#toast span")).to_have_text("Took “beach” and “sun” off 2 photos.")
    assert [album.get(name)["metadata"] for name in "ab"] == [{"tags": ["sun"]}, {"price": 1}]


def test_the_tags_facet_stays_when_every_tag_differs(page, album):
    for index in range(4):
        album.add(f"n{index}", metadata={"tags": [f"{letter}{index}" for letter in "abcde"]})
    page.goto(album.url)
    button(page, "Show all 20").click()
    expect(facet(page, "tags")).to_have_count(20)
