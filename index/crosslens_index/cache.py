"""A cache of region features. Any failure of the cache is only a miss."""

import hashlib
import logging
import threading
from collections.abc import Callable, Collection
from typing import Any

import redis
from cachetools import LRUCache
from more_itertools import chunked
from redis.backoff import NoBackoff
from redis.retry import Retry

from crosslens_index.arrays import Arrays, pack, unpack
from crosslens_index.outages import Outage

log = logging.getLogger(__name__)
_KEYS_AT_ONCE = 1000


class MemoryCache:
    kind, available = "memory", True

    def __init__(self, max_bytes: int) -> None:
        self._entries: LRUCache[str, bytes] = LRUCache(max_bytes, getsizeof=len)
        self._lock = threading.Lock()

    def get(self, key: str) -> Arrays | None:
        with self._lock:
            data = self._entries.get(key)
        return None if data is None else unpack(data)

    def put(self, key: str, arrays: Arrays) -> None:
        data = pack(arrays)
        with self._lock:
            if len(data) <= self._entries.maxsize:
                self._entries[key] = data

    def scan(self, cursor: int) -> tuple[int, list[str]] | None:
        with self._lock:
            return 0, list(self._entries)

    def delete(self, keys: Collection[str]) -> None:
        with self._lock:
            for key in keys:
                self._entries.pop(key, None)

    def close(self) -> None:
        pass


def _checksum(key: str, data: bytes) -> bytes:
    """Hash the key with the data, so that a valid value under the wrong key is a miss too."""
    return hashlib.sha256(key.encode() + data).digest()


class RedisCache:
    kind = "redis"
    TIMEOUT_SECONDS = 0.25

    def __init__(self, url: str, ttl_seconds: int) -> None:
        self._client = redis.Redis.from_url(
            url,
            socket_timeout=self.TIMEOUT_SECONDS,
            socket_connect_timeout=self.TIMEOUT_SECONDS,
            retry=Retry(NoBackoff(), 0),
        )
        self._ttl_seconds, self._outage = ttl_seconds, Outage("Redis", self._answers)

    def _answers(self) -> bool:
        try:
            self._client.ping()
        except (redis.RedisError, OSError) as error:
            return isinstance(error, redis.ResponseError)
        return True

    @property
    def available(self) -> bool:
        return bool(self._attempt(self._client.ping))

    def get(self, key: str) -> Arrays | None:
        return self.get_many([key]).get(key)

    def put(self, key: str, arrays: Arrays) -> None:
        self.put_many({key: arrays})

    def get_many(self, keys: list[str]) -> dict[str, Arrays]:
        values = self._attempt(lambda: self._client.mget([f"crosslens:{key}" for key in keys]))
        return {
            key: unpack(value[32:])
            for key, value in zip(keys, values or [], strict=False)
            if isinstance(value, bytes) and value[:32] == _checksum(key, value[32:])
        }

    def put_many(self, entries: dict[str, Arrays]) -> None:
        commands = self._client.pipeline(transaction=False)
        for key, arrays in entries.items():
            data = pack(arrays)
            commands.set(f"crosslens:{key}", _checksum(key, data) + data, ex=self._ttl_seconds)
        self._attempt(commands.execute)

    def scan(self, cursor: int) -> tuple[int, list[str]] | None:
        """Return the next cursor, which is 0 at the end, and some keys. None means a failure."""
        page = self._attempt(lambda: self._client.scan(cursor, "crosslens:*", _KEYS_AT_ONCE))
        if page is None:
            return None
        return page[0], [key.decode(errors="replace").removeprefix("crosslens:") for key in page[1]]

    def delete(self, keys: Collection[str]) -> None:
        commands = self._client.pipeline(transaction=False)
        for batch in chunked(keys, _KEYS_AT_ONCE):
            commands.delete(*(f"crosslens:{key}" for key in batch))
        self._attempt(commands.execute)

    def _attempt(self, command: Callable[[], Any]) -> Any:
        if self._outage.message:  # A Redis that hangs must not slow every request.
            return None
        try:
            return command()
        except redis.ResponseError as error:  # Redis is up, but full, or a key has another type.
            log.debug("Redis refused a command: %s", error)
        except (redis.RedisError, OSError) as error:
            self._outage.begin(error)
        return None

    def close(self) -> None:
        self._outage.close()
        self._client.close()
