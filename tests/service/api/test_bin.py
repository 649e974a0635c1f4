"""The bin, for uploads and for the photos of a folder, and the keeping of one duplicate."""

import hashlib
import io
import time
from datetime import datetime

import pytest
from PIL import Image

from crosslens.collection.bin_expiry import drop_expired
from crosslens.folders.scan import FolderScan
from crosslens.folders.sources import forget, open_source, undelete
from crosslens.settings import DAY
from crosslens_index.catalogue import bin_entries
from crosslens_index.catalogue.transfer import count_rows
from tests.support.api import (
    batch,
    by_name,
    cli,
    cli_json,
    counts,
    ids,
    listed,
    ok,
    refused,
    search_image,
    serving,
    upload,
)
from tests.support.library import dng, video
from tests.support.photos import blotches, photo, saved

pytestmark = pytest.mark.tiny


def in_bin(http):
    return ids(ok(http.get("/v1/bin"))["items"])


def to_bin(http, item_id, kind="images"):
    assert http.delete(f"/v1/{kind}/{item_id}?bin=true").status_code == 204


def restore(http, item_id, **params):
    return http.post(f"/v1/bin/{item_id}/restore", params=params)


def stored(folder, name):
    """Return the stores that have a file of this photo."""
    sha256 = hashlib.sha256(photo(name)).hexdigest()
    stores = "originals", "thumbnails"
    return [s for s in stores if any((folder / s).rglob(f"*{sha256[-40:]}*"))]


def rows(http, *tables):
    with http.context.reloader.current().read() as reader:
        return [count_rows(reader)[table] for table in tables]


def picture(seed):
    return Image.open(io.BytesIO(blotches(seed))).convert("RGB").resize((320, 240))


def scan(http, root):
    context, collection = http.context, http.context.reloader.current()
    return FolderScan(context.engine, context.settings).run(
        collection, open_source(collection, root)
    )


@pytest.fixture
def root(tmp_path):
    (root := tmp_path / "photos").mkdir()
    for seed, name in enumerate(["a.png", "b.png"]):
        (root / name).write_bytes(blotches(seed))
    return root


def test_every_kind_of_deletion_can_be_undone(http):
    ok(http.post("/v1/texts", json={"id": "note", "text": "A note.", "metadata": {"n": 1}}))
    ok(http.post("/v1/texts", json={"id": "cat", "text": "It shares an id.", "image_id": "cat"}))
    before = listed(http), listed(http, "texts")
    caption, other = ids(before[0]["astronaut"]["captions"])
    to_bin(http, "cat")
    to_bin(http, caption, "texts")
    ok(http.post("/v1/images/delete?bin=true", json={"filter": {"id": "coffee"}}))
    ok(http.post("/v1/texts/delete", json={"filter": {"id": "note"}, "bin": True}))
    ok(batch(http, [{"op": "delete", "id": "rocket", "bin": True}]))
    manifest = f'{{"op": "delete", "type": "text", "id": "{other}"}}'
    ok(http.post("/v1/batch?bin=true", files={"manifest": ("m", manifest)}))

    assert counts(http) == {"images": 3, "texts": 4}
    assert "cat" not in ids(search_image(http, photo("cat")))
    refused(http.get("/v1/images/cat/file"), 404)
    first = ok(http.get("/v1/bin?limit=4"))
    rest = ok(http.get("/v1/bin", params={"cursor": first["next_cursor"]}))
    deleted = [other, "rocket", "note", "coffee", caption, "cat"]
    assert (ids(first["items"] + rest["items"]), first["total"]) == (deleted, 6)
    cat, old = rest["items"][-1], before[0]["cat"]
    assert (cat["name"], cat["metadata"]) == ("cat.jpg", old["metadata"])
    assert cat["captions"] == [text["text"] for text in old["captions"]]
    assert (
        datetime.fromisoformat(cat["expires"]) - datetime.fromisoformat(cat["deleted"])
    ).days == 30
    thumbnail = http.get("/v1/bin/cat/thumbnail").content

    for item_id in deleted:
        assert ok(restore(http, item_id)) == {"id": item_id, "missing": False}
    after = listed(http), listed(http, "texts")
    assert (after, list(after[0]), in_bin(http)) == (before, list(before[0]), [])
    assert ids(search_image(http, photo("cat")))[0] == "cat"
    assert http.get("/v1/images/cat/file").content == photo("cat")
    assert http.get("/v1/images/cat/thumbnail").content == thumbnail
    assert "30 days" in refused(restore(http, "cat"), 404)


def test_an_id_that_is_taken_loses_nothing(http):
    caption = listed(http)["cat"]["captions"][0]["id"]
    to_bin(http, "cat")
    assert "'cat'" in refused(restore(http, caption), 409)
    ok(upload(http, blotches(1), id="cat", metadata={"second": True}))
    assert "'cat'" in refused(restore(http, "cat"), 409)
    to_bin(http, "cat")
    second, first = ok(http.get("/v1/bin"))["items"]
    ok(http.post("/v1/texts", json={"id": caption, "text": "Another."}))
    assert caption in refused(restore(http, "cat", entry=first["entry"]), 409)
    assert (second["metadata"], in_bin(http)) == ({"second": True}, ["cat", "cat"])

    ok(restore(http, "cat"))
    new_id = ok(restore(http, "cat", new_ids=True))["id"]
    images = listed(http)
    assert images["cat"]["metadata"] == {"second": True}
    assert images[new_id]["metadata"] == first["metadata"]
    assert sorted(text["text"] for text in images[new_id]["captions"]) == sorted(first["captions"])
    assert ok(http.get(f"/v1/texts/{caption}"))["text"] == "Another."


def test_a_plain_deletion_is_final_and_reaches_into_the_bin(http, library):
    captions = {name: ids(image["captions"]) for name, image in listed(http).items()}
    to_bin(http, captions["coins"][0], "texts")
    for name in ("cat", "coffee", "rocket"):
        to_bin(http, name)
    # A copy that goes for good must leave the bin its file.
    ok(upload(http, photo("rocket"), id="copy"))
    ok(upload(http, blotches(1), id="coffee"))
    refused(http.delete("/v1/images/cat", headers={"If-Match": '"1"'}), 412)
    for path in ("cat", "coffee", "coins", "copy"):
        assert http.delete(f"/v1/images/{path}").status_code == 204
    assert http.delete(f"/v1/texts/{captions['rocket'][0]}").status_code == 204
    assert in_bin(http) == ["rocket"]
    assert [stored(library, name) for name in ("cat", "coffee")] == [[], []]
    assert stored(library, "rocket") == ["originals", "thumbnails"]
    ok(restore(http, "rocket"))
    assert ids(listed(http)["rocket"]["captions"]) == captions["rocket"][1:]

    to_bin(http, "rocket")
    assert "'id'" in refused(http.delete("/v1/bin?id=another"), 422)
    assert ok(http.delete("/v1/bin")) == {"deleted": 1}
    assert stored(library, "rocket") == []
    assert rows(http, "bin_entries", "bin_views", "representations") == [0, 0, 2 + 4]


def test_items_expire_with_or_without_a_server(library, monkeypatch):
    def after(days):
        monkeypatch.setattr(bin_entries, "KEPT_SECONDS", (30 - days) * DAY)

    with serving(library) as http:
        to_bin(http, "cat")
        after(29.99)
        drop_expired(http.context.reloader.current())
        assert in_bin(http) == ["cat"]
        after(30)
        assert in_bin(http) == []
        refused(restore(http, "cat"), 404)
        deadline = time.monotonic() + 60
        while stored(library, "cat") and time.monotonic() < deadline:
            time.sleep(0.05)
        assert stored(library, "cat") == []
        after(0)
        to_bin(http, "coffee")
    after(30)
    cli("delete", "rocket", "--data-dir", library)
    assert stored(library, "coffee") == []


def test_a_read_key_sees_nothing_deleted(library):
    with serving(library, api_keys=["w" * 20], read_keys=["r" * 20]) as http:
        write, read = ({"Authorization": f"Bearer {key * 20}"} for key in "wr")
        http.delete("/v1/images/cat?bin=true", headers=write)
        for path in ("/v1/bin", "/v1/bin/cat/thumbnail"):
            refused(http.get(path, headers=read), 403)
        tokens = (ok(http.get("/v1/info", headers=key))["picture_token"] for key in (write, read))
        answers = [http.get(f"/v1/bin/cat/thumbnail?token={token}") for token in tokens]
        assert [answer.status_code for answer in answers] == [200, 401]


def test_a_folders_photo_comes_back_wherever_its_file_is(empty, root):
    http, collection = empty, empty.context.reloader.current()
    scan(http, root)
    item = by_name(http)["a.png"]["id"]
    typed = {"captions": ["Typed."], "metadata": {"tags": ["x"]}}
    ok(http.patch(f"/v1/images/{item}", json=typed))
    before = listed(http)[item]

    def has_its_own(name):
        now = listed(http)[item]
        assert http.get(f"/v1/images/{item}/file").content == blotches(0)
        assert (now["name"], now["file"]["path"], len(listed(http))) == (name, name, 2)
        assert (now["captions"], now["metadata"]) == (before["captions"], before["metadata"])
        assert (scan(http, root).added, rows(http, "tombstones", "missing")) == (0, [0, 0])

    to_bin(http, item)
    assert scan(http, root).added == 0
    ok(restore(http, item))
    assert listed(http)[item] == before
    has_its_own("a.png")

    to_bin(http, item)
    (root / "a.png").rename(root / "moved.png")
    scan(http, root)
    ok(restore(http, item))
    has_its_own("moved.png")

    to_bin(http, item)
    (root / "moved.png").unlink()
    scan(http, root)
    assert ok(restore(http, item))["missing"]
    to_bin(http, item)  # A missing photo can go to the bin too.
    assert ok(restore(http, item))["missing"]
    (root / "back.png").write_bytes(blotches(0))
    assert scan(http, root).returned == 1
    has_its_own("back.png")

    to_bin(http, item)
    undelete(collection, "photos", [])
    scan(http, root)
    again = by_name(http)["back.png"]["id"]
    assert again in refused(restore(http, item), 409)
    http.delete(f"/v1/images/{again}")
    ok(restore(http, item))
    has_its_own("back.png")

    to_bin(http, item)
    forget(collection, "photos")
    assert ok(restore(http, item))["missing"]
    scan(http, root)
    has_its_own("back.png")

    to_bin(http, item)
    ok(http.delete("/v1/bin"))
    assert (scan(http, root).added, list(by_name(http))) == (0, ["b.png"])


def test_a_shot_is_one_item_and_a_filter_takes_what_is_listed(empty, root):
    http = empty
    (root / "a.dng").write_bytes(dng(picture(0), picture(0)))
    (root / "a.mov").write_bytes(video([picture(0)], 1, "mov"))
    scan(http, root)
    every, shot = {"id": {"$exists": True}}, by_name(http)["a.png"]
    assert len(shot["companions"]) == 2

    for videos in (False, True):
        shown = ids(ok(http.get("/v1/images", params={"videos": videos}))["items"])
        body = {"filter": every, "videos": videos, "dry_run": True}
        for route, more in (("delete", {}), ("patch", {"metadata": {"a": 1}})):
            outcome = ok(http.post(f"/v1/images/{route}", json=body | more))
            assert (sorted(outcome["ids"]), len(shown)) == (sorted(shown), 3 + videos)

    to_bin(http, shot["id"])
    assert ok(http.get("/v1/info"))["videos"] == 0
    ok(restore(http, shot["id"]))
    assert listed(http)[shot["id"]] == shot

    ok(http.post("/v1/images/delete?bin=true", json={"filter": every}))
    assert ok(http.get("/v1/info"))["videos"] == 1
    items = {item["name"]: len(item["companions"]) for item in ok(http.get("/v1/bin"))["items"]}
    assert items == {"a.png": 1, "b.png": 0}
    ok(restore(http, shot["id"]))
    assert listed(http)[shot["id"]] == shot


def test_one_copy_takes_over_what_was_typed_on_the_others(empty, root):
    http = empty
    (root / "a.dng").write_bytes(dng(picture(0), picture(0)))
    (root / "captions.tsv").write_text("a.png\tFrom the file.\na.png\tShared.\n")
    scan(http, root)
    named = by_name(http)
    copy, raw, unlike = (named[name]["id"] for name in ("a.png", "a.dng", "b.png"))
    typed = {"tags": ["sea", "Tom"], "price": 2, "size": [1, 2], "at": {"x": 1}, "_sheet": "shop"}
    ok(http.patch(f"/v1/images/{copy}", json={"metadata": typed}))
    ok(http.patch(f"/v1/images/{raw}", json={"metadata": {"rating": 5}}))
    own = {"tags": "Tom", "price": 1, "size": [3, 4], "at": {"y": 2}}
    ok(upload(http, blotches(0), id="kept", caption=["Shared."], metadata=own))
    before = listed(http)
    assert ok(http.get("/v1/duplicates"))["items"][0]["best"] == copy  # It has the RAW.

    def keep(kept, *others):
        return http.post(f"/v1/duplicates/{kept}/keep", json={"others": others})

    assert unlike in refused(keep("kept", copy, unlike), 409)
    refused(keep("kept", "kept"), 422)
    refused(keep(raw, copy), 409)
    (root / "a.png").rename(root / "away")
    assert "Nothing was deleted" in refused(keep(copy, "kept"), 409)
    (root / "away").rename(root / "a.png")
    assert listed(http) == before

    revision = ok(http.get("/v1/info"))["revision"]
    answer = ok(keep("kept", copy))
    assert (answer["binned"], answer["conflicts"]) == ([copy], ["price", "size"])
    assert ok(http.get("/v1/images/kept"))["etag"] == answer["etag"] == f'"{revision + 1}"'
    refused(keep(copy, "kept"), 404)  # Another tab still shows the old group.
    assert ok(keep("kept", copy))["binned"] == []
    scan(http, root)
    after = listed(http)
    assert set(after) == {"kept", unlike}
    assert [text["text"] for text in after["kept"]["captions"]] == ["Shared.", "From the file."]
    merged = {"tags": ["Tom", "sea"], "at": {"x": 1, "y": 2}, "rating": 5}
    assert after["kept"]["metadata"] == own | merged
    ok(restore(http, copy))
    assert [listed(http)[each] for each in (copy, raw)] == [before[copy], before[raw]]


def test_the_commands(library):
    data = "--data-dir", library
    with serving(library) as http:
        small = Image.open(io.BytesIO(photo("cat"))).reduce(2)
        ok(upload(http, saved(small), id="small", metadata={"tags": ["pet"]}))
    assert "no group" in cli("duplicates", "--keep", "coins", *data, status=1).output
    assert "1 kept, 1 moved" in cli("duplicates", "--keep-best", *data).output
    cli("delete", "coffee", "coins", "--bin", *data)
    assert ids(cli_json("bin", *data)["items"]) == ["coins", "coffee", "small"]
    outcome = cli("bin", *data, "restore", "coffee", "nothing", status=1).output
    assert "1 restored, 1 failed" in outcome
    assert ids(cli_json("bin", "restore", "--since", "2020-01-01", *data)["restored"]) == [
        "coins",
        "small",
    ]
    cli("delete", "small", "coins", "--bin", *data)
    assert cli_json("delete", "coins", *data)["changed"] == 1
    assert cli_json("bin", "empty", "--yes", *data) == {"deleted": 1}
    with serving(library) as http:
        assert (listed(http)["cat"]["metadata"]["tags"], counts(http)["images"]) == (["pet"], 5)
