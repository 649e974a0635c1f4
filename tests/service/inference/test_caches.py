"""Nothing stays cached of a query's file or of a deleted item."""

from contextlib import closing

import numpy as np
import pytest
import redis

from crosslens.collection.storage import Storage
from crosslens.maintenance.cache_sweep import CacheSweep
from crosslens.settings import Settings
from crosslens_index.cache import RedisCache
from crosslens_index.catalogue.records import ImageItem
from tests.support.api import batch, metric, ok, refused, search, search_image, serving, upload
from tests.support.photos import blotches, picture, saved

pytestmark = pytest.mark.tiny


@pytest.fixture
def raw(redis_server):
    with redis.Redis.from_url(redis_server.url) as client:
        yield client


def encoded(http):
    return metric(http, "crosslens_encoded_total", kind="image")


def delete_elsewhere(data_dir, image_id, **settings):
    with Storage(Settings(data_dir=data_dir, **settings)) as storage, storage.write() as writer:
        writer.delete(writer.require(ImageItem, image_id))


def sweep(http):
    sweeper = CacheSweep(http.context.collections)
    for _ in range(2):
        sweeper.sweep()


def test_redis_holds_only_what_is_stored(tmp_path, redis_server, raw):
    with serving(tmp_path, redis_url=redis_server.url) as http:
        file = {"files": {"file": blotches(0)}, "data": {"text": "a secret"}}
        for route in ("match", "embed"):
            ok(http.post(f"/v1/{route}", **file))
        search_image(http, blotches(0))
        search_image(http, blotches(0), box="[0, 0, 0.5, 0.5]")
        search(http, "a secret")
        assert (raw.keys(), encoded(http)) == ([], 2)

        long = saved(picture("cat").resize((300, 1000)))  # It has tiles.
        for delete in (
            lambda: http.delete("/v1/images/a").raise_for_status(),
            lambda: ok(http.post("/v1/images/delete", json={"filter": {"id": "a"}})),
            lambda: ok(batch(http, [{"op": "delete", "id": "a"}])),
            lambda: delete_elsewhere(tmp_path, "a", redis_url=redis_server.url),
        ):
            ok(upload(http, long, id="a"))
            assert raw.dbsize() > 1
            delete()
            assert raw.keys() == []

        ok(upload(http, long, id="a"))
        kept = ok(upload(http, blotches(1), id="a"))["sha256"]
        assert raw.keys() == [f"crosslens:regions:{kept}".encode()]


def test_the_sweep_finds_what_no_deletion_cleared(tmp_path, redis_server, raw):
    with serving(tmp_path, redis_url=redis_server.url) as http:
        kept = ok(upload(http, blotches(0)))["sha256"]
        ok(upload(http, blotches(1), id="a"))
        delete_elsewhere(tmp_path, "a")  # This process doesn't know of Redis.
        refused(upload(http, blotches(2), headers={"If-Match": '"1"'}), 412)
        others = [b"crosslens:candidate:collection:model:hash", b"unrelated"]
        raw.mset(dict.fromkeys([*others, "crosslens:regions:model:int8:of-an-old-release"], 0))
        sweep(http)
        assert set(raw.keys()) == {*others, f"crosslens:regions:{kept}".encode()}


def test_a_deleted_photo_leaves_the_process(tmp_path):
    with serving(tmp_path) as http:
        box = {"box": "[0, 0, 0.5, 0.5]"}
        ok(upload(http, blotches(0), id="a"))
        search_image(http, image_id="a", **box)
        http.delete("/v1/images/a").raise_for_status()
        search_image(http, blotches(0))
        search_image(http, blotches(0), **box)
        assert encoded(http) == 4

        ok(upload(http, blotches(1), id="b"))
        delete_elsewhere(tmp_path, "b")
        sweep(http)
        search_image(http, blotches(1))
        assert encoded(http) == 6


def test_cached_candidates_give_the_same_hits(tmp_path, postgresql, redis_server, raw):
    settings = {"database_url": postgresql.new_database(), "redis_url": redis_server.url}
    with serving(tmp_path, **settings) as http, closing(RedisCache(redis_server.url, 60)) as cache:
        for seed in range(3):
            ok(upload(http, blotches(seed)))
        hits = search(http, "a cat")
        foreign = raw.keys("crosslens:candidate:*")[0].decode().removeprefix("crosslens:")
        cache.put(foreign, {"vector": np.ones(2)})
        assert search(http, "a cat") == hits
        assert metric(http, "crosslens_region_cache_total", result="candidate_hit") == 2


def test_candidates_leave_redis_with_their_items(tmp_path, postgresql, redis_server, raw):
    settings = {"database_url": postgresql.new_database(), "redis_url": redis_server.url}
    with serving(tmp_path, **settings) as http:
        ok(upload(http, blotches(0), id="a", caption="A cat."))
        search(http, "a cat")
        search_image(http, image_id="a", target="texts")
        sweep(http)
        assert len(raw.keys("crosslens:candidate:*")) == 2
        http.delete("/v1/images/a").raise_for_status()
        assert raw.keys() == []
