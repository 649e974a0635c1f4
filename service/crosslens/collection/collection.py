"""A collection is storage together with the bundle that encoded it and its prefilters."""

import logging
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import numpy as np

from crosslens.collection.bin_expiry import drop_expired
from crosslens.collection.encodings import read_encodings
from crosslens.collection.storage import Storage
from crosslens.collection.stored_bundle import (
    fingerprints,
    is_encoded_by_another_model,
    open_bundle,
    stored_fingerprints,
)
from crosslens.inference.engine import Engine
from crosslens.settings import Settings
from crosslens_errors import ModelChangedError, StorageError
from crosslens_index.catalogue import Reader, Writer, representations
from crosslens_index.catalogue.collections import CollectionRecord
from crosslens_index.catalogue.columns import Columns
from crosslens_index.catalogue.schema import KINDS, Kind
from crosslens_index.prefilters.by_region import ByRegion
from crosslens_index.prefilters.protocol import Prefilter
from crosslens_index.prefilters.vector_sets import VECTOR_SETS, IndexName
from crosslens_models.encodings import AnEncoding

if TYPE_CHECKING:
    from crosslens_index.prefilters.faiss_index import FaissIndex
    from crosslens_index.prefilters.milvus import MilvusIndex

log = logging.getLogger(__name__)
_COUNT_CACHE_SECONDS_PER_ITEM, _SAMPLED_VECTORS = 1e-4, 512


class Collection(Storage):
    """Its reads and writes fail once another process has moved the data to another model."""

    def __init__(
        self,
        settings: Settings,
        engine: Engine,
        only_reads: bool = False,
        within: tuple[Storage, CollectionRecord] | None = None,
    ) -> None:
        """With `only_reads`, the data must exist, and the settings' model isn't stored in it."""
        super().__init__(settings, must_exist=only_reads, within=within)
        self.engine = engine.for_place(self.record.place)
        self._indexes: dict[IndexName, FaissIndex | MilvusIndex] = {}
        self._indexes_lock, self._has_bundle = threading.Lock(), False
        self._only_reads = only_reads
        self._counts: dict[Kind, tuple[float, int]] = {}
        self._samples: dict[Kind, tuple[int, np.ndarray]] = {}
        self.columns = Columns()
        self._caches = self.engine.caches
        try:
            if not only_reads:
                self.migrate()
            opened = open_bundle(self, engine, settings.model, only_reads)
            self.bundle, self.superseded_by = opened.bundle, opened.superseded_by
            self.stored_bundle, self._has_bundle = (opened.hash, opened.is_pinned), True
            # A server opens its named collections again and again, and reports their moves itself.
            is_transient = within is not None and not self.record.is_default
            if self.superseded_by and settings.upgrade_model and not is_transient:
                log.warning(
                    "The data has an earlier edition of the model %r. A server moves it up to the "
                    "current one by itself. If you run none, run `crosslens reindex --model %s`.",
                    *(self.superseded_by, self.superseded_by),
                )
            self.index_names = [
                name for name in VECTOR_SETS if name != "regions" or self.bundle.finds_things
            ]
            for name in [] if is_transient else self.index_names:
                self._index(name)
            if not only_reads:
                with suppress(StorageError):  # A full disk must not keep the data from opening.
                    drop_expired(self)
        except BaseException:
            self.close()
            raise

    def _index(self, name: IndexName) -> "FaissIndex | MilvusIndex":
        """Open an index when it is first needed, as most work in the background needs none."""
        if name not in self._indexes:
            with self._indexes_lock:
                if name not in self._indexes:
                    self._indexes[name] = index = self.open_index(name, self.engine.gpu)
                    self._opened.callback(index.close)
        return self._indexes[name]

    def is_bundle_replaced(self, reader: Reader) -> bool:
        """Tell whether another process has stored another bundle, or pinned or unpinned this."""
        return (reader.state.bundle, reader.has_flag("pinned")) != self.stored_bundle

    def has_bundle_changed(self) -> bool:
        with super().read() as reader:
            return self.is_bundle_replaced(reader)

    def _check_model(self, reader: Reader) -> None:
        if not self._has_bundle:
            return
        if self._only_reads:
            has_changed = any(
                is_encoded_by_another_model(reader, kind, self.bundle) for kind in KINDS
            )
        else:
            has_changed = stored_fingerprints(reader.state) != fingerprints(self.bundle)
        if has_changed:
            raise ModelChangedError("The data has just moved to another model. Try again shortly.")

    @contextmanager
    def read(self) -> Iterator[Reader]:
        with super().read() as reader:
            self._check_model(reader)
            yield reader

    @contextmanager
    def write(self, under_any_model: bool = False) -> Iterator[Writer]:
        with super().write() as writer:
            if not under_any_model:
                self._check_model(writer)
            yield writer

    def encodings(
        self, encoding_type: type[AnEncoding], hashes: Iterable[str]
    ) -> dict[str, AnEncoding]:
        with self.read() as reader:
            return read_encodings(reader, encoding_type, hashes)

    def prefilter(self, name: IndexName, reader: Reader) -> Prefilter:
        """Return the prefilter of views, brought up to date with every write that `reader` sees."""
        current = self._index(name).current(reader.state.sequence)
        return ByRegion(current) if name == "regions" else current

    def rough_count(self, kind: Kind, reader: Reader) -> int:
        """Return a count that may be cached, since counting a million takes as long as a search."""
        until, count = self._counts.get(kind, (0, 0))
        if time.monotonic() > until:
            count = self.columns.count(reader, kind)
            self._counts[kind] = time.monotonic() + count * _COUNT_CACHE_SECONDS_PER_ITEM, count
        return count

    def sample_vectors(self, kind: Kind) -> np.ndarray:
        with self.read() as reader:
            if (cached := self._samples.get(kind)) is None or cached[0] != reader.state.sequence:
                sample = representations.sample_vectors(reader, kind, _SAMPLED_VECTORS)
                cached = self._samples[kind] = reader.state.sequence, sample
        return cached[1]

    def describe_prefilter(self) -> tuple[str, str]:
        """Return the device and the method of the images' prefilter."""
        index = self._index("images")
        return index.device, index.method

    def maintain_prefilters(self) -> None:
        for name in self.index_names:
            self._index(name).maintain()

    def prefilter_differences(self, name: IndexName) -> int:
        return self._index(name).differences()

    def rebuild_prefilter(self, name: IndexName) -> None:
        self._index(name).rebuild()
