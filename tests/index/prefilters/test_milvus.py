"""Simulate on Milvus Lite the situations that arise only on a Milvus server."""

import numpy as np
import pytest

from crosslens_index.catalogue.records import ImageItem
from tests.support.catalogues import open_storage, put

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
