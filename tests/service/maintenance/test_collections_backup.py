"""Backups, checks and reindexing cover every collection."""

import json
import shutil

import pytest

from tests.support.api import cli, cli_json, ids, listed, ok, search_image, serving, upload, within
from tests.support.catalogues import sql
from tests.support.photos import blotches
from tests.support.servers import wait_until

pytestmark = pytest.mark.tiny
NAMES = "default", "a", "b"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Give a folder with `data` and its `backup`. Each collection has an image of its name."""
    folder = tmp_path_factory.mktemp("made")
    with serving(folder / "data") as http:
        for seed, name in enumerate(NAMES):
            ok(http.put(f"/v1/collections/{name}", json={"keyword_fields": [f"metadata.{name}"]}))
            ok(upload(within(http, name), blotches(seed), id=name))
        assert "in 3 collections" in cli("backup", folder / "backup", *at(folder / "data")).stdout
    return folder


@pytest.fixture
def data(made, tmp_path):
    return shutil.copytree(made / "data", tmp_path / "data")


def at(data):
    return "--data-dir", data


def folder_of(data, name):
    ((place,),) = sql(data, f"SELECT place FROM collections WHERE name = '{name}'")
    return data / "collections" / place


def contents(data):
    with serving(data) as http:
        names = [item["name"] for item in ok(http.get("/v1/collections"))["items"]]
        return {name: list(listed(within(http, name))) for name in names}


def test_a_plain_backup_restores_every_collection(made, tmp_path):
    assert json.loads((made / "backup/backup.json").read_text())["format"] == 2
    assert len(list((made / "backup/bundles").iterdir())) == 1
    cli("restore", made / "backup", *at(new := tmp_path / "new"))
    query = "SELECT id, name, created FROM collections ORDER BY name"
    assert sql(new, query) == sql(made / "data", query)
    assert cli_json("check", *at(new)) == {"faults": [], "leftovers": 0}
    with serving(new) as http:
        for seed, name in enumerate(NAMES):
            assert ids(search_image(side := within(http, name), blotches(seed))) == [name]
            assert side.get(f"/v1/images/{name}/file").content == blotches(seed)
            assert ok(http.get(f"/v1/collections/{name}"))["keyword_fields"] == [f"metadata.{name}"]


def test_a_failed_restore_leaves_nothing(made, tmp_path):
    backup = shutil.copytree(made / "backup", tmp_path / "backup")
    next(backup.glob("originals/*/*")).write_bytes(b"other")
    assert "damaged" in cli("restore", backup, *at(new := tmp_path / "new"), status=1).output
    assert not list((new / "collections").iterdir())
    assert contents(new) == {"default": []}


def test_one_collection_moves_under_any_name(made, data, tmp_path):
    cli("backup", one := tmp_path / "one", "--collection", "a", *at(data))
    assert json.loads((one / "backup.json").read_text())["format"] == 1
    cli("restore", one, *at(alone := tmp_path / "alone"))
    assert cli_json("check", *at(alone))["faults"] == []
    cli("restore", made / "backup", "--collection", "b", *at(alone))
    assert contents(alone) == {"default": ["a"], "b": ["b"]}

    assert "holds items" in cli("restore", one, "--collection", "b", *at(data), status=1).output
    cli("restore", made / "backup", "--collection", "c", *at(data), status=1)
    with serving(data) as http:
        ok(http.put("/v1/collections/copy"))
        assert search_image(copy := within(http, "copy"), blotches(1)) == []
        before = http.context.collections.find("copy").id
        cli("restore", one, "--collection", "copy", *at(data))
        assert ids(search_image(copy, blotches(1))) == ["a"]
        assert http.context.collections.find("copy").id == before


def test_damage_is_named_and_holds_up_no_other(data, tmp_path):
    (folder_of(data, "a") / "catalogue.sqlite").unlink()
    next(folder_of(data, "b").glob("originals/*/*")).unlink()
    sql(data, "UPDATE shared_bundles SET data = x'00' WHERE name = 'config.json'")
    assert "'a' isn't in the backup" in cli("backup", tmp_path / "b", *at(data), status=1).output
    assert [
        each["name"] for each in json.loads((tmp_path / "b/backup.json").read_text())["collections"]
    ] == ["b"]
    faults = cli_json("check", *at(data), status=1)["faults"]
    assert [(fault["what"][:21], fault["mended"]) for fault in faults] == [
        ("In the collection 'a'", False),
        ("In the collection 'b'", True),
        ("In the collection 'b'", False),
    ]
    assert cli_json("check", "--collection", "default", *at(data))["faults"] == []
    cli("collections", "delete", "a", "--yes", *at(data))
    assert len(cli_json("check", *at(data), status=1)["faults"]) == 1


def test_each_collection_has_a_model_of_its_own(data, other_model):
    def bundles():
        return len(sql(data, "SELECT DISTINCT bundle FROM shared_bundles"))

    def fingerprints(http):
        infos = [within(http, name).get("/v1/info") for name in NAMES]
        return [str(info.json().get("model", {}).get("fingerprints")) for info in infos]

    with serving(data) as http:
        old = fingerprints(http)[0]
        cli("reindex", "--model", other_model, "--collection", "a", *at(data))
        wait_until(lambda: fingerprints(http)[1] not in (old, "None"))
        assert fingerprints(http)[::2] == [old, old] and bundles() == 2
        assert ids(search_image(within(http, "a"), blotches(1))) == ["a"]
    reports = cli_json("reindex", "--model", other_model, "--all-collections", *at(data))
    assert {name: each["encoded"] for name, each in reports["collections"].items()} == {
        "a": 0,
        "b": 1,
        "default": 1,
    }
    assert bundles() == 1
