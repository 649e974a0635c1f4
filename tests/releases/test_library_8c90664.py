"""A library that release 8c90664 stored, in catalogue format 0005.

Its source was at /photos. It has a video, a RAW beside its JPEG, a panorama, a duplicate, a
sidecar, a receipt that OCR has read, and a missing, a deleted and an excluded photo. There is also
an upload. Its bundle has the default's design on the real towers, with small made-up weights.
"""

import hashlib

import pytest

from tests.support.api import cli_json, metric, ok, serving
from tests.support.catalogues import sql

RELEASE = "8c90664"


def has_all_of(actual, expected):
    """Compare two JSON documents, of which the first may have gained fields."""
    if isinstance(expected, dict):
        return all(key in actual and has_all_of(actual[key], expected[key]) for key in expected)
    if isinstance(expected, list):
        return len(actual) == len(expected) and all(map(has_all_of, actual, expected))
    return actual == expected


def hits(http, text, **options):
    return ok(http.post("/v1/search", json={"terms": [{"text": text}], **options}))["results"]


def test_it_opens_whole(released):
    expected = released.expected
    (fault,) = cli_json("check", "--dry-run", *released.flags, status=1)["faults"]
    assert "in /photos, are offline" in fault["what"]
    with serving(**released.settings, precision="float32") as http:
        assert ok(http.get("/v1/info"))["model"]["fingerprints"] == expected["fingerprints"]
        for route in ("images?videos=true", "texts"):
            items = ok(http.get(f"/v1/{route}"))["items"]
            assert has_all_of(items, expected[route.partition("?")[0]]), route
        for search in expected["searches"]:
            results = ok(http.post("/v1/search", json=search["request"]))["results"]
            scores = {hit["id"]: hit["reranker_score"] for hit in results}
            assert scores == pytest.approx(search["scores"], abs=2e-3)
        (upload,) = [item for item in expected["images"] if item["id"] == "uploaded"]
        original = http.get("/v1/images/uploaded/file").content
        assert hashlib.sha256(original).hexdigest() == upload["sha256"]

        receipt = hits(http, "48213")[0]
        assert receipt["name"] == "receipt.png" and receipt["matches"][0]["box"]
        assert hits(http, "Marisol")[0]["name"] == "trip/cat.jpg"
        assert [hit["name"] for hit in hits(http, "in Lisbon", min_relevance=0.9)] == [
            "trip/cat.jpg"
        ]
        by_name = {hit["name"]: hit for hit in hits(http, "a woman in a space suit", k=20)}
        assert by_name["clip.mp4"]["at"] >= 4
        assert len(by_name["IMG_1.jpg"]["companions"]) == 1
        assert metric(http, "crosslens_encoded_total", kind="image") == 0


def test_a_scan_brings_back_the_missing_photo_and_no_deleted_or_excluded_one(released, monkeypatch):
    monkeypatch.setenv("CROSSLENS_MISSING_DAYS", "36500")  # It went missing on a fixed day.
    (released.photos.parent / "away.jpg").rename(released.photos / "away.jpg")
    report = cli_json("index", released.photos, "--source", "photos", *released.flags)
    counts = [report[name] for name in ("added", "updated", "removed", "returned")]
    assert counts == [0, 0, 0, 1]
    missing = released.expected["missing"]
    with serving(**released.settings) as http:
        returned = ok(http.get(f"/v1/images/{missing['id']}"))
        assert returned["metadata"] == missing["metadata"]
        assert sorted(caption["text"] for caption in returned["captions"]) == missing["captions"]
        items = ok(http.get("/v1/images?videos=true"))["items"]
        assert has_all_of(ok(http.get("/v1/duplicates"))["items"], released.expected["duplicates"])
        kept = {item["id"] for item in released.expected["images"]}
        assert {item["id"] for item in items} == kept | {missing["id"]}
    assert cli_json("check", "--dry-run", *released.flags)["faults"] == []


def test_a_wrong_group_hides_nothing_and_is_mended(unpack):
    folder = unpack("library")
    data = folder / "data"
    receipt = "(SELECT sha256 FROM images WHERE name = 'receipt.png')"
    cat = "(SELECT family FROM likenesses JOIN images USING (sha256) WHERE name = 'trip/cat.jpg')"
    sql(data, f"UPDATE likenesses SET family = {cat} WHERE sha256 = {receipt}")
    with serving(data) as http:
        names = {hit["name"] for hit in hits(http, "a cat", k=20, collapse_duplicates=True)}
        assert names > {"receipt.png", "trip/cat.jpg"}
        page = ok(http.get("/v1/duplicates"))
        assert (page["items"], page["uncompared"]) == ([], 5)  # A RAW and its JPEG are two.
        cli_json("index", folder / "photos", "--source", "photos", "--data-dir", data)
        page = ok(http.get("/v1/duplicates"))
        (group,) = page["items"]
        assert [image["name"] for image in group["images"]] == ["trip/cat.jpg", "cat-small.jpg"]
        assert page["uncompared"] == 0
