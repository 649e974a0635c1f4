"""A backup is a folder: an SQLite catalogue, the uploads, and `backup.json`, which comes last."""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel
from tqdm import tqdm

from crosslens import __version__
from crosslens.collection.storage import CATALOGUE_FILE, Storage
from crosslens.collection.write_counter import WRITE_COUNTER_FILE
from crosslens.inference.content import stamp_of, stream_hash
from crosslens.maintenance.check_catalogue import file_damage, find_faults
from crosslens.settings import Settings
from crosslens_errors import DamagedError, InputError, StorageError
from crosslens_index.atomic_files import atomic_write, make_folder, storage_errors
from crosslens_index.catalogue import Catalogue, Reader, Writer, bin_entries
from crosslens_index.catalogue.locations import uploaded_hashes
from crosslens_index.catalogue.schema import KINDS
from crosslens_index.catalogue.transfer import copy_catalogue, count_rows
from crosslens_index.file_stores import FileStore, FolderStore

_FORMAT, _INFO_FILE, _MAX_FAULTS = 1, "backup.json", 20


class BackupInfo(BaseModel):
    format: int = _FORMAT
    version: str = __version__
    images: int
    texts: int
    uploads: int
    catalogue_sha256: str
    damaged_uploads: list[str]  # The files of these hashes were already missing or wrong.
    faults: list[str] = []  # These are the first of the catalogue's faults.


def _copy_files(hashes: Iterable[str], source: FileStore, target: FileStore) -> set[str]:
    """Copy the files, and return the hashes of those that are missing or wrong."""
    bad = set()
    for sha256 in tqdm(sorted(hashes), "Copying uploads", delay=1, mininterval=1):
        with source.open(sha256) or nullcontext() as stream:
            if stream and stream_hash(stream) == sha256:
                target.put(sha256, stream)
            else:
                bad.add(sha256)
    return bad


def _copy_rows(source: Reader, target: Writer) -> None:
    total = sum(count_rows(source).values())
    with tqdm(desc="Copying the catalogue", total=total, delay=1, mininterval=1) as progress:
        copy_catalogue(source, target, progress.update)


def _file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return stream_hash(file)


def _stamps(files: list[Path]) -> dict[Path, str]:
    return {file: stamp_of(file.stat()) for file in files if file.is_file() and file.stat().st_size}


@contextmanager
def opened_for_backup(settings: Settings, folder: Path) -> Iterator[Storage]:
    """Open the storage, or a copy of it if its disk lacks the room that SQLite needs to read."""
    with ExitStack() as opened:
        try:
            storage = Storage(settings, must_exist=True)
        except StorageError as error:
            if settings.database_url or isinstance(error, DamagedError):
                raise
            make_folder(folder.parent)
            copy = Path(opened.enter_context(TemporaryDirectory(dir=folder.parent)))
            files = [settings.data_dir / name for name in (CATALOGUE_FILE, f"{CATALOGUE_FILE}-wal")]
            before = _stamps(files)
            with storage_errors(copy):
                for file in [*before, *settings.data_dir.glob(WRITE_COUNTER_FILE)]:
                    shutil.copyfile(file, copy / file.name)
            if _stamps(files) != before:
                raise
            shared = settings.files_url or settings.data_dir.resolve().as_uri()
            storage = Storage(settings.model_copy(update={"data_dir": copy, "files_url": shared}))
        yield opened.enter_context(storage)


def back_up(storage: Storage, folder: Path) -> BackupInfo:
    """Copy the collection as of one moment. Writes pause only while the last uploads copy."""
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} isn't empty. Give a new folder for each backup.")
    findings = file_damage(storage) or islice(find_faults(storage), _MAX_FAULTS)
    faults = [finding.what for finding in findings]
    make_folder(folder)
    files = FolderStore(folder / "originals")
    sequence, bad = -1, set[str]()
    for _ in range(2):  # The second round takes what came during the first.
        with storage.read() as reader:
            sequence, new = reader.state.sequence, uploaded_hashes(reader, since=sequence)
        bad = (bad - new) | _copy_files(new, storage.originals, files)
    with ExitStack() as opened:
        with storage.pause_writes():  # Files are deleted only under this lock.
            reader = opened.enter_context(storage.read())
            assert reader.state  # The first read fixes the moment.
            retried = {sha256 for sha256 in bad if storage.has_original(sha256)}
            _copy_files(uploaded_hashes(reader, since=sequence) | retried, storage.originals, files)
        with closing(Catalogue(folder / CATALOGUE_FILE)) as copy, copy.write() as writer:
            _copy_rows(reader, writer)
        wanted, counts = uploaded_hashes(reader), {kind: reader.count(kind) for kind in KINDS}
    copied = set(files)
    for sha256 in copied - wanted:
        files.delete(sha256)
    info = BackupInfo(
        **counts,
        uploads=len(wanted),
        catalogue_sha256=_file_hash(folder / CATALOGUE_FILE),
        damaged_uploads=sorted(wanted - copied),
        faults=faults,
    )
    with atomic_write(folder / _INFO_FILE) as file:
        file.write(info.model_dump_json(indent=1).encode())
    return info


def read_backup_info(folder: Path) -> BackupInfo:
    try:
        fields = json.loads((folder / _INFO_FILE).read_bytes())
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


def _require_empty(reader: Reader) -> None:
    if any(map(reader.count, KINDS)) or bin_entries.count_listed(reader):
        raise InputError(
            "The collection or its bin holds items, and a restore never overwrites. "
            "Use a new --data-dir or an empty database."
        )


def restore(folder: Path, info: BackupInfo, storage: Storage, scratch: Path) -> None:
    """Restore all or nothing. The files go first, and then the catalogue in one transaction."""
    with storage.read() as reader:
        _require_empty(reader)
    # Open a copy, since opening migrates it, and the backup may be on a read-only disk.
    with TemporaryDirectory(dir=scratch) as temporary:
        copy = Path(shutil.copyfile(folder / CATALOGUE_FILE, Path(temporary, CATALOGUE_FILE)))
        with closing(Catalogue(copy)) as saved, saved.read() as reader:
            uploads = uploaded_hashes(reader)
            if (*map(reader.count, KINDS), len(uploads)) != (info.images, info.texts, info.uploads):
                raise InputError(
                    f"The counts in {folder / _INFO_FILE} are wrong. Use another backup."
                )
            wanted = uploads - set(info.damaged_uploads)
            if bad := _copy_files(wanted, FolderStore(folder / "originals"), storage.originals):
                raise InputError(
                    f"{len(bad)} uploads in {folder} are missing or damaged, such as {min(bad)}. "
                    f"Use another backup, or list them under damaged_uploads in {_INFO_FILE}."
                )
            with storage.write() as writer:
                _require_empty(writer)
                _copy_rows(reader, writer)
