"""Test the code around FAISS's GPU index, with FAISS's CPU index standing in for it."""

from concurrent.futures import ThreadPoolExecutor

import faiss
import numpy as np
import pytest

from crosslens_index.prefilters import gpu
from crosslens_index.prefilters.exact import ExactIndex

VECTORS = np.random.default_rng(0).normal(size=(20_000, 8)).astype(np.float32)


@pytest.fixture
def indexes(monkeypatch):
    with ThreadPoolExecutor(1) as thread:
        monkeypatch.setattr(gpu, "_gpu_thread", lambda _: (thread, faiss.IndexFlatIP))
        monkeypatch.setattr(gpu, "_BLOCK_BYTES", 3000 * VECTORS[0].nbytes)
        both = ExactIndex(0), ExactIndex()
        for start in range(0, len(VECTORS), 7000):
            for index in both:
                index.apply(list(enumerate(VECTORS[start : start + 7000], start)))
        yield both


def keys_after(indexes, removed):
    for index in indexes:
        index.apply([(pk, None) for pk in removed])
    return [index.search(VECTORS[0], 100)[0].tolist() for index in indexes]


def test_many_deletions_leave_searches_on_the_gpu(indexes, monkeypatch):
    monkeypatch.setattr(indexes[0]._master, "search", None)
    on_gpu, on_cpu = keys_after(indexes, range(0, 20_000, 6))
    assert on_gpu == on_cpu and len(on_gpu) == 100


@pytest.mark.parametrize("count", [3000, 9000], ids=["crowded", "compacted"])
def test_the_nearest_are_found_behind_dead_rows(indexes, count):
    order = np.argsort(-VECTORS @ VECTORS[0]).tolist()
    assert keys_after(indexes, order[:count]) == [order[count : count + 100]] * 2


def test_a_gpu_that_faiss_cannot_use_falls_back_with_a_warning(caplog):
    assert gpu.usable_gpu(99) is None
    assert "The prefilter runs on the CPU" in caplog.text
