"""Caches the encodings of images, queries and candidates. A miss costs only time.

Only what belongs to stored items goes to Redis. A query's encoding stays in the process.
Collections share the room, but no entry, so none can tell by a fast answer what another has.
"""

import copy
import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Self

import numpy as np
from cachetools import LRUCache, TTLCache

from crosslens.metrics import Metrics
from crosslens.settings import Settings
from crosslens_errors import StorageError
from crosslens_index.arrays import Arrays
from crosslens_index.cache import MemoryCache, RedisCache
from crosslens_index.catalogue.records import Packed, State
from crosslens_index.catalogue.schema import KINDS, UNKNOWN_PRECISION
from crosslens_models.encodings import ImageEncoding, TextEncoding

_CACHED_QUERIES, _CACHED_EXAMPLES = 1024, 128
_NAMED = "in:"  # The keys of a named collection start with this and its place.
_EXAMPLE_SECONDS = 600  # This is long enough to page through the hits of a search by a file.


def _as_array(value: str | bytes) -> np.ndarray:
    return np.frombuffer(value.encode() if isinstance(value, str) else value, np.uint8)


def _pop_text(arrays: Arrays, name: str) -> str:
    return arrays.pop(name).tobytes().decode()


class Caches:
    """Each key of the region cache ends in a view's hash, by which its entry is deleted."""

    def __init__(self, settings: Settings, metrics: Metrics) -> None:
        self._regions = (
            RedisCache(settings.redis_url, settings.cache_ttl_seconds)
            if settings.redis_url
            else MemoryCache(settings.memory_cache_bytes)
        )
        self._has_shared_database, self._metrics = bool(settings.database_url), metrics
        # These are kept by place, fingerprint and hash. An example also has its whole file's hash.
        self._queries: LRUCache[tuple[str, str, str], TextEncoding] = LRUCache(_CACHED_QUERIES)
        self._examples: TTLCache[tuple[str, str, str], tuple[str, ImageEncoding]] = TTLCache(
            _CACHED_EXAMPLES, _EXAMPLE_SECONDS
        )
        self._lock, self._additions = threading.Lock(), Counter[str]()
        self.place = self._prefix = ""

    def for_place(self, place: str) -> Self:
        """Return the view of one collection's entries."""
        view = copy.copy(self)
        view.place, view._prefix = place, place and f"{_NAMED}{place}:"
        return view

    @property
    def additions(self) -> int:
        """This grows whenever the collection gains entries in the region cache."""
        return self._additions[self.place]

    def describe(self) -> tuple[str, bool]:
        """Return the region cache's kind, and whether it answers."""
        return self._regions.kind, self._regions.available

    def image(self, fingerprint: str, precision: str, key: str) -> ImageEncoding | None:
        with self._lock:
            _, image = self._examples.get((self.place, fingerprint, key), (None, None))
        arrays = None if image else self._regions.get(f"{self._prefix}regions:{key}")
        if arrays and _pop_text(arrays, "model") == f"{fingerprint}:{precision}":
            image = ImageEncoding.from_arrays(arrays, precision)
        self._metrics.count_lookups("hit" if image else "miss")
        return image

    def keep_image(self, fingerprint: str, key: str, image: ImageEncoding) -> None:
        """Keep the regions of a view that is about to be stored."""
        model = _as_array(f"{fingerprint}:{image.precision}")
        self._regions.put(f"{self._prefix}regions:{key}", image.arrays() | {"model": model})
        self._additions[self.place] += 1

    def keep_example(self, fingerprint: str, key: str, sha256: str, image: ImageEncoding) -> None:
        """Keep the regions of a query's picture, or of a part of it."""
        with self._lock:
            self._examples[self.place, fingerprint, key] = sha256, image

    def queries(self, fingerprint: str, hashes: Iterable[str]) -> dict[str, TextEncoding]:
        with self._lock:
            cached = {key: self._queries.get((self.place, fingerprint, key)) for key in hashes}
        return {sha256: encoding for sha256, encoding in cached.items() if encoding}

    def keep_queries(self, fingerprint: str, encoded: Mapping[str, TextEncoding]) -> None:
        with self._lock:
            self._queries.update({(self.place, fingerprint, key): encoded[key] for key in encoded})

    def candidates(
        self, space: str, hashes: list[str], read: Callable[[list[str]], dict[str, Packed]]
    ) -> dict[str, Packed]:
        """Return stored rows, from Redis where that spares a shared database the read."""
        if not (self._has_shared_database and isinstance(self._regions, RedisCache)):
            return read(hashes)
        prefix = f"{self._prefix}candidate:{space}:"
        cached = {
            key.removeprefix(prefix): Packed(
                arrays["indexed"].tobytes(),
                arrays["parts"].tobytes(),
                _pop_text(arrays, "precision"),
            )
            for key, arrays in self._regions.get_many([prefix + each for each in hashes]).items()
            if arrays.keys() == set(Packed._fields)
        }
        fresh = read([sha256 for sha256 in hashes if sha256 not in cached])
        self._regions.put_many(
            {
                prefix + sha256: {name: _as_array(value) for name, value in row._asdict().items()}
                for sha256, row in fresh.items()
                if row.precision != UNKNOWN_PRECISION  # The repair will replace it.
            }
        )
        self._additions[self.place] += bool(fresh)
        self._metrics.count_lookups("candidate_hit", len(cached))
        self._metrics.count_lookups("candidate_miss", len(fresh))
        return fresh | cached

    def forget(self, state: State, hashes: Collection[str]) -> None:
        """Delete what is cached of these views."""
        with self._lock:
            for key in [key for key in self._examples if key[0] == self.place]:
                if key[2] in hashes or self._examples.get(key, [None])[0] in hashes:
                    self._examples.pop(key, None)
            for sha256 in hashes:
                self._queries.pop((self.place, state.fingerprint("texts") or "", sha256), None)
        self._regions.delete(self._keys_of(state, hashes))

    def forget_all(self) -> None:
        """Delete all that is cached of a named collection."""
        with self._lock:
            for cache in (self._queries, self._examples):
                for key in [key for key in cache if key[0] == self.place]:
                    cache.pop(key, None)
        self._additions.pop(self.place, None)
        if (keys := self.keys_by_place({self.place})) is None:
            raise StorageError("Redis doesn't answer. Check CROSSLENS_REDIS_URL.")
        self._regions.delete(keys[self.place])

    def expire_examples(self) -> None:
        with self._lock:
            self._examples.expire()

    def keys_by_place(self, places: Collection[str]) -> dict[str, list[str]] | None:
        """List these collections' keys in one scan. Return None if Redis doesn't answer."""
        keys, cursor = {place: list[str]() for place in places}, 0
        while page := self._regions.scan(cursor):
            cursor = page[0]
            for key in page[1]:
                if (place := key.split(":")[1] if key.startswith(_NAMED) else "") in keys:
                    keys[place].append(key)
            if not cursor:
                return keys
        return None

    def strays(
        self, state: State, keys: list[str], stored_among: Callable[[list[str]], set[str]]
    ) -> set[str]:
        """Return those of this collection's keys that belong to no stored view."""
        ours = self._prefix or ("regions:", f"candidate:{state.collection}:")
        keys = [key for key in keys if key.startswith(ours)]
        stored = stored_among([key.rpartition(":")[2] for key in keys])
        return set(keys).difference(self._keys_of(state, stored))

    def _keys_of(self, state: State, hashes: Iterable[str]) -> list[str]:
        kinds = "regions", *(f"candidate:{state.vector_space(kind)}" for kind in KINDS)
        return [f"{self._prefix}{kind}:{sha256}" for sha256 in hashes for kind in kinds]

    def delete(self, keys: Collection[str]) -> None:
        self._regions.delete(keys)

    def close(self) -> None:
        self._regions.close()
