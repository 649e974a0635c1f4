"""Tests what happens when disks are unplugged, and files are moved and renumbered."""

import shutil
import threading

import pytest

from crosslens.folders.sources import open_source
from crosslens_models.encodings import ImageEncoding
from tests.support.api import (
    by_name,
    cli,
    cli_json,
    counts,
    listed,
    ok,
    refused,
    search,
    search_image,
)
from tests.support.disks import Disks
from tests.support.photos import blotches
from tests.support.processes import Service
from tests.support.servers import wait_until

pytestmark = pytest.mark.tiny


def user_data(http):
    """Return each photo's id, metadata and captions, by its hash."""
    return {
        item["sha256"]: (item["id"], item["metadata"], item["captions"])
        for item in listed(http).values()
    }


@pytest.fixture
def before(empty, scan):
    scan()
    for name, item in by_name(empty).items():
        change = {"metadata": {"was": name}, "captions": [name]}
        ok(empty.patch(f"/v1/images/{item['id']}", json=change))
    return user_data(empty)


@pytest.fixture
def data(tmp_path):
    return "--data-dir", tmp_path / "data"


def sources(http):
    items = ok(http.get("/v1/sources"))["items"]
    return {item["name"]: (item["state"], item["images"], item["missing"]) for item in items}


def test_a_bare_mount_point_is_offline_and_check_says_so(empty, scan, root, before, data):
    away = root.rename(root.with_name("away"))
    assert sources(empty) == {"photos": ("offline", 2, 0)}
    root.mkdir()
    for name in ("Thumbs.db", ".DS_Store"):
        (root / name).write_bytes(b"x")
    assert (scan().not_seen, user_data(empty)) == (2, before)
    assert sources(empty) == {"photos": ("offline", 2, 0)}
    assert "2 photos of the source 'photos'" in cli("check", *data, status=1).output
    shutil.rmtree(root)
    away.rename(root)
    assert (scan().count_changes(), sources(empty)) == (0, {"photos": ("online", 2, 0)})
    cli("check", *data)


def test_a_scan_that_is_stopped_has_moved_a_photo_before_it_adds_its_copies(empty, scan, root):
    scan()
    known, stop = by_name(empty)["a.png"]["id"], threading.Event()
    for number in range(20):
        shutil.copy(root / "a.png", root / f"{number}.png")
    (root / "a.png").rename(root / "trip/a.png")
    scan(stop=stop, on_progress=lambda _: stop.set())
    assert by_name(empty).keys() == {"trip/a.png", "trip/b.png"}
    assert by_name(empty)["trip/a.png"]["id"] == known


def test_another_folder_in_the_same_place_takes_no_id(empty, scan, root, before):
    empty.context.settings.missing_days = 0
    away = root.rename(root.with_name("away"))
    (root / "trip").mkdir(parents=True)
    for seed, name in enumerate(["a.png", "trip/b.png", "other.png"], 5):
        (root / name).write_bytes(blotches(seed))
    report = scan()
    assert (report.added, report.removed, report.updated) == (3, 2, 0)
    assert [item["metadata"] for item in listed(empty).values()] == [{}, {}, {}]
    scan()
    shutil.rmtree(root)
    away.rename(root)
    assert (scan().returned, user_data(empty)) == (2, before)


def test_a_missing_photo_is_out_of_sight_and_returns_whole(empty, scan, root, before, data):
    name = by_name(empty)["trip/b.png"]["id"]
    away = (root / "trip").rename(root.with_name("away"))
    assert "1 files" in cli("check", *data, status=1).output
    assert scan().removed == 1
    assert counts(empty) == {"images": 1, "texts": 1}
    assert [len(search(empty, "x", target=kind)) for kind in ("images", "texts")] == [1, 1]
    assert "missing" in refused(empty.get(f"/v1/images/{name}"), 404)
    assert cli_json("sources", "show", "photos", *data)["missing"][0]["id"] == name
    cli("check", *data)
    away.rename(root / "renamed")
    assert (scan().returned, user_data(empty)) == (1, before)
    assert empty.get(f"/v1/images/{name}/thumbnail").is_success


def test_a_missing_photo_is_in_a_backup(empty, scan, root, before, data, tmp_path):
    away = (root / "trip").rename(tmp_path / "away")
    scan()
    cli("backup", tmp_path / "backup", *data)
    cli("restore", tmp_path / "backup", *(new := ("--data-dir", tmp_path / "new")))
    (root / "new.png").write_bytes(blotches(9))
    assert cli_json("index", root, *new)["added"] == 1
    away.rename(root / "trip")
    assert cli_json("index", root, *new)["returned"] == 1
    assert len(cli_json("search", "x", *new)["results"]) == 3


@pytest.mark.parametrize("how", ["removed", "excluded", "forgotten"])
def test_only_vectors_expire_and_the_photo_comes_back_whole(empty, scan, root, before, data, how):
    collection, item = empty.context.reloader.current(), by_name(empty)["trip/b.png"]
    (root / "trip/deleted.png").write_bytes(blotches(2))
    scan()
    empty.delete(f"/v1/images/{by_name(empty)['trip/deleted.png']['id']}")
    (other := root.with_name("other")).mkdir()
    if how == "removed":
        (root / "trip").rename(root.with_name("away"))
    elif how == "excluded":
        (root / ".crosslensignore").write_text("trip/\n")
    else:
        empty.delete("/v1/sources/photos")
    empty.context.settings.missing_days = 0
    for _ in range(2):
        scan(other if how == "forgotten" else root)
    assert collection.encodings(ImageEncoding, [item["sha256"]]) == {}
    assert collection.read_thumbnail(item["sha256"]) is None
    cli("check", "--dry-run", *data)
    (root / ".crosslensignore").unlink(missing_ok=True)
    if how == "removed":
        root.with_name("away").rename(root / "trip")
    assert (scan().added, user_data(empty)) == (0, before)
    assert search_image(empty, blotches(1))[0]["id"] == item["id"]


def test_what_is_kept_of_missing_photos_can_be_deleted_for_good(empty, scan, root, before, data):
    collection, item = empty.context.reloader.current(), by_name(empty)["trip/b.png"]
    away = (root / "trip").rename(root.with_name("away"))
    scan()
    purge = "sources", "purge", "--yes"
    assert "isn't among" in cli(*purge, "photos", "a.png", *data, status=1).output
    cli("sources", "purge", "photos", *data, status=1)  # It asks first.
    assert cli_json(*purge, "photos", "trip/b.png", *data) == {"purged": 1}
    assert "no image" in refused(empty.get(f"/v1/images/{item['id']}"), 404)
    assert collection.read_thumbnail(item["sha256"]) is None
    empty.delete("/v1/sources/photos")
    (row,) = cli_json("sources", "show", "--forgotten", *data)["missing"]
    assert row["path"] == "a.png"
    assert cli_json(*purge, "--forgotten", *data) == {"purged": 1}
    away.rename(root / "trip")
    assert scan().added == 2
    assert [item["metadata"] for item in listed(empty).values()] == [{}, {}]


def test_a_forgotten_photo_that_is_deleted_stays_deleted(empty, scan, before):
    name = by_name(empty)["a.png"]["id"]
    empty.delete("/v1/sources/photos")
    assert empty.delete(f"/v1/images/{name}").is_success
    scan()
    assert by_name(empty).keys() == {"trip/b.png"}


@pytest.mark.parametrize("album", ["trip", "."])
def test_an_emptied_album_is_just_empty(empty, scan, root, before, album):
    held = {path: path.read_bytes() for path in (root / album).rglob("*.png")}
    for path in held:
        path.unlink()
    report = scan()
    assert (report.removed, report.not_seen, len(listed(empty))) == (len(held), 0, 2 - len(held))
    for path, content in held.items():
        path.write_bytes(content)
    assert (scan().returned, user_data(empty)) == (len(held), before)


@pytest.mark.parametrize("is_bare", [True, False])
def test_a_disk_inside_a_source_is_offline_while_it_is_away(
    empty, scan, root, before, monkeypatch, is_bare
):
    Disks(monkeypatch).make(root / "trip")
    stop = threading.Event()
    stop.set()
    scan(stop=stop)  # Even a scan that is cut short has seen the disk.
    away = (root / "trip").rename(root.with_name("away"))
    if is_bare:
        (root / "trip").mkdir()
    for _ in range(2):
        assert (scan().not_seen, user_data(empty)) == (1, before)
    assert sources(empty) == {"photos": ("partly_offline", 2, 0)}
    assert (scan(prune_empty=True).removed, scan().not_seen) == (1, 0)
    away.replace(root / "trip")
    assert (scan().returned, user_data(empty)) == (1, before)
    (root / "trip/b.png").unlink()  # The disk is there, so the photo was deleted.
    assert scan().removed == 1


def test_a_link_to_a_disk_can_be_removed(empty, scan, root, monkeypatch):
    Disks(monkeypatch).make(disk := root.with_name("disk"))
    (disk / "c.png").write_bytes(blotches(2))
    (root / "link").symlink_to(disk)
    assert scan().added == 3
    (root / "link").unlink()
    assert scan().removed == 1


@pytest.mark.parametrize("is_old_one_first", [True, False])
def test_a_photo_moves_to_another_source(empty, scan, root, before, is_old_one_first):
    (other := root.with_name("other")).mkdir()
    (root / "a.png").rename(other / "z.png")
    for folder in (root, other) if is_old_one_first else (other, root):
        scan(folder)
    assert (user_data(empty), by_name(empty)["z.png"]["file"]["source"]) == (before, "other")


def test_swapped_files_keep_their_ids_and_metadata(empty, scan, root, before):
    for old, new in (("a.png", "held"), ("trip/b.png", "a.png"), ("held", "trip/b.png")):
        (root / old).rename(root / new)
    assert (scan().renamed, user_data(empty)) == (2, before)
    assert by_name(empty)["a.png"]["metadata"] == {"was": "trip/b.png"}


def test_a_partial_copy_does_not_take_over_an_unplugged_source(empty, scan, root):
    (root / "c.png").write_bytes(blotches(2))
    scan()
    before = listed(empty)
    copy = shutil.copytree(root, root.with_name("copy"), ignore=lambda *_: ["c.png"])
    root.rename(root.with_name("away"))
    assert scan(copy).added == 2
    assert before.items() <= listed(empty).items()


def test_a_deletion_hides_no_new_photo_and_can_be_undone(empty, scan, root, before, data):
    for item in listed(empty):
        empty.delete(f"/v1/images/{item}")
    (root / "a.png").write_bytes(blotches(7))
    assert (scan().added, set(by_name(empty))) == (1, {"a.png"})
    assert cli_json("sources", *data, "show", "photos")["deleted"] == ["trip/b.png"]
    assert "isn't among" in cli("sources", "undelete", "photos", "x", *data, status=1).output
    cli("sources", "undelete", "photos", "trip/b.png", *data)
    assert (scan().added, set(by_name(empty))) == (1, {"a.png", "trip/b.png"})


def test_forgetting_a_source_is_undone_by_indexing_it(empty, scan, root, before, data):
    assert "online" in cli("sources", *data).output
    assert empty.delete("/v1/sources/photos").status_code == 204
    assert (sources(empty), listed(empty)) == ({}, {})
    refused(empty.delete("/v1/sources/photos"), 404)
    assert (scan().returned, user_data(empty)) == (2, before)
    assert cli_json("sources", "forget", "photos", *data) == {"removed": 2}


def test_a_missing_copy_doesnt_take_a_deleted_file_of_a_forgotten_source(empty, scan, root):
    shutil.copy(root / "a.png", root / "copy.png")
    scan()
    assert empty.delete(f"/v1/images/{by_name(empty)['a.png']['id']}").status_code == 204
    (root / "copy.png").unlink()
    assert empty.delete("/v1/sources/photos").status_code == 204
    scan()
    assert set(by_name(empty)) == {"trip/b.png"}


def test_a_copy_elsewhere_doesnt_take_a_forgotten_sources_tombstone(empty, scan, root, tmp_path):
    scan()
    assert empty.delete(f"/v1/images/{by_name(empty)['a.png']['id']}").status_code == 204
    assert empty.delete("/v1/sources/photos").status_code == 204
    open_source(empty.context.reloader.current(), root)
    (other := tmp_path / "other").mkdir()
    shutil.copy2(root / "a.png", other / "copy.png")
    scan(other)
    scan()
    assert set(by_name(empty)) == {"copy.png", "trip/b.png"}


WHOLE = "image\tcaption\na.png\tThe first picture\ntrip/b.png\tThe second picture\n"


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("", 1),
        ("image\tcaption\n", 1),
        (WHOLE[:-8], 3),
        (WHOLE[:30], 2),
        (WHOLE.replace("b.png\t", "b.png "), 3),
        ('{"image": "a.png", "caption": null}\n', 1),
        ('{"image": "a.png", "caption": "The first picture"}\n{"image": "tr', 2),
    ],
)
def test_a_bad_caption_file_deletes_nothing_and_stops_nothing(empty, scan, root, content, line):
    (root / "captions.tsv").write_text(WHOLE)
    scan()
    before = listed(empty, "texts")
    (root / "captions.tsv").write_text(content)
    (root / "new.png").write_bytes(blotches(5))
    report = scan()
    assert (report.added, listed(empty, "texts")) == (1, before)
    assert [f"captions.tsv, line {line}:" in warning for warning in report.warnings] == [True]
    (root / "captions.tsv").write_text("image\tcaption\na.png\tAnother\n")
    assert scan().warnings == []
    assert [text["text"] for text in listed(empty, "texts").values()] == ["Another"]


def test_an_offline_photos_caption_passes_to_no_namesake(empty, scan, root):
    (root / "captions.tsv").write_text("trip/b.png\tOn the trip\n")
    (root / "b.png").write_bytes(blotches(5))
    scan()
    shutil.rmtree(root / "trip")
    for _ in range(2):
        assert scan().captions_without_photo == 1
    assert by_name(empty)["b.png"]["captions"] == []


def test_a_server_notices_changes_in_every_source(root, data):
    (other := root.with_name("other")).mkdir()
    cli("index", other, *data)
    # Its full scans are an hour apart, so only a file event can reveal a change.
    with Service(root, data_dir=data[1], watch_seconds=3600) as service:
        http = service.http
        service.wait_for_folder()
        wait_until(lambda: all(item["scanned"] for item in ok(http.get("/v1/sources"))["items"]))
        (root / "trip/c.png").write_bytes(blotches(2))
        (other / "deep/er").mkdir(parents=True)
        (other / "deep/er/d.png").write_bytes(blotches(3))
        wait_until(lambda: len(listed(http)) == 4)
        (other / "deep/er/e.png").write_bytes(blotches(4))
        wait_until(lambda: sources(http) == {"other": ("online", 2, 0), "photos": ("online", 3, 0)})
