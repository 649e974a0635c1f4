"""Opens the catalogue, the files and the prefilters that the settings name. Loads no model."""

import importlib.util
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Self
from urllib.parse import urlsplit
from urllib.request import url2pathname

from index.catalogue import Catalogue
from index.files import FileStore, FolderStore, make_folder
from index.follower import Follower
from index.schema import Kind
from models.errors import InputError
from service.settings import Settings

if TYPE_CHECKING:
    from index.milvus import MilvusFollower

CATALOGUE_FILE = "catalogue.sqlite"
_EXACT_LIMIT_ON_CPU, _EXACT_LIMIT_ON_GPU = 30_000, 2_000_000


def _require(module: str, setting: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise InputError(
            f"CROSSLENS_{setting} needs {module}. Install Crosslens with its extra: '.[cluster]'."
        )


def _file_stores(settings: Settings) -> Callable[[str], FileStore]:
    url = urlsplit(settings.files_url or "")
    if url.scheme == "s3" and url.netloc:
        _require("boto3", "FILES_URL")
        from index.s3 import S3Store, connect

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
    def __init__(self, settings: Settings, must_exist: bool = False) -> None:
        self._settings, file = settings, settings.data_dir / CATALOGUE_FILE
        if must_exist and not (settings.database_url or file.exists()):
            raise InputError(
                f"{settings.data_dir} holds no index. Run `crosslens index FOLDER`, or set "
                "--data-dir."
            )
        if settings.database_url:
            _require("psycopg", "DATABASE_URL")
        store = _file_stores(settings)
        self.originals, self.thumbnails = store("originals"), store("thumbnails")
        self.staged, self.unclaimed = store("staged"), store("unclaimed")
        make_folder(settings.data_dir)
        self.catalogue = Catalogue(settings.database_url or file)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.catalogue.close()

    def follower(self, kind: Kind, gpu: int | None = None) -> "Follower | MilvusFollower":
        settings = self._settings
        if settings.milvus_uri:
            _require("pymilvus", "MILVUS_URI")
            from index.milvus import MilvusFollower

            return MilvusFollower(self.catalogue, kind, settings.milvus_uri, settings.milvus_token)
        limit = settings.exact_limit or (
            _EXACT_LIMIT_ON_CPU if gpu is None else _EXACT_LIMIT_ON_GPU
        )
        return Follower(self.catalogue, kind, settings.data_dir / "snapshots", gpu, limit)
