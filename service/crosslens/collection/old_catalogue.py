"""An earlier release's catalogue is read through a copy, and backed up before it is migrated."""

import logging
import secrets
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path

from crosslens.collection.backup_folder import (
    CATALOGUE_FILE,
    INFO_FILE,
    BackupInfo,
    SavedCollection,
    contents,
    copy_files,
    finish_backup,
    uploads_in,
)
from crosslens.settings import MEGABYTE, Settings
from crosslens_errors import StorageFullError
from crosslens_index.atomic_files import make_folder, storage_errors, sync_folder
from crosslens_index.catalogue import Catalogue
from crosslens_index.catalogue.schema import VERSION
from crosslens_index.fencing import confirm_locks
from crosslens_index.file_stores import FileStore

log = logging.getLogger(__name__)
SNAPSHOTS, _BACKUPS = "snapshots", "before-upgrade"
_MAX_ROUNDS = 5


class OldCatalogue:
    def __init__(
        self, stored: Catalogue, originals: FileStore, settings: Settings, scratch: Path | None
    ) -> None:
        self._stored, self._originals, self._settings = stored, originals, settings
        self._scratch, self._opened = scratch, ExitStack()

    def close(self) -> None:
        self._opened.close()

    @contextmanager
    def _needing_room(self, folder: Path, purpose: str, remedy: str) -> Iterator[None]:
        make_folder(folder)
        needed, free = self._stored.size(), shutil.disk_usage(folder).free
        no_room = StorageFullError(
            f"There is no room in {folder} for {purpose}. It takes at least "
            f"{needed / MEGABYTE:,.1f} MB, and {free / MEGABYTE:,.1f} MB are free. Nothing was "
            f"changed. Free some space, or {remedy}."
        )
        if needed > free:
            raise no_room
        try:
            with storage_errors(folder):
                yield
        except StorageFullError as error:
            raise no_room from error

    @cached_property
    def migrated_copy(self) -> tuple[Catalogue, Path]:
        """Return a temporary copy in the current format, and the folder of its snapshots."""
        log.info(
            "The catalogue is in the older format %s, so this reads a temporary copy. The first "
            "command that writes, such as `crosslens serve`, upgrades it.",
            self._stored.version,
        )
        parent = self._scratch or Path(tempfile.gettempdir())
        remedy = "choose another disk" if self._scratch else "set TMPDIR to another folder"
        with self._needing_room(parent, "a temporary copy of the older catalogue", remedy):
            temporary = tempfile.TemporaryDirectory(prefix="crosslens-", dir=parent)
            folder = Path(self._opened.enter_context(temporary))
            # These go first, so that none is ahead of the catalogue.
            make_folder(folder / SNAPSHOTS)
            for snapshot in self._settings.data_dir.glob(f"{SNAPSHOTS}/*.snapshot"):
                shutil.copyfile(snapshot, folder / SNAPSHOTS / snapshot.name)
            self._stored.copy_to(folder / CATALOGUE_FILE)
            copy = self._opened.enter_context(closing(Catalogue(folder / CATALOGUE_FILE)))
        return copy, folder / SNAPSHOTS

    def back_up(
        self,
        folder: Path,
        faults: list[str],
        link: bool = False,
        collections: Sequence[SavedCollection] = (),
    ) -> BackupInfo:
        """Save a backup in the catalogue's own format, which its release can restore."""
        file, files, bad = folder / CATALOGUE_FILE, uploads_in(folder), set[str]()
        # A server may delete an upload before it is copied. The next round's catalogue lacks it.
        for _ in range(_MAX_ROUNDS):
            file.unlink(missing_ok=True)
            self._stored.copy_to(file)
            with (
                closing(Catalogue(file, keep_format=True)) as copy,
                copy.read_as_if_migrated() as reader,
            ):
                counts, uploads = contents(reader)
            lacking = uploads - set(files)
            if link:
                lacking = {key for key in lacking if not files.link(key, self._originals)}
            bad_before, bad = bad, copy_files(lacking, self._originals, files)
            if bad <= bad_before:
                break
        return finish_backup(folder, counts, uploads, faults, collections)

    def migrate(self) -> None:
        self._stored.migrate(self._keep_backup)

    def _keep_backup(self) -> None:
        settings, version = self._settings, self._stored.version
        if not settings.upgrade_backup:
            return
        with self._stored.read() as reader:
            state = reader.state
        parent = settings.upgrade_backup_dir or settings.data_dir / _BACKUPS
        # The name tells what it holds, so a migration that is tried again makes no second one.
        folder = parent / f"format-{version}-{state.collection[:8]}-{state.sequence}"
        log.warning(
            "Upgrading the catalogue from format %s to %s. A backup is kept first, in %s. To go "
            "back, restore it with the earlier release. Delete it once you no longer need it.",
            *(version, VERSION, folder),
        )
        if (folder / INFO_FILE).exists():
            return
        confirm_locks()
        for unfinished in (folder, *parent.glob(f".{folder.name}-*")):
            shutil.rmtree(unfinished, ignore_errors=True)
        remedy = (
            "set CROSSLENS_UPGRADE_BACKUP_DIR to a folder on another disk. If you have a backup "
            "of your own, CROSSLENS_UPGRADE_BACKUP=false upgrades without this one"
        )
        # A process that wakes after losing the lock must not touch the backup of the next one.
        draft = parent / f".{folder.name}-{secrets.token_hex(4)}"
        try:
            with self._needing_room(parent, "the backup that an upgrade keeps", remedy):
                make_folder(draft)
                self.back_up(draft, [], link=True)
                confirm_locks()
                draft.rename(folder)
                sync_folder(parent)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
