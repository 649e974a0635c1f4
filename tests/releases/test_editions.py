"""Data that holds a released edition of a shipped bundle must move up to the current one.

The released weights are too large to keep, so the proof has two halves. Each edition's hash is
checked while it ships. A library that a release stored then moves up, with its stand-in bundle
taken for an edition.
"""

import json
import threading

import pytest

from crosslens.collection.editions import EDITIONS, edition_hash, is_name_of
from crosslens.collection.storage import Storage
from crosslens.maintenance.upgrade import UpgradeWorker
from crosslens.settings import Settings
from crosslens_models.bundle_files import built_in_names, find_bundle, read_files
from tests.support.api import cli, cli_json, ok, search, search_image, serving

RELEASE = "8c90664"


def test_the_shipped_bundles_are_listed_as_editions():
    """If new weights fail this, add their hash to `EDITIONS`, and keep those that were released."""
    shipped = {edition_hash(read_files(name)): find_bundle(name).name for name in built_in_names()}
    assert {key: name for key, name in shipped.items() if EDITIONS.get(key) != name} == {}


def test_no_released_edition_is_forgotten():
    assert EDITIONS["09322856c17ed901"] == EDITIONS["c26c5aba5916e2bd"] == "default"
    assert EDITIONS["cd6d3597d93ca79f"] == "fine" and is_name_of("open", "fine")


@pytest.mark.tiny
@pytest.mark.parametrize("released", ["data folder", "postgresql"], indirect=True)
def test_a_released_library_moves_up_whole(released, monkeypatch):
    monkeypatch.setenv("CROSSLENS_MISSING_DAYS", "36500")  # A photo went missing on a fixed day.
    with Storage(Settings(**released.settings)) as storage, storage.read() as reader:
        monkeypatch.setitem(EDITIONS, edition_hash(reader.bundle_files()), "default")
    index = "index", released.photos, "--source", "photos", *released.flags

    def move_up():
        context = http.context
        worker = UpgradeWorker(context.reloader, context.engine, context.settings)
        for _ in range(2):  # The second step drops the old encodings.
            worker.work(threading.Event())
        return worker.report

    def everything():
        routes = "images?videos=true", "texts", "duplicates"
        return [ok(http.get(f"/v1/{route}")) for route in routes]

    with serving(**released.settings, model="default", precision="float32") as http:
        assert "Is its folder mounted?" in move_up().reason  # Its folder was /photos.
        assert ok(http.get("/v1/info"))["model"]["name"] == "stand-in"
        cli(*index)
        before = everything()
        assert move_up() is None and everything() == before
        assert ok(http.get("/v1/info"))["model"]["name"] == "default"
        uploaded = http.get("/v1/images/uploaded/file").content
        assert search_image(http, uploaded)[0]["id"] == "uploaded"
        assert search(http, "48213")[0]["name"] == "receipt.png"
    (released.photos.parent / "away.jpg").rename(released.photos / "away.jpg")
    assert cli_json(*index)["returned"] == 1
    assert cli_json("check", "--dry-run", *released.flags)["faults"] == []


def test_a_bundle_that_the_release_tuned_stays_and_scores_the_same(unpack):
    """It is the library's bundle with a made-up map of the texts."""
    data, tuned = unpack("library") / "data", unpack("tuned")
    expected = json.loads((tuned / "expected.json").read_text())
    cli("reindex", "--model", tuned / "bundle", "--data-dir", data, "--precision", "float32")
    with serving(data, precision="float32") as http:
        assert http.context.reloader.current().superseded_by is None
        assert ok(http.get("/v1/info"))["model"]["fingerprints"] == expected["fingerprints"]
        for query, scores in expected["scores"].items():
            hits = search(http, query, k=20, keywords=False)
            assert {hit["id"]: hit["score"] for hit in hits} == pytest.approx(scores, abs=2e-3)
