"""Restores a backup, whole or not at all. It never overwrites an item."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from crosslens.collection import lifecycle
from crosslens.collection.backup_folder import (
    CATALOGUE_FILE,
    INFO_FILE,
    BackupInfo,
    copy_files,
    read_backup_info,
    read_shared_bundle,
    uploads_in,
)
from crosslens.collection.storage import Storage, seal
from crosslens.collection.stored_bundle import is_bundle_damaged, shipped_copy
from crosslens.maintenance.backup import copy_rows
from crosslens_errors import InputError
from crosslens_index.catalogue import Catalogue, Reader, Writer, api_keys, bin_entries, collections
from crosslens_index.catalogue.collections import DEFAULT
from crosslens_index.catalogue.locations import uploaded_hashes
from crosslens_index.catalogue.schema import KINDS


def _require_empty(reader: Reader) -> None:
    if any(map(reader.count, KINDS)) or bin_entries.count_listed(reader):
        raise InputError(
            "The collection or its bin holds items, and a restore never overwrites. "
            "Use a new --data-dir, an empty database, or another --collection."
        )


def _move_bundle(saved: Catalogue, folder: Path, info: BackupInfo, target: Storage) -> None:
    """Put the bundle where the target keeps it: in its catalogue, or among the shared ones."""
    with saved.read() as reader:
        state, files = reader.state, reader.bundle_files()
    if state.bundle is None or (target.record.is_default and not info.shared_bundle):
        return
    files = read_shared_bundle(folder, info.shared_bundle) if info.shared_bundle else files
    files = shipped_copy(state) if is_bundle_damaged(state, files) else files
    if not target.record.is_default:
        target.share_bundle(state.bundle, files)
    with saved.write() as writer:
        writer.set_bundle_files(files if target.record.is_default else {})


@contextmanager
def _with_uploads_restored(
    folder: Path, info: BackupInfo, storage: Storage, scratch: Path
) -> Iterator[Reader]:
    """Copy the uploads, and give the saved catalogue in the current format."""
    # Open a copy, since opening migrates it, and the backup may be on a read-only disk.
    with TemporaryDirectory(dir=scratch) as temporary:
        copy = Path(shutil.copyfile(folder / CATALOGUE_FILE, Path(temporary, CATALOGUE_FILE)))
        with closing(Catalogue(copy)) as saved:
            _move_bundle(saved, folder, info, storage)
            with saved.read() as reader:
                uploads = uploaded_hashes(reader)
                counts = *map(reader.count, KINDS), len(uploads)
                if counts != (info.images, info.texts, info.uploads):
                    raise InputError(
                        f"The counts in {folder / INFO_FILE} are wrong. Use another backup."
                    )
                wanted = uploads - set(info.damaged_uploads)
                if bad := copy_files(wanted, uploads_in(folder), storage.originals):
                    raise InputError(
                        f"{len(bad)} uploads in {folder} are missing or damaged, such as "
                        f"{min(bad)}. Use another backup, or list them under damaged_uploads in "
                        f"{INFO_FILE}."
                    )
                yield reader


def restore(
    folder: Path,
    info: BackupInfo,
    storage: Storage,
    scratch: Path,
    finish: Callable[[Reader, Writer], None] = lambda _saved, _writer: None,
) -> None:
    """Fill one collection. The files go first, and then the catalogue in one transaction."""
    with storage.read() as reader:
        _require_empty(reader)
    with _with_uploads_restored(folder, info, storage, scratch) as saved, storage.write() as writer:
        _require_empty(writer)
        copy_rows(saved, writer)
        finish(saved, writer)


def restore_server(folder: Path, info: BackupInfo, root: Storage) -> None:
    """Restore every collection and the keys. The last transaction makes them all appear."""
    with root.read() as reader:
        _require_empty(reader)
        for taken in (
            each.name for each in info.collections if collections.find(reader, each.name)
        ):
            raise InputError(
                f"The collection {taken!r} exists, and a restore never overwrites. Delete it, or "
                "restore one collection at a time with --collection."
            )
    with ExitStack() as erased_on_failure:
        records = []
        for each in info.collections:
            new = lifecycle.unpublished(root, each.name, each.id, each.created)
            with erased_on_failure.enter_context(new) as storage:  # Only one is open at a time.
                part = each.folder_in(folder)
                restore(part, read_backup_info(part), storage, root.data_dir)
            records.append(storage.record)

        def publish(saved: Reader, writer: Writer) -> None:
            api_keys.restore(saved, writer)
            for record in records:
                collections.publish(writer, record)

        restore(folder, info, root, root.data_dir, publish)


def restore_one(folder: Path, info: BackupInfo, root: Storage, name: str) -> BackupInfo:
    """Restore the backup's collection of this name, or its only one. Return what that held."""
    parts = {each.name: each.folder_in(folder) for each in info.collections}
    if name in parts:
        folder, info = parts[name], read_backup_info(parts[name])
    elif parts and name != DEFAULT.name:
        raise InputError(f"{folder} has no collection {name!r}. Its {INFO_FILE} lists them.")
    with root.read() as reader:
        existing = collections.find(reader, name)
    if existing is None:
        with lifecycle.unpublished(root, name) as storage:
            restore(folder, info, storage, root.data_dir)
            lifecycle.publish(storage)
    elif existing.is_default:
        restore(folder, info, root, root.data_dir)
    else:
        with root.open(existing) as empty:
            _replace(empty, folder, info)
    return info.model_copy(update={"collections": []})


def _replace(empty: Storage, folder: Path, info: BackupInfo) -> None:
    """Fill a new place under the same id, so that keys hold and no server has a stale index."""
    root, old = empty.root, empty.record
    with empty.read() as reader:
        _require_empty(reader)
    with lifecycle.unpublished(root, old.name, old.id, old.created) as storage:
        restore(folder, info, storage, root.data_dir)
        with empty.write() as writer, root.write_registry() as registry:
            _require_empty(writer)
            seal(writer)
            collections.mark_deleted(registry, old.place)
            collections.publish(registry, storage.record)
