import os
import shutil
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest
from PIL import Image

from crosslens.folders.scan import FolderScan
from crosslens.folders.sources import open_source
from tests.support.api import (
    by_name,
    cli,
    cli_json,
    listed,
    metric,
    ok,
    search,
    search_image,
    upload,
)
from tests.support.photos import blotches, photo, saved, write_folder
from tests.support.processes import Service
from tests.support.servers import wait_until

pytestmark = pytest.mark.tiny


def test_a_scan_is_incremental(empty, scan, root):
    assert scan().added == 2
    before = by_name(empty)
    assert scan().unchanged == 2
    (root / "a.png").rename(root / "trip/renamed.png")
    (root / "trip/b.png").write_bytes(saved(Image.open(root / "trip/b.png").rotate(90), "PNG"))
    shutil.copy(root / "trip/b.png", root / "twin.png")
    report, after = scan(), by_name(empty)
    assert (report.renamed, report.updated, report.added, report.removed) == (1, 1, 1, 0)
    assert after["trip/renamed.png"]["id"] == before["a.png"]["id"]
    assert after["trip/b.png"]["id"] == before["trip/b.png"]["id"] != after["twin.png"]["id"]
    (root / "twin.png").unlink()
    assert scan().removed == 1
    assert [
        hit["name"]
        for hit in search(
            empty, "x", filter={"file.folder": "trip"}, sort="file.path", min_relevance=0
        )
    ] == ["trip/b.png", "trip/renamed.png"]


def test_an_interrupted_scan_resumes_and_prunes_nothing(empty, scan, root, monkeypatch):
    monkeypatch.setattr(empty.context.engine, "image_batch", 1)  # More could begin all at once.
    scan()
    (root / "a.png").unlink()
    for seed in range(10, 16):
        (root / f"{seed}.png").write_bytes(blotches(seed))

    class AfterTheFirstPhoto(threading.Event):
        """A stop that waited for a progress report could come after the last photo."""

        def is_set(self):
            return len(by_name(empty)) > 2

    scan(stop=AfterTheFirstPhoto())
    assert "a.png" in by_name(empty)
    assert 0 < scan().added < 6
    assert (len(by_name(empty)), metric(empty, "crosslens_encoded_total")) == (7, 8)


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse such names.")
def test_odd_names_and_links(empty, scan, root):
    names = [
        "LOUD.JPG",
        "写真 #1?.heic",
        os.fsdecode(b"caf\xe9.png"),
        "._a.png",
        ".hidden/c.png",
        "notes.txt",
    ]
    for name in names:
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_bytes(blotches(0))
    (root / "trip/loop").symlink_to(root)
    (root / "self.png").symlink_to(root / "self.png")
    os.mkfifo(root / "pipe.jpg")
    assert [failure.path for failure in scan().failures] == ["self.png"]
    images = by_name(empty)
    assert set(images) == {"a.png", "trip/b.png", "LOUD.JPG", "写真 #1?.heic", "caf\ufffd.png"}
    undecodable = images["caf\ufffd.png"]["id"]
    assert empty.get(f"/v1/images/{undecodable}/file").content == blotches(0)


def test_bad_files_are_named_shift_nothing_and_are_picked_up_once_whole(empty, scan, tmp_path):
    folder = write_folder(tmp_path / "captioned", ["cat", "coffee", "coins", "rocket"])
    (folder / "coffee.jpg").write_bytes(photo("coffee")[:20_000])
    (folder / "coins.jpg").unlink()
    report = scan(folder)
    assert ([failure.path for failure in report.failures], report.captions_without_photo) == (
        ["coffee.jpg"],
        2,
    )
    assert by_name(empty)["rocket.jpg"]["captions"][0]["text"] == "A rocket on its launch pad."
    (folder / "coffee.jpg").write_bytes(photo("coffee"))
    assert scan(folder).added == 1
    assert len(by_name(empty)["coffee.jpg"]["captions"]) == 2


def test_index_fails_if_a_file_does_and_still_adds_the_others(root, tmp_path):
    (root / "bad.jpg").write_bytes(b"no picture")
    report = cli_json("index", root, "--data-dir", tmp_path / "data", status=1)
    assert (report["added"], report["failed"]) == (2, 1)


def test_an_error_of_the_gpu_fails_one_file_until_the_next_scan(empty, root, monkeypatch):
    context, collection = empty.context, empty.context.reloader.current()
    encode, errors = context.engine.encode_view, [RuntimeError("CUDA error: launch failure\nmore")]

    def fail_once(*arguments):
        with suppress(IndexError):
            raise errors.pop()
        return encode(*arguments)

    monkeypatch.setattr(context.engine, "encode_view", fail_once)
    scan, source = FolderScan(context.engine, context.settings), open_source(collection, root)
    report = scan.run(collection, source)
    assert (report.added, ["launch failure." in f.error for f in report.failures]) == (1, [True])
    assert scan.run(collection, source).added == 1


def test_a_gpus_large_batch_decodes_few_files_at_once(empty, scan, root, monkeypatch):
    engine, active, counts = empty.context.engine, [], []
    decode = engine.decode

    def slowly(*arguments):
        active.append(None)
        counts.append(len(active))
        time.sleep(0.02)
        active.pop()
        return decode(*arguments)

    monkeypatch.setattr(engine, "image_batch", 32)
    monkeypatch.setattr(engine, "decode", slowly)
    for number in range(16):
        (root / f"{number}.png").write_bytes(blotches(0))
    assert scan().added == 18
    assert max(counts) <= 8


def test_an_unreadable_file_or_folder_loses_nothing(empty, scan, root):
    scan()
    (root / "c.png").symlink_to("/proc/self/mem" if Path("/proc").exists() else root / "absent")
    shutil.rmtree(root / "trip")
    (root / "trip").symlink_to(root / "unplugged")
    report = scan()
    assert (sorted(f.path for f in report.failures), report.not_seen) == (["c.png", "trip"], 1)
    assert set(by_name(empty)) == {"a.png", "trip/b.png"}


def test_an_unmounted_folder_never_empties_the_index(empty, scan, root, tmp_path):
    scan()
    root.rename(tmp_path / "away")
    assert "does not exist" in cli("index", root, "--data-dir", tmp_path / "data", status=2).output
    root.mkdir()
    assert (scan().not_seen, len(by_name(empty))) == (2, 2)
    assert scan(prune_empty=True).removed == 2


def test_a_moved_folder_keeps_its_ids_and_a_scan_prunes_only_its_own_source(
    empty, scan, root, tmp_path
):
    scan()
    scan(write_folder(tmp_path / "other", ["cat"], captions=False))
    before = listed(empty)
    assert scan(root.rename(tmp_path / "moved")).unchanged == 2
    assert listed(empty) == before
    assert empty.get(f"/v1/images/{by_name(empty)['a.png']['id']}/file").content == blotches(0)


def test_an_image_deleted_through_the_api_stays_deleted(empty, scan, root):
    scan()
    empty.delete(f"/v1/images/{by_name(empty)['a.png']['id']}")
    scan()
    (root / "a.png").rename(root / "moved.png")
    scan()
    assert set(by_name(empty)) == {"trip/b.png"}


def test_an_upload_outlives_a_folder_file_with_the_same_bytes(empty, scan, root):
    scan()
    item = ok(upload(empty, blotches(0)))
    (root / "a.png").unlink()
    scan()
    assert empty.get(f"/v1/images/{item['id']}/file").content == blotches(0)


def test_serve_picks_up_new_files_beside_the_index_command(root, tmp_path):
    with Service(root, data_dir=tmp_path / "data", watch_seconds=0.2) as service:
        assert cli_json("index", root, "--data-dir", tmp_path / "data")["total"] == 2
        (root / "cat.jpg").write_bytes(photo("cat"))
        wait_until(lambda: len(listed(service.http)) == 3)
        assert search_image(service.http, photo("cat"))[0]["name"] == "cat.jpg"
