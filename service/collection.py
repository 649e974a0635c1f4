"""An open data folder: its catalogue, files, model and prefilters."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

from index.catalogue import AnItem, Catalogue, Reader, Writer
from index.errors import StorageError
from index.files import FileStore, make_folder, write_whole
from index.follower import Follower
from index.records import ImageItem
from index.schema import KINDS
from models.bundle import FILES, Bundle, find_bundle, load_bundle
from models.errors import InputError, ModelError
from models.runtime import choose_runtime
from service.encoder import Encoder, content_hash
from service.errors import ConflictError, NotFoundError, not_found
from service.metrics import Metrics
from service.settings import Settings

CATALOGUE_FILE = "catalogue.sqlite"


def require(reader: Reader, item_type: type[AnItem], item_id: str) -> AnItem:
    if (item := reader.get(item_type, id=item_id)) is None:
        raise not_found(item_type.kind, item_id)
    return item


class Collection:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.metrics, folder = settings, Metrics(), settings.data_dir
        try:
            make_folder(folder)
        except OSError as error:
            raise StorageError(f"Can't make the data folder {folder}: {error.strerror}.") from error
        with ExitStack() as opened:
            self.catalogue = Catalogue(folder / CATALOGUE_FILE)
            opened.callback(self.catalogue.close)
            self.bundle = self._adopt_bundle()
            self.originals = FileStore(folder / "originals", durable=True)
            self.thumbnails = FileStore(folder / "thumbnails", durable=False)
            device = self.bundle.runtime.device
            gpu = (device.index or 0) if device.type == "cuda" else None
            self.followers = {
                k: Follower(self.catalogue, k, folder / "snapshots", gpu) for k in KINDS
            }
            opened.callback(self.save_snapshots)
            self.encoder = Encoder(self.bundle, self.catalogue, settings, self.metrics)
            opened.callback(self.encoder.close)
            self.close = opened.pop_all().close

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def save_snapshots(self, min_changes: int = 0) -> None:
        for follower in self.followers.values():
            if follower.unsaved >= min_changes:
                follower.save_snapshot()

    def _adopt_bundle(self) -> Bundle:
        """The data folder keeps a copy of its bundle, so an upgrade never forces a reindex."""
        settings, bundles = self.settings, self.settings.data_dir / "bundles"
        with self.catalogue.read() as reader:
            kept = reader.state.bundle
        source = find_bundle(settings.model or (bundles / kept if kept else "default"))
        bundle = load_bundle(source, choose_runtime(settings.device, settings.precision))
        bundle.detector.use_weights(settings.detector_weights)
        files = {name: (source / name).read_bytes() for name in FILES}
        copy = content_hash(b"".join(files.values()))[:16]
        if copy == kept and all((bundles / copy / name).exists() for name in FILES):
            return bundle
        sides = {"images": bundle.fingerprints["image"], "texts": bundle.fingerprints["text"]}
        with self.catalogue.write() as writer:
            for kind in KINDS:
                if writer.count(kind) and writer.state.fingerprint(kind) != sides[kind]:
                    raise ModelError(
                        f"The {kind} in {settings.data_dir} were encoded by another model, whose "
                        f"vectors differ from those of {bundle.name!r}. Leave out --model to keep "
                        "the data's own model, or index into a new --data-dir."
                    )
            for name, data in files.items():
                write_whole(bundles / copy / name, data)
            writer.set_bundle(copy, sides["images"], sides["texts"])
        if kept and kept != copy and source != bundles / kept:
            shutil.rmtree(bundles / kept, ignore_errors=True)
        return bundle

    def _check_model(self, reader: Reader) -> None:
        own, state = self.bundle.fingerprints, reader.state
        if (state.images_fingerprint, state.texts_fingerprint) != (own["image"], own["text"]):
            raise ConflictError("Another process has changed the data's model. Restart this one.")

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
            with suppress(StorageError, OSError):  # The write stands. A stray file only takes room.
                self._delete_unused_files(writer.released)

    def _delete_unused_files(self, hashes: set[str]) -> None:
        # After the commit, so a crash loses no file. Under the lock, so no upload can race it.
        with self.catalogue.write() as writer:
            for sha256 in hashes:
                if writer.get(ImageItem, sha256=sha256, uploaded=True) is None:
                    self.originals.delete(sha256)
                if writer.get(ImageItem, sha256=sha256) is None:
                    self.thumbnails.delete(sha256)

    def original_path(self, image: ImageItem) -> Path:
        if image.uploaded:
            path = self.originals.path(image.sha256)
        elif image.path is None:
            raise NotFoundError(
                f"The image {image.id!r} came as precomputed features, with no file."
            )
        else:
            with self.read() as reader:
                root = next(s.root for s in reader.sources() if s.pk == image.source_pk)
            path = Path(os.fsdecode(root), os.fsdecode(image.path))
        if not (path.is_file() and os.access(path, os.R_OK)):
            raise NotFoundError(f"The file of {image.name!r} can't be read. Is its folder mounted?")
        return path

    def thumbnail_path(self, image: ImageItem) -> Path:
        if image.sha256 not in self.thumbnails:
            try:
                picture = self.encoder.decode(self.original_path(image).read_bytes())
            except InputError as error:
                raise NotFoundError(f"The file of {image.name!r} has changed. {error}") from error
            self.thumbnails.put(image.sha256, picture.thumbnail())
        return self.thumbnails.path(image.sha256)
