"""A server moves data up from an earlier edition of a shipped bundle, and loses nothing."""

import json
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial

import pytest
from safetensors.numpy import load_file, save_file

from crosslens.collection import editions, reloader
from crosslens.collection.storage import Storage
from crosslens.collection.stored_bundle import REINDEX_LOCK
from crosslens.maintenance import upgrade, workers
from crosslens.maintenance.upgrade import UpgradeReport, UpgradeWorker
from crosslens.settings import Settings
from crosslens_models import bundle_files
from crosslens_models.bundle_files import read_files
from tests.support import processes
from tests.support.api import (
    by_name,
    cli,
    cli_json,
    listed,
    metric,
    ok,
    search,
    search_image,
    serving,
    upload,
    within,
)
from tests.support.catalogues import sql
from tests.support.library import video
from tests.support.photos import blotches, collage, photo, picture, write_folder
from tests.support.processes import Command, Service
from tests.support.servers import wait_until

pytestmark = pytest.mark.tiny
HEALTHY = {"faults": [], "leftovers": 0}


def run_knowing(known_editions, *arguments):
    editions.EDITIONS.update(known_editions)
    processes._run(*arguments)


@pytest.fixture
def earlier(tmp_path, monkeypatch):
    """Make the present `default` an edition, here and in new processes, and give a copy of it."""
    monkeypatch.setitem(editions.EDITIONS, editions.edition_hash(read_files("default")), "default")
    monkeypatch.setattr(processes, "_run", partial(run_knowing, editions.EDITIONS))
    return shutil.copytree(bundle_files.find_bundle("default"), tmp_path / "earlier")


@pytest.fixture
def release(earlier, tmp_path, monkeypatch):
    """Give a function that ships a new `default`, in which the named parts have new weights."""

    def ship(parts=("image_encoder", "text_encoder")):
        folder = shutil.copytree(earlier, tmp_path / "shipped/default")
        weights = load_file(folder / "model.safetensors")
        for name, array in weights.items():
            if name.startswith(parts) and array.dtype.kind == "f":
                weights[name] = array.copy()
                weights[name] *= 2
        save_file(weights, folder / "model.safetensors")
        (folder.parent / "fine").symlink_to(bundle_files.find_bundle("fine"))
        monkeypatch.setattr(bundle_files, "BUILT_IN", folder.parent)

    return ship


def worker_of(http):
    return UpgradeWorker(http.context.reloader, http.context.engine, http.context.settings)


def step(worker, times=1):
    for _ in range(times):
        worker.work(threading.Event())
    return worker.report


def info(http):
    return http.get("/v1/info").json()


def has_moved(data_dir):
    return sql(data_dir, "SELECT bundle FROM state") == [
        (editions.bundle_hash(read_files("default")),)
    ]


def count_models(data_dir):
    return len(sql(data_dir, "SELECT DISTINCT fingerprint FROM representations")) / 2


def test_a_server_waits_for_an_unplugged_disk_and_moves_up_once_it_is_back(
    library, release, tmp_path
):
    folder = write_folder(tmp_path / "photos", ["rocket"])
    (folder / "clip.mp4").write_bytes(video([picture("coins"), picture("cat")], 2))
    (folder / "long.jpg").write_bytes(collage("cat", "coins", "coffee", "rocket"))
    cli("index", folder, "--data-dir", library)
    folder.rename(tmp_path / "unplugged")
    release()

    def everything():
        routes = "images?videos=true", "texts", "duplicates"
        return [ok(http.get(f"/v1/{route}")) for route in routes]

    with Service(data_dir=library, model="default") as service:
        http = service.http
        wait_until(lambda: info(http)["upgrade"]["reason"])
        old = info(http)
        report = old["upgrade"]
        # The folder's rocket has the bytes of an upload, so it needs no file.
        assert (report["waiting"], report["total"] - report["done"]) == (2, 2)
        assert "Is its folder mounted?" in report["reason"] and report["reason"] in service.log
        assert "long.jpg" in [hit["name"] for hit in search(http, "a cat")]
        ok(upload(http, blotches(1), id="meanwhile", caption=["It came meanwhile."]))
        before = everything()

        service.stop(signal.SIGKILL)
        service.start()
        wait_until(lambda: info(http)["upgrade"]["reason"])
        assert metric(http, "crosslens_encoded_total", kind="image") <= 1
        (tmp_path / "unplugged").rename(folder)
        wait_until(lambda: info(http).get("upgrade", "changing") is None)
        assert info(http)["model"]["fingerprints"]["image"] != old["model"]["fingerprints"]["image"]
        assert everything() == before
        assert search_image(http, blotches(1))[0]["id"] == "meanwhile"
        wait_until(lambda: count_models(library) == 1)
        assert service.stop() == 0 and "Traceback" not in service.log
    assert has_moved(library) and cli_json("check", "--data-dir", library) == HEALTHY


@pytest.mark.parametrize("parts", [("text_encoder",), ("image_encoder", "text_encoder")])
def test_photos_are_read_only_for_a_new_image_encoder_and_a_missing_one_returns(
    release, tmp_path, parts
):
    folder, data = write_folder(tmp_path / "photos", ["cat", "coffee"]), tmp_path / "data"
    cli("index", folder, "--data-dir", data)
    with serving(data) as http:
        before = listed(http)
    (folder / "cat.jpg").rename(tmp_path / "cat.jpg")
    cli("index", folder, "--data-dir", data)
    release(parts)
    needs_photos = "image_encoder" in parts
    away = folder if needs_photos else folder.rename(tmp_path / "unplugged")
    with serving(data) as http:
        assert step(worker_of(http), 2) is None and has_moved(data)
        assert metric(http, "crosslens_encoded_total", kind="image") == needs_photos
        away.rename(folder)
        (tmp_path / "cat.jpg").rename(folder / "cat.jpg")
        assert cli_json("index", folder, "--data-dir", data)["returned"] == 1
        assert listed(http) == before
        assert search_image(http, photo("cat"))[0]["id"] == by_name(http)["cat.jpg"]["id"]
    assert cli_json("check", "--data-dir", data) == HEALTHY


def is_due(data_dir, **settings):
    with serving(data_dir, **settings) as http:
        return worker_of(http).report is not None


def test_an_edition_that_was_chosen_by_path_stays_until_it_is_named(
    library, earlier, release, tmp_path
):
    assert not is_due(library)  # It is still the current one.
    assert not is_due(library, model=str(earlier))
    release()
    cli("backup", tmp_path / "backup", "--data-dir", library)
    cli("restore", tmp_path / "backup", "--data-dir", restored := tmp_path / "restored")
    assert not is_due(restored)
    assert is_due(restored, model="default") and is_due(restored)
    assert not is_due(restored, upgrade_model=False)
    cli("reindex", "--model", earlier, "--data-dir", restored)
    assert not is_due(restored)


def test_a_bundle_that_differs_from_an_edition_stays(library, earlier, release):
    config = json.loads((earlier / "config.json").read_text()) | {"relevance": {}}
    (earlier / "config.json").write_text(json.dumps(config))
    cli("reindex", "--model", earlier, "--data-dir", library)
    release()
    assert not is_due(library)


def test_an_edition_is_known_with_the_line_endings_of_windows(earlier, release):
    release()
    files = read_files(earlier)
    files["config.json"] = files["config.json"].replace(b"\n", b"\r\n")
    assert editions.superseded_by(files) == "default"


def test_a_command_tells_of_the_new_edition_and_moves_nothing(library, release, caplog):
    release()
    state = sql(library, "SELECT * FROM state")
    assert cli_json("search", "a cat", "--model", "default", "--data-dir", library)["results"]
    assert "crosslens reindex --model default" in caplog.text
    assert sql(library, "SELECT * FROM state") == state


def test_a_damaged_copy_of_an_earlier_edition_has_a_remedy(library, release):
    release()
    sql(library, "DELETE FROM bundle_files WHERE name = 'config.json'")
    assert "reindex --model default" in cli("check", "--data-dir", library, status=1).output
    cli("reindex", "--model", "default", "--data-dir", library)
    assert cli_json("check", "--data-dir", library) == HEALTHY


def test_what_holds_the_move_up_is_named_and_it_rests_and_deletes_nothing(
    library, release, monkeypatch, caplog
):
    release()
    with serving(library) as http:
        with monkeypatch.context() as patch:
            patch.setattr(upgrade, "_RESERVED_BYTES", 2**62)
            assert "disk is nearly full" in step(worker_of(http)).reason
        assert count_models(library) == 1

        ok(http.post("/v1/texts", json={"id": "note", "text": "Whole"}))
        sql(library, "UPDATE texts SET text = 'Hole' WHERE id = 'note'")
        original = next(library.glob(f"originals/*/{listed(http)['cat']['sha256']}"))
        original.unlink()
        before, worker = listed(http), worker_of(http)
        report = step(worker)
        assert (report.waiting, report.total - report.done) == (2, 2)
        assert "'cat.jpg' is missing" in report.reason and not worker.is_under_way()

        original.write_bytes(photo("cat"))
        revision = info(http)["revision"]
        assert step(worker, 3) == report and info(http)["revision"] == revision
        assert caplog.text.count(report.reason) == 1
        assert "'note' is damaged" in step(worker_of(http)).reason
        ok(http.post("/v1/texts", json={"id": "note", "text": "Whole again"}))
        assert step(worker_of(http)) is None and listed(http) == before


def test_it_stops_at_once_and_each_part_resumes(library, release):
    release()
    with serving(library) as http:
        stop, worker = threading.Event(), worker_of(http)
        engine, encode_view = http.context.engine, http.context.engine.encode_view
        engine.encode_view = lambda *arguments: (encode_view(*arguments), stop.set())[0]
        engine.image_batch = 1  # Two pictures are then under way at a time.
        worker.work(stop)
        assert metric(http, "crosslens_encoded_total", kind="image") in (1, 2)
        assert worker.report.reason is None and not has_moved(library)
    with serving(library) as http:
        assert step(worker_of(http)) is None and count_models(library) == 2
    with serving(library) as http:
        step(worker_of(http))
        assert count_models(library) == 1


def test_it_gives_way_to_a_reindex_by_command(library, earlier, release):
    release()
    with serving(library) as http, Storage(Settings(data_dir=library)) as storage:
        total = sum(info(http)["counts"].values())
        with storage.lock(REINDEX_LOCK):
            assert step(worker_of(http)) == UpgradeReport("default", total)
        # The edition is pinned while a pass is under way.
        worker = worker_of(http)
        worker._must_wait = lambda: not cli("reindex", "--model", earlier, "--data-dir", library)
        step(worker)
        assert not has_moved(library)
        wait_until(lambda: worker.report is None)


def test_closed_collections_move_up_too(tmp_path, release):
    with serving(tmp_path / "data") as http:
        for seed, name in enumerate("ab"):
            ok(http.put(f"/v1/collections/{name}"))
            ok(upload(within(http, name), blotches(seed), id=name))
    release()
    new = [(editions.bundle_hash(read_files("default")),)]
    with serving(tmp_path / "data", workers.of_a_server) as http:
        wait_until(
            lambda: sql(tmp_path / "data", "SELECT DISTINCT bundle FROM shared_bundles") == new
        )
        assert search_image(within(http, "b"), blotches(1))[0]["id"] == "b"
    for folder in (tmp_path / "data/collections").iterdir():
        assert has_moved(folder) and len(sql(folder, "SELECT 1 FROM representations")) == 1


def test_a_request_waits_for_the_new_edition_to_load(library, release, monkeypatch):
    release()
    with serving(library) as http, ThreadPoolExecutor() as pool:
        old, answers, warm_up = info(http)["model"], [], reloader.warm_up

        def warm_up_under_a_request(*arguments, **options):
            answers.append(pool.submit(http.get, "/v1/info"))
            wait(answers, timeout=0.3)
            warm_up(*arguments, **options)

        monkeypatch.setattr(reloader, "warm_up", warm_up_under_a_request)
        monkeypatch.setattr("crosslens.api.context._WAIT_FOR_RELOAD_SECONDS", 90)
        step(worker_of(http))
        assert ok(answers[0].result())["model"]["fingerprints"] != old["fingerprints"]


def test_in_a_cluster_one_process_moves_up_and_the_others_follow(
    library, release, postgresql, tmp_path
):
    (tmp_path / "files").mkdir()
    shared = {"database_url": postgresql.new_database(), "files_url": str(tmp_path / "files")}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in shared.items()]
    cli("backup", tmp_path / "backup", "--data-dir", library)
    cli("restore", tmp_path / "backup", "--data-dir", tmp_path / "node", *flags)
    release()
    with serving(tmp_path / "node", **shared) as http:
        before, replica = listed(http), worker_of(http)
        with http.context.reloader.current().lock(REINDEX_LOCK):
            assert step(replica).done == 0 < replica.report.total
        with Command("worker", data_dir=tmp_path / "worker", **shared) as command:
            wait_until(lambda: replica.report is None)
            wait_until(lambda: "has moved up" in command.log)
        assert listed(http) == before and search_image(http, photo("cat"))[0]["id"] == "cat"
        assert metric(http, "crosslens_encoded_total", kind="text") <= 1
