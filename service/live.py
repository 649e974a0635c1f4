"""The collection of a long-running process, opened again when its model is changed."""

import logging
import threading
from contextlib import suppress

from index.errors import StorageError
from models.errors import ModelError
from service.collection import Collection

log = logging.getLogger(__name__)


def warm_up(collection: Collection, needs_detector: bool) -> None:
    """Download and load the frozen models now, and not during the first request."""
    bundle, call = collection.bundle, collection.encoder.queue.call
    call(lambda: bundle.encode_texts(["a photo"]))
    try:
        call(bundle.detector.prepare)
    except ModelError as error:
        with collection.read() as reader:
            if needs_detector or not reader.count("images"):
                raise
        log.warning("Stored images can be searched, but no new file can be read. %s", error)


class Live:
    def __init__(self, collection: Collection) -> None:
        self.collection, self._lock = collection, threading.Lock()

    def refresh(self) -> None:
        """A whole new collection, so that no request mixes one model's vectors with another's."""
        with self._lock, suppress(StorageError):
            old = self.collection
            with old.catalogue.read() as reader:
                if reader.state.bundle == old.bundle_name:
                    return
            log.info("The data has moved to another model. Loading it.")
            new = Collection(old.settings.model_copy(update={"model": None}), old.metrics)
            try:
                warm_up(new, needs_detector=False)
            except BaseException:
                new.close()
                raise
            self.collection = new
            old.close()
