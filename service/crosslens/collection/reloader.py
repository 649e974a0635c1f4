"""Holds a collection in a long-running process: opens it when needed, and follows its model."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from crosslens.collection.collection import Collection
from crosslens.collection.storage import Storage
from crosslens.inference.engine import Engine
from crosslens.settings import Settings
from crosslens_errors import ModelError, StorageError
from crosslens_index.catalogue.collections import CollectionRecord

log = logging.getLogger(__name__)


def warm_up(collection: Collection, engine: Engine, needs_detector: bool) -> None:
    """Download and load the models now, so that the first request doesn't wait for them."""
    engine.prepare_texts(collection.bundle)
    try:
        engine.prepare_images(collection.bundle)
    except ModelError as error:
        with collection.read() as reader:
            if needs_detector or not reader.count("images"):
                raise
        log.warning("Stored images can be searched, but no new file can be read. %s", error)


class CollectionReloader:
    """While its collection is closed, it holds no connection, no index and no thread."""

    def __init__(
        self,
        settings: Settings,
        engine: Engine,
        root: Storage,
        record: CollectionRecord,
        only_reads: bool = False,
    ) -> None:
        self.record, self.engine = record, engine.for_place(record.place)
        self._settings, self._root, self._only_reads = settings, root, only_reads
        self._collection: Collection | None = None
        self._lock, self._users_lock, self._users = threading.Lock(), threading.Lock(), 0
        self.is_reloading = False
        self.superseded_by: str | None = None  # This is as of its last opening.
        self.revision: int | None = None  # It changes soon after any process writes.
        self.last_request: float | None = None  # It is None unless a request keeps it open.

    @property
    def is_open(self) -> bool:
        return self._collection is not None

    def current(self) -> Collection:
        """Return the collection. A named one stays open only inside `use`."""
        if (collection := self._collection) is not None:
            return collection
        with self._lock:
            return self._collection or self._adopt(self._open())

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep the collection from being closed. This itself opens nothing, and never waits."""
        with self._users_lock:
            self._users += 1
        try:
            yield
        finally:
            with self._users_lock:
                self._users -= 1

    @contextmanager
    def use(self) -> Iterator[Collection]:
        with self.held():
            yield self.current()

    def close(self, even_in_use: bool = False) -> bool:
        """Close the collection unless it is in use, and return whether it is closed."""
        with self._users_lock:
            if self._users and not even_in_use:
                return False
            old, self._collection, self.last_request = self._collection, None, None
        if old is not None:
            old.close()
        return True

    def refresh(self) -> None:
        """Open a new collection if the model has changed, so no request mixes two models."""
        with self.held(), self._lock, suppress(StorageError):
            if (old := self._collection) is None or not old.has_bundle_changed():
                return
            log.info("The collection %r has moved to another model. Loading it.", self.record.name)
            self.is_reloading = True
            try:
                self._adopt(self._open_again())
            finally:
                self.is_reloading = False
            old.close()

    def _open(self) -> Collection:
        within = self._root, self.record
        return Collection(self._settings, self.engine, self._only_reads, within)

    def _adopt(self, collection: Collection) -> Collection:
        self._collection, self.superseded_by = collection, collection.superseded_by
        # The settings' model is meant for the start. A reindex may replace it later.
        self._settings = self._settings.model_copy(update={"model": None})
        return collection

    def _open_again(self) -> Collection:
        new = self._open()
        try:
            warm_up(new, self.engine, needs_detector=False)
        except BaseException:
            new.close()
            raise
        return new
