"""Simulate on Milvus Lite the situations that arise only on a Milvus server."""

import signal

import numpy as np
import pytest

from crosslens_errors import OutageError
from crosslens_index.catalogue.records import ImageItem
from tests.support.catalogues import open_storage, put
from tests.support.servers import wait_until

VECTORS = np.eye(8, dtype=np.float16)


@pytest.fixture
def filled(milvus, opened, tmp_path):
    storage = open_storage(opened, data_dir=tmp_path, milvus_uri=milvus.uri)
    with storage.write() as writer:
        items = [ImageItem(id=str(n), sha256=str(n), name="") for n in range(8)]
        keys = [put(writer, item, VECTORS[int(item.id)]).pk for item in items]
    client = milvus.client()
    opened.callback(client.close)

    def open_index():
        opened.callback((index := storage.open_index("images")).close)
        return index.current()

    return storage, keys, open_index, client


def test_a_collection_that_was_left_without_its_index_gets_one(filled):
    _, keys, open_index, client = filled
    name = open_index()._name
    client.release_collection(name)
    client.drop_index(name, *client.list_indexes(name))
    assert open_index().search(VECTORS[3], 1)[0].tolist() == [keys[3]]
    assert client.list_indexes(name)


def test_a_new_model_drops_only_the_old_index_of_the_same_collection(filled):
    storage, _, open_index, client = filled
    old = open_index()._name
    client.create_collection("crosslens_images_of_another", 8)
    with storage.write() as writer:
        writer.set_bundle("new", {"f": b""}, {"images": "other", "texts": "other"})
        put(writer, ImageItem(id="new", sha256="new", name=""), VECTORS[0])
    new, names = open_index()._name, client.list_collections()
    assert old not in names and {new, "crosslens_images_of_another"} <= set(names)


def test_a_filtered_search_that_ends_early_still_finds_all(filled, monkeypatch):
    _, keys, open_index, _ = filled
    index = open_index()
    monkeypatch.setattr(index._client, "search", lambda *_, **__: [[]])
    pks, scores = index.search(VECTORS[2] + VECTORS[4] / 2, 2, np.array(keys[1:6]))
    assert (pks.tolist(), scores.tolist()) == ([keys[2], keys[4]], [1, 0.5])


def test_a_process_that_has_lost_the_lock_sends_nothing(
    milvus, postgresql, opened, tmp_path, monkeypatch
):
    settings = {"database_url": postgresql.new_database(), "milvus_uri": milvus.uri}
    storage = open_storage(opened, data_dir=tmp_path, **settings)
    with storage.write() as writer:
        first = put(writer, ImageItem(id="0", sha256="0", name=""), VECTORS[0]).pk
    opened.callback((index := storage.open_index("images").current()).close)
    opened.callback((client := milvus.client()).close)
    with storage.write() as writer:
        put(writer, ImageItem(id="1", sha256="1", name=""), VECTORS[1])

    def lose_the_lock(progress=index._progress):
        with storage.read() as reader:
            reader.connection.exec_driver_sql(
                "SELECT pg_terminate_backend(pid, 60000) FROM pg_locks WHERE locktype = 'advisory' "
                "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
            )
        return progress()

    with monkeypatch.context() as patch, pytest.raises(OutageError, match="lost its lock"):
        patch.setattr(index, "_progress", lose_the_lock)
        index.current()
    assert [row["pk"] for row in client.query(index._name, "pk > 0", ["pk"])] == [first]
    assert len(index.current().search(VECTORS[1], 2)[0]) == 2


def test_an_outage_is_logged_when_it_starts_and_when_it_ends(filled, milvus, caplog, monkeypatch):
    _, keys, open_index, _ = filled
    index = open_index()
    milvus.process.send_signal(signal.SIGSTOP)
    try:
        with monkeypatch.context() as patch:
            patch.setattr("crosslens_index.prefilters.milvus._TIMEOUT_SECONDS", 1)
            for _ in range(2):
                with pytest.raises(OutageError, match="Milvus"):
                    index.search(VECTORS[3], 1)
    finally:
        milvus.process.send_signal(signal.SIGCONT)
    wait_until(lambda: index.maintain() or len(caplog.messages) > 1)
    assert index.search(VECTORS[3], 1)[0].tolist() == [keys[3]]
    began, ended = caplog.messages
    assert began.startswith("Milvus can't be reached") and ended.startswith("Milvus answers again")
