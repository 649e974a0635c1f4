"""Named collections share a server and nothing else."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import redis

from crosslens.collection import lifecycle
from crosslens.collection.storage import Storage
from crosslens.maintenance.cache_sweep import CacheSweep
from crosslens.settings import Settings
from crosslens_errors import NotFoundError, StorageError
from crosslens_index.catalogue.records import ImageItem
from tests.support.api import (
    batch,
    cli,
    cli_json,
    counts,
    ids,
    listed,
    metric,
    ok,
    refused,
    search,
    search_image,
    serving,
    upload,
    within,
)
from tests.support.catalogues import sql
from tests.support.passes import count_passes
from tests.support.photos import blotches
from tests.support.servers import wait_until

pytestmark = pytest.mark.tiny


@pytest.fixture(scope="module")
def http(tmp_path_factory):
    """Each test makes collections with names of its own."""
    with serving(tmp_path_factory.mktemp("collections")) as client:
        yield client


def create(http, name, **settings):
    response = http.put(f"/v1/collections/{name}", json=settings or None)
    assert response.status_code == 201, response.text
    return within(http, name)


def labelled(http, word):
    return [hit["id"] for hit in search(http, word) if hit["matches"]]


def folder_of(http, name):
    return http.context.settings.data_dir / "collections" / record_of(http, name).place


def record_of(http, name):
    return http.context.collections.find(name)


def test_the_same_bytes_and_ids_are_apart(http):
    a, b = create(http, "shop"), create(http, "Shop")
    first = upload(a, blotches(0), id="x", metadata={"note": "zebra"})
    assert first.headers["Location"] == "/v1/images/x?collection=shop"
    assert upload(b, blotches(0), id="x", metadata={"note": "yak"}).status_code == 201
    assert ok(http.get(first.headers["Location"]))["metadata"] == {"note": "zebra"}
    text = b.post("/v1/texts", json={"text": "A yak."})
    assert ok(http.get(text.headers["Location"]))["text"] == "A yak."
    assert [labelled(side, "zebra") for side in (a, b)] == [["x"], []]
    assert counts(http) == {"images": 0, "texts": 0}

    assert ok(batch(a, [{"op": "delete", "id": "x"}]))["results"][0]["status"] == 204
    assert ok(batch(a, [{"op": "delete", "id": "x", "collection": "Shop"}]))["failed"] == 1
    ok(a.post("/v1/texts/delete", json={"filter": {"id": ok(text)["id"]}}))
    assert (counts(a), counts(b)) == ({"images": 0, "texts": 0}, {"images": 1, "texts": 1})
    assert b.get("/v1/images/x/file").content == blotches(0)


def test_settings_listing_and_refusals(http):
    side = create(http, "CON", keyword_fields=["metadata.title"])
    ok(upload(side, blotches(0), id="x", metadata={"title": "heron", "note": "zebra"}))
    assert [labelled(side, word) for word in ("heron", "zebra")] == [["x"], []]
    info = ok(again := http.put("/v1/collections/CON"))
    assert (again.status_code, info["keyword_fields"]) == (200, ["metadata.title"])
    assert info == ok(http.get("/v1/collections/CON")) and info["counts"]["images"] == 1
    ok(http.put("/v1/collections/CON", json={"keyword_fields": None}))
    assert labelled(side, "zebra") == ["x"]

    refused(http.put("/v1/collections/new", json={"keyword_fields": ["nonsense"]}), 422)
    assert "no collection 'new'" in refused(upload(within(http, "new"), blotches(0)), 404)
    for name in "", "..", "a b", "a/b", "a\n", "\0", "é", "a" * 65:
        assert "name" in refused(http.get("/v1/images", params={"collection": name}), 422)
    refused(http.put("/v1/collections/%2E%2E"), 422)
    refused(http.get("/v1/images?collection=CON&collection=default"), 422)
    refused(http.delete("/v1/collections/default"), 409)
    refused(http.delete("/v1/collections/CON?dry_run=true"), 422)

    names, cursor = [], ""
    while cursor is not None:
        page = ok(http.get("/v1/collections", params={"limit": 1, "cursor": cursor}))
        names, cursor = names + [item["name"] for item in page["items"]], page["next_cursor"]
    assert names == sorted(set(names)) and {"CON", "default"} <= set(names) and "new" not in names


def test_every_route_follows_the_parameter(http):
    for path, operations in ok(http.get("/openapi.json"))["paths"].items():
        if path.startswith("/v1/") and not path.startswith(("/v1/collections", "/v1/keys")):
            for method, operation in operations.items():
                assert "collection" in [each["name"] for each in operation["parameters"]]
                answer = within(http, "absent").request(method, path.format(id="x", name="x"))
                assert "no collection 'absent'" in refused(answer, 404), (method, path)


def test_a_limited_caller_finds_only_its_own(http):
    for name in "own", "own2", "other":
        create(http, name)
    find, own = http.context.collections.find, record_of(http, "own")
    assert find(None, {own.id}) == find("own", {own.id}) == own
    assert find(None, {own.id, "default"}).is_default
    for name in "other", "default":
        with pytest.raises(NotFoundError, match=f"no collection '{name}'"):
            find(name, {own.id})
    with pytest.raises(ValueError, match="several"):
        find(None, {own.id, record_of(http, "own2").id})
    http.delete("/v1/collections/own").raise_for_status()
    create(http, "own")
    for name in None, "own":
        with pytest.raises(NotFoundError):
            find(name, {own.id})


def test_no_cache_tells_what_another_has(http, monkeypatch):
    a, b = create(http, "cache-a"), create(http, "cache-b")
    passes = count_passes(http.context.reloader.current().bundle, monkeypatch)

    def work(action):
        passes.clear()
        before = metric(http, "crosslens_encoded_total")
        action()
        return metric(http, "crosslens_encoded_total") - before, len(passes)

    for action in (
        lambda side: ok(upload(side, blotches(5))),
        lambda side: search_image(side, blotches(6)),
        lambda side: search(side, "a secret quokka"),
        lambda side: search(side, "the yak"),  # So short a text is a phrase, which is remembered.
    ):
        first = work(lambda: action(a))  # noqa: B023
        assert first > (0, 0) == work(lambda: action(a))  # noqa: B023
        assert work(lambda: action(b)) == first  # noqa: B023
    assert first[1] > 0


def test_redis_entries_belong_to_one_collection(tmp_path, redis_server):
    with serving(tmp_path, redis_url=redis_server.url) as http:
        raw = redis.Redis.from_url(redis_server.url)
        a, b, sweeper = create(http, "a"), create(http, "b"), CacheSweep(http.context.collections)
        for side in http, a, b:
            ok(upload(side, blotches(0), id="x"))
        refused(upload(a, blotches(1), headers={"If-Match": '"1"'}), 412)
        for _ in range(2):
            sweeper.sweep()
        assert raw.dbsize() == 3
        a.delete("/v1/images/x").raise_for_status()
        assert raw.dbsize() == 2
        assert http.delete("/v1/collections/b").status_code == 204
        assert [key.split(b":")[1] for key in raw.scan_iter()] == [b"regions"]
        raw.close()
        redis_server.stop()
        assert http.delete("/v1/collections/a").status_code == 202
        redis_server.start()


def test_a_deleted_name_inherits_nothing_even_where_it_is_open(http):
    side, data = create(http, "reused"), http.context.settings.data_dir
    ok(upload(side, blotches(0), id="x"))
    folder = folder_of(http, "reused")
    with Storage(Settings(data_dir=data, collection="reused")) as replica:
        with replica.read() as reader:
            assert reader.get(ImageItem, id="x")
        assert http.delete("/v1/collections/reused").status_code == 204
        assert not folder.exists()
        refused(side.get("/v1/images/x"), 404)
        create(http, "reused")
        for transaction in replica.read, replica.write:
            with pytest.raises(NotFoundError), transaction():
                pass
        replica.keep_thumbnail("a" * 64, b"late")
    assert not folder.exists() and listed(side) == {} and search_image(side, blotches(0)) == []


def test_creating_and_deleting_beside_running_requests(http):
    with ThreadPoolExecutor(4) as pool:
        made = pool.map(lambda _: http.put("/v1/collections/busy").status_code, range(3))
        assert sorted(made) == [200, 200, 201]
        side, folder, statuses = within(http, "busy"), folder_of(http, "busy"), []

        def work(seed):
            while 404 not in statuses:
                statuses.append(upload(side, blotches(seed + 3 * len(statuses))).status_code)
                statuses.append(side.post("/v1/search/text", json={"query": "a"}).status_code)

        running = [pool.submit(work, seed) for seed in range(3)]
        wait_until(lambda: len(statuses) > 3)
        http.delete("/v1/collections/busy").raise_for_status()
        for each in running:
            each.result()
    assert set(statuses) <= {200, 201, 404}
    wait_until(lambda: not folder.exists())


def test_an_interrupted_deletion_is_finished(http, monkeypatch):
    ok(upload(create(http, "half"), blotches(0)))
    folder, data = folder_of(http, "half"), http.context.settings.data_dir

    def fail(*_):
        raise StorageError("It was interrupted.")

    with monkeypatch.context() as patch:
        patch.setattr(lifecycle, "erase", fail)
        assert http.delete("/v1/collections/half").status_code == 202
    refused(http.get("/v1/collections/half"), 404)
    sql(data, f"UPDATE collections SET erase_at = 0 WHERE place = '{folder.name}'")
    wait_until(lambda: not folder.exists())
    wait_until(lambda: not sql(data, "SELECT 1 FROM collections WHERE erase_at = 0"))


def test_collections_share_a_bundle_and_idle_ones_close(tmp_path, monkeypatch):
    with serving(tmp_path, max_open_collections=1) as http:
        collections, sides = http.context.collections, [create(http, name) for name in "abc"]
        for seed, side in enumerate(sides):
            ok(upload(side, blotches(seed), id=str(seed)))
        wait_until(
            lambda: [each.record.name for each in collections.named() if each.is_open] == ["c"]
        )
        monkeypatch.setattr("crosslens.collection.stored_bundle.bundle_hash", None)
        assert ids(search_image(sides[0], blotches(0))) == ["0"]
        with collections.named()[0].use() as collection:
            assert collection.bundle is collections.default.current().bundle
        assert sql(tmp_path, "SELECT count(*) FROM shared_bundles") == [(2,)]
        with closing(sqlite3.connect(folder_of(http, "b") / "catalogue.sqlite")) as file:
            assert file.execute("SELECT * FROM bundle_files").fetchall() == []
        for name in "abc":
            http.delete(f"/v1/collections/{name}").raise_for_status()
        assert sql(tmp_path, "SELECT count(*) FROM shared_bundles") == [(0,)]


def test_the_commands(tmp_path):
    (photos := tmp_path / "photos").mkdir()
    (photos / "a.png").write_bytes(blotches(0))
    data = "--data-dir", tmp_path / "data"
    cli("collections", "create", "notes", "--keyword-field", "name", *data)
    assert "no collection 'shop'" in cli("list", "--collection", "shop", *data, status=1).output
    cli("index", photos, "--collection", "shop", *data)
    assert "a.png" in cli("list", "--collection", "shop", *data).stdout
    assert "a.png" not in cli("list", *data).stdout
    assert len(cli_json("sources", "--collection", "shop", *data)["items"]) == 1
    cli("collections", "set", "shoq", "--keywords", "none", *data, status=1)
    shown = cli_json("collections", *data)["items"]
    assert [(each["name"], each["counts"]["images"], each["keyword_fields"]) for each in shown] == [
        ("default", 0, None),
        ("notes", 0, ["name"]),
        ("shop", 1, None),
    ]
    cli("collections", "delete", "shop", *data, status=1)
    cli("collections", "delete", "shop", "--yes", *data)
    assert (photos / "a.png").read_bytes() == blotches(0)
    assert len(list((tmp_path / "data/collections").iterdir())) == 1
