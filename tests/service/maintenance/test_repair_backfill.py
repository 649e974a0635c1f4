"""Repairs vectors that are wrong and of unknown precision, as a migrated catalogue's may be."""

import itertools
import signal

import pytest

from crosslens.maintenance import repair_backfill
from crosslens.maintenance.backfill import BackfillReport, BackfillWorker
from crosslens.maintenance.background import in_background, repeatedly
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


def test_a_server_repairs_in_the_background(indexed):
    folder, data_dir = indexed
    ruin(data_dir)
    folder.rename(folder.with_name("away"))
    with Service(data_dir=data_dir) as service:
        expected = {"total": 9, "done": 6, "waiting": 3}
        wait_until(lambda: ok(service.http.get("/v1/info"))["repair"] == expected)
        assert service.log.count("Encoding 9 pictures and texts again") == 1


def test_the_background_repair_comes_back_for_a_file(indexed, monkeypatch):
    monkeypatch.setattr(repair_backfill, "_MIN_RETRY_SECONDS", 0)
    folder, data_dir = indexed
    ruin(data_dir)
    away = folder.rename(folder.with_name("away"))
    with serving(data_dir) as http:
        backfill = repair_backfill.RepairBackfill(http.context.engine)
        worker = BackfillWorker(backfill, http.context.reloader)
        with in_background([repeatedly(worker.work)]):
            wait_until(lambda: worker.report == BackfillReport(total=9, done=6, waiting=3))
            away.rename(folder)
            wait_until(lambda: worker.report == BackfillReport(total=9, done=9, waiting=0))
        assert_finds_the_cat(http)


def test_a_killed_repair_resumes(library):
    with serving(library) as http:
        for seed in range(24):
            ok(upload(http, blotches(seed)))
    ruin(library)
    total = unknown(library)
    for statements in itertools.count(100, 50):  # Kill it ever later, until it dies in the repair.
        with Command("check", data_dir=library, dies=(statements, 1e-5)) as command:
            assert command.wait() == -signal.SIGALRM
        if unknown(library) < total:
            break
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
