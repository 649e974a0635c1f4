"""Tests that no route gives other bytes than those that were indexed."""

import csv
import io
import os
from zipfile import ZipFile

import pytest

from crosslens.api import files
from crosslens.curation.archive import zipped
from crosslens_index.catalogue.records import ImageItem
from tests.support.api import by_name, ok, refused, upload
from tests.support.library import video
from tests.support.photos import blotches, picture

pytestmark = pytest.mark.tiny


def write_with_stamp_of(path, status):
    path.write_bytes(b"secret ".ljust(status.st_size))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def exported(data):
    with ZipFile(io.BytesIO(data)) as archive:
        rows = csv.DictReader(io.StringIO(archive.read("photos.csv").decode("utf-8-sig")))
        return archive.namelist(), {row["name"]: row["error"] for row in rows}


@pytest.mark.parametrize("is_link", [True, False])
def test_a_file_that_has_changed_is_refused_everywhere(empty, scan, root, tmp_path, is_link):
    (root / "clip.mp4").write_bytes(video([picture("cat").resize((64, 48))], 1))
    scan()
    items = {item["name"]: item for item in ok(empty.get("/v1/images?videos=true"))["items"]}
    for name in "a.png", "clip.mp4":
        assert (
            empty.get(f"/v1/images/{items[name]['id']}/file").content == (root / name).read_bytes()
        )
        write_with_stamp_of((tmp_path if is_link else root) / name, (root / name).stat())
        if is_link:
            (root / name).unlink()
            (root / name).symlink_to(tmp_path / name)
        empty.context.reloader.current().thumbnails.delete(items[name]["sha256"])
    for _ in range(2):
        for name in "a.png", "clip.mp4":
            path = f"/v1/images/{items[name]['id']}"
            answers = [empty.get(f"{path}/{route}") for route in ("file", "preview", "thumbnail")]
            answers.append(empty.get(f"{path}/file", headers={"Range": "bytes=0-5"}))
            part = {"image_id": items[name]["id"], "box": "0,0,0.5,0.5"}
            answers.append(empty.post("/v1/search/image", data=part))
            assert all("has changed" in refused(answer, 404) for answer in answers)
        archive = empty.post("/v1/export", json={"filter": {"file.name": {"$ne": "x"}}}).content
        names, errors = exported(archive)
        assert (names, b"secret" in archive) == (["photos/b.png", "photos.csv"], False)
        assert "has changed" in errors["a.png"]
        assert scan().failed == 2  # A scan that has seen them doesn't vouch for them.


def test_a_file_that_is_replaced_just_after_its_check_is_not_sent(empty, scan, root, monkeypatch):
    def locate_and_replace(*arguments):
        checked = locate(*arguments)
        write_with_stamp_of(root / "new", checked.status)
        (root / "new").replace(checked.path)
        return checked

    scan()
    locate = files.locate_original
    monkeypatch.setattr(files, "locate_original", locate_and_replace)
    answer = empty.get(f"/v1/images/{by_name(empty)['a.png']['id']}/file")
    assert "changed" in refused(answer, 404)


def test_a_file_that_is_written_during_an_export_is_left_out(empty, scan, root):
    (root / "a.png").write_bytes(blotches(0).ljust(3 << 20))
    scan()
    with (collection := empty.context.reloader.current()).read() as reader:
        chunks = zipped(collection, [reader.get(ImageItem, name="a.png").pk])
    start = next(chunks)
    (root / "a.png").write_bytes(b"secret" * (1 << 20))
    names, errors = exported(archive := start + b"".join(chunks))
    assert (names, b"secret" in archive) == (["photos.csv"], False)
    assert "has changed" in errors["a.png"]


def test_a_damaged_upload_is_refused(empty):
    item = ok(upload(empty, blotches(0)))
    empty.context.reloader.current().keep_original(item["sha256"], io.BytesIO(blotches(1)))
    for route in "file", "preview":
        assert "damaged" in refused(empty.get(f"/v1/images/{item['id']}/{route}"), 404)
