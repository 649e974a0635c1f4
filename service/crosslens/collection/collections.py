"""All the collections of a long-running process, which share its engine and its connections."""

import threading
import time
from collections.abc import Collection
from contextlib import ExitStack, suppress
from typing import Self

from crosslens.collection import lifecycle
from crosslens.collection.reloader import CollectionReloader
from crosslens.collection.storage import open_root
from crosslens.inference.engine import Engine
from crosslens.settings import Settings
from crosslens_errors import InputError, StorageError
from crosslens_index.catalogue import collections
from crosslens_index.catalogue.collections import DEFAULT, CollectionRecord, NoSuchCollectionError

_REST_FACTOR = 50  # Watching the closed collections takes at most one part in so many of the time.
_MAX_REST_SECONDS = 60


class Collections:
    def __init__(self, settings: Settings, engine: Engine, only_reads: bool = False) -> None:
        """Open no collection yet. The settings' model is for the one that the settings name."""
        self._settings, self._engine, self._only_reads = settings, engine, only_reads
        self._named: dict[str, CollectionReloader] = {}
        self._deleted: list[CollectionReloader] = []
        self._lock, self._list_at = threading.Lock(), 0.0
        self.root = open_root(settings, must_exist=only_reads)
        try:
            if not only_reads:
                self.root.migrate()
        except BaseException:
            self.root.close()
            raise
        self.default = self._new_reloader(DEFAULT)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self.root, ExitStack() as opened:
            for reloader in (self.default, *self.named(), *self._deleted):
                opened.callback(reloader.close, even_in_use=True)

    def _new_reloader(self, record: CollectionRecord) -> CollectionReloader:
        settings = self._settings
        if record.name != (settings.collection or DEFAULT.name):
            settings = settings.model_copy(update={"model": None})
        return CollectionReloader(settings, self._engine, self.root, record, self._only_reads)

    def named(self) -> list[CollectionReloader]:
        """Return those that this process knows of, open or closed."""
        with self._lock:
            return list(self._named.values())

    def reloader_of(self, record: CollectionRecord) -> CollectionReloader:
        if record.is_default:
            return self.default
        with self._lock:
            if record.place not in self._named:
                self._named[record.place] = self._new_reloader(record)
            return self._named[record.place]

    def find(self, name: str | None, ids: Collection[str] | None = None) -> CollectionRecord:
        """Find a collection among those with these ids. To the caller, no other exists.

        The registry is asked each time, so another replica's changes hold at once.
        """
        if name is None and ids is not None and DEFAULT.id not in ids:
            with self.root.read() as reader:
                records = collections.live(reader, ids)
            if len(records) > 1:
                raise InputError("This key has several collections. Add ?collection=NAME.")
            return records[0] if records else self.find(DEFAULT.name, ids)
        record = self.root.record_of(DEFAULT.name if name is None else name)
        if ids is not None and record.id not in ids:
            raise NoSuchCollectionError(record.name)
        return record

    def delete(self, record: CollectionRecord) -> bool:
        """Delete a collection. Return False if erasing it must be finished later."""
        with self._lock:
            reloader = self._named.get(record.place)
        if reloader:
            reloader.close()  # Windows can't delete a file that is open.
        is_erased = lifecycle.delete(self.root, record)
        self._forget(record.place)
        return is_erased

    def _forget(self, place: str) -> None:
        with self._lock:
            if reloader := self._named.pop(place, None):
                self._deleted.append(reloader)
        with suppress(StorageError):  # Erasing the collection clears Redis too, and tries again.
            self._engine.for_place(place).caches.forget_all()

    def follow(self) -> None:
        """Notice the collections that any process has created, written to or deleted."""
        if (began := time.monotonic()) < self._list_at:
            for reloader in self.named():
                if reloader.is_open:
                    reloader.revision = self.root.revision_of(reloader.record)
            return
        known = {reloader.record.place for reloader in self.named()}
        with self.root.read() as reader:
            records = collections.named(reader)
        for record in records:
            self.reloader_of(record).revision = self.root.revision_of(record)
        deleted = known - {record.place for record in records}
        rest = min(_REST_FACTOR * (time.monotonic() - began), _MAX_REST_SECONDS)
        is_first, self._list_at = not self._list_at, time.monotonic() + rest
        for place in deleted:
            self._forget(place)
        if deleted or is_first:
            lifecycle.erase_local_leftovers(self.root, self._settings)

    def close_idle(self) -> None:
        """Close the deleted ones, the idle ones, and the least recently used past the limit."""
        for reloader in list(self._deleted):
            if reloader.close():
                self._deleted.remove(reloader)
        opened = [reloader for reloader in self.named() if reloader.is_open]
        opened.sort(key=lambda reloader: reloader.last_request or 0, reverse=True)
        for rank, reloader in enumerate(opened):
            asked = reloader.last_request
            is_idle = not asked or time.monotonic() - asked > self._settings.collection_idle_seconds
            if is_idle or rank >= self._settings.max_open_collections:
                reloader.close()
