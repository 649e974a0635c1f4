"""Tests the timeline, its scrubber and the facets of metadata."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.pages import button, facet, field, names, point_in, poll_now, tile, view
from tests.support.photos import picture, saved
from tests.support.processes import Service

pytestmark = pytest.mark.tiny


@pytest.fixture(scope="module")
def years(tmp_path_factory):
    """Serve twenty photos a month from 2015 to 2019, dated by their names, in three shapes."""
    folder = tmp_path_factory.mktemp("years")
    shapes = [saved(picture("cat").resize(size)) for size in ((60, 40), (40, 60), (50, 50))]
    for index in range(1200):
        day = f"{2015 + index // 240}{1 + index // 20 % 12:02}{1 + index % 20:02}"
        (folder / f"IMG_{day}_120000.jpg").write_bytes(shapes[index * index % 7 % 3])
    with Service(folder, data_dir=tmp_path_factory.mktemp("data")) as started:
        started.wait_for_folder()
        yield started


def at_the_top(page, month):
    heading = page.locator(".heading", has_text=month)
    expect(heading).to_be_in_viewport()
    expect(page.locator(".waiting")).to_have_count(0)
    assert heading.bounding_box()["y"] == pytest.approx(63, abs=3)


def test_the_first_screen_takes_three_calls_and_has_justified_rows(page, years):
    calls = []
    page.on("request", lambda sent: calls.append(sent.url) if sent.resource_type == "fetch" else 0)
    page.goto(years.url)
    expect(facet(page, "Year")).to_have_text([f"{year} 240" for year in range(2019, 2014, -1)])
    expect(page.locator(".heading").first).to_have_text("December 201920 photos")
    expect(page.locator(".waiting")).to_have_count(0)
    assert [url.rpartition("/")[2] for url in calls if "info" not in url] == ["search", "search"]
    boxes = [node.bounding_box() for node in page.locator(".tile").all()]
    gallery = page.locator("#gallery")
    ends = {box["y"]: box["x"] + box["width"] for box in boxes}
    assert list(ends.values()) == pytest.approx([point_in(gallery, 1)[0]] * len(ends), abs=1)
    assert {round(box["width"] / box["height"], 1) for box in boxes} == {0.7, 1, 1.5}


def test_any_month_is_one_jump_away_and_is_in_the_url(page, years):
    page.goto(years.url)
    for month, key in (("January 2015", "201501"), ("June 2017", "201706")):
        field(page, "Go to a month").select_option(label=month)
        expect(tile(page, f"{key}20")).to_be_in_viewport()
        at_the_top(page, month)
        assert page.locator(".tile").count() < 100
    expect(page).to_have_url(re.compile("month=2017-06"))
    page.reload()
    at_the_top(page, "June 2017")
    field(page, "Timeline").press("ArrowDown")
    at_the_top(page, "May 2017")
    page.mouse.click(*point_in(field(page, "Timeline"), down=0.999))
    at_the_top(page, "January 2015")


def test_a_huge_screen_holds_at_most_500_tiles(new_page, years):
    page = new_page
    page.set_viewport_size({"width": 5000, "height": 9000})
    page.goto(years.url)
    expect(tile(page, "20180820")).to_be_attached()
    assert 400 < page.locator(".tile").count() <= 500


def test_back_from_more_like_this_returns_to_ones_place(page, years):
    page.goto(f"{years.url}/?q=a+cat")
    for _ in range(4):
        expect(page.locator("#gallery")).to_be_visible()
        height = page.evaluate("document.body.scrollHeight")
        page.mouse.wheel(0, 99_999)
        page.wait_for_function("height => document.body.scrollHeight > height", arg=height)
    name = names(page).nth(page.locator(".tile").count() // 2).text_content()
    tile(page, name).scroll_into_view_if_needed()
    place = tile(page, name).bounding_box()
    view(page, name)
    button(page, "More like this").click()
    expect(page.locator(".chip")).to_contain_text("like this")
    page.wait_for_function("() => scrollY === 0 && document.querySelector('.tile')")
    page.go_back()
    expect(page.locator("#viewer-name")).to_have_text(name)
    page.go_back()
    expect(tile(page, name)).to_be_focused()
    assert tile(page, name).bounding_box() == pytest.approx(place, abs=100)


def test_the_keyboard_walks_and_selects_and_a_change_keeps_the_place(page, years):
    page.goto(years.url)
    tile(page, "20191220").focus()
    for key, day in (("ArrowRight", "20191219"), ("End", "20150101"), ("ArrowLeft", "20150102")):
        page.keyboard.press(key)
        expect(tile(page, day)).to_be_focused()
        expect(tile(page, day)).to_be_in_viewport(ratio=0.9)
    place = tile(page, "20150102").bounding_box()
    ok(years.http.post("/v1/images/patch", json={"filter": {"date": "2019"}, "metadata": {"a": 1}}))
    with page.expect_response("**/v1/search"):
        poll_now(page)
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    expect(page.locator("#selection-bar")).to_contain_text("1 selected")
    assert tile(page, "20150102").bounding_box() == pytest.approx(place, abs=2)
    button(page, "Select all of January 2015").click()
    expect(page.locator("#selection-bar")).to_contain_text("20 selected")
    page.keyboard.press("Escape")
    expect(page.locator("#selection-bar")).to_have_count(0)


def test_a_selection_stops_at_its_limit_and_says_so(page, years):
    page.goto(years.url)
    bar, toast = page.locator("#selection-bar"), page.locator("#toast")
    field(page, "Select IMG_20191220_120000.jpg").check()
    field(page, "Go to a month").select_option(label="January 2015")
    tile(page, "20150120").click(modifiers=["Shift"])
    expect(bar).to_contain_text("1,000 selected")
    expect(toast).to_contain_text("Up to 1,000 photos can be selected at once.")
    button(page, "Dismiss this message").click()
    field(page, "Select IMG_20150120_120000.jpg").click()
    expect(toast).to_contain_text("Up to 1,000 photos")
    expect(page.locator(".tile input:checked")).to_have_count(0)
    with page.expect_download():
        button(page, "Export").click()
    expect(toast).to_contain_text("Exported 1,000 photos")


def test_a_phone_has_the_filters_behind_a_button_and_never_scrolls_sideways(phone, years):
    phone.goto(years.url)
    button(phone, "Filters").tap()
    facet(phone, "Year").first.tap()
    expect(facet(phone, "Month")).to_have_count(6)
    button(phone, "Show all 12").tap()
    facet(phone, "Month").last.tap()
    expect(phone.locator("#summary")).to_have_text("20 photos")
    assert phone.evaluate("document.documentElement.scrollWidth") <= 360


def test_metadata_is_counted_by_value_by_range_and_on_request(page, years):
    for year in range(2015, 2020):
        change = {"filter": {"date": str(year)}, "metadata": {"owner": f"o{year % 2}"}}
        ok(years.http.post("/v1/images/patch", json=change))
    for day in range(1, 21):
        change = {"filter": {"date": f"2019-12-{day:02}"}, "metadata": {"price": day}}
        ok(years.http.post("/v1/images/patch", json=change))
    page.goto(years.url)
    expect(facet(page, "owner")).to_have_text(["o1 720", "o0 480"])
    facet(page, "price").filter(has_text="under 5 4").click()
    expect(names(page)).to_have_count(4)
    button(page, "Remove price: under 5").click()
    facet(page, "owner").filter(has_text="o0").click()
    expect(page.locator("#summary")).to_have_text("480 photos")
    field(page, "Metadata field to count").fill("file.width")
    button(page, "Count").click()
    expect(facet(page, "file.width")).to_have_count(3)
