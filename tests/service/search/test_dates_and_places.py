"""Tests which photos a date or a place gives, and in what order."""

import os
from dataclasses import replace
from datetime import datetime

import pytest

from crosslens.folders.scan import FolderScan
from crosslens.folders.sources import open_source
from crosslens.maintenance.facts_backfill import FactsBackfill
from crosslens_index.catalogue.records import ImageItem
from tests.support.api import ok, refused, serving, upload
from tests.support.library import LISBON, SYDNEY, exif
from tests.support.photos import picture, saved

TOKYO, COLOGNE, TREVI = (35.68, 139.77), (50.94, 6.96), (41.9009, 12.4833)
# Each photo has its subject, its position, its camera's date, and the year of its file.
PHOTOS = {
    "lisbon19": ("cat", LISBON, "2019:07:14", 2025),
    "lisbon20": ("coffee", LISBON, "2020:12:24", 2025),
    "tokyo20": ("cat", TOKYO, "2020:07:01", 2025),
    "cologne23": ("cat", COLOGNE, "2023:12:24", 2025),
    "sydney19": ("cat", SYDNEY, "2019:07:20", 2025),
    "sydney20": ("coffee", SYDNEY, "2020:01:10", 2025),
    "Lisboa/labelled": ("cat", None, "2018:03:03", 2025),
    "camera19": ("cat", None, "2019:08:01", 2025),
    "Trip 2019/scan": ("cat", None, None, 2024),
    "file19": ("cat", None, None, 2019),
    "file21": ("cat", None, None, 2021),
}
NO_POSITION = "file21 file19 camera19"


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def http(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trips")
    for number, (name, (subject, position, day, year)) in enumerate(PHOTOS.items()):
        (file := folder / "photos" / f"{name}.jpg").parent.mkdir(parents=True, exist_ok=True)
        tags = {"DateTimeOriginal": f"{day} 10:00:00"} if day else {}
        file.write_bytes(saved(picture(subject), exif=exif(position, Artist=str(number), **tags)))
        os.utime(file, (seconds := datetime(year, 10, 10).timestamp(), seconds))
    is_remote = request.param == "postgresql"
    url = request.getfixturevalue("postgresql").new_database() if is_remote else None
    with serving(folder / "data", database_url=url) as http:
        context = http.context
        collection = context.collections.default.current()
        source = open_source(collection, folder / "photos")
        FolderScan(context.engine, context.settings).run(collection, source)
        yield http


def ask(http, text, **options):
    return ok(http.post("/v1/search", json={"terms": [{"text": text}], "k": 20, **options}))


def names(answer):
    return [hit["name"].removesuffix(".jpg").split("/")[-1] for hit in answer["results"]]


def tiers(answer):
    """Return the hits' names, with a "/" wherever the relevance falls."""
    relevances = [hit["relevance"] for hit in answer["results"]]
    assert relevances == sorted(relevances, reverse=True)
    marks = ["/ " * (a > b) for a, b in zip(relevances[:1] + relevances, relevances, strict=False)]
    return " ".join(mark + name for mark, name in zip(marks, names(answer), strict=True))


@pytest.mark.parametrize(
    ("text", "listed"),
    [
        ("in Lisbon", f"lisbon20 lisbon19 / labelled / scan {NO_POSITION}"),
        ("Lisboa", f"lisbon20 lisbon19 / labelled / scan {NO_POSITION}"),
        ("in Lisbon and Tokyo", f"lisbon20 tokyo20 lisbon19 / labelled / scan {NO_POSITION}"),
        ("Deutschland", f"cologne23 / scan {NO_POSITION} labelled"),
        (
            "Except in Lisbon",
            f"cologne23 tokyo20 sydney20 sydney19 / scan {NO_POSITION} / labelled",
        ),
        ("in 2019", "camera19 sydney19 lisbon19 / scan / file19 / file21"),
        (
            "not in 2019",
            "cologne23 lisbon20 tokyo20 sydney20 labelled / file21 / file19 / scan",
        ),
        ("after 2019 and before 2022", "lisbon20 tokyo20 sydney20 / file21 / scan file19"),
        ("December 24", "cologne23 lisbon20 / scan file21 file19"),
        ("Christmas Eve 2023", "cologne23 / scan file21 file19"),
        ("2020年7月", "tokyo20 / scan file21 file19"),
        ("summer 2019", "sydney20 camera19 lisbon19 / scan file21 file19"),
        ("in Europe in 2019", "lisbon19 / camera19 / scan / file19 / file21"),
        (
            "in Lisbon in 2019 or in Tokyo in 2020",
            f"tokyo20 lisbon19 / scan {NO_POSITION}",
        ),
        (
            "2019",
            "scan camera19 sydney19 lisbon19 / file19 / "
            "cologne23 file21 lisbon20 tokyo20 sydney20 labelled",
        ),
    ],
)
def test_what_fits_comes_first_and_what_is_unknown_follows(http, text, listed):
    assert tiers(ask(http, text)) == listed


def test_a_subject_is_ranked_with_its_place(http):
    found = names(answer := ask(http, "a cat in Lisbon"))
    assert (found[:2], found[-1], len(found)) == (["lisbon19", "labelled"], "lisbon20", 7)
    scores = [hit["score"] for hit in answer["results"]]
    assert scores == sorted(scores, reverse=True)
    assert names(ask(http, "a cat in Lisbon", min_relevance=0.5)) == ["lisbon19", "labelled"]
    assert names(ask(http, "a cat in Lisbon", sort="date")) == ["labelled", "lisbon19"]
    assert "labelled" not in names(ask(http, "a cat in Lisbon", keywords=False, min_relevance=0.5))


def test_dates_and_places_hold_without_the_reranker(http):
    found = names(ask(http, "a cat in Lisbon in 2019", rerank=False))
    assert found[0] == "lisbon19" and not {"lisbon20", "tokyo20", "sydney19"} & set(found)
    assert len(names(ask(http, "a cat in Lisbon in 2019", rerank=False, interpret=False))) == 11


def test_a_bare_year_is_evidence_and_removes_nothing(http):
    cats, of_2023 = (names(ask(http, text, min_relevance=0.5)) for text in ("cat", "cat 2023"))
    assert (of_2023[0], sorted(of_2023), len(cats)) == ("cologne23", sorted(cats), 9)
    assert [part["role"] for part in ask(http, "cat 1977")["interpretation"]].count("date") == 0


def test_the_answer_says_what_was_read(http):
    def parts(text, *fields):
        return [[part[field] for field in fields] for part in ask(http, text)["interpretation"]]

    assert parts("No boats, Tokyo, 2020", "role", "text", "required") == [
        ["unwanted", "boats", None],
        ["date", "2020", False],
        ["place", "Tokyo", True],
    ]
    assert parts("not in 2019 or 2020, in Cologne", "role", "text", "clause", "phrase") == [
        ["unwanted_date", "in 2019", [0, 19], None],
        ["unwanted_date", "2020", [0, 19], None],
        ["place", "in Cologne", [21, 31], "Köln"],
    ]
    assert parts("at Christmas", "every_year") == [[["12-24", "12-26"]]]


def test_a_filter_stays_strict_and_counts_follow_the_cut_off(http):
    assert names(ask(http, "in 2019", filter={"place.city": "Lisbon"})) == ["lisbon19"]
    for least, total in (None, 7), (0.5, 3), (0.9, 2):
        answer = ask(http, "in Lisbon", facets=[], min_relevance=least)
        assert (answer["total"], len(answer["results"])) == (total, total)


@pytest.mark.parametrize("text", ["in Lisbon", "a cat in Lisbon in 2019"])
def test_pages_run_through_the_tiers(http, text):
    whole, by_cursor, cursor = names(ask(http, text)), [], None
    while cursor or not by_cursor:
        answer = ask(http, text, k=2, cursor=cursor)
        by_cursor, cursor = by_cursor + names(answer), answer["next_cursor"]
    by_offset = [name for at in (0, 3, 6) for name in names(ask(http, text, k=3, offset=at))]
    assert by_cursor == by_offset == whole


def test_many_dates_and_places_are_searched_or_refused(http):
    years, places = ", ".join(map(str, range(2010, 2020))), "Lisbon, Tokyo, Paris, Rome or London"
    assert names(ask(http, f"in {years} in {places}, not at Easter"))[0] == "lisbon19"
    text = "in " + ", ".join(map(str, range(1990, 2020)))
    assert "20 dates" in refused(http.post("/v1/search", json={"terms": [{"text": text}]}), 422)


def test_new_photos_are_not_due_for_the_backfill(http):
    collection = http.context.collections.default.current()
    assert FactsBackfill(http.context.engine).due(collection).total == 0


@pytest.mark.tiny
def test_stored_photos_get_the_right_place_and_keep_what_was_typed(empty):
    typed = {"place": "by the fountain"}
    ok(upload(empty, saved(picture("cat"), exif=exif(TREVI)), id="trevi", metadata=typed))
    collection = empty.context.collections.default.current()
    backfill = FactsBackfill(empty.context.engine)

    def misplace():
        with collection.write() as writer:
            image = writer.get(ImageItem, id="trevi")
            place = image.facts["place"] | {"country": "Holy See (Vatican City State)"}
            facts = {key: value for key, value in image.facts.items() if key != "gazetteer"}
            writer.amend(replace(image, facts=facts | {"place": place}))

    before, cursor = ok(empty.get("/v1/images/trevi")), 0
    for _ in "at the start", "when an old photo comes back":
        misplace()
        due = backfill.due(collection, cursor)
        *_, report = backfill.run(collection, due)
        assert (report.done, ok(empty.get("/v1/images/trevi"))) == (1, before)
        cursor = due.cursor
        assert backfill.due(collection, cursor).total == 0
    assert (before["place"]["country"], before["metadata"]) == ("Italy", typed)
    assert [hit["id"] for hit in ask(empty, "in Italia")["results"]] == ["trevi"]
