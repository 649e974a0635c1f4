"""Gives the arrays of an image or a text, running the model only for what is new."""

import hashlib
import math
import threading
from collections.abc import Iterable, Sequence

from cachetools import LRUCache
from PIL import Image

from index.cache import MemoryCache, RedisCache
from index.catalogue import Catalogue, Reader
from index.schema import Kind
from models.batches import Arrays
from models.bundle import Bundle
from models.images import THUMBNAIL_SIDE, Picture, decode
from service.metrics import Metrics
from service.model_queue import ModelQueue, Priority
from service.settings import Settings

Box = tuple[float, float, float, float]
_TEXT_BATCH, _REMEMBERED_QUERIES = 16, 1024


def content_hash(content: bytes | str) -> str:
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()


def decode_for(bundle: Bundle, data: bytes, settings: Settings, zoom: float = 1) -> Picture:
    side = bundle.detector.min_side
    return decode(data, side and math.ceil(max(side, THUMBNAIL_SIDE) * zoom), settings.max_pixels)


class Encoder:
    def __init__(
        self, bundle: Bundle, catalogue: Catalogue, settings: Settings, metrics: Metrics
    ) -> None:
        self._bundle, self._catalogue = bundle, catalogue
        self._settings, self._metrics = settings, metrics
        self.queue = ModelQueue()
        self.cache = (
            RedisCache(settings.redis_url, settings.cache_ttl_seconds)
            if settings.redis_url
            else MemoryCache(settings.memory_cache_bytes)
        )
        self._queries: LRUCache[str, Arrays] = LRUCache(_REMEMBERED_QUERIES)
        self._queries_lock = threading.Lock()

    def decode(self, data: bytes, zoom: float = 1) -> Picture:
        return decode_for(self._bundle, data, self._settings, zoom)

    def image(self, data: bytes, priority: Priority, picture: Picture | None = None) -> Arrays:
        sha256 = content_hash(data)
        if found := self._stored("image", [sha256]).get(sha256) or self._cached(sha256):
            return found
        return self._detect(sha256, (picture or self.decode(data)).image, priority)

    def part_of_image(self, data: bytes, box: Box) -> Arrays:
        key = f"{content_hash(data)}:{','.join(map(repr, box))}"
        if found := self._cached(key):
            return found
        x1, y1, x2, y2 = box
        image = self.decode(data, zoom=1 / max(min(x2 - x1, y2 - y1), 0.01)).image
        left, top = (
            min(int(x1 * image.width), image.width - 1),
            min(int(y1 * image.height), image.height - 1),
        )
        right, bottom = (
            max(round(x2 * image.width), left + 1),
            max(round(y2 * image.height), top + 1),
        )
        return self._detect(key, image.crop((left, top, right, bottom)), Priority.SEARCH)

    def _stored(self, side: str, hashes: Iterable[str]) -> dict[str, Arrays]:
        with self._catalogue.read() as reader:
            return reader.encodings(self._bundle.fingerprints[side], hashes)

    def candidates(self, reader: Reader, kind: Kind, hashes: list[str]) -> dict[str, Arrays]:
        """Stored items' arrays. Redis spares a shared database those that are asked for often."""
        fingerprint = reader.state.fingerprint(kind)
        if not (self._settings.database_url and isinstance(self.cache, RedisCache)):
            return reader.encodings(fingerprint, hashes)
        prefix = f"stored:{reader.state.vector_space(kind)}:"
        cached = self.cache.get_many([prefix + sha256 for sha256 in hashes])
        read = reader.encodings(fingerprint, [h for h in hashes if prefix + h not in cached])
        self.cache.put_many({prefix + sha256: arrays for sha256, arrays in read.items()})
        self._metrics.cache.labels("candidate_hit").inc(len(cached))
        self._metrics.cache.labels("candidate_miss").inc(len(read))
        return read | {key.removeprefix(prefix): arrays for key, arrays in cached.items()}

    def _cache_key(self, key: str) -> str:
        return f"regions:{self._bundle.fingerprints['image']}:{key}"

    def _cached(self, key: str) -> Arrays | None:
        found = self.cache.get(self._cache_key(key))
        self._metrics.cache.labels("hit" if found else "miss").inc()
        return found

    def _detect(self, key: str, image: Image.Image, priority: Priority) -> Arrays:
        batch_size = self._bundle.runtime.image_batch
        (arrays,) = self.queue.map(self._bundle.encode_images, [image], priority, batch_size)
        self._metrics.encoded.labels("image").inc()
        self.cache.put(self._cache_key(key), arrays)
        return arrays

    def texts(self, texts: Sequence[str], priority: Priority) -> list[Arrays]:
        with self._queries_lock:
            known = {text: self._queries[text] for text in texts if text in self._queries}
        if hashes := {content_hash(text): text for text in texts if text not in known}:
            known |= {hashes[h]: found for h, found in self._stored("text", hashes).items()}
        missing = [text for text in hashes.values() if text not in known]
        encoded = self.queue.map(self._bundle.encode_texts, missing, priority, _TEXT_BATCH)
        self._metrics.encoded.labels("text").inc(len(missing))
        known.update(zip(missing, encoded, strict=True))
        if priority == Priority.SEARCH:
            with self._queries_lock:
                self._queries.update(known)
        return [known[text] for text in texts]

    def close(self) -> None:
        self.queue.close()
        self.cache.close()
