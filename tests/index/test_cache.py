import pickle
import signal

import numpy as np
import pytest
import redis

from crosslens_index.cache import MemoryCache, RedisCache

ARRAYS = {"regions": np.arange(12, dtype=np.float16).reshape(3, 4)}


@pytest.fixture
def cache(redis_server):
    cache = RedisCache(redis_server.url, ttl_seconds=100)
    yield cache
    cache.close()


@pytest.fixture
def raw(redis_server):
    with redis.Redis.from_url(redis_server.url) as client:
        yield client


def test_arrays_come_back_and_expire(cache, raw):
    cache.put("a", ARRAYS)
    np.testing.assert_equal(cache.get("a"), ARRAYS)
    assert 0 < raw.ttl("crosslens:a") <= 100


def test_junk_is_a_miss(cache, raw):
    cache.put("good", ARRAYS)
    good = raw.get("crosslens:good")
    junk = {"pickle": pickle.dumps(ARRAYS), "moved": good, "empty": b"", "good": good[:-1] + b"\1"}
    raw.mset({f"crosslens:{key}": value for key, value in junk.items()})
    raw.lpush("crosslens:list", "x")
    assert cache.get_many([*junk, "list"]) == {}


def test_a_full_server_is_a_miss(cache, raw):
    raw.config_set("maxmemory", 1)
    cache.put("a", ARRAYS)
    assert (cache.get("a"), cache.available) == (None, True)


def test_a_hanging_server_is_a_miss(cache, redis_server):
    cache.put("a", ARRAYS)
    redis_server.process.send_signal(signal.SIGSTOP)
    assert (cache.get("a"), cache.available) == (None, False)


def test_the_memory_cache_is_bounded():
    cache = MemoryCache(max_bytes=250)
    for key in "abc":
        cache.put(key, ARRAYS)
    assert cache.get("a") is None
    np.testing.assert_equal(cache.get("c"), ARRAYS)
