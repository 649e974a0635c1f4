import logging

import numpy as np
import psutil
import pytest

from crosslens_index.catalogue import Catalogue
from crosslens_index.catalogue.records import ImageItem
from crosslens_index.prefilters.faiss_index import FaissIndex
from tests.support.catalogues import put


@pytest.fixture
def catalogue(tmp_path):
    opened = Catalogue(tmp_path / "catalogue.sqlite")
    with opened.write() as writer:
        writer.set_bundle("b", {"f": b""}, {"images": "fi", "texts": "ft"})
    yield opened
    opened.close()


VECTORS = np.random.default_rng(0).normal(size=(6000, 32))
VECTORS = (VECTORS / np.linalg.norm(VECTORS, axis=1, keepdims=True)).astype(np.float16)


def add(catalogue, rows):
    with catalogue.write() as writer:
        items = [ImageItem(id=str(row), sha256=str(row), name="") for row in rows]
        return [put(writer, item, VECTORS[int(item.id)]) for item in items]


def nearest(index, row):
    return index.current().search(VECTORS[row], 1)[0].tolist()


@pytest.mark.parametrize("limit", [50, 1000])
def test_a_restart_reads_the_snapshot_and_only_the_changes_since(catalogue, tmp_path, limit):
    items = add(catalogue, range(200))
    FaissIndex(catalogue, "images", tmp_path, None, limit).close()
    (late,) = add(catalogue, [200])
    with catalogue.write() as writer:  # After this, only the snapshot has the first 200.
        writer.connection.exec_driver_sql("DELETE FROM representations WHERE sha256 != '200'")
    index = FaissIndex(catalogue, "images", tmp_path, None, limit)
    assert (nearest(index, 5), nearest(index, 200)) == ([items[5].pk], [late.pk])
    assert index.differences() == 200


@pytest.mark.parametrize(
    "damage",
    [lambda d: b"", lambda d: d[:-9], lambda d: d[:99] + bytes([d[99] ^ 1]) + d[100:]],
    ids=["empty", "cut", "one bit"],
)
def test_a_damaged_snapshot_is_rebuilt(catalogue, tmp_path, damage, caplog):
    items, path = add(catalogue, range(200)), tmp_path / "images.snapshot"
    FaissIndex(catalogue, "images", tmp_path, None, 50).close()
    path.write_bytes(damage(path.read_bytes()))
    with caplog.at_level(logging.WARNING):
        index = FaissIndex(catalogue, "images", tmp_path, None, 50)
    assert "Rebuilding" in caplog.text
    assert (nearest(index, 1), index.differences()) == ([items[1].pk], 0)


def test_another_catalogues_snapshot_is_not_used(catalogue, tmp_path):
    add(catalogue, range(5))
    FaissIndex(catalogue, "images", tmp_path, None, 50).close()
    other = Catalogue(tmp_path / "other.sqlite")
    assert nearest(FaissIndex(other, "images", tmp_path, None, 50), 1) == []
    other.close()


def test_the_compressed_index_grows_and_shrinks_and_stays_near_exact(catalogue, tmp_path):
    index, alive = FaissIndex(catalogue, "images", tmp_path, None, 100), {}
    for start in range(0, 3000, 500):  # Some rounds train again, and the others only update.
        alive |= {int(item.id): item for item in add(catalogue, range(start, start + 500))}
        with catalogue.write() as writer:
            for row in list(alive)[::7]:
                writer.delete(alive.pop(row))
        index.maintain()
        assert (index.method, index.differences()) == ("compressed", 0)
        rows, recalled = np.array(list(alive)), 0
        for query in VECTORS[-20:]:
            top_rows = rows[np.argsort(-(VECTORS[rows].astype(float) @ query))[:10]]
            exact = {alive[row].pk for row in top_rows}
            candidates = set(index.current().search(query, 50)[0].tolist())
            assert candidates <= {item.pk for item in alive.values()}
            recalled += len(exact & candidates)
        assert recalled >= 0.97 * 200


def test_where_a_mapped_file_cannot_be_replaced_none_is_mapped(catalogue, tmp_path, monkeypatch):
    monkeypatch.setattr("crosslens_index.prefilters.snapshot._CAN_MAP", False)
    items = add(catalogue, range(200))
    indexes = [FaissIndex(catalogue, "images", tmp_path / "unmapped", None, 50) for _ in range(2)]
    assert [nearest(index, 5) for index in indexes] == [[items[5].pk]] * 2
    assert not any("/unmapped/" in mapped.path for mapped in psutil.Process().memory_maps())
