"""Says where a collection's files are. A named one has the default one's layout, a level down."""

from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from crosslens.settings import Settings
from crosslens_errors import InputError, require_extra
from crosslens_index.catalogue.collections import CollectionRecord
from crosslens_index.file_stores import FileStore, FolderStore

COLLECTIONS = "collections"


def prefix(record: CollectionRecord) -> str:
    return "" if record.is_default else f"{COLLECTIONS}/{record.place}/"


def folder(settings: Settings, record: CollectionRecord) -> Path:
    """Return the folder of the snapshots, and of the catalogue unless that is in PostgreSQL."""
    return settings.data_dir / prefix(record)


def local_places(settings: Settings) -> list[str]:
    """Return the places of the named collections that have a folder on this machine."""
    return [path.name for path in settings.data_dir.glob(f"{COLLECTIONS}/{'[0-9a-f]' * 32}")]


def delete_folder(settings: Settings, place: str) -> None:
    assert place
    FolderStore(settings.data_dir / COLLECTIONS / place).delete_all()


def file_stores(settings: Settings) -> Callable[[str], FileStore]:
    """Return a function that gives the store of a path, such as `originals`."""
    url = urlsplit(settings.files_url or "")
    if url.scheme == "s3" and url.netloc:
        require_extra("cluster", "boto3", "CROSSLENS_FILES_URL")
        from crosslens_index.s3_store import Bucket, S3Store

        bucket = Bucket(url.netloc)
        return lambda name: S3Store(bucket, f"{url.path.rstrip('/')}/{name}/".lstrip("/"))
    root = settings.data_dir
    if settings.files_url:
        root = Path(url2pathname(url.path) if url.scheme == "file" else settings.files_url)
        if not root.is_dir():  # Making it would hide a share that isn't mounted.
            raise InputError(
                "CROSSLENS_FILES_URL must be s3://BUCKET/PREFIX, or a folder that exists."
            )
    return lambda name: FolderStore(root / name, durable=not name.endswith("thumbnails"))
