"""A server's background work reaches the collections that are closed."""

import threading
from dataclasses import replace

import pytest

from crosslens.collection.storage import Storage
from crosslens.folders import events, shared_watch
from crosslens.folders.sources import open_source
from crosslens.maintenance import background, workers
from crosslens.settings import Settings
from crosslens_index.catalogue.records import ImageItem
from crosslens_index.catalogue.schema import bin_entries, images, representations
from tests.support.api import ok, serving, upload, within
from tests.support.photos import blotches
from tests.support.servers import wait_until

pytestmark = pytest.mark.tiny


@pytest.fixture
def http(tmp_path, monkeypatch):
    monkeypatch.setattr(background, "_INTERVAL_SECONDS", 0.1)
    for module in events, shared_watch:
        monkeypatch.setattr(module, "TICK_SECONDS", 0.05)
    with serving(tmp_path / "data", workers.of_a_server, collection_idle_seconds=0) as client:
        yield client


def elsewhere(http, name):
    """Open a collection as another process would."""
    return Storage(Settings(data_dir=http.context.settings.data_dir, collection=name))


def count(http, name, table, *where):
    with elsewhere(http, name) as storage, storage.read() as reader:
        return reader.count_rows(table, *where)


def wait_until_closed(http):
    wait_until(lambda: not any(each.is_open for each in http.context.collections.named()))


def test_folders_are_watched_without_a_thread_for_each(http, tmp_path):
    names, before = "abcdef", set(threading.enumerate())
    for seed, name in enumerate(names):
        (tmp_path / name).mkdir()
        (tmp_path / name / "first.png").write_bytes(blotches(seed))
        ok(http.put(f"/v1/collections/{name}"))
        with elsewhere(http, name) as storage:
            open_source(storage, tmp_path / name)
    for name in names:
        wait_until(lambda: count(http, name, images) == 1, pause=0.2)  # noqa: B023
    wait_until_closed(http)
    assert (
        sum(thread.name.startswith("watch") for thread in set(threading.enumerate()) - before) <= 4
    )

    http.delete("/v1/collections/a").raise_for_status()
    (tmp_path / "c").rename(tmp_path / "away")
    (tmp_path / "b/trip").mkdir()
    for seed, path in enumerate(["b/second.png", "b/trip/third.png"], 2):
        (tmp_path / path).write_bytes(blotches(seed))
        wait_until(lambda: count(http, "b", images) == seed, 20, 0.2)  # noqa: B023
    (tmp_path / "away/second.png").write_bytes(blotches(9))
    (tmp_path / "away").rename(tmp_path / "c")
    wait_until(lambda: count(http, "c", images) == 2, 20, 0.2)
    assert count(http, "d", images) == 1 and (tmp_path / "a/first.png").exists()
    (source,) = ok(within(http, "b").get("/v1/sources"))["items"]
    assert (source["name"], source["indexing"]["total"], source["watch_warning"]) == ("b", 3, None)


def test_backfills_and_the_bins_expiry_reach_a_closed_collection(http):
    ok(http.put("/v1/collections/a"))
    for seed in range(2):
        ok(upload(side := within(http, "a"), blotches(seed), id=str(seed)))
    side.delete("/v1/images/1", params={"collection": "a", "bin": True}).raise_for_status()
    wait_until_closed(http)
    with elsewhere(http, "a") as storage, storage.write() as writer:
        writer.amend(replace(writer.require(ImageItem, "0"), facts=None))
        writer.run(bin_entries.update().values(deleted=0))
    wait_until(lambda: not count(http, "a", images, images.c.facts.is_(None)), pause=0.2)
    wait_until(lambda: count(http, "a", representations) == 1, pause=0.2)
    assert count(http, "a", bin_entries) == 0
    wait_until_closed(http)
    assert ok(side.get("/v1/info"))["catching_up"]["done"] == 1
    assert ok(http.get("/v1/info"))["catching_up"] is None
