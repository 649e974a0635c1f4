"""Repairs vectors that are wrong and of unknown precision, as a migrated catalogue's may be."""

import signal

import pytest

from tests.support.api import cli, cli_json, ids, listed, ok, search, search_image, serving, upload
from tests.support.catalogues import sql
from tests.support.photos import PHOTOS, blotches, photo, write_folder
from tests.support.processes import Command, Service
from tests.support.servers import wait_until

pytestmark = pytest.mark.tiny

# Every picture gets the coins' encoding, and every text that of one caption.
RUIN = """
UPDATE representations SET precision = 'unknown', vector_checksum = NULL, parts_checksum = NULL,
(vector, parts) = (
  SELECT vector, parts FROM representations AS one
  WHERE one.fingerprint = representations.fingerprint AND one.sha256 IN (
    SELECT sha256 FROM images WHERE name = 'coins.jpg'
    UNION SELECT sha256 FROM texts WHERE text = 'Rows of old coins.'))
"""


def ruin(data_dir):
    sql(data_dir, RUIN)
    for snapshot in data_dir.glob("snapshots/*"):
        snapshot.unlink()


def answers(http):
    hits = search(http, "a cat", k=99) + search_image(http, photo("rocket"), target="texts", k=99)
    return {hit["id"]: hit["score"] for hit in hits}


def state(http):
    tags = [http.get(f"/v1/images/{name}").headers["etag"] for name in listed(http)]
    return listed(http), listed(http, "texts"), tags


def assert_finds_the_cat(http):
    hit = search_image(http, photo("cat"))[0]
    assert (hit["name"], hit["score"]) == ("cat.jpg", pytest.approx(1, abs=1e-3))


def unknown(data_dir):
    return len(sql(data_dir, "SELECT 1 FROM representations WHERE precision = 'unknown'"))


@pytest.fixture
def indexed(tmp_path):
    folder = write_folder(tmp_path / "photos", ["cat", "coins", "rocket"])
    cli("index", folder, "--data-dir", tmp_path / "data")
    return folder, tmp_path / "data"


def test_check_restores_the_true_vectors_beside_a_server_and_changes_no_item(library):
    with serving(library) as http:
        true, before = answers(http), state(http)
        prefiltered = ids(search(http, "a cat", rerank=False))
    ruin(library)
    with serving(library) as http:
        assert answers(http) != pytest.approx(true, abs=0.02)
        assert "18 pictures and texts" in cli("check", "--dry-run", "--data-dir", library).output
        report = cli_json("check", "--data-dir", library)
        assert report["repair"] == {"total": 18, "done": 18, "waiting": 0}
        assert (answers(http), state(http)) == (pytest.approx(true, abs=1e-4), before)
        assert ids(search(http, "a cat", rerank=False)) == prefiltered
    assert cli_json("check", "--data-dir", library) == {"faults": [], "leftovers": 0}


def test_an_image_whose_file_is_away_or_changed_waits(indexed):
    folder, data_dir = indexed
    ruin(data_dir)
    (folder / "cat.jpg").unlink()
    (folder / "rocket.jpg").write_bytes(photo("coffee"))
    assert "2 more wait" in cli("check", "--data-dir", data_dir, status=1).output
    write_folder(folder, ["cat", "rocket"], captions=False)
    report = cli_json("check", "--data-dir", data_dir)
    assert report["repair"] == {"total": 2, "done": 2, "waiting": 0}
    with serving(data_dir) as http:
        assert_finds_the_cat(http)


def test_a_server_repairs_in_the_background_and_comes_back_for_a_file(indexed):
    folder, data_dir = indexed
    ruin(data_dir)
    away = folder.rename(folder.with_name("away"))
    with Service(data_dir=data_dir) as service:

        def shows(**expected):
            return ok(service.http.get("/v1/info"))["repair"] == expected

        wait_until(lambda: shows(total=9, done=6, waiting=3))
        away.rename(folder)
        wait_until(lambda: shows(total=9, done=9, waiting=0))
        assert_finds_the_cat(service.http)


def test_a_killed_repair_resumes(library):
    with serving(library) as http:
        for seed in range(24):
            ok(upload(http, blotches(seed)))
    ruin(library)
    total = unknown(library)
    with Command("check", data_dir=library) as command:
        wait_until(lambda: unknown(library) < total)
        command.stop(signal.SIGKILL)
    assert 0 < (left := unknown(library)) < total
    report = cli_json("check", "--data-dir", library)
    assert (report["repair"]["done"], report["faults"], unknown(library)) == (left, [], 0)


def test_a_query_never_takes_a_stored_vector_of_unknown_precision(library):
    def cosine(http):
        form = {"files": {"file": photo("cat")}, "data": {"text": PHOTOS["cat"][1][0]}}
        return ok(http.post("/v1/match", **form))["results"][0]["prefilter_score"]

    with serving(library) as http:
        true = cosine(http)
    ruin(library)
    with serving(library) as http:
        assert cosine(http) == pytest.approx(true, abs=1e-4)


def test_info_and_the_catalogue_say_what_really_ran(tmp_path):
    with serving(tmp_path, model="scan") as http:
        ok(upload(http, blotches(0), caption=["Blotches."]))
        devices = ok(http.get("/v1/info"))["devices"]
    assert (devices["text_backend"], devices["text_precision"]) == ("torch", "float32")
    stored = sql(tmp_path, "SELECT precision FROM representations ORDER BY rowid")
    assert stored == [(devices["precision"],), ("float32",)]
    sql(tmp_path, "UPDATE representations SET precision = 'unknown'")
    repair = cli_json("check", "--data-dir", tmp_path)["repair"]
    assert repair["done"] == 1  # This bundle's text encoder never ran in int8.
