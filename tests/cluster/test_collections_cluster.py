"""Named collections on PostgreSQL, S3, Milvus and Redis, with two replicas and a worker."""

import psycopg
import pytest
import redis

from crosslens_index.s3_store import connect
from tests.support.api import (
    batch,
    cli,
    cli_json,
    ids,
    listed,
    ok,
    refused,
    search_image,
    serving,
    upload,
    within,
)
from tests.support.photos import blotches
from tests.support.processes import Command
from tests.support.servers import wait_until

pytestmark = pytest.mark.tiny
ASYNC = {"Prefer": "respond-async"}


def flags(data_dir, settings):
    return [f"--{k.replace('_', '-')}={v}" for k, v in {"data_dir": data_dir, **settings}.items()]


def test_collections_in_a_cluster(tmp_path, postgresql, s3, milvus, redis_server):
    stores = {"database_url": postgresql.new_database(), "files_url": s3.new_bucket()}
    shared = stores | {"milvus_uri": milvus.uri, "redis_url": redis_server.url}

    def traces(place):
        bucket = stores["files_url"].split("/")[2]
        with (
            psycopg.connect(stores["database_url"]) as database,
            redis.Redis.from_url(redis_server.url) as cache,
        ):
            names = {
                "schemas": database.execute("SELECT nspname FROM pg_namespace").fetchall(),
                "s3": connect().list_objects_v2(Bucket=bucket)["Contents"],
                "milvus": milvus.client().list_collections(),
                "redis": cache.keys(),
                "disk": list(tmp_path.glob("*/collections/*")),
            }
        return {store for store, found in names.items() if place in str(found)}

    with serving(tmp_path / "one", **shared) as one, serving(tmp_path / "two", **shared) as two:
        for seed, name in enumerate(["default", "a", "b"]):
            ok(one.put(f"/v1/collections/{name}"))
            ok(upload(within(two, name), blotches(seed), id=name))
            assert ids(search_image(within(one, name), blotches(0))) == [name]

        line, files = {"op": "upsert", "id": "queued", "file": "f"}, {"f": blotches(5)}
        doomed = batch(within(one, "b"), [line], files, ASYNC)
        job = batch(within(one, "a"), [line], files, ASYNC)
        assert (doomed.status_code, job.status_code) == (202, 202)
        for other in "default", "b":
            refused(within(two, other).get(f"/v1/jobs/{ok(job)['id']}"), 404)
        cli("backup", tmp_path / "backup", *flags(tmp_path / "cli", stores))

        place = one.context.collections.find("b").place
        assert traces(place) == {"schemas", "s3", "milvus", "redis"}
        assert two.delete("/v1/collections/b").status_code == 204
        assert traces(place) == set()
        refused(within(one, "b").get("/v1/images"), 404)
        ok(two.put("/v1/collections/b"))
        with Command("worker", data_dir=tmp_path / "worker", **shared) as worker:
            wait_until(lambda: ok(two.get(job.headers["Location"]))["state"] == "done", pause=0.3)
            assert "Traceback" not in worker.log
        assert ids(search_image(within(two, "a"), blotches(5))) == ["queued", "a"]
        assert search_image(within(one, "b"), blotches(2)) == [] and traces(place) == set()
        assert list(listed(one)) == ["default"]
        checked = flags(tmp_path / "cli", stores | {"milvus_uri": milvus.uri})
        assert cli_json("check", *checked) == {"faults": [], "leftovers": 0}

    new = {"database_url": postgresql.new_database()}
    cli("restore", tmp_path / "backup", *flags(tmp_path / "new", new))
    with serving(tmp_path / "new", **new) as http:
        for name in "default", "a", "b":
            ok(upload(side := within(http, name), blotches(7), id="later"))
            assert ids(search_image(side, blotches(7))) == ["later", name]
