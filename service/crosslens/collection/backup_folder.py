"""A backup is a folder: an SQLite catalogue, the uploads, and `backup.json`, which comes last.

A named collection is such a folder inside it, under `collections`, and its bundle is in `bundles`.
"""

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path

from pydantic import BaseModel, Field
from tqdm import tqdm

from crosslens import __version__
from crosslens.inference.content import stream_hash
from crosslens_errors import InputError
from crosslens_index.atomic_files import atomic_write
from crosslens_index.catalogue import Reader
from crosslens_index.catalogue.collections import NAME_PATTERN
from crosslens_index.catalogue.locations import uploaded_hashes
from crosslens_index.catalogue.schema import KINDS, Kind
from crosslens_index.file_stores import FileStore, FolderStore
from crosslens_models.bundle_files import FILES

CATALOGUE_FILE, INFO_FILE = "catalogue.sqlite", "backup.json"
# The second format has named collections or keys, which a reader of the first would leave out.
_ONE_COLLECTION, _WHOLE_SERVER = 1, 2
_HEX = r"^[0-9a-f]{16,32}$"


class SavedCollection(BaseModel):
    name: str = Field(pattern=NAME_PATTERN)
    id: str = Field(pattern=_HEX)
    created: float | None = Field(ge=0, lt=2**36)
    images: int = 0
    texts: int = 0
    uploads: int = 0
    damaged_uploads: int = 0

    def folder_in(self, backup: Path) -> Path:
        return backup / "collections" / self.id


class BackupInfo(BaseModel):
    """The counts are those of the folder's own collection."""

    format: int = _ONE_COLLECTION
    version: str = __version__
    images: int
    texts: int
    uploads: int
    catalogue_sha256: str
    damaged_uploads: list[str]  # The files of these hashes were already missing or wrong.
    faults: list[str] = []  # These are the first of the catalogue's faults.
    collections: list[SavedCollection] = []
    shared_bundle: str | None = Field(None, pattern=_HEX)  # Its files aren't in the catalogue.


def uploads_in(folder: Path) -> FolderStore:
    return FolderStore(folder / "originals")


def _shared_bundle_folder(part: Path, bundle: str) -> Path:
    return part.resolve().parent.parent / "bundles" / bundle


def save_shared_bundle(part: Path, bundle: str, read: Callable[[], dict[str, bytes]]) -> None:
    """Save the bundle of a named collection's folder, unless another has saved it."""
    if not (folder := _shared_bundle_folder(part, bundle)).exists():
        for name, data in read().items():
            if name in FILES:
                with atomic_write(folder / name) as file:
                    file.write(data)


def read_shared_bundle(part: Path, bundle: str) -> dict[str, bytes]:
    paths = (_shared_bundle_folder(part, bundle) / name for name in FILES)
    return {path.name: path.read_bytes() for path in paths if path.is_file()}


def copy_files(hashes: Iterable[str], source: FileStore, target: FileStore) -> set[str]:
    """Copy the files, and return the hashes of those that are missing or wrong."""
    bad = set()
    for sha256 in tqdm(sorted(hashes), "Copying uploads", delay=1, mininterval=1):
        with source.open(sha256) or nullcontext() as stream:
            if stream and stream_hash(stream) == sha256:
                target.put(sha256, stream)
            else:
                bad.add(sha256)
    return bad


def _file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return stream_hash(file)


def contents(reader: Reader) -> tuple[dict[Kind, int], set[str]]:
    """Return the number of items of each kind, and the hashes of the uploads."""
    return {kind: reader.count(kind) for kind in KINDS}, uploaded_hashes(reader)


def finish_backup(
    folder: Path,
    counts: dict[Kind, int],
    uploads: set[str],
    faults: list[str],
    collections: Sequence[SavedCollection] = (),
    has_keys: bool = False,
    shared_bundle: str | None = None,
) -> BackupInfo:
    files = uploads_in(folder)
    copied = set(files)
    for sha256 in copied - uploads:
        files.delete(sha256)
    info = BackupInfo(
        format=_WHOLE_SERVER if collections or has_keys or shared_bundle else _ONE_COLLECTION,
        **counts,
        uploads=len(uploads),
        catalogue_sha256=_file_hash(folder / CATALOGUE_FILE),
        damaged_uploads=sorted(uploads - copied),
        faults=faults,
        collections=list(collections),
        shared_bundle=shared_bundle,
    )
    with atomic_write(folder / INFO_FILE) as file:
        file.write(info.model_dump_json(indent=1).encode())
    return info


def read_backup_info(folder: Path) -> BackupInfo:
    try:
        fields = json.loads((folder / INFO_FILE).read_bytes())
        if isinstance(fields, dict) and fields.get("format", _ONE_COLLECTION) not in (
            _ONE_COLLECTION,
            _WHOLE_SERVER,
        ):
            raise InputError(f"{folder} is in format {fields['format']}. Upgrade Crosslens.")
        info = BackupInfo.model_validate(fields)
        if _file_hash(folder / CATALOGUE_FILE) != info.catalogue_sha256:
            raise InputError(
                f"The catalogue in {folder} is damaged or was changed. Use another backup."
            )
    except InputError:
        raise
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{folder} isn't a finished backup: {error}") from error
    return info
