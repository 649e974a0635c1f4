"""Keeps a prefilter equal to the catalogue: a snapshot, plus the changes since."""

import logging
import threading
from pathlib import Path

import numpy as np

from index.catalogue import Catalogue
from index.errors import StorageError
from index.files import write_whole
from index.prefilter import Prefilter
from index.schema import Kind

log = logging.getLogger(__name__)


class Follower:
    def __init__(self, catalogue: Catalogue, kind: Kind, folder: Path, gpu: int | None) -> None:
        self._catalogue, self._kind, self._path = catalogue, kind, folder / f"{kind}.npz"
        self._prefilter = Prefilter(gpu)
        self._lock = threading.Lock()
        self._sequence = self.unsaved = 0
        with catalogue.read() as reader:
            self._owner = f"{reader.state.collection}:{reader.state.fingerprint(kind)}"
        self._load_snapshot()

    def _load_snapshot(self) -> None:
        try:
            with self._path.open("rb") as file, np.load(file) as snapshot:
                sequence = int(snapshot["sequence"])
                with self._catalogue.read() as reader:
                    if str(snapshot["owner"]) != self._owner or sequence > reader.state.sequence:
                        raise ValueError("it belongs to other data")
                self._prefilter.restore(snapshot["pks"], snapshot["vectors"])
                self._sequence = sequence
        except FileNotFoundError:
            pass
        except Exception as error:  # Damage shows as any of zipfile's, zlib's or NumPy's errors.
            log.warning(
                "Rebuilding from the catalogue, since %s is unusable: %s", self._path, error
            )

    def current(self) -> Prefilter:
        """The prefilter, with every write that any process has finished."""
        with self._lock, self._catalogue.read() as reader:
            if reader.state.sequence > self._sequence:
                for batch in reader.changes(self._kind, after=self._sequence):
                    self._prefilter.apply(batch)
                    self.unsaved += len(batch)
                self._sequence = reader.state.sequence
        return self._prefilter

    def save_snapshot(self) -> None:
        try:
            self.current()
            with self._lock:
                if not self.unsaved:
                    return
                data, self.unsaved = (
                    self._prefilter.dump(owner=self._owner, sequence=self._sequence),
                    0,
                )
            write_whole(self._path, data)
        except StorageError as error:
            log.warning("No snapshot was saved, so the next start is slower: %s", error)
