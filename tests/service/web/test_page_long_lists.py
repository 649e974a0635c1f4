"""Tests a timeline of 5,000 items, and a ranking that is longer than its candidates."""

import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from crosslens.collection.encodings import as_representation, read_image_encoding
from crosslens_index.catalogue import locations
from crosslens_index.catalogue.records import ImageItem, Location, View
from tests.support.api import ids, ok, serving, upload
from tests.support.pages import button, facet, field, names, tile, view
from tests.support.photos import blotches
from tests.support.processes import Service
from tests.support.searches import ask, writing

pytestmark = pytest.mark.tiny

# Newest first. June 2017 has 1,200 photos, of which 600 have one date.
DATES = sorted(
    [f"{2000 + n // 240}-{1 + n // 20 % 12:02}-{1 + n % 20:02}T12:00:00" for n in range(3800)]
    + [f"2017-06-02T{n // 60:02}:{n % 60:02}:00" for n in range(600)]
    + ["2017-06-01T12:00:00"] * 600,
    reverse=True,
)


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    """Serve three pictures under 5,000 ids, which is far quicker than indexing as many files."""
    folder = tmp_path_factory.mktemp("many")
    with serving(folder) as http:
        for number in range(3):
            ok(upload(http, blotches(number), id=f"p{number:04}"))
        with writing(http) as writer:
            uploads = [writer.require(ImageItem, f"p{number:04}") for number in range(3)]
            encodings = [as_representation(read_image_encoding(writer, each)) for each in uploads]
            for number, date in enumerate(DATES):
                item, name = uploads[number % 3], f"p{number:04}"
                facts = item.facts | {"date": date, "date_source": "exif"}
                item = replace(item, id=name, name=name, facts=facts, pk=item.pk * (number < 3))
                item = writer.put(item, {View(item.sha256): encodings[number % 3]})
                if number >= 3:
                    locations.put(writer, Location(item.pk))
    with Service(data_dir=folder) as started:
        yield started


def test_a_timeline_of_5000_is_counted_and_reached_without_loading_it_all(page, many):
    offsets = []

    def note(request):
        if request.url.endswith("/v1/search") and "offset" in request.post_data_json:
            offsets.append(request.post_data_json["offset"])

    page.on("request", note)
    page.goto(many.url)
    expect(page.locator("#summary")).to_have_text("5,000 photos")
    expect(facet(page, "Year").first).to_have_text("2017 1,200")
    tile(page, "p0000").press("End")
    expect(tile(page, "p4999")).to_be_focused()
    field(page, "Go to a month").select_option(label="March 2008")
    expect(tile(page, f"p{DATES.index('2008-03-20T12:00:00'):04}")).to_be_in_viewport()
    expect(page.locator(".waiting")).to_have_count(0)
    assert page.locator(".tile").count() < 100
    assert len(set(offsets)) <= 6
    page.remove_listener("request", note)


def steps_to_both_neighbours(page, before, photo, after):
    for direction, name in (("Next", after), ("Previous", photo), ("Previous", before)):
        expect(button(page, f"{direction} photo")).to_be_enabled()
        button(page, f"{direction} photo").click()
        expect(page.locator("#viewer-name")).to_have_text(name)
    button(page, "Close").click()
    expect(tile(page, before)).to_be_focused()
    expect(tile(page, before)).to_be_in_viewport()


@pytest.mark.parametrize("position", [450, 1100, 4321])
def test_a_photo_far_down_the_timeline_has_neighbours_after_a_reload(page, many, position):
    around = ids(ask(many.http, sort="-date", offset=position - 1, k=3)["results"])
    page.goto(f"{many.url}/?photo={around[1]}")
    steps_to_both_neighbours(page, *around)


def test_a_photo_far_down_a_ranking_has_neighbours_after_a_reload(page, many):
    around = ids(ask(many.http, image_id="p0001", offset=399, k=3)["results"])
    page.goto(f"{many.url}/?like=p0001&photo={around[1]}")
    steps_to_both_neighbours(page, *around)


def test_paging_past_the_candidates_skips_and_repeats_nothing(new_page, many):
    page, hits = new_page, ask(many.http, query="a cat is chasing a ball", k=500)["results"]
    assert sum(not hit["reranked"] for hit in hits[:300]) >= 100
    page.set_viewport_size({"width": 3000, "height": 6500})
    page.goto(f"{many.url}/?q=a+cat+is+chasing+a+ball")
    expect(names(page).nth(300)).to_be_attached()
    assert names(page).all_text_contents()[:300] == ids(hits[:300])
    view(page, hits[299]["id"])
    page.keyboard.press("ArrowRight")
    expect(page.locator("#viewer-name")).to_have_text(hits[300]["id"])


def test_unticking_a_month_leaves_its_year(page, many):
    page.goto(f"{many.url}/?when=2008")
    for count in (20, 240):
        facet(page, "Month").filter(has_text="December 2008").click()
        expect(page.locator("#summary")).to_have_text(f"{count} photos")
    expect(page).to_have_url(re.compile("when=2008$"))
