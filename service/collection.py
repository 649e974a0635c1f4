"""An open collection: its storage, its model and its prefilters."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

from index.catalogue import AnItem, Reader, Writer
from index.errors import StorageError
from index.records import ImageItem
from index.schema import KINDS
from models.errors import InputError
from service.adoption import adopt_bundle, fingerprints
from service.encoder import Encoder
from service.errors import ModelChangedError, NotFoundError, not_found
from service.metrics import Metrics
from service.settings import Settings
from service.storage import Storage


def require(reader: Reader, item_type: type[AnItem], item_id: str) -> AnItem:
    if (item := reader.get(item_type, id=item_id)) is None:
        raise not_found(item_type.kind, item_id)
    return item


def locate_original(storage: Storage, image: ImageItem) -> bytes | Path:
    """An upload's bytes, or the path of a folder's file."""
    if image.uploaded:
        if data := storage.originals.get(image.sha256):
            return data
        raise NotFoundError(f"The file of {image.name!r} is missing. Run `crosslens check`.")
    if image.path is None:
        raise NotFoundError(f"The image {image.id!r} came as precomputed features, with no file.")
    with storage.catalogue.read() as reader:
        root = next(source.root for source in reader.sources() if source.pk == image.source_pk)
    path = Path(os.fsdecode(root), os.fsdecode(image.path))
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        raise NotFoundError(f"The file of {image.name!r} can't be read. Is its folder mounted?")
    return path


def read_original(storage: Storage, image: ImageItem) -> bytes:
    found = locate_original(storage, image)
    try:
        return found if isinstance(found, bytes) else found.read_bytes()
    except OSError as error:
        raise NotFoundError(
            f"The file of {image.name!r} can't be read: {error.strerror}."
        ) from error


class Collection:
    def __init__(
        self, settings: Settings, metrics: Metrics | None = None, must_exist: bool = False
    ) -> None:
        self.settings, self.metrics = settings, metrics or Metrics()
        with ExitStack() as opened:
            self.storage = opened.enter_context(Storage(settings, must_exist))
            self.catalogue = self.storage.catalogue
            self.bundle, self.bundle_name = adopt_bundle(self.catalogue, settings)
            device = self.bundle.runtime.device
            gpu = (device.index or 0) if device.type == "cuda" else None
            self.followers = {kind: self.storage.follower(kind, gpu) for kind in KINDS}
            for follower in self.followers.values():
                opened.callback(follower.close)
            self.encoder = Encoder(self.bundle, self.catalogue, settings, self.metrics)
            opened.callback(self.encoder.close)
            self.close = opened.pop_all().close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _check_model(self, reader: Reader) -> None:
        if {kind: reader.state.fingerprint(kind) for kind in KINDS} != fingerprints(self.bundle):
            raise ModelChangedError("The data has just moved to another model. Try again shortly.")

    @contextmanager
    def read(self) -> Iterator[Reader]:
        with self.catalogue.read() as reader:
            self._check_model(reader)
            yield reader

    @contextmanager
    def write(self) -> Iterator[Writer]:
        with self.catalogue.write() as writer:
            self._check_model(writer)
            yield writer
        if writer.released:
            with suppress(StorageError):  # The write stands. A stray file only takes room.
                self._delete_unused_files(writer.released)

    def _delete_unused_files(self, hashes: set[str]) -> None:
        # After the commit, so a crash loses no file. Under the lock, so no upload can race it.
        with self.catalogue.write() as writer:
            for sha256 in hashes:
                if writer.get(ImageItem, sha256=sha256, uploaded=True) is None:
                    self.storage.originals.delete(sha256)
                if writer.get(ImageItem, sha256=sha256) is None:
                    self.storage.thumbnails.delete(sha256)

    def thumbnail(self, image: ImageItem) -> bytes:
        if data := self.storage.thumbnails.get(image.sha256):
            return data
        try:
            data = self.encoder.decode(read_original(self.storage, image)).thumbnail()
        except InputError as error:
            raise NotFoundError(f"The file of {image.name!r} has changed. {error}") from error
        with suppress(StorageError):
            self.storage.thumbnails.put(image.sha256, data)
        return data
