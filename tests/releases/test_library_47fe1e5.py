"""A library that release 47fe1e5 stored, with identical files, captions, uploads and deletions."""

import os

import pytest

from crosslens.folders.sources import open_source
from crosslens.maintenance.facts_backfill import FactsBackfill
from tests.support.api import (
    cli,
    cli_json,
    ids,
    listed,
    listed_as_released,
    metric,
    ok,
    search,
    search_image,
    serving,
    upload,
)
from tests.support.library import LISBON, takeout
from tests.support.photos import blotches

RELEASE = "47fe1e5"


def what_users_gave(http):
    return {
        item["id"]: (item["sha256"], item["metadata"], item["captions"])
        for item in listed(http).values()
    }


def test_it_opens_whole(released):
    expected = released.expected
    (fault,) = cli_json("check", "--dry-run", *released.flags, status=1)["faults"]
    assert "in /photos, are offline" in fault["what"]
    with serving(**released.settings, precision="float32") as http:
        for kind in ("images", "texts"):
            found = listed_as_released(http, kind, expected[kind])
            assert list(found.items()) == list(expected[kind].items())
        for name, etag in expected["etags"].items():
            assert http.get(f"/v1/images/{name}").headers["etag"] == etag
        scores = {hit["id"]: hit["reranker_score"] for hit in search(http, **expected["search"])}
        assert scores == pytest.approx(expected["scores"], abs=2e-3)
        assert len(search(http, "x", filter={"file.folder": "trip"})) == 2
        assert ids(search(http, "x", target="texts", filter={"metadata.n": 1})) == ["typed"]
        assert http.get("/v1/images/uploaded/file").content == blotches(6)
        (hit,) = search(http, "also-uploaded.png", k=1)
        assert (hit["name"], hit["matches"][0]["field"]) == ("also-uploaded.png", "name")
        assert len(search(http, "x", filter={"date": {"$gte": "1970"}})) == len(expected["images"])


def test_a_rescan_keeps_every_item_and_the_deletion(released):
    photos = released.photos
    with serving(**released.settings) as http:
        before = what_users_gave(http)
    for step in ("as it was", "touched", "renamed"):
        if step == "touched":
            for path in photos.rglob("*.png"):
                os.utime(path, (1e9, 1e9))
        if step == "renamed":
            (photos / "z-deleted.png").rename(photos / "trip/still-deleted.png")
        report = cli_json("index", photos, *released.flags)
        assert (report["total"], report["added"], report["removed"]) == (6, 0, 0), step
        with serving(**released.settings) as http:
            assert what_users_gave(http) == before, step


def test_its_uploads_outlive_the_folder_and_new_items_take_no_old_key(released):
    cli("index", released.photos, *released.flags)
    kept = (released.photos / "also-uploaded.png").read_bytes()
    for name in ("also-uploaded.png", "twin.png"):
        (released.photos / name).unlink()
    assert cli_json("index", released.photos, *released.flags)["removed"] == 1
    with serving(**released.settings) as http:
        by_name = {item["name"]: item["id"] for item in listed(http).values()}
        assert http.get(f"/v1/images/{by_name['also-uploaded.png']}/file").content == kept
        for seed in (8, 9):
            ok(upload(http, blotches(seed), id=f"new{seed}", caption=["New."]))
        # A cursor is the key of the page's last item, and the release's last key was 8.
        assert ids(ok(http.get("/v1/images?cursor=8"))["items"]) == ["new8", "new9"]
        assert set(ids(search(http, "x", k=100))) == set(listed(http))


def test_check_encodes_it_again_and_changes_no_item(released):
    cli("index", released.photos, *released.flags)
    with serving(**released.settings) as http:
        before = what_users_gave(http)
    assert cli_json("check", *released.flags)["repair"] == {"total": 10, "done": 10, "waiting": 0}
    assert cli_json("check", *released.flags) == {"faults": [], "leftovers": 0}
    with serving(**released.settings) as http:
        assert what_users_gave(http) == before
        assert search_image(http, blotches(6))[0]["score"] == pytest.approx(1, abs=1e-3)


def test_it_gains_facts_with_no_photo_encoded_and_no_etag_changed(released):
    (released.photos / "twin.png.json").write_bytes(takeout(1434283200, LISBON))
    with serving(**released.settings) as http:
        context, collection = http.context, http.context.reloader.current()
        etags = {item["id"]: item["etag"] for item in ok(http.get("/v1/images"))["items"]}
        *_, offline = FactsBackfill(context.engine).run(collection)
        assert offline.done + offline.waiting == len(etags) > offline.waiting > 0
        open_source(collection, released.photos, "photos")
        *_, report = FactsBackfill(context.engine).run(collection)
        assert (report.done, report.waiting) == (offline.waiting, 0)
        items = ok(http.get("/v1/images"))["items"]
        assert {item["id"]: item["etag"] for item in items} == etags
        assert all(item["date_source"] for item in items)
        assert [item["name"] for item in search(http, "in Lisbon", min_relevance=0.9)] == [
            "twin.png"
        ]
        assert len(ok(http.get("/v1/duplicates"))["items"]) == 1
        assert metric(http, "crosslens_encoded_total", kind="image") == 0
    assert cli_json("check", "--dry-run", *released.flags)["faults"] == []
