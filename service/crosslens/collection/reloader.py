"""Holds the collection of a long-running process, and reopens it when its model is changed."""

import logging
import threading
from contextlib import suppress
from typing import Self

from crosslens.collection.collection import Collection
from crosslens.inference.engine import Engine
from crosslens.settings import Settings
from crosslens_errors import ModelError, StorageError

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
    def __init__(self, settings: Settings, engine: Engine, only_reads: bool = False) -> None:
        self._settings, self._engine, self._lock = settings, engine, threading.Lock()
        self._collection = Collection(settings, engine, only_reads)
        self.is_reloading = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._collection.close()

    def current(self) -> Collection:
        return self._collection

    def refresh(self) -> None:
        """Open a new collection if the model has changed, so no request mixes two models."""
        with self._lock, suppress(StorageError):
            old = self._collection
            if not old.has_bundle_changed():
                return
            log.info("The data has moved to another model. Loading it.")
            self.is_reloading = True
            try:
                self._collection = self._open_again()
            finally:
                self.is_reloading = False
            old.close()

    def _open_again(self) -> Collection:
        new = Collection(self._settings.model_copy(update={"model": None}), self._engine)
        try:
            warm_up(new, self._engine, needs_detector=False)
        except BaseException:
            new.close()
            raise
        return new
