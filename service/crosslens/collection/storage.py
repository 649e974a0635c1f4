"""Opens the catalogue, the files and the prefilters that the settings name. It loads no model."""

import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, Self, TypeVar
from urllib.parse import urlsplit
from urllib.request import url2pathname

from crosslens.collection import write_counter
from crosslens.collection.backup_folder import CATALOGUE_FILE
from crosslens.collection.old_catalogue import SNAPSHOTS, OldCatalogue
from crosslens.inference.turns import give_way
from crosslens.metrics import Metrics
from crosslens.settings import Settings
from crosslens_errors import InputError, StorageError, require_extra
from crosslens_index.atomic_files import make_folder
from crosslens_index.catalogue import Catalogue, Reader, Writer, bin_entries, locations, missing
from crosslens_index.catalogue.records import ImageItem
from crosslens_index.file_stores import FileStore, FolderStore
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


def _file_stores(settings: Settings) -> Callable[[str], FileStore]:
    url = urlsplit(settings.files_url or "")
    if url.scheme == "s3" and url.netloc:
        require_extra("cluster", "boto3", "CROSSLENS_FILES_URL")
        from crosslens_index.s3_store import S3Store, connect

        client = connect()
        return lambda name: S3Store(
            client, url.netloc, f"{url.path.rstrip('/')}/{name}/".lstrip("/")
        )
    root = settings.data_dir
    if settings.files_url:
        root = Path(url2pathname(url.path) if url.scheme == "file" else settings.files_url)
        if not root.is_dir():  # Making it would hide a share that isn't mounted.
            raise InputError(
                "CROSSLENS_FILES_URL must be s3://BUCKET/PREFIX, or a folder that exists."
            )
    return lambda name: FolderStore(root / name, durable=name != "thumbnails")


class Storage:
    """An older catalogue stays as it is until the first write. Reads until then see a copy."""

    def __init__(
        self,
        settings: Settings,
        must_exist: bool = False,
        restoring: bool = False,
        scratch: Path | None = None,
    ) -> None:
        """With `restoring`, a catalogue that is gone is no fault, since a backup replaces it.

        The copy of an older catalogue goes into `scratch`, or else the system's temporary folder.
        """
        self._settings, file = settings, settings.data_dir / CATALOGUE_FILE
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
        store = _file_stores(settings)
        self.originals, self.thumbnails = store("originals"), store("thumbnails")
        self.staged, self.unclaimed = store("staged"), store("unclaimed")
        make_folder(settings.data_dir)
        self.data_dir, self._opened = settings.data_dir, ExitStack()
        self._stored = Catalogue(settings.database_url or file, keep_format=True)
        self._opened.callback(self._stored.close)
        self.old_catalogue: OldCatalogue | None = None
        if self._stored.is_old:
            self.old_catalogue = OldCatalogue(self._stored, self.originals, settings, scratch)
            self._opened.callback(self.old_catalogue.close)
        try:
            if not settings.database_url:
                write_counter.check_no_write_is_lost(self.data_dir, self._stored)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._opened.close()

    @property
    def _catalogue(self) -> Catalogue:
        return self.old_catalogue.migrated_copy[0] if self.old_catalogue else self._stored

    def migrate(self) -> None:
        """Bring an older catalogue to the current format, after keeping a backup of it."""
        if self.old_catalogue:
            self.old_catalogue.migrate()
            self.old_catalogue = None

    def read(self) -> AbstractContextManager[Reader]:
        give_way()  # A long request opens many transactions, and holds no lock between them.
        return self._catalogue.read()

    @contextmanager
    def write(self) -> Iterator[Writer]:
        give_way()
        self.migrate()
        with self._catalogue.write() as writer:
            yield writer
            state = writer.state
        if not self._settings.database_url:
            write_counter.save_write_count(self.data_dir, state)
        if writer.unviewed:
            self._caches.forget(state, writer.unviewed)
        if writer.released:
            with suppress(StorageError):  # The write stands. A stray file only takes room.
                self._delete_unused_files(writer.released)

    @cached_property
    def _caches(self) -> "Caches":
        """A command with no engine must still take what it deletes out of Redis."""
        from crosslens.inference.caches import Caches  # Redis's client is slow to import.

        return self._opened.enter_context(closing(Caches(self._settings, Metrics())))

    def _delete_unused_files(self, hashes: set[str]) -> None:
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
            require_extra("cluster", "pymilvus", "CROSSLENS_MILVUS_URI")
            from crosslens_index.prefilters.milvus import MilvusIndex

            return MilvusIndex(self._catalogue, name, settings.milvus_uri, settings.milvus_token)
        gpu = usable_gpu(gpu)
        limit = settings.exact_limit or (
            _EXACT_LIMIT_ON_CPU if gpu is None else _EXACT_LIMIT_ON_GPU
        )
        if name == "regions":  # Region vectors are many, but short.
            limit = min(3 * limit, _EXACT_LIMIT_FOR_REGIONS)
        folder = self.old_catalogue.migrated_copy[1] if self.old_catalogue else None
        return FaissIndex(self._catalogue, name, folder or self.data_dir / SNAPSHOTS, gpu, limit)
