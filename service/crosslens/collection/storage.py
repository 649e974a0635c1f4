"""Opens the catalogue, the files and the prefilters that the settings name. It loads no model."""

import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import IO, TYPE_CHECKING, Self, TypeVar

from crosslens.collection import places, write_counter
from crosslens.collection.backup_folder import CATALOGUE_FILE
from crosslens.collection.old_catalogue import SNAPSHOTS, OldCatalogue
from crosslens.inference.turns import give_way
from crosslens.metrics import Metrics
from crosslens.settings import Settings
from crosslens_errors import InputError, StorageError, require_extra
from crosslens_index.atomic_files import make_folder
from crosslens_index.catalogue import (
    Catalogue,
    Reader,
    Writer,
    bin_entries,
    collections,
    locations,
    missing,
)
from crosslens_index.catalogue.collections import DEFAULT, CollectionRecord, NoSuchCollectionError
from crosslens_index.catalogue.database import Schema
from crosslens_index.catalogue.records import ImageItem
from crosslens_index.catalogue.schema import KINDS, Kind
from crosslens_index.catalogue.schema import collections as registry_table
from crosslens_index.file_stores import FileStore
from crosslens_index.prefilters.faiss_index import FaissIndex
from crosslens_index.prefilters.gpu import usable_gpu
from crosslens_index.prefilters.vector_sets import IndexName

if TYPE_CHECKING:
    from crosslens.inference.caches import Caches
    from crosslens_index.prefilters.milvus import MilvusIndex

Key = TypeVar("Key")
Row = TypeVar("Row")

_EXACT_LIMIT_ON_CPU, _EXACT_LIMIT_ON_GPU = 30_000, 2_000_000
_EXACT_LIMIT_FOR_REGIONS = 500_000
_KEPT_CONNECTIONS = 4  # Each connection to a named collection's SQLite file may cache 2 MB.
_SEALED = "deleted"  # A deleted collection has this in place of its bundle's hash.


def _with_checksum(jpeg: bytes) -> bytes:
    """Append a checksum to a thumbnail, since a damaged JPEG often still decodes."""
    return jpeg + b"%08x" % zlib.crc32(jpeg)


def predates_checksums(thumbnail: bytes) -> bool:
    return thumbnail.endswith(b"\xff\xd9")  # This marker ends a JPEG.


def verified_jpeg(thumbnail: bytes) -> bytes | None:
    """Return the JPEG of a stored thumbnail, or None if it is damaged.

    >>> verified_jpeg(stored := _with_checksum(b"jpeg")), verified_jpeg(b"J" + stored[1:])
    (b'jpeg', None)
    """
    if predates_checksums(thumbnail):
        return thumbnail
    jpeg = thumbnail[:-8]
    return jpeg if jpeg and _with_checksum(jpeg) == thumbnail else None


def seal(writer: Writer) -> None:
    """Make every later transaction fail, even in a process that has the deleted file open."""
    writer.set_bundle(_SEALED, {}, dict.fromkeys(KINDS, _SEALED))


def _milvus() -> ModuleType:
    require_extra("cluster", "pymilvus", "CROSSLENS_MILVUS_URI")
    from crosslens_index.prefilters import milvus

    return milvus


def open_root(settings: Settings, must_exist: bool = False, restoring: bool = False) -> "Storage":
    """Open the default collection, whichever the settings name."""
    return Storage(settings.model_copy(update={"collection": None}), must_exist, restoring)


class Storage:
    """An older catalogue stays as it is until the first write. Reads until then see a copy."""

    _root: "Storage | None"
    _stored: Catalogue
    file_store: Callable[[str], FileStore]

    def __init__(
        self,
        settings: Settings,
        must_exist: bool = False,
        restoring: bool = False,
        scratch: Path | None = None,
        within: "tuple[Storage, CollectionRecord] | None" = None,
    ) -> None:
        """Open the collection that the settings name, or one `within` a root that is open.

        With `restoring`, a catalogue that is gone is no fault, since it is about to be filled.
        The copy of an older catalogue goes into `scratch`, or else the system's temporary folder.
        """
        self._settings, self.data_dir, self._opened = settings, settings.data_dir, ExitStack()
        self.old_catalogue: OldCatalogue | None = None
        try:
            if within is None and settings.collection not in (None, DEFAULT.name):
                root = self._opened.enter_context(open_root(settings, must_exist=True))
                within = root, root.record_of(settings.collection or "")
            self._root, self.record = within or (None, DEFAULT)
            self.id, self.name = self.record.id, self.record.name
            self.folder = places.folder(settings, self.record)
            if self._root is None:
                self._open_root(must_exist, restoring, scratch)
            elif self.record.is_default:
                self.file_store, self._stored = self._root.file_store, self._root._stored
                self._open_files()
                self.old_catalogue = self._root.old_catalogue
            else:
                self._open_named(self._root, restoring, scratch)
        except BaseException:
            self.close()
            raise

    def _open_root(self, must_exist: bool, restoring: bool, scratch: Path | None) -> None:
        settings, file = self._settings, self.folder / CATALOGUE_FILE
        is_absent = not (settings.database_url or file.exists())
        if is_absent and not restoring:
            write_counter.check_folder_is_new(file)
        if is_absent and must_exist:
            raise InputError(
                f"{settings.data_dir} holds no index. Run `crosslens index FOLDER`, or set "
                "--data-dir."
            )
        if settings.database_url:
            require_extra("cluster", "psycopg", "CROSSLENS_DATABASE_URL")
        self.file_store = places.file_stores(settings)
        make_folder(self.folder)
        self._adopt(Catalogue(settings.database_url or file, keep_format=True), scratch)

    def _open_named(self, root: "Storage", is_new: bool, scratch: Path | None) -> None:
        self.file_store = root.file_store
        self._opened.callback(self._erase_if_deleted)
        if is_new and not self._settings.database_url:
            make_folder(self.folder)
        location = root.schema_of(self.record) or self.folder / CATALOGUE_FILE
        with self.unless_deleted():
            self._adopt(Catalogue(location, True, is_new, _KEPT_CONNECTIONS), scratch)

    def _open_files(self) -> None:
        def store(name: str) -> FileStore:
            return self.file_store(places.prefix(self.record) + name)

        self.originals, self.thumbnails = store("originals"), store("thumbnails")
        self.staged, self.unclaimed = store("staged"), store("unclaimed")

    def _adopt(self, catalogue: Catalogue, scratch: Path | None) -> None:
        self._stored = self._opened.enter_context(closing(catalogue))
        self._open_files()
        if catalogue.is_old:
            settings = self._settings.model_copy(update={"data_dir": self.folder})
            self.old_catalogue = OldCatalogue(catalogue, self.originals, settings, scratch)
            self._opened.callback(self.old_catalogue.close)
        if not self._settings.database_url:
            write_counter.check_no_write_is_lost(self.folder, catalogue)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._opened.close()

    @property
    def root(self) -> "Storage":
        """The default collection's storage, whose catalogue also has the server's own tables."""
        return self._root or self

    @property
    def has_registry(self) -> bool:
        """Tell this without the temporary copy through which an older catalogue is read."""
        return self.root._stored.has_table(registry_table.name)

    def record_of(self, name: str) -> CollectionRecord:
        if name == DEFAULT.name:
            return DEFAULT
        with self.root.read() as reader:
            return collections.require(reader, name)

    def open(self, record: CollectionRecord, is_new: bool = False) -> "Storage":
        """Open another collection of the same server."""
        return Storage(self._settings, restoring=is_new, within=(self.root, record))

    def schema_of(self, record: CollectionRecord) -> Schema | None:
        """Return where a named collection's catalogue is, if that is in PostgreSQL."""
        name = f"crosslens_{record.place}"
        return Schema(self._stored, name) if self._settings.database_url else None

    def revision_of(self, record: CollectionRecord) -> int | None:
        """Return a number that changes with each write to a named collection, which stays shut."""
        if schema := self.schema_of(record):
            with suppress(StorageError):  # Whoever opens it reports that.
                return schema.sequence()
            return None
        return write_counter.saved_write_count(places.folder(self._settings, record))

    def address(self, path: str) -> str:
        """Return the address of one of the API's paths in this collection."""
        separator = "&" if "?" in path else "?"
        return path if self.record.is_default else f"{path}{separator}collection={self.name}"

    def is_deleted(self) -> bool:
        if self.record.is_default:
            return False
        with self.root.read() as reader:
            return collections.is_deleted(reader, self.record.place)

    @contextmanager
    def unless_deleted(self) -> Iterator[None]:
        """Report the deletion of the collection as such, and not as a fault of its storage."""
        try:
            yield
        except StorageError as error:
            if self.is_deleted():
                raise NoSuchCollectionError(self.name) from error
            raise

    def _erase_if_deleted(self) -> None:
        """What this process was doing may have put files back after the collection was erased."""
        with suppress(StorageError):  # It is erased once more later on.
            if self.is_deleted():
                self.erase(self.record)

    def erase(self, record: CollectionRecord) -> None:
        """Delete all that a deleted collection stored. A store that fails holds up no other."""
        assert not record.is_default
        settings = self._settings
        with ExitStack() as steps:
            steps.callback(places.delete_folder, settings, record.place)
            steps.callback(self.file_store(places.prefix(record).rstrip("/")).delete_all)
            steps.callback(self.root._caches.for_place(record.place).forget_all)
            if settings.milvus_uri:
                drop = _milvus().drop_indexes
                steps.callback(drop, record.place, settings.milvus_uri, settings.milvus_token)
            if schema := self.root.schema_of(record):
                steps.callback(schema.drop)

    @property
    def _catalogue(self) -> Catalogue:
        return self.old_catalogue.migrated_copy[0] if self.old_catalogue else self._stored

    def migrate(self) -> None:
        """Bring an older catalogue to the current format, after keeping a backup of it."""
        if self.old_catalogue:
            self.old_catalogue.migrate()
            self.old_catalogue = None

    def _check_not_sealed(self, reader: Reader) -> None:
        if not self.record.is_default and reader.state.bundle == _SEALED:
            raise NoSuchCollectionError(self.name)

    @contextmanager
    def read(self) -> Iterator[Reader]:
        give_way()  # A long request opens many transactions, and holds no lock between them.
        with self.unless_deleted(), self._catalogue.read() as reader:
            self._check_not_sealed(reader)
            yield reader

    @contextmanager
    def write(self) -> Iterator[Writer]:
        give_way()
        self.migrate()
        with self.unless_deleted(), self._catalogue.write() as writer:
            self._check_not_sealed(writer)
            yield writer
            state = writer.state
        if not self._settings.database_url:
            write_counter.save_write_count(self.folder, state)
        if writer.unviewed:
            self._caches.forget(state, writer.unviewed)
        if writer.released:
            with suppress(StorageError):  # The write stands. A stray file only takes room.
                self._delete_unused_files(writer.released)

    def write_registry(self) -> AbstractContextManager[Reader]:
        """Write the server's own tables, which changes no collection's revision."""
        self.root.migrate()
        return self.root._stored.write_registry()

    def bundle_files(self, reader: Reader) -> dict[str, bytes]:
        if self.record.is_default:
            return reader.bundle_files()
        with self.root.read() as registry:
            return collections.bundle_files(registry, reader.state.bundle)

    def set_bundle(
        self, writer: Writer, name: str, files: dict[str, bytes], fingerprints: dict[Kind, str]
    ) -> None:
        writer.set_bundle(name, files if self.record.is_default else {}, fingerprints)
        if not self.record.is_default:  # This commits first, so the files are never lacking.
            self.share_bundle(name, files)

    def share_bundle(self, name: str, files: dict[str, bytes]) -> None:
        with self.write_registry() as registry:
            if collections.is_deleted(registry, self.record.place):
                raise NoSuchCollectionError(self.name)
            collections.use_bundle(registry, self.record.place, name, files)

    def release_earlier_bundles(self, writer: Writer) -> None:
        if not self.record.is_default:
            with self.write_registry() as registry:
                collections.release_bundles(registry, self.record.place, but=writer.state.bundle)

    @cached_property
    def _caches(self) -> "Caches":
        """A command with no engine must still take what it deletes out of Redis."""
        from crosslens.inference.caches import Caches  # Redis's client is slow to import.

        caches = self._opened.enter_context(closing(Caches(self._settings, Metrics())))
        return caches.for_place(self.record.place)

    def _delete_unused_files(self, hashes: set[str]) -> None:
        self.has_original(min(hashes))  # A silent store must fail before the lock is taken.
        # This follows the commit, so a crash loses no file, and locks, so no upload can race it.
        with self._catalogue.write() as writer:
            for sha256 in hashes:
                if not locations.is_upload_in_use(writer, sha256):
                    self.originals.delete(sha256)
                if missing.keeps_view(writer, sha256):
                    continue  # Its thumbnail tells whether a file that comes back is an edit.
                if not (writer.get(ImageItem, sha256=sha256) or bin_entries.has(writer, sha256)):
                    self.thumbnails.delete(sha256)

    def has_original(self, sha256: str) -> bool:
        return sha256 in self.originals

    def keep_original(self, sha256: str, stream: IO[bytes]) -> None:
        self.originals.put(sha256, stream)

    def read_thumbnail(self, sha256: str) -> bytes | None:
        """Return the thumbnail's JPEG, or None if it is missing or damaged."""
        return verified_jpeg(self.thumbnails.get(sha256) or b"")

    def keep_thumbnail(self, sha256: str, data: bytes) -> None:
        self.thumbnails.put(sha256, io.BytesIO(_with_checksum(data)))

    def lock(self, name: str, wait: bool = True) -> AbstractContextManager[bool]:
        return self._stored.lock(name, wait)

    def pause_writes(self) -> AbstractContextManager[None]:
        return self._catalogue.pause_writes()

    def is_keyword_index_sound(self) -> bool:
        return self._catalogue.is_keyword_index_sound()

    def pages(
        self, read: Callable[[Reader, Key], list[Row]], after: Key, key_of: Callable[[Row], Key]
    ) -> Iterator[list[Row]]:
        """Read each page in its own transaction, so a long job holds no old version of the data."""
        while True:
            with self.read() as reader:
                page = read(reader, after)
            if not page:
                return
            yield page
            after = key_of(page[-1])

    def open_index(self, name: IndexName, gpu: int | None = None) -> "FaissIndex | MilvusIndex":
        settings = self._settings
        if settings.milvus_uri and not self.old_catalogue:  # A copy must not change Milvus.
            server = settings.milvus_uri, settings.milvus_token
            index: MilvusIndex = _milvus().MilvusIndex(
                self._catalogue, name, *server, self.record.place
            )
            return index
        gpu = usable_gpu(gpu)
        limit = settings.exact_limit or (
            _EXACT_LIMIT_ON_CPU if gpu is None else _EXACT_LIMIT_ON_GPU
        )
        if name == "regions":  # Region vectors are many, but short.
            limit = min(3 * limit, _EXACT_LIMIT_FOR_REGIONS)
        folder = self.old_catalogue.migrated_copy[1] if self.old_catalogue else None
        return FaissIndex(self._catalogue, name, folder or self.folder / SNAPSHOTS, gpu, limit)
