import csv
import io
from zipfile import ZipFile

import pytest

from tests.support.api import cli, ok, refused, serving, upload
from tests.support.library import dng
from tests.support.photos import blotches, photo, picture, write_folder

pytestmark = pytest.mark.tiny


def exported(http, where):
    response = http.post("/v1/export", json={"filter": where})
    assert response.is_success, response.text
    with ZipFile(io.BytesIO(response.content)) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    return files, list(csv.DictReader(io.StringIO(files.pop("photos.csv").decode("utf-8-sig"))))


def test_an_archive_has_the_originals_and_what_is_known_of_them(http):
    files, (row,) = exported(http, {"metadata.price": 1})
    assert files == {"photos/cat.jpg": photo("cat")}
    assert (row["id"], row["image"]) == ("cat", "photos/cat.jpg")
    assert "A tabby cat with green eyes." in row["captions"]


def test_no_name_collides_leaves_the_folder_or_is_a_formula(empty):
    names = ["a.png", "A.PNG", "..\\..\\a.png", "=1+1.png", "run.exe", "x" * 200 + ".png"]
    for seed, name in enumerate(names):
        ok(upload(empty, blotches(seed), name))
    files, rows = exported(empty, {})
    assert sorted(files.values()) == sorted(map(blotches, range(len(names))))
    assert len({name.lower() for name in files}) == len(names)
    for name in files:
        assert name.count("/") == 1 and "\\" not in name and len(name) < 100
        assert name.lower().endswith(".png")
    assert not any(row["name"].startswith("=") for row in rows)


def test_a_companion_comes_along_and_a_lost_file_is_named(tmp_path):
    folder = write_folder(tmp_path / "photos", ["cat", "rocket"], captions=False)
    (folder / "IMG_20150614_103000.jpg").write_bytes(photo("coffee"))
    (folder / "IMG_20150614_103000.dng").write_bytes(dng(picture("coffee"), picture("coffee")))
    cli("index", folder, "--data-dir", tmp_path / "data")
    (folder / "rocket.jpg").unlink()
    with serving(tmp_path / "data", max_results=3) as http:
        files, rows = exported(http, {"file.type": "image/jpeg"})
        assert "4 images pass" in refused(http.post("/v1/export", json={"filter": {}}), 413)
    assert {name[-7:] for name in files} == {"cat.jpg", "000.jpg", "000.dng"}
    assert [row["name"] for row in rows if row["error"]] == ["rocket.jpg"]
