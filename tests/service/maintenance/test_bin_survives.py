import hashlib

import pytest

from tests.support.api import (
    by_name,
    cli,
    cli_json,
    ids,
    listed,
    ok,
    search_image,
    serving,
    upload,
)
from tests.support.catalogues import sql
from tests.support.photos import photo, write_folder

pytestmark = pytest.mark.tiny
SOUND = {"faults": [], "leftovers": 0}


@pytest.mark.parametrize("storage", ["folder", "postgresql"])
def test_the_bin_survives_check_a_backup_and_a_reindex(storage, request, tmp_path, other_model):
    def place(name):
        settings = {"data_dir": tmp_path / name}
        if storage == "postgresql":
            settings["database_url"] = request.getfixturevalue("postgresql").new_database()
            settings["files_url"] = request.getfixturevalue("s3").new_bucket()
        return settings, [f"--{key.replace('_', '-')}={value}" for key, value in settings.items()]

    (old, old_flags), (new, flags) = place("old"), place("new")
    folder = write_folder(tmp_path / "photos", ["coffee", "rocket"])
    cli("index", folder, *old_flags)
    with serving(**old) as http:
        ok(upload(http, photo("cat"), "cat.jpg", caption=["A cat."], metadata={"a": 1}))
        ok(http.post("/v1/texts", json={"id": "note", "text": "A note."}))
        before, named = (listed(http), listed(http, "texts")), by_name(http)
        ok(http.post("/v1/images/delete?bin=true", json={"filter": {"id": {"$exists": True}}}))
        http.delete("/v1/texts/note?bin=true")
    cat, coffee, rocket = (named[f"{name}.jpg"]["id"] for name in ("cat", "coffee", "rocket"))

    assert cli_json("check", *old_flags) == SOUND
    assert cli_json("backup", tmp_path / "backup", *old_flags)["uploads"] == 1
    assert "never overwrites" in cli("restore", tmp_path / "backup", *old_flags, status=1).output
    cli("restore", tmp_path / "backup", *flags)
    assert cli_json("reindex", "--model", other_model, *flags)["switched"]
    (folder / "rocket.jpg").rename(tmp_path / "away")
    with serving(**new) as http:
        for item_id in (cat, coffee):
            assert http.get(f"/v1/bin/{item_id}/thumbnail").content[:2] == b"\xff\xd8"
        answers = [
            ok(http.post(f"/v1/bin/{each}/restore")) for each in (cat, coffee, "note", rocket)
        ]
        assert [answer["missing"] for answer in answers] == [False, False, False, True]
        assert ids(search_image(http, photo("cat"))) == [cat, coffee]
        assert http.get(f"/v1/images/{cat}/file").content == photo("cat")
        (tmp_path / "away").rename(folder / "rocket.jpg")
        cli("index", folder, *flags)
        assert (listed(http), listed(http, "texts")) == before
        assert http.delete(f"/v1/images/{cat}?bin=true").status_code == 204
        assert ok(http.delete("/v1/bin")) == {"deleted": 1}
    assert cli_json("check", *flags) == SOUND


def test_check_names_damage_in_the_bin_and_the_rest_is_still_listed(http, library):
    for name in ("cat", "coins"):
        http.delete(f"/v1/images/{name}?bin=true")
    sql(library, "UPDATE bin_entries SET kept = kept || ' ' WHERE id = 'coins'")
    key = hashlib.sha256(photo("cat")).hexdigest()
    (library / "originals" / key[:2] / key).write_bytes(b"rot")
    entry, file = cli_json("check", "--data-dir", library, status=1)["faults"]
    assert "'coins' is damaged" in entry["what"] and "'cat' in the bin" in file["what"]
    assert ids(ok(http.get("/v1/bin"))["items"]) == ["coins", "cat"]
