"""Takes a backup of one collection or of all, even while they are written."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from tqdm import tqdm

from crosslens.collection import places
from crosslens.collection.backup_folder import (
    CATALOGUE_FILE,
    BackupInfo,
    SavedCollection,
    contents,
    copy_files,
    finish_backup,
    save_shared_bundle,
    uploads_in,
)
from crosslens.collection.storage import Storage
from crosslens.collection.write_counter import WRITE_COUNTER_FILE
from crosslens.inference.content import stamp_of
from crosslens.maintenance.check_catalogue import file_damage, find_faults
from crosslens.settings import Settings
from crosslens_errors import DamagedError, InputError, StorageError
from crosslens_index.atomic_files import make_folder, storage_errors
from crosslens_index.catalogue import Catalogue, Reader, Writer, collections
from crosslens_index.catalogue.collections import DEFAULT, CollectionRecord, NoSuchCollectionError
from crosslens_index.catalogue.locations import uploaded_hashes
from crosslens_index.catalogue.transfer import copy_catalogue, count_rows

_MAX_FAULTS = 20


def copy_rows(source: Reader, target: Writer) -> None:
    total = sum(count_rows(source).values())
    with tqdm(desc="Copying the catalogue", total=total, delay=1, mininterval=1) as progress:
        copy_catalogue(source, target, progress.update)


def _stamps(files: list[Path]) -> dict[Path, str]:
    return {file: stamp_of(file.stat()) for file in files if file.is_file() and file.stat().st_size}


@contextmanager
def opened_for_backup(
    settings: Settings, folder: Path, within: tuple[Storage, CollectionRecord] | None = None
) -> Iterator[Storage]:
    """Open the storage, or a copy of it if its disk lacks the room that SQLite needs to read.

    Without `within`, this opens the root, whichever collection the settings name.
    """
    settings = settings.model_copy(update={"collection": None})
    with ExitStack() as opened:
        try:
            storage = Storage(settings, must_exist=True, scratch=folder.parent, within=within)
        except StorageError as error:
            if settings.database_url or isinstance(error, DamagedError):
                raise
            make_folder(folder.parent)
            copy = Path(opened.enter_context(TemporaryDirectory(dir=folder.parent)))
            shared = settings.files_url or settings.data_dir.resolve().as_uri()
            moved = settings.model_copy(update={"data_dir": copy, "files_url": shared})
            record = within[1] if within else DEFAULT
            source, target = places.folder(settings, record), places.folder(moved, record)
            files = [source / name for name in (CATALOGUE_FILE, f"{CATALOGUE_FILE}-wal")]
            before = _stamps(files)
            make_folder(target)
            with storage_errors(copy):
                for file in [*before, *source.glob(WRITE_COUNTER_FILE)]:
                    shutil.copyfile(file, target / file.name)
            if _stamps(files) != before:
                raise
            storage = Storage(moved, scratch=copy, within=within)
        yield opened.enter_context(storage)


def _require_new(folder: Path) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} isn't empty. Give a new folder for each backup.")


def back_up(storage: Storage, folder: Path) -> BackupInfo:
    """Save one collection with its model, so that it can be restored anywhere under any name."""
    _require_new(folder)
    return _save(storage, folder)


def back_up_server(settings: Settings, root: Storage, folder: Path) -> BackupInfo:
    """Save every collection, each as of its own moment, and the keys."""
    _require_new(folder)
    with root.read() as reader:
        records = collections.named(reader)
    saved, faults = list[SavedCollection](), list[str]()
    for record in tqdm(records, "Saving collections", delay=1, mininterval=1):
        entry = SavedCollection(name=record.name, id=record.id, created=record.created)
        part = entry.folder_in(folder)
        try:
            with (
                opened_for_backup(settings, folder, (root, record)) as storage,
                storage.unless_deleted(),
            ):
                info = _save(storage, part, shares_bundle=True)
        except (NoSuchCollectionError, DamagedError) as error:  # The others must still be saved.
            shutil.rmtree(part, ignore_errors=True)
            if isinstance(error, DamagedError):
                faults.insert(0, f"The collection {record.name!r} isn't in the backup. {error}")
            continue
        faults += (f"In the collection {record.name!r}: {fault}" for fault in info.faults)
        counts = info.model_dump(include={"images", "texts", "uploads"})
        saved.append(
            entry.model_copy(update=counts | {"damaged_uploads": len(info.damaged_uploads)})
        )
    return _save(root, folder, others=saved, faults=faults)


def _save(
    storage: Storage,
    folder: Path,
    others: list[SavedCollection] | None = None,
    faults: Sequence[str] = (),
    shares_bundle: bool = False,
) -> BackupInfo:
    """Copy a collection as of one moment. Writes pause only while the last uploads copy.

    With `others`, the server's own tables are saved too.
    """
    findings = file_damage(storage) or islice(find_faults(storage), _MAX_FAULTS)
    faults = [*faults, *(finding.what for finding in findings)]
    make_folder(folder)
    if storage.old_catalogue and storage.record.is_default:
        return storage.old_catalogue.back_up(folder, faults, collections=others or ())
    files = uploads_in(folder)
    sequence, bad = -1, set[str]()
    for _ in range(2):  # The second round takes what came during the first.
        with storage.read() as reader:
            sequence, new = reader.state.sequence, uploaded_hashes(reader, since=sequence)
        bad = (bad - new) | copy_files(new, storage.originals, files)
    with ExitStack() as opened:
        with storage.pause_writes():  # Files and bundles are deleted only under this lock.
            reader = opened.enter_context(storage.read())
            bundle, bundle_files = reader.state.bundle, {}  # The first read fixes the moment.
            retried = {sha256 for sha256 in bad if storage.has_original(sha256)}
            copy_files(uploaded_hashes(reader, since=sequence) | retried, storage.originals, files)
            if shares_bundle and bundle:
                save_shared_bundle(folder, bundle, lambda: storage.bundle_files(reader))
            elif not storage.record.is_default:
                bundle_files = storage.bundle_files(reader)
        with closing(Catalogue(folder / CATALOGUE_FILE)) as copy, copy.write() as writer:
            copy_rows(reader, writer)
            if bundle_files:
                writer.set_bundle_files(bundle_files)
            has_keys = others is not None and collections.copy_server_tables(reader, writer) > 0
        counts, uploads = contents(reader)
    if storage.is_deleted():  # Its files may have gone while they were being copied.
        raise NoSuchCollectionError(storage.name)
    shared_bundle = bundle if shares_bundle else None
    return finish_backup(folder, counts, uploads, faults, others or (), has_keys, shared_bundle)
