"""Caches the encodings of images, queries and candidates. A miss costs only time."""

import threading
from collections.abc import Callable, Iterable, Mapping

import numpy as np
from cachetools import LRUCache

from crosslens.metrics import Metrics
from crosslens.settings import Settings
from crosslens_index.cache import MemoryCache, RedisCache
from crosslens_index.catalogue.schema import UNKNOWN_PRECISION
from crosslens_models.encodings import AnEncoding, ImageEncoding, TextEncoding

_CACHED_QUERIES = 1024


class Caches:
    def __init__(self, settings: Settings, metrics: Metrics) -> None:
        self._regions = (
            RedisCache(settings.redis_url, settings.cache_ttl_seconds)
            if settings.redis_url
            else MemoryCache(settings.memory_cache_bytes)
        )
        self._has_shared_database, self._metrics = bool(settings.database_url), metrics
        self._queries: LRUCache[tuple[str, str], TextEncoding] = LRUCache(_CACHED_QUERIES)
        self._queries_lock = threading.Lock()

    def describe(self) -> tuple[str, bool]:
        """Return the region cache's kind, and whether it answers."""
        return self._regions.kind, self._regions.available

    def image(self, fingerprint: str, precision: str, key: str) -> ImageEncoding | None:
        arrays = self._regions.get(f"regions:{fingerprint}:{precision}:{key}")
        self._metrics.count_lookups("hit" if arrays else "miss")
        return ImageEncoding.from_arrays(arrays, precision) if arrays else None

    def keep_image(self, fingerprint: str, key: str, image: ImageEncoding) -> None:
        self._regions.put(f"regions:{fingerprint}:{image.precision}:{key}", image.arrays())

    def queries(self, fingerprint: str, texts: Iterable[str]) -> dict[str, TextEncoding]:
        with self._queries_lock:
            cached = {text: self._queries.get((fingerprint, text)) for text in texts}
        return {text: encoding for text, encoding in cached.items() if encoding}

    def keep_queries(self, fingerprint: str, encoded: Mapping[str, TextEncoding]) -> None:
        with self._queries_lock:
            self._queries.update({(fingerprint, text): encoded[text] for text in encoded})

    def candidates(
        self,
        encoding_type: type[AnEncoding],
        space: str,
        hashes: list[str],
        read: Callable[[list[str]], dict[str, AnEncoding]],
    ) -> dict[str, AnEncoding]:
        """Return stored encodings, from Redis where that spares a shared database the read."""
        if not (self._has_shared_database and isinstance(self._regions, RedisCache)):
            return read(hashes)
        prefix, cached = f"candidate:{space}:", {}
        for key, arrays in self._regions.get_many([prefix + sha256 for sha256 in hashes]).items():
            precision = arrays.pop("precision").tobytes().decode()
            cached[key.removeprefix(prefix)] = encoding_type.from_arrays(arrays, precision)
        fresh = read([sha256 for sha256 in hashes if sha256 not in cached])
        self._regions.put_many(
            {
                prefix + sha256: encoding.arrays()
                | {"precision": np.frombuffer(encoding.precision.encode(), np.uint8)}
                for sha256, encoding in fresh.items()
                if encoding.precision != UNKNOWN_PRECISION  # The repair will replace it.
            }
        )
        self._metrics.count_lookups("candidate_hit", len(cached))
        self._metrics.count_lookups("candidate_miss", len(fresh))
        return fresh | cached

    def close(self) -> None:
        self._regions.close()
