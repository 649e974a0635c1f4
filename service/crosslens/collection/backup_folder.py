"""A backup is a folder: an SQLite catalogue, the uploads, and `backup.json`, which comes last."""

import json
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

from pydantic import BaseModel
from tqdm import tqdm

from crosslens import __version__
from crosslens.inference.content import stream_hash
from crosslens_errors import InputError
from crosslens_index.atomic_files import atomic_write
from crosslens_index.catalogue import Reader
from crosslens_index.catalogue.locations import uploaded_hashes
from crosslens_index.catalogue.schema import KINDS, Kind
from crosslens_index.file_stores import FileStore, FolderStore

CATALOGUE_FILE, INFO_FILE, _FORMAT = "catalogue.sqlite", "backup.json", 1


class BackupInfo(BaseModel):
    format: int = _FORMAT
    version: str = __version__
    images: int
    texts: int
    uploads: int
    catalogue_sha256: str
    damaged_uploads: list[str]  # The files of these hashes were already missing or wrong.
    faults: list[str] = []  # These are the first of the catalogue's faults.


def uploads_in(folder: Path) -> FolderStore:
    return FolderStore(folder / "originals")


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
    folder: Path, counts: dict[Kind, int], uploads: set[str], faults: list[str]
) -> BackupInfo:
    files = uploads_in(folder)
    copied = set(files)
    for sha256 in copied - uploads:
        files.delete(sha256)
    info = BackupInfo(
        **counts,
        uploads=len(uploads),
        catalogue_sha256=_file_hash(folder / CATALOGUE_FILE),
        damaged_uploads=sorted(uploads - copied),
        faults=faults,
    )
    with atomic_write(folder / INFO_FILE) as file:
        file.write(info.model_dump_json(indent=1).encode())
    return info


def read_backup_info(folder: Path) -> BackupInfo:
    try:
        fields = json.loads((folder / INFO_FILE).read_bytes())
        if isinstance(fields, dict) and fields.get("format", _FORMAT) != _FORMAT:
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
