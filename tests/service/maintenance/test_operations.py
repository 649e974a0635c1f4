import hashlib
import itertools
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from tests.support.api import (
    by_name,
    cli,
    cli_json,
    ids,
    listed,
    ok,
    search,
    search_image,
    serving,
    upload,
)
from tests.support.catalogues import sql
from tests.support.photos import blotches, photo, write_folder
from tests.support.processes import Service
from tests.support.servers import wait_until

pytestmark = pytest.mark.tiny


def original(folder, name):
    key = hashlib.sha256(photo(name)).hexdigest()
    return folder / "originals" / key[:2] / key


@contextmanager
def writing(http):
    """Keep adding images and deleting every other one. Yield the ids of those that remain."""
    stop, remaining = threading.Event(), set()

    def send(request):
        wait_until(
            lambda: (
                (response := request()).status_code not in (429, 503)
                and (response.raise_for_status())
            )
        )

    def write():
        for n in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            send(lambda n=n: upload(http, blotches(n), id=f"n{n}", caption=[f"Number {n}."]))
            remaining.add(f"n{n}")
            if n % 2:
                send(lambda n=n: http.delete(f"/v1/images/n{n}"))
                remaining.remove(f"n{n}")
            stop.wait(0.05)

    with ThreadPoolExecutor() as pool:
        run = pool.submit(write)
        try:
            wait_until(lambda: remaining or run.done())
            yield remaining
        finally:
            stop.set()
        run.result()


def test_a_backup_of_a_busy_service_restores_whole(library, tmp_path):
    with Service(data_dir=library) as service:
        where = {"metadata.price": {"$exists": True}}
        expected = search(service.http, "a red cup", filter=where)
        with writing(service.http):
            info = cli_json("backup", tmp_path / "backup", "--data-dir", library)
    shutil.rmtree(library)
    cli("restore", tmp_path / "backup", "--data-dir", library)
    assert cli_json("check", "--data-dir", library) == {"faults": [], "leftovers": 0}
    with serving(library) as http:
        assert len(listed(http)) == info["images"] > 6
        hits = search(http, "a red cup", filter=where)
        assert [(hit["id"], hit["score"]) for hit in hits] == [
            (hit["id"], pytest.approx(hit["score"], abs=1e-4)) for hit in expected
        ]
        assert http.get("/v1/images/cat/thumbnail").is_success


def test_a_restored_catalogue_reuses_no_key(http, library, tmp_path):
    http.delete("/v1/images/coins")
    cli("backup", tmp_path / "backup", "--data-dir", library)
    cli("restore", tmp_path / "backup", "--data-dir", tmp_path / "new")
    with serving(tmp_path / "new") as restored:
        ok(upload(restored, photo("cat"), id="late"))
    assert sql(tmp_path / "new", "SELECT pk FROM images WHERE id = 'late'") == [(7,)]


def test_neither_command_overwrites_and_a_damaged_backup_is_refused(library, tmp_path):
    backup, restore = tmp_path / "backup", ("restore", tmp_path / "backup", "--data-dir")
    cli("backup", backup, "--data-dir", library)
    assert "isn't empty" in cli("backup", backup, "--data-dir", library, status=1).output
    assert "never overwrites" in cli(*restore, library, status=1).output
    original(backup, "cat").write_bytes(b"rot")
    assert "1 uploads" in cli(*restore, tmp_path / "new", status=1).output
    assert sql(tmp_path / "new", "SELECT count(*) FROM images") == [(0,)]
    sql(backup, "DELETE FROM texts")
    assert "damaged" in cli(*restore, tmp_path / "new", status=1).output
    (backup / "backup.json").unlink()
    assert "isn't a finished backup" in cli(*restore, tmp_path / "new", status=1).output


def test_check_mends_vectors_and_filters_and_sets_strays_aside(library):
    with serving(library) as http:
        expected = ids(search(http, "a cat"))
    sql(
        library,
        "DELETE FROM representations WHERE sha256 IN (SELECT sha256 FROM images WHERE id = 'cat')",
    )
    sql(library, "DELETE FROM fields WHERE kind = 'images' AND item_pk = 3")
    (library / "originals/ab").mkdir(exist_ok=True)
    (library / "originals/ab/abc").write_bytes(b"a stray")
    for _ in range(2):
        report = cli_json("check", "--dry-run", "--data-dir", library, status=1)
        assert (len(report["faults"]), report["leftovers"]) == (4, 1)
    assert all(fault["mended"] for fault in cli_json("check", "--data-dir", library)["faults"])
    assert cli_json("check", "--data-dir", library) == {"faults": [], "leftovers": 0}
    assert (library / "unclaimed/ab/abc").read_bytes() == b"a stray"
    with serving(library) as http:
        assert ids(search(http, "a cat")) == expected and len(expected) == 6
        assert ids(search(http, "a cat", filter={"metadata.price": 2})) == ["coffee"]


def test_check_names_a_damaged_upload_and_uploading_it_again_mends_it(http, library, tmp_path):
    original(library, "cat").write_bytes(b"rot")
    assert "'cat'" in cli("check", "--data-dir", library, status=1).output
    assert "1 uploads" in cli("backup", tmp_path / "backup", "--data-dir", library, status=1).output
    ok(upload(http, photo("cat")))
    cli("check", "--data-dir", library)


def wait_for_model(http, name):
    wait_until(lambda: http.get("/v1/info").json().get("model", {}).get("name") == name)


def test_a_server_follows_a_reindex_to_a_model_of_another_design(http, library):
    assert cli_json("reindex", "--model", "scan", "--data-dir", library)["switched"]
    wait_for_model(http, "scan")
    assert search(http, "a red motorcycle")[0]["id"] == "motorcycle"
    assert cli_json("check", "--data-dir", library)["faults"] == []


def test_reindex_loses_no_write_and_the_server_follows(library, other_model):
    with Service(data_dir=library) as service:
        http = service.http
        with writing(http) as remaining:
            assert cli_json("reindex", "--model", other_model, "--data-dir", library)["switched"]
            wait_for_model(http, "other")
        assert {name for name in listed(http) if name.startswith("n")} == remaining
        assert set(ids(search_image(http, image_id="cat", k=100))) == set(listed(http))
    assert cli_json("check", "--data-dir", library)["faults"] == []
    assert len(sql(library, "SELECT DISTINCT fingerprint FROM representations")) == 2


def test_reindex_keeps_the_old_model_until_the_new_is_whole_and_resumes(tmp_path, other_model):
    folder, data = write_folder(tmp_path / "photos", ["coffee", "rocket"]), tmp_path / "data"
    reindex = "reindex", "--data-dir", data, "--model"
    cli("index", folder, "--data-dir", data)
    with serving(data) as http:
        ok(upload(http, photo("cat"), id="cat"))
        expected = ids(search(http, "a cat"))
    original(data, "cat").unlink()
    first = cli_json(*reindex, other_model, status=1)
    assert (first["encoded"], list(first["unreadable"])) == (6, ["cat"])
    hits = cli_json("search", "a cat", "--model", "default", "--data-dir", data)["results"]
    assert ids(hits) == expected and len(expected) == 3
    original(data, "cat").write_bytes(photo("cat"))
    assert cli_json(*reindex, other_model)["encoded"] == 1
    original(data, "cat").write_bytes(photo("coins"))
    assert cli_json(*reindex, "default", "--drop-unreadable")["switched"]
    assert len(cli_json("search", "a cat", "--data-dir", data)["results"]) == 2


def test_reindex_sets_aside_the_photos_whose_files_are_away_and_they_return_whole(
    tmp_path, other_model
):
    folder, data = write_folder(tmp_path / "photos", ["cat", "coffee"]), tmp_path / "data"
    cli("index", folder, "--data-dir", data)
    with serving(data) as http:
        ok(http.patch(f"/v1/images/{by_name(http)['cat.jpg']['id']}", json={"metadata": {"a": 1}}))
        before = listed(http)
    folder.rename(tmp_path / "unplugged")
    report = cli_json("reindex", "--data-dir", data, "--model", other_model, "--drop-unreadable")
    assert (report["switched"], set(report["waiting"])) == (True, set(before))
    (tmp_path / "unplugged").rename(folder)
    cli("index", folder, "--data-dir", data)
    with serving(data) as http:
        assert listed(http) == before
        assert search_image(http, photo("cat"))[0]["name"] == "cat.jpg"
    cli("check", "--data-dir", data)


def test_a_newer_format_is_refused(library):
    sql(library, "UPDATE alembic_version SET version_num = 'future'")
    assert "newer Crosslens" in cli("check", "--data-dir", library, status=1).output
