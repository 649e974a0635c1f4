"""The engine owns the model thread and the caches, and runs whichever bundle it is asked for."""

import copy
import logging
import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Protocol, Self
from weakref import WeakValueDictionary

from cachetools import LRUCache
from PIL.Image import Image

from crosslens.inference.caches import Caches
from crosslens.inference.content import Content, content_hash, view_hash
from crosslens.inference.model_queue import In, ModelQueue, Out, Priority
from crosslens.inference.pixel_budget import PixelBudget
from crosslens.inference.turns import give_way
from crosslens.media.images import THUMBNAIL_SIDE, Box, Picture
from crosslens.metrics import Metrics
from crosslens.settings import Settings
from crosslens_errors import EncodingError
from crosslens_index.catalogue.schema import UNKNOWN_PRECISION
from crosslens_models.backbones import on_openvino
from crosslens_models.backbones.runtime import choose_runtime
from crosslens_models.bundle import Bundle, RerankScores
from crosslens_models.encodings import AnEncoding, Detections, ImageEncoding, TextEncoding
from crosslens_models.loading import bundle_from_files, placed_for_serving
from crosslens_models.matchers.things.phrases import asker
from crosslens_models.parts import Attention, Use
from crosslens_models.threads import on_one_core, thread_count

log = logging.getLogger(__name__)
_DETECTIONS_BATCH = 32
_LIGHT_PAIRS = 512  # The caller's own thread scores so many sooner than the model's would.
_KEPT_BUNDLES = 4  # So many stay loaded even while no open collection uses them.


class Stored(Protocol):
    """The engine looks for an encoding here before it runs a model."""

    def encodings(
        self, encoding_type: type[AnEncoding], hashes: Iterable[str]
    ) -> dict[str, AnEncoding]: ...


def _of_known_precision(
    stored: Stored | None, encoding_type: type[AnEncoding], hashes: list[str]
) -> dict[str, AnEncoding]:
    encodings = stored.encodings(encoding_type, hashes) if stored and hashes else {}
    return {key: value for key, value in encodings.items() if value.precision != UNKNOWN_PRECISION}


@dataclass(frozen=True)
class _TextEncoder:
    """Equal ones share a batch, so only the texts of one collection do."""

    bundle: Bundle
    place: str
    use: Use

    def __call__(self, texts: list[str]) -> list[TextEncoding]:
        token = asker.set(self.place)
        # Beside OpenVINO's tower, torch's steps take less time than it takes to wake its threads.
        is_light = self.bundle.backends["texts"] == on_openvino.NAME
        try:
            with on_one_core() if is_light else nullcontext():
                return self.bundle.encode_texts(texts, use=self.use)
        finally:
            asker.reset(token)


class Engine:
    def __init__(self, settings: Settings, metrics: Metrics | None = None) -> None:
        self._settings, self._metrics = settings, metrics or Metrics()
        self._runtime = choose_runtime(settings.device, settings.precision)
        self.gpu, self.image_batch = self._runtime.gpu, self._runtime.image_batch
        self.caches, self._queue = Caches(settings, self._metrics), ModelQueue()
        # A scan has many threads, and few of them may hold a large file's pixels at once.
        self.decoding = threading.Semaphore(min(thread_count(), 8))
        self.pixel_budget = PixelBudget()
        self._bundles = WeakValueDictionary[str, Bundle]()
        self._recent_bundles = LRUCache[str, Bundle](_KEPT_BUNDLES)
        self._bundles_lock, self._loading = threading.Lock(), threading.Lock()

    def for_place(self, place: str) -> Self:
        """Return a view with the same models and thread, and with one collection's own caches."""
        if place == self.caches.place:
            return self
        view = copy.copy(self)
        view.caches = self.caches.for_place(place)
        return view

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._queue.close()
        self.caches.close()

    def check_device(self) -> None:
        self._runtime.check()

    def _map(
        self,
        function: Callable[[list[In]], Sequence[Out]],
        items: Sequence[In],
        priority: Priority,
        batch_size: int,
    ) -> list[Out]:
        with self._naming_failures():
            return self._queue.map(function, items, priority, batch_size)

    @contextmanager
    def _naming_failures(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:  # CUDA's and OpenVINO's errors are of this type.
            log.exception("The model failed.")
            self.check_device()
            cause = str(error).partition("\n")[0].rstrip(".")
            raise EncodingError(f"The model failed on this input: {cause}. Try again.") from error

    def _call(self, function: Callable[[], Out]) -> Out:
        return self._map(lambda _: [function()], [None], Priority.SEARCH, 1)[0]

    def load(self, files: dict[str, bytes], source: object) -> Bundle:
        bundle = placed_for_serving(bundle_from_files(files, source, self._runtime))
        bundle.use_detector_weights(self._settings.detector_weights)
        return bundle

    def loaded(self, key: str) -> Bundle | None:
        with self._bundles_lock:
            if (bundle := self._bundles.get(key)) is not None:
                self._recent_bundles[key] = bundle
            return bundle

    def load_once(self, key: str, files: dict[str, bytes], source: object) -> Bundle:
        """Load a bundle that collections share. The `key` is the hash of its files."""
        with self._loading:
            if (bundle := self.loaded(key)) is None:
                bundle = self.load(files, source)
                with self._bundles_lock:
                    self._bundles[key] = self._recent_bundles[key] = bundle
            return bundle

    def prepare_texts(self, bundle: Bundle) -> None:
        self._call(lambda: bundle.encode_texts(["a photo"]))

    def prepare_images(self, bundle: Bundle) -> None:
        self._call(bundle.prepare_detector)

    def decode(
        self, bundle: Bundle, content: Content, box: Box | None = None, at: float | None = None
    ) -> Picture:
        """Decode a picture no larger than the detector and the thumbnail need for `box`."""
        zoom = 1 / max(min(box[2] - box[0], box[3] - box[1]), 0.01) if box else 1
        side = bundle.min_side and math.ceil(max(bundle.min_side, THUMBNAIL_SIDE) * zoom)
        return content.decode(side, self._settings.max_pixels, self._settings.max_side, at)

    def scenes(self, content: Content, first: float) -> list[float]:
        limits = self._settings
        return content.scenes(first, limits.max_video_frames, limits.max_pixels, limits.max_side)

    def encode_example(
        self,
        bundle: Bundle,
        content: Content,
        stored: Stored,
        box: Box | None = None,
        at: float | None = None,
    ) -> ImageEncoding:
        """Encode a query's image or frame, or its part in `box`, unless its encoding is known."""
        key = view_hash(view_hash(content.sha256, at=at), box)
        if encoding := self.known_view(bundle, key, stored):
            return encoding
        picture = self.decode(bundle, content, box, at)
        encoding = self._encode(
            bundle, picture.part(box) if box else picture.image, Priority.SEARCH
        )
        self.caches.keep_example(bundle.fingerprints["image"], key, content.sha256, encoding)
        return encoding

    def known_view(self, bundle: Bundle, key: str, stored: Stored | None) -> ImageEncoding | None:
        if encoding := _of_known_precision(stored, ImageEncoding, [key]).get(key):
            return encoding
        return self.caches.image(bundle.fingerprints["image"], bundle.precisions["images"], key)

    def encode_view(
        self, bundle: Bundle, key: str, image: Image, priority: Priority
    ) -> ImageEncoding:
        """Encode a view that is about to be stored."""
        encoding = self._encode(bundle, image, priority)
        self.caches.keep_image(bundle.fingerprints["image"], key, encoding)
        return encoding

    def _encode(self, bundle: Bundle, image: Image, priority: Priority) -> ImageEncoding:
        images = [bundle.detector.shrink(image)]
        if priority == Priority.BACKGROUND and self.gpu is None:
            # The heads keep hardly two cores busy, so they run beside the next images' backbone.
            (finish,) = self._map(bundle.start_images, images, priority, self.image_batch)
            give_way()
            with self._naming_failures(), on_one_core():
                encoding = finish()
        else:
            (encoding,) = self._map(bundle.encode_images, images, priority, self.image_batch)
        self._metrics.count_encoded("image")
        return encoding

    def encode_detections(
        self, bundle: Bundle, detections: Sequence[Detections], priority: Priority
    ) -> list[ImageEncoding]:
        return self._map(bundle.encode_detections, detections, priority, _DETECTIONS_BATCH)

    def encode_texts(
        self,
        bundle: Bundle,
        texts: Sequence[str],
        priority: Priority,
        stored: Stored | None = None,
        use: Use = "full",
    ) -> list[TextEncoding]:
        fingerprint, hashes = bundle.fingerprints["text"], list(map(content_hash, texts))
        if use != "full":  # Such an encoding must never stand in for one that is to be stored.
            fingerprint, stored = f"{fingerprint}-{use}", None
        known = self.caches.queries(fingerprint, hashes)
        known |= _of_known_precision(stored, TextEncoding, list({*hashes} - known.keys()))
        missing = {key: text for key, text in zip(hashes, texts, strict=True) if key not in known}
        encoder = _TextEncoder(bundle, self.caches.place, use)
        encoded = self._map(encoder, list(missing.values()), priority, self._runtime.text_batch)
        self._metrics.count_encoded("text", len(missing))
        known.update(zip(missing, encoded, strict=True))
        if priority == Priority.SEARCH:
            self.caches.keep_queries(fingerprint, known)
        return [known[sha256] for sha256 in hashes]

    def rerank(
        self, bundle: Bundle, images: Sequence[ImageEncoding], texts: Sequence[TextEncoding]
    ) -> RerankScores:
        is_light = bundle.finds_things and len(images) * len(texts) <= _LIGHT_PAIRS
        if is_light and self.gpu is None:
            give_way()
            with self._naming_failures(), on_one_core():
                return bundle.rerank(images, texts)
        return self._call(lambda: bundle.rerank(images, texts))

    def attention(self, bundle: Bundle, image: ImageEncoding, text: TextEncoding) -> Attention:
        return self._call(lambda: bundle.attention(image, text))
