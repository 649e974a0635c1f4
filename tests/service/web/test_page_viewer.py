"""Tests the viewer: a photo's boxes, its parts, its neighbours, and every kind of item."""

import math
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.api import ok, upload
from tests.support.pages import button, chips, field, names, point_in, tile, touch, view
from tests.support.photos import photo


def style(locator, name):
    return locator.evaluate("(node, name) => getComputedStyle(node)[name]", name)


def shared(first, second):
    """Return the area in which two boxes overlap."""
    return math.prod(
        max(0, min(a[at] + a[size] for a in (first, second)) - max(first[at], second[at]))
        for at, size in (("x", "width"), ("y", "height"))
    )


def test_a_thing_has_its_chips_colour_and_its_probability_and_filler_never_lights(page, six):
    page.goto(f"{six.url}/?q=a+spoon+on+a+saucer+and+no+dog")
    view(page, "coffee.jpg")
    expect(page.locator(".box")).to_have_text(
        [re.compile(r"spoon \d+%"), re.compile(r"saucer \d+%")]
    )
    expect(page.locator(".word").last).to_have_text("dog not seen")
    colours = set()
    for thing in ("spoon", "saucer"):
        colours.add(colour := style(page.locator(".chip", has_text=thing), "backgroundColor"))
        assert style(page.locator(".box", has_text=thing), "borderTopColor") == colour
        page.locator(".word", has_text=thing).hover()
        expect(page.locator(".box.lit")).to_contain_text(thing)
        expect(page.locator("#shade")).to_be_visible()
    assert len(colours) == 2
    lit = set()
    for step in range(81):
        page.mouse.move(
            *point_in(page.locator("#frame"), (step % 9 + 1) / 10, (step // 9 + 1) / 10)
        )
        lit.update(word.split()[0] for word in page.locator(".word.lit").all_inner_texts())
    assert lit == {"spoon", "saucer"}


def test_a_sentence_or_a_caption_is_tried_on_the_photo(page, six):
    page.goto(six.url)
    view(page, "coffee.jpg")
    field(page, "Try a sentence on this photo").fill("a cup")
    page.keyboard.press("Enter")
    expect(page.locator(".box")).to_contain_text("cup")
    expect(page.locator("#relevance")).to_have_text(re.compile(r"^([5-9]\d|100)%"))
    field(page, "Try a sentence on this photo").fill("a giraffe")
    button(page, "Match").click()
    expect(page.locator("#relevance")).to_have_text(re.compile(r"^[0-2]?\d%"))
    button(page, "An espresso and a spoon.").click()
    expect(page.locator(".word")).to_contain_text(["espresso", "spoon"])


def test_keys_and_buttons_go_to_the_next_and_back_closes(page, six):
    page.goto(f"{six.url}/?q=a+cat")
    expect(names(page)).to_have_count(6)
    order, name = names(page).all_text_contents(), page.locator("#viewer-name")
    view(page, order[0])
    expect(button(page, "Previous photo")).to_be_disabled()
    for act, index in (
        (lambda: page.keyboard.press("ArrowRight"), 1),
        (button(page, "Next photo").click, 2),
        (button(page, "Previous photo").click, 1),
        (page.reload, 1),
    ):
        act()
        expect(name).to_have_text(order[index])
    page.go_back()
    expect(name).to_have_count(0)
    expect(page).to_have_url(f"{six.url}/?q=a+cat")
    for close in (lambda: page.keyboard.press("Escape"), lambda: page.mouse.click(3, 3)):
        view(page, order[2])
        page.keyboard.press("ArrowRight")
        expect(name).to_have_text(order[3])
        close()
        expect(tile(page, order[3])).to_be_focused()


def test_a_photo_that_fails_shows_nothing_of_the_last_one(page, six):
    page.may_fail = "404"
    page.goto(f"{six.url}/?like=cat")
    view(page, "cat.jpg")
    expect(page.locator("#captions")).to_contain_text("tabby")
    page.route(re.compile(r"/v1/images/\w+$"), lambda route: route.fulfill(status=404))
    page.keyboard.press("ArrowRight")
    expect(page.locator("#about")).to_contain_text("That photo or its file is no longer there")
    expect(page.locator("#viewer")).not_to_contain_text("cat")


def test_a_part_is_selected_by_dragging_and_by_keys(page, six):
    page.goto(six.url)
    view(page, "coffee.jpg")
    for share, press in ((0.2, page.mouse.down), (0.8, page.mouse.up)):
        page.mouse.move(*point_in(page.locator("#frame"), share, share))
        press()
    button(page, "Search this part").click()
    expect(page).to_have_url(re.compile(r"like=coffee&box=0\.[12]"))
    expect(page.locator(".chip")).to_contain_text("like this part")
    expect(names(page).first).to_have_text("coffee.jpg")
    view(page, "cat.jpg")
    expect(page.locator(".box")).to_have_text("best match")
    button(page, "Select a part").press("Enter")
    for key in ("ArrowLeft", "Shift+ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page).to_have_url(f"{six.url}/?like=cat&box=0.250%2C0.300%2C0.650%2C0.750")
    expect(names(page).first).to_have_text("cat.jpg")
    field(page, "Words to add").fill("a rocket")
    button(page, "Add").click()
    expect(page.locator(".tile:nth-child(-n+2) .name", has_text="rocket")).to_have_count(1)


def test_a_phone_taps_swipes_and_drags_a_part(phone, six):
    phone.goto(f"{six.url}/?q=a+spoon+and+a+cup")
    tile(phone, "coffee.jpg").tap()
    phone.locator(".word", has_text="cup").tap()
    expect(phone.locator(".word.lit")).to_contain_text("cup")
    phone.touchscreen.tap(*point_in(phone.locator(".box", has_text="spoon"), 0.8, 0.9))
    expect(phone.locator(".word.lit")).to_contain_text("spoon")
    expect(phone.locator("#hint")).to_contain_text("Tap a word")
    frame = phone.locator("#frame")
    touch(phone, *(point_in(frame, across) for across in (0.8, 0.5, 0.2)))
    expect(phone.locator("#viewer-name")).not_to_have_text("coffee.jpg")
    touch(phone, *(point_in(frame, across) for across in (0.2, 0.5, 0.8)))
    expect(phone.locator("#viewer-name")).to_have_text("coffee.jpg")
    button(phone, "Select a part").tap()
    expect(phone.locator("#hint")).to_contain_text("Drag across")
    touch(phone, *(point_in(frame, share, share) for share in (0.15, 0.4, 0.65)))
    button(phone, "Search this part").click()
    expect(phone).to_have_url(re.compile(r"box=0\.1\d+%2C0\.1\d+%2C0\.6"))


def test_escape_gives_up_the_part_and_only_then_closes(page, six):
    page.goto(six.url)
    view(page, "cat.jpg")
    for _ in range(2):
        button(page, "Select a part").click()
        expect(page.locator("#part")).to_be_focused()
        page.keyboard.press("Escape")
        expect(page.locator("#part")).to_have_count(0)
        expect(button(page, "More like this")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator("#viewer")).to_have_count(0)


def test_each_example_keeps_its_own_part(page, six):
    page.goto(f"{six.url}/?like=coffee&box=0.2,0,0.8,0.7")
    view(page, "cat.jpg")
    button(page, "More of this").click()
    view(page, "rocket.jpg")
    button(page, "Select a part").click()
    button(page, "Less of this").click()
    expect(chips(page)).to_have_text(["like this part", "like this", "less like this part"])
    with page.expect_request(lambda sent: "rocket" in (sent.post_data or "")) as request:
        button(page, "Remove like this part").click()
    terms = [(term["image_id"], term["box"]) for term in request.value.post_data_json["terms"]]
    assert terms[-1] == ("rocket", "0.300,0.300,0.700,0.700")
    expect(page).to_have_url(re.compile(r"\?like=cat&unlike=rocket&box=-&box=0\.300[^&]+$"))


def test_a_thing_is_seen_or_labelled_and_the_right_word_is_marked(page, service):
    caption = f"🙂 A catalogue {'of things ' * 8}and dogma, with a dog"
    ok(service.http.patch("/v1/images/coffee", json={"captions": [caption]}))
    page.goto(f"{service.url}/?q=a+cup+and+a+dog&photo=coffee")
    expect(page.locator(".word")).to_have_text(
        [re.compile(r"cup seen \d+%$"), "dog not seen, labelled"]
    )
    expect(page.locator(".box")).to_have_text(re.compile("cup"))
    line = page.locator("#matches bdi")
    assert line.inner_html().endswith("and dogma, with a <mark>dog</mark>")
    page.goto(f"{service.url}/?like=cat&with=in+red&photo=motorcycle")
    expect(page.locator(".word")).to_have_text(re.compile(r"^red seen \d+%"))


def test_a_name_never_wraps_in_its_ending(phone, service):
    ok(upload(service.http, photo("cat"), f"{'W' * 12}.jpeg", id="long"))
    phone.goto(f"{service.url}/?photo=long")
    expect(phone.locator("#facts")).to_be_attached()
    # At some of these widths, the line ends inside the ending.
    tops = phone.locator("#viewer-name").evaluate(
        """(heading) => Array.from({ length: 30 }, (_, step) => {
        heading.style.width = `${100 + 5 * step}px`;
        const walker = document.createTreeWalker(heading, NodeFilter.SHOW_TEXT);
        const range = new Range();
        while (walker.nextNode() && !walker.currentNode.data.endsWith(".jpeg"));
        range.selectNodeContents(walker.currentNode);
        range.setStart(walker.currentNode, walker.currentNode.length - "W.jpeg".length);
        return new Set([...range.getClientRects()].map(({ top }) => top)).size;
    })"""
    )
    assert set(tops) == {1}


def test_on_a_phone_no_label_covers_a_small_thing_or_another_label(phone, six):
    phone.goto(f"{six.url}/?q=a+flag,+a+woman,+a+helmet+and+a+badge&photo=astronaut")
    expect(phone.locator(".box").nth(2)).to_be_attached()
    frame = phone.locator("#frame").bounding_box()
    labels, boxes = (
        [node.bounding_box() for node in phone.locator(each).all()]
        for each in (".box span", ".box")
    )
    for label in labels:
        assert shared(label, frame) == pytest.approx(shared(label, label), rel=0.01)
        assert all(shared(label, box) < 0.1 * shared(box, box) for box in boxes)
        assert all(shared(label, other) < 1 for other in labels if other is not label)


def test_the_original_is_downloaded(page, six):
    page.goto(f"{six.url}/?photo=cat")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert download.value.suggested_filename == "cat.jpg"
    assert Path(download.value.path()).read_bytes() == photo("cat")
    button(page, "Close").click()
    expect(page).to_have_url(f"{six.url}/")
