"""Takes a backup of a collection, even while it is written, and restores one."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from tqdm import tqdm

from crosslens.collection.backup_folder import (
    CATALOGUE_FILE,
    INFO_FILE,
    BackupInfo,
    contents,
    copy_files,
    finish_backup,
    uploads_in,
)
from crosslens.collection.storage import Storage
from crosslens.collection.write_counter import WRITE_COUNTER_FILE
from crosslens.inference.content import stamp_of
from crosslens.maintenance.check_catalogue import file_damage, find_faults
from crosslens.settings import Settings
from crosslens_errors import DamagedError, InputError, StorageError
from crosslens_index.atomic_files import make_folder, storage_errors
from crosslens_index.catalogue import Catalogue, Reader, Writer, bin_entries
from crosslens_index.catalogue.locations import uploaded_hashes
from crosslens_index.catalogue.schema import KINDS
from crosslens_index.catalogue.transfer import copy_catalogue, count_rows

_MAX_FAULTS = 20


def _copy_rows(source: Reader, target: Writer) -> None:
    total = sum(count_rows(source).values())
    with tqdm(desc="Copying the catalogue", total=total, delay=1, mininterval=1) as progress:
        copy_catalogue(source, target, progress.update)


def _stamps(files: list[Path]) -> dict[Path, str]:
    return {file: stamp_of(file.stat()) for file in files if file.is_file() and file.stat().st_size}


@contextmanager
def opened_for_backup(settings: Settings, folder: Path) -> Iterator[Storage]:
    """Open the storage, or a copy of it if its disk lacks the room that SQLite needs to read."""
    with ExitStack() as opened:
        try:
            storage = Storage(settings, must_exist=True, scratch=folder.parent)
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
            moved = settings.model_copy(update={"data_dir": copy, "files_url": shared})
            storage = Storage(moved, scratch=copy)
        yield opened.enter_context(storage)


def back_up(storage: Storage, folder: Path) -> BackupInfo:
    """Copy the collection as of one moment. Writes pause only while the last uploads copy."""
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} isn't empty. Give a new folder for each backup.")
    findings = file_damage(storage) or islice(find_faults(storage), _MAX_FAULTS)
    faults = [finding.what for finding in findings]
    make_folder(folder)
    if storage.old_catalogue:
        return storage.old_catalogue.back_up(folder, faults)
    files = uploads_in(folder)
    sequence, bad = -1, set[str]()
    for _ in range(2):  # The second round takes what came during the first.
        with storage.read() as reader:
            sequence, new = reader.state.sequence, uploaded_hashes(reader, since=sequence)
        bad = (bad - new) | copy_files(new, storage.originals, files)
    with ExitStack() as opened:
        with storage.pause_writes():  # Files are deleted only under this lock.
            reader = opened.enter_context(storage.read())
            assert reader.state  # The first read fixes the moment.
            retried = {sha256 for sha256 in bad if storage.has_original(sha256)}
            copy_files(uploaded_hashes(reader, since=sequence) | retried, storage.originals, files)
        with closing(Catalogue(folder / CATALOGUE_FILE)) as copy, copy.write() as writer:
            _copy_rows(reader, writer)
        counts, uploads = contents(reader)
    return finish_backup(folder, counts, uploads, faults)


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
                    f"The counts in {folder / INFO_FILE} are wrong. Use another backup."
                )
            wanted = uploads - set(info.damaged_uploads)
            if bad := copy_files(wanted, uploads_in(folder), storage.originals):
                raise InputError(
                    f"{len(bad)} uploads in {folder} are missing or damaged, such as {min(bad)}. "
                    f"Use another backup, or list them under damaged_uploads in {INFO_FILE}."
                )
            with storage.write() as writer:
                _require_empty(writer)
                _copy_rows(reader, writer)
