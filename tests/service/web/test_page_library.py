"""Tests the page on a folder with dates, places, videos, text in pictures and unreadable files."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import Image, ImageDraw, ImageFont
from playwright.sync_api import expect

from tests.support import pages
from tests.support.api import refused
from tests.support.library import LISBON, PORTO, SYDNEY, dng, exif, faces, video, xmp
from tests.support.pages import (
    button,
    chips,
    facet,
    field,
    names,
    point_in,
    search,
    shows,
    tile,
    view,
)
from tests.support.photos import collage, picture, saved
from tests.support.processes import Service
from tests.support.searches import ask
from tests.support.servers import wait_until


def _taken(name, date, position, kind="JPEG", **options):
    tags = exif(position, DateTimeOriginal=f"{date} 10:30:00").tobytes()
    return saved(picture(name), kind, exif=tags, **options)


def _screenshot():
    image = Image.new("RGB", (900, 600), "white")
    for down, line in ((60, "Your parcel is on its way"), (420, "<b>Zorvath</b> 48213")):
        ImageDraw.Draw(image).text((60, down), line, "black", ImageFont.load_default(48))
    return saved(image, "PNG")


@pytest.fixture(scope="module")
def family(tmp_path_factory):
    folder = tmp_path_factory.mktemp("family") / "Pictures"
    files = {
        "2024/Trip/cat.jpg": _taken(
            "cat", "2024:07:02", LISBON, xmp=xmp(faces(Hannah=0.2, Tom=0.8))
        ),
        "2024/Trip/coffee.heic": _taken("coffee", "2024:07:01", LISBON, "HEIF"),
        "2024/Home/rocket.jpg": _taken("rocket", "2024:02:01", PORTO),
        "2012/astronaut.jpg": _taken("astronaut", "2012:04:01", SYDNEY, xmp=xmp(faces(Hannah=0.4))),
        "2012/IMG_20120405_103000.png": saved(picture("motorcycle"), "PNG"),
        "coins.dng": dng(
            picture("coins").resize((1500, 1200)), picture("coins").resize((1500, 1200))
        ),
        "parcel.png": _screenshot(),
        "long.jpg": collage("rocket", "rocket", "rocket", "rocket", "coffee", across=False),
        "clip.mp4": video([picture("astronaut"), picture("motorcycle")]),
        "old.avi": video([picture("coins"), picture("rocket")], kind="avi", codec="mpeg4"),
        "broken.jpg": b"no picture",
        "notes.txt": b"no picture",
        "captions.jsonl": b'{"image": "parcel.png", "caption": "A note"}\n{"image"\n',
    }
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    with Service(folder, data_dir=folder.with_name("data"), ocr=True) as started:

        def has_read_every_picture():
            ocr = started.http.get("/v1/info").json()["ocr"]
            return ocr and ocr["total"] >= 8 and ocr["done"] == ocr["total"]

        started.wait_for_folder()
        wait_until(has_read_every_picture)
        yield started


@pytest.mark.parametrize(
    ("title", "row", "wanted"),
    [
        ("Year", "2012 2", ["astronaut", "IMG_2012"]),
        ("People", "Hannah 2", ["astronaut", "cat"]),
        ("Country", "Portugal 3", ["cat", "coffee", "rocket"]),
        ("Place", "Porto 1", ["rocket"]),
        ("Folder", "2024 3", ["cat", "coffee", "rocket"]),
        ("Kind", "Video 2", ["clip", "old.avi"]),
        ("Kind", "RAW 1", ["coins"]),
    ],
)
def test_a_facet_filters_the_timeline(page, family, title, row, wanted):
    page.goto(family.url)
    facet(page, title).filter(has_text=row).click()
    shows(page, *wanted)
    page.locator(".chip button").click()
    expect(names(page)).to_have_count(10)


def test_a_facet_counts_and_filters_a_search_and_a_folder_is_found(page, family):
    page.goto(f"{family.url}/?q=a+motorcycle")
    expect(facet(page, "Kind")).to_have_text(["PNG 1", "Video 1"])
    facet(page, "Kind").first.click()
    shows(page, "IMG_2012", "parcel")
    page.click("#home")
    field(page, "Find a folder").fill("tri")
    expect(facet(page, "Folder")).to_have_text("2024/Trip 2")
    facet(page, "Folder").click()
    shows(page, "cat", "coffee")
    facet(page, "Folder").click()  # Unticking it leaves the folder around it.
    shows(page, "cat", "coffee", "rocket")


def test_several_people_are_ticked_together(page, family):
    page.goto(family.url)
    facet(page, "People").filter(has_text="Tom").click()
    expect(facet(page, "People")).to_have_text(["Tom 1", "Hannah 1"])
    facet(page, "People").last.click()
    expect(chips(page)).to_have_text(["People: Tom", "People: Hannah"])
    shows(page, "cat")


def test_people_and_places_are_suggested_to_the_keyboard_and_the_mouse(page, family):
    page.goto(family.url)
    expect(names(page)).to_have_count(10)
    options, box = page.get_by_role("listbox").get_by_role("option"), page.locator("#query")
    box.fill("a cat in por")
    expect(options).to_have_text(["Portugal place", "Porto place"])
    for key in ("ArrowUp", "ArrowUp", "Enter"):
        box.press(key)
    expect(box).to_have_value("a cat in Portugal")
    expect(chips(page)).to_have_text(["cat", "place in Portugal"])
    expect(options).to_have_count(0)
    box.fill("han")
    expect(options).to_have_text("Hannah person")
    box.press("Escape")
    expect(options).to_have_count(0)
    box.press("n")
    options.click()
    expect(box).to_have_value("Hannah")
    expect(page.locator("#summary")).to_contain_text("2 matches")


def test_a_name_has_its_face_and_an_unknown_date_is_called_a_guess(page, family):
    page.goto(f"{family.url}/?q=Hannah+without+Tom+in+2024")
    expect(page.locator(".chip em")).to_have_text(["by labels only"] * 2)
    view(page, "cat.jpg")
    expect(page.locator(".word")).to_have_text(["Hannah labelled", "Tom labelled"])
    expect(page.locator(".box")).to_have_text("Hannah")
    assert point_in(page.locator(".box")) == pytest.approx(
        point_in(page.locator("#frame"), 0.2, 0.3), abs=2
    )
    expect(page.locator("#guesses")).to_have_count(0)
    button(page, "Close").click()
    view(page, "parcel.png")
    expect(page.locator(".word")).to_have_text(["Hannah not labelled", "Tom not labelled"])
    expect(page.locator("#guesses")).to_contain_text("no date of its own, so “in 2024” is only")


def test_more_of_this_keeps_the_date_the_place_and_the_labels(page, family):
    page.goto(f"{family.url}/?q=Hannah+in+July+2024+in+Lisbon")
    view(page, "coffee.heic")
    button(page, "More of this").click()
    expect(chips(page)).to_have_text(
        ["like this", "Hannah", "date in July 2024", "place in Lisbon"]
    )
    expect(names(page).first).to_have_text("2024/Trip/cat.jpg")
    expect(names(page).filter(has_text=re.compile("rocket|astronaut"))).to_have_count(0)
    view(page, "cat.jpg")
    expect(page.locator(".word")).to_have_text("Hannah labelled")
    button(page, "Close").click()
    button(page, "Remove date in July 2024").click()
    expect(field(page, "Words to add")).to_have_value("Hannah in Lisbon")
    button(page, "Remove like this").click()
    expect(page.locator("#query")).to_have_value("Hannah in Lisbon")
    expect(field(page, "Words to add")).to_have_count(0)


def test_rerank_off_keeps_the_date_and_the_place_and_says_what_it_skips(page, family):
    page.goto(f"{family.url}/?q=a+rocket+in+July+2024+in+Lisbon")
    page.get_by_role("switch", name="Rerank").uncheck()
    expect(chips(page)).to_have_text(["date in July 2024", "place in Lisbon"])
    expect(page.locator("#notes")).to_contain_text("no thing, negation or label is checked")
    expect(tile(page, "cat.jpg")).to_be_visible()
    expect(names(page).filter(has_text=re.compile("rocket|astronaut"))).to_have_count(0)


@pytest.mark.parametrize(
    ("address", "cause", "rest"),
    [
        ("q=a+cat+in+1999", "“in 1999” is the part that fails.", "a cat"),
        ("q=a+penguin+in+Lisbon", "“penguin” is the part that fails.", "in Lisbon"),
        ("q=a+cat+with+Zoltan", "“Zoltan” is the part that fails.", "a cat"),
        ("q=eine+Katze+und+ein+Zebra", "“Zebra” is the part that fails.", "eine Katze"),
        ("q=a+cat&city=Porto", "Nothing fits all the parts at once.", ""),
        ("q=a+zebra,+a+cat+and+a+bus", "“zebra” and “bus” are the parts that fail.", "a cat"),
    ],
)
def test_the_part_that_fails_is_named_and_can_be_left_out(page, family, address, cause, rest):
    page.goto(f"{family.url}/?{address}")
    expect(page.locator("#cause")).to_have_text(cause)
    page.get_by_role("button", name="Search without").first.click()
    expect(page.locator("#query")).to_have_value(rest)
    expect(page.locator("#summary")).to_have_text(re.compile("^[1-9]"))


def test_the_date_filter_has_every_photo_that_the_timeline_places(page, family):
    page.goto(family.url)
    page.get_by_text("More filters").click()
    field(page, "Taken from").fill("2012-04-02")
    field(page, "Taken until").fill("2012-04-05")
    button(page, "Apply").click()
    shows(page, "IMG_20120405")


def test_the_parts_are_chips_and_removing_one_searches_again(page, family):
    page.goto(family.url)
    search(page, "a cat and no people in July 2024 in Lisbon")
    expect(chips(page)).to_have_text(
        ["cat", "without people", re.compile("date .*July 2024"), re.compile("place .*Lisbon")]
    )
    expect(names(page).first).to_contain_text("cat.jpg")
    expect(names(page).filter(has_text=re.compile("rocket|astronaut"))).to_have_count(0)
    for chip, rest in (
        ("without people", "a cat in July 2024 in Lisbon"),
        ("date", "a cat in Lisbon"),
        ("place", "a cat"),
    ):
        page.get_by_role("button", name=f"Remove {chip}").click()
        expect(page.locator("#query")).to_have_value(rest)
    expect(names(page)).to_have_count(10)
    expect(page.locator("#bar")).to_be_focused()
    search(page, "a cat in 1999")
    expect(page.locator("#no-match")).to_contain_text("Nothing matches")


def test_a_chip_says_that_a_date_or_a_place_is_unwanted(page, family):
    page.goto(family.url)
    search(page, "except in Lisbon or Porto, not in 2015, 2012")
    expect(chips(page)).to_have_text(["not in Lisbon", "not Porto", "not in 2015", "not 2012"])
    for chip, rest in (
        ("not in Lisbon", "except Porto, not in 2015, 2012"),
        ("not 2012", "except Porto, not in 2015"),
        ("not Porto", "not in 2015"),
    ):
        page.get_by_role("button", name=f"Remove {chip}").click()
        expect(page.locator("#query")).to_have_value(rest)
    search(page, "2012")
    expect(chips(page)).to_have_text(["preferably 2012"])
    expect(page.locator("#summary")).to_contain_text("2 matches")


def test_a_sorted_search_keeps_its_hits(page, family):
    page.goto(f"{family.url}/?q=a+motorcycle")
    for order, first in (("Oldest first", "IMG_2012"), ("Newest first", "clip.mp4")):
        field(page, "Order").select_option(label=order)
        expect(names(page).first).to_contain_text(first)
    search(page, "a penguin on an iceberg")
    expect(page.locator(".heading")).to_have_text("The nearest")


@pytest.mark.parametrize(("name", "width"), [("coffee.heic", 600), ("coins.dng", 1500)])
def test_what_browsers_lack_shows_at_full_size(page, family, name, width):
    page.goto(family.url)
    view(page, name)
    expect(page.locator("#photo")).to_have_js_property("naturalWidth", width)
    fitted = page.locator("#frame").bounding_box()["width"]
    button(page, "Zoom").click()
    expect(page.locator("#stage")).to_have_class("zoomed")
    assert page.locator("#frame").bounding_box()["width"] >= max(width, 1.9 * fitted)


def test_the_date_the_place_and_the_path_are_shown(page, family):
    page.goto(family.url)
    view(page, "cat.jpg")
    for fact in ("2 July 2024 at 10:30", "Lisbon, Portugal", "Pictures/2024/Trip/cat.jpg", " kB"):
        expect(page.locator("#facts")).to_contain_text(fact)


def test_a_long_picture_scrolls_to_the_part_that_matched(page, family):
    page.goto(f"{family.url}/?q=a+cup")
    view(page, "long.jpg")
    expect(page.locator(".box")).to_be_in_viewport(ratio=0.9)
    assert page.locator("#stage").evaluate("node => node.scrollTop") > 500


def test_recognised_text_is_marked_and_stays_text(page, family):
    page.goto(family.url)
    search(page, "48213")
    expect(page.locator(".chip")).to_contain_text("48213")
    view(page, "parcel.png")
    expect(page.locator("#matches mark")).to_have_text("48213")
    expect(page.locator("#matches")).to_contain_text("<b>Zorvath")
    expect(page.locator("b")).to_have_count(0)
    _, y = point_in(page.locator(".line"))
    assert y == pytest.approx(point_in(page.locator("#frame"), down=450 / 600)[1], abs=20)


def test_a_common_word_in_a_picture_is_marked_too(page, family):
    page.goto(f"{family.url}/?q=a+parcel")
    view(page, "parcel.png")
    expect(page.locator("#matches li", has_text="In the picture").locator("mark")).to_have_text(
        "parcel"
    )
    expect(page.locator(".line")).to_have_count(1)


def test_a_video_opens_at_its_moment_or_says_why_it_cannot(page, family):
    page.goto(f"{family.url}/?q=a+motorcycle")
    view(page, "clip.mp4")
    page.wait_for_function("() => document.querySelector('video')?.currentTime >= 3")
    expect(page.locator(".box")).to_contain_text("motorcycle")
    page.locator("video").press("Space")
    expect(page.locator(".box")).to_have_count(0)
    button(page, "Close").click()
    view(page, "old.avi")
    expect(page.locator("#about")).to_contain_text("This browser can't play this video")
    expect(page.locator("#photo")).to_have_js_property("naturalWidth", 320)


def test_more_like_this_takes_the_moment_that_is_shown(page, family):
    page.goto(family.url)
    view(page, "clip.mp4")
    page.wait_for_function("() => document.querySelector('video').readyState")
    page.evaluate("document.querySelector('video').currentTime = 4.5")
    button(page, "More like this").click()
    expect(chips(page)).to_have_text("like this at 0:04")
    expect(names(page).nth(1)).to_contain_text("IMG_2012")  # The opening is like the astronaut.


def test_a_video_that_cannot_be_played_has_its_frame_its_box_and_its_moment(page, family):
    page.goto(f"{family.url}/?q=a+rocket&kind=video/")
    view(page, "old.avi")
    expect(page.locator("#about")).to_contain_text(re.compile("can't play .* frame at 0:0[3-5]"))
    expect(page.locator("img#photo")).to_have_js_property("naturalWidth", 320)
    expect(page.locator(".box")).to_contain_text("rocket")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert download.value.suggested_filename == "old.avi"
    button(page, "More like this").click()
    button(page, "Remove Video").click()
    expect(names(page).nth(1)).to_have_text(re.compile("rocket|long"))


def test_a_moment_needs_a_stored_video(family):
    (cat,) = ask(family.http, filter={"file.name": "cat.jpg"})["results"]
    for term, cause in (({"image_id": cat["id"]}, "is no video"), ({"text": "a"}, "`image_id`")):
        answer = family.http.post("/v1/search", json={"terms": [term | {"at": 1}]})
        assert cause in refused(answer, 422)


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


@pytest.mark.parametrize(
    "options", [{}, {"color_scheme": "dark"} | pages.PHONE], ids=["light", "dark"]
)
def test_axe_finds_nothing_serious(browser, family, options):
    def check(ready):
        expect(page.locator(ready).first).to_be_visible()
        violations = Axe().run(page).response["violations"]
        serious = [rule for rule in violations if rule["impact"] in ("serious", "critical")]
        assert [(rule["id"], rule["nodes"][0]["html"]) for rule in serious] == []

    with pages.opened(browser, bypass_csp=True, **options) as page, pages.checked(page):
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
