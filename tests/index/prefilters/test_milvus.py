"""What a Milvus server does that Milvus Lite doesn't, brought about by hand."""

import numpy as np
import pytest
from pymilvus import MilvusClient

from crosslens_index.catalogue.records import ImageItem
from tests.support.catalogues import open_storage, put

VECTORS = np.eye(8, dtype=np.float16)


@pytest.fixture
def filled(milvus, opened, tmp_path):
    storage = open_storage(opened, data_dir=tmp_path, milvus_uri=milvus.uri)
    with storage.write() as writer:
        items = [ImageItem(id=str(at), sha256=str(at), name="") for at in range(8)]
        keys = [put(writer, item, VECTORS[int(item.id)]).pk for item in items]
    client = MilvusClient(milvus.uri)
    opened.callback(client.close)

    def follow():
        opened.callback((follower := storage.follower("images")).close)
        return follower.current()

    return storage, keys, follow, client


def test_a_collection_that_was_left_without_its_index_gets_one(filled):
    _, keys, follow, client = filled
    name = follow()._name
    client.release_collection(name)
    client.drop_index(name, *client.list_indexes(name))
    assert follow().search(VECTORS[3], 1)[0].tolist() == [keys[3]]
    assert client.list_indexes(name)


def test_a_new_model_drops_only_its_own_collections_earlier_one(filled):
    storage, _, follow, client = filled
    old = follow()._name
    client.create_collection("crosslens_images_of_another", 8)
    with storage.write() as writer:
        writer.set_bundle("new", {"f": b""}, {"images": "other", "texts": "other"})
        put(writer, ImageItem(id="new", sha256="new", name=""), VECTORS[0])
    new, names = follow()._name, client.list_collections()
    assert old not in names and {new, "crosslens_images_of_another"} <= set(names)


def test_a_filtered_search_that_ends_early_still_finds_all(filled, monkeypatch):
    _, keys, follow, _ = filled
    follower = follow()
    monkeypatch.setattr(follower._client, "search", lambda *_, **__: [[]])
    found, scores = follower.search(VECTORS[2] + VECTORS[4] / 2, 2, np.array(keys[1:6]))
    assert (found.tolist(), scores.tolist()) == ([keys[2], keys[4]], [1, 0.5])
