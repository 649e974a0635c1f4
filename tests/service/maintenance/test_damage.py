"""Damage to a stored file is mended or named. For a longer run, give `--damages 100`."""

import random
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.api import cli, cli_json, ids, listed, ok, refused, search, serving, upload
from tests.support.catalogues import sql
from tests.support.photos import blotches

pytestmark = pytest.mark.tiny

OF_THE_CAT = "sha256 = (SELECT sha256 FROM images WHERE id = 'cat')"
HEALTHY = {"faults": [], "leftovers": 0}


def flip(library, table, column, where, offset=-1):
    ((data,),) = sql(library, f"SELECT {column} FROM {table} WHERE {where}")
    (changed := bytearray(data))[offset] ^= 1
    sql(library, f"UPDATE {table} SET {column} = x'{changed.hex()}' WHERE {where}")


def ranking(library, **settings):
    with serving(library, **settings) as http:
        return ids(search(http, "a cat"))


def is_named(library, tmp_path, words, mended):
    data = "--data-dir", library
    assert words in cli("backup", tmp_path / "backup", *data, status=1).output
    assert words in cli("check", "--dry-run", *data, status=1).output
    assert words in cli("check", *data, status=int(not mended)).output
    return not mended or cli_json("check", *data) == HEALTHY


@pytest.mark.parametrize("size", [None, 0, 100, 4096, 50_000])
def test_no_command_takes_a_cut_catalogue_for_an_empty_one(library, tmp_path, size):
    (library / "catalogue.tally").unlink()  # The first release wrote no such file.
    whole = (path := library / "catalogue.sqlite").read_bytes()
    path.unlink() if size is None else path.write_bytes(whole[:size])
    for command in (["serve", "--port", 0], ["check"], ["backup", tmp_path / "b"], ["search", "a"]):
        assert "crosslens restore" in cli(*command, "--data-dir", library, status=1).output
    assert size is None or path.read_bytes() == whole[:size]
    assert not (tmp_path / "b/backup.json").exists()


def test_a_catalogue_without_its_log_is_noticed(http, library, tmp_path):
    ok(upload(http, blotches(0)))
    copy = shutil.copytree(library, tmp_path / "copy", ignore=shutil.ignore_patterns("*-wal"))
    assert "lacks its last 1 writes" in cli("check", "--data-dir", copy, status=1).output
    (copy / "catalogue.tally").unlink()
    assert cli_json("check", "--data-dir", copy)["leftovers"] == 2


@pytest.mark.parametrize(("column", "offset"), [("parts", -1), ("parts", 12), ("vector", -1)])
def test_a_damaged_encoding_spoils_no_search(library, tmp_path, column, offset):
    expected = ranking(library)
    flip(library, "representations", column, OF_THE_CAT, offset)
    with serving(library) as http:
        for query in ("a cat", "a cup and no cat", "the face of a tabby cat, seen from close by"):
            assert len(search(http, query, explain=True)) == 5
        assert "crosslens check" in refused(http.get("/v1/images/cat/regions"), 503)
    assert is_named(library, tmp_path, "'cat'", mended=True)
    assert ranking(library) == expected and len(expected) == 6


def test_a_damaged_model_is_mended_from_the_one_that_ships(library, tmp_path):
    expected = ranking(library)
    flip(library, "bundle_files", "data", "name = 'config.json'", 0)
    assert ranking(library) == expected and len(expected) == 6
    assert is_named(library, tmp_path, "its model is damaged", mended=True)


@pytest.mark.parametrize("remedy", ["serve", "reindex"])
def test_a_damaged_custom_model_has_a_remedy(library, other_model, remedy):
    data = "--data-dir", library
    cli("reindex", "--model", other_model, *data)
    expected = ranking(library)
    flip(library, "bundle_files", "data", "name = 'config.json'", 0)
    assert "reindex --model default" in cli("check", *data, status=1).output
    if remedy == "serve":
        assert ranking(library, model=str(other_model)) == expected and len(expected) == 6
    else:
        cli("reindex", "--model", "default", *data)
    assert cli_json("check", *data) == HEALTHY


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE images SET metadata = replace(metadata, 'price', 'prize') WHERE id = 'cat'",
        "UPDATE images SET name = 'cab.jpg' WHERE id = 'cat'",
        "UPDATE texts SET text = 'The face of a bat.' WHERE text = 'The face of a cat.'",
    ],
)
def test_a_value_that_has_changed_by_itself_is_named(library, tmp_path, change):
    sql(library, change)
    assert is_named(library, tmp_path, "is damaged. Write it again", mended=False)


def test_what_is_left_of_broken_metadata_is_kept(library):
    sql(library, """UPDATE images SET metadata = '{"price": 1' WHERE id = 'cat'""")
    with serving(library) as http:
        assert "crosslens check" in refused(http.get("/v1/images/cat"), 503)
        assert "'cat'" in cli("check", "--data-dir", library, status=1).output
        assert listed(http)["cat"]["metadata"] == {"damaged": '{"price": 1'}
    assert cli_json("check", "--data-dir", library) == HEALTHY


def test_a_catalogue_that_cant_be_opened_in_place_is_backed_up(library, tmp_path):
    """On a full disk, SQLite can't make the files that it keeps beside it."""
    (library / "catalogue.sqlite-wal").mkdir()
    cli("sources", "--data-dir", library, status=1)
    assert cli_json("backup", tmp_path / "backup", "--data-dir", library)["uploads"] == 6
    cli("restore", tmp_path / "backup", "--data-dir", tmp_path / "new")
    assert cli_json("check", "--data-dir", tmp_path / "new") == HEALTHY


def test_a_backup_writes_nothing_to_the_catalogue(http, library, tmp_path):
    before = sql(library, "SELECT sequence FROM state")
    cli("backup", tmp_path / "backup", "--data-dir", library)
    assert sql(library, "SELECT sequence FROM state") == before


def seen_by_users(folder):
    with serving(folder) as http:
        images, hits = listed(http), search(http, "a red cup", filter={"metadata.group": 0})
        routes = [f"/v1/images/{name}/{part}" for name in images for part in ("file", "thumbnail")]
        return images, listed(http, "texts"), ids(hits), [http.get(path).content for path in routes]


def offsets_in_use(catalogue):
    """Return the offsets of each table and index apart, since the model fills most of the file."""
    with closing(sqlite3.connect(catalogue)) as connection:
        pages = connection.execute("SELECT name, pgoffset, pgsize FROM dbstat").fetchall()
    data, by_table = catalogue.read_bytes(), {}
    for name, start, size in pages:
        if len(offsets := by_table.setdefault(name, [])) < 200_000:
            offsets += [offset for offset in range(start, start + size) if data[offset]]
    return list(by_table.values())


@pytest.mark.parametrize(
    "pattern", ["*.sqlite", "*.tally", "originals/*/*", "thumbnails/*/*", "snapshots/*"]
)
def test_seeded_damage_is_mended_or_named(library, tmp_path, pytestconfig, pattern):
    expected, rng, named = seen_by_users(library), random.Random(pattern), 0
    used = offsets_in_use(library / "catalogue.sqlite")
    rounds = pytestconfig.getoption("damages") * (8 if pattern == "*.sqlite" else 1)
    for _ in range(rounds):
        shutil.rmtree(folder := tmp_path / "damaged", ignore_errors=True)
        path = rng.choice(sorted(shutil.copytree(library, folder).glob(pattern)))
        data = bytearray(path.read_bytes())
        offset = rng.choice(rng.choice(used)) if pattern == "*.sqlite" else rng.randrange(len(data))
        match how := rng.choice(["flip", "flip", "flip", "zero", "cut"]):
            case "flip":
                data[offset] ^= 1 << rng.randrange(8)
            case "zero":
                data[offset : offset + 512] = bytes(len(data[offset : offset + 512]))
            case "cut":
                del data[offset:]
        path.write_bytes(data)
        result = cli("check", "--data-dir", folder, status=None)
        if result.exit_code:
            assert "FAULT" in result.output or "Error" in result.output
            assert "agree" not in result.output
            named += 1
        else:
            assert seen_by_users(folder) == expected, (how, offset)
    print(f"{pattern}: {named} of {rounds} named, and the rest mended or harmless")
