"""Compares a source's folder with the catalogue for `reconcile`, and hashes few of its files."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from crosslens.collection.storage import Storage
from crosslens.folders.listing import Listing, lineage, list_images
from crosslens.folders.mounts import current_mounts, offline_mounts, recorded_mounts
from crosslens.folders.reconcile import Changes, KnownPhoto, OfflineFolder, SeenFile, reconcile
from crosslens.inference.content import stamp_of, stream_hash
from crosslens_errors import InputError
from crosslens_index.catalogue import locations, missing, sources, tombstones
from crosslens_index.catalogue.locations import FolderFile
from crosslens_index.catalogue.records import Missing, Source, Tombstone

_CLOCK_SLACK_SECONDS = 2  # File systems round their times.


def size_of(stamp: str) -> int:
    return int(stamp.partition(":")[0] or -1)


def file_hash(root: Path, path: bytes) -> str:
    with (root / os.fsdecode(path)).open("rb") as file:
        return stream_hash(file)


def as_known(row: FolderFile | Missing | Tombstone, is_expected: bool = True) -> KnownPhoto:
    return KnownPhoto(
        row.image_pk if isinstance(row, FolderFile) else row.pk,
        *(row.source_pk, row.path, row.sha256, row.stamp),
        is_deleted=isinstance(row, Tombstone),
        is_expected=is_expected,
        is_editable=not (isinstance(row, FolderFile) and row.is_uploaded),
    )


def _list_source(source: Source, data_dir: Path) -> Listing:
    since = source.scanned and source.scanned - _CLOCK_SLACK_SECONDS
    try:
        return list_images(source.file(), data_dir, since, source.excludes or (), videos=True)
    except InputError as error:
        return Listing(unreadable={b"": str(error)})


class FolderDiff:
    """Finds a source's new or changed files, and the known photos that may have lost theirs."""

    def __init__(self, storage: Storage, source: Source, prune_empty: bool = False) -> None:
        self.source, self.root = source, source.file()
        # Read the catalogue first, or what another scan adds after the listing would seem gone.
        with storage.read() as reader:
            (stored,) = sources.list_sources(reader, pk=source.pk) or [source]
            stamps = locations.stamps_in(reader, source.pk)
            deleted = tombstones.find(reader, source_pk=source.pk, since=None)
            unencoded = missing.find(reader, source_pk=source.pk, reason="unencoded")
            self.listing = listing = _list_source(source, storage.data_dir)
            seen = listing.stamps
            stale = {path for path, stamp in stamps.items() if seen.get(path) != stamp}
            stale |= listing.touched
            # These are only counted, since an unplugged disk may hold a million.
            unreachable = set(filter(listing.is_unreadable, stale))
            placed = locations.at_paths(reader, source.pk, list(stale - unreachable))
        recorded = recorded_mounts(stored)
        self._offline_mounts = set() if prune_empty else offline_mounts(listing, recorded)
        self.mounts = current_mounts(listing, recorded, self._offline_mounts)
        self.have_mounts_changed = self.mounts != recorded
        still_deleted = {row.path for row in deleted if seen.get(row.path) == row.stamp}
        still_deleted -= listing.touched
        new_or_stale = (seen.keys() - stamps.keys()) | (seen.keys() & stale)
        self.changed_paths = new_or_stale - (still_deleted - stamps.keys())
        deleted = [row for row in deleted if row.path not in still_deleted]
        known = [*map(as_known, placed), *map(as_known, unencoded), *map(as_known, deleted)]
        readable = [photo for photo in known if not listing.is_unreadable(photo.path)]
        self.known = list(self._with_offline_folders(readable))
        self._offline = [p for p in known if not p.is_deleted and self.is_offline(p.path)]
        self._unreachable_count = len(unreachable)

    def is_offline(self, path: bytes) -> bool:
        return self.listing.is_unreadable(path) or self._offline_folder(path) is not None

    def _offline_folder(self, path: bytes) -> bytes | None:
        above = (folder for folder in lineage(path) if folder in self._offline_mounts)
        return None if self.listing.is_excluded(path) else next(above, None)

    def count_offline(self, moved_pks: Collection[int]) -> int:
        return self._unreachable_count + sum(photo.pk not in moved_pks for photo in self._offline)

    def _with_offline_folders(self, photos: list[KnownPhoto]) -> Iterator[KnownPhoto]:
        pairs = [(photo, self._offline_folder(photo.path)) for photo in photos]
        counts = Counter(path for photo, path in pairs if not photo.is_deleted)
        for photo, path in pairs:
            folder = None if path is None else OfflineFolder(self.source.pk, path, counts[path])
            yield replace(photo, offline=folder)

    def read_changed(self, sizes: Collection[int]) -> list[SeenFile]:
        """Return the changed files, with hashes for these sizes. Note those that are unreadable."""
        files = []
        for path in sorted(self.changed_paths):
            stamp = self.listing.stamps[path]
            try:
                sha256 = file_hash(self.root, path) if size_of(stamp) in sizes else None
                files.append(SeenFile(path, stamp, sha256))
            except OSError as error:
                self.listing.unreadable[path] = f"It can't be read: {error.strerror}."
        self.known = [photo for photo in self.known if photo.path not in self.listing.unreadable]
        return files

    def departed(self, sizes: Collection[int]) -> Iterator[KnownPhoto]:
        """Yield the photos of these sizes that have left their places, for another source."""
        in_place = {(file.path, file.sha256) for file in self.read_changed(sizes)}
        for photo in self.known:
            if size_of(photo.stamp) in sizes and (photo.path, photo.sha256) not in in_place:
                yield replace(photo, is_expected=False)

    def new_hashes(self, sizes: Collection[int]) -> Iterator[str]:
        """Yield the hashes of the files of these sizes that are new in their places."""
        in_place = {(photo.path, photo.sha256) for photo in self.known}
        for file in self.read_changed(sizes):
            if file.sha256 and (file.path, file.sha256) not in in_place:
                yield file.sha256


def _sizes(photos: Iterable[KnownPhoto]) -> set[int]:
    return {size_of(photo.stamp) for photo in photos}


def _is_unchanged(source: Source, photo: KnownPhoto) -> bool:
    with suppress(OSError):
        status = source.file(photo.path).stat()
        return stamp_of(status) == photo.stamp and status.st_ctime < (source.scanned or 0)
    return False


def _awaits_its_scan(row: Tombstone, others: Iterable[Source]) -> bool:
    """Say whether a forgotten source's deleted file is still in a folder that is indexed again."""
    for source in others if row.source_pk is None else ():
        with suppress(OSError):
            path = source.file(row.path)
            if source.scanned is None and stamp_of(path.stat()) == row.stamp:
                return True
    return False


def plan_changes(storage: Storage, diff: FolderDiff) -> Changes:
    """Other sources are listed only if a photo may have moved from one or to one."""
    source_pk = diff.source.pk
    if not diff.changed_paths:
        return reconcile(source_pk, diff.known, [])
    with storage.read() as reader:
        others = {each.pk: each for each in sources.list_sources(reader) if each.pk != source_pk}
        sizes = {size_of(diff.listing.stamps[path]) for path in diff.changed_paths}
        deleted = tombstones.find(reader)
        left: list[Missing | Tombstone] = [
            *(row for row in missing.find(reader) if row.reason != "unencoded"),
            *(row for row in deleted if row.since is not None),
        ]
        away = [
            as_known(row, False)
            for row in left
            if (size_of(row.stamp) in sizes or row.path in diff.changed_paths)
            and not (isinstance(row, Tombstone) and _awaits_its_scan(row, others.values()))
        ]
        rows = [
            *(locations.of_sizes(reader, list(sizes)) if others else ()),
            *missing.find(reader, reason="unencoded"),
            *(row for row in deleted if row.since is None),
        ]
    foreign = [as_known(row) for row in rows if row.source_pk in others]
    seen = diff.read_changed(_sizes([*diff.known, *away, *foreign]))
    hashes = {file.sha256 for file in seen}
    copies = [photo for photo in foreign if photo.sha256 in hashes]
    for pk in {p.source_pk for p in copies if not _is_unchanged(others[p.source_pk or 0], p)}:
        away += FolderDiff(storage, others[pk or 0]).departed(_sizes(copies))

    known = [*diff.known, *away]
    changes = reconcile(source_pk, known, seen)
    # A file is no edit if the photo that had its path has moved to another source.
    if sizes := _sizes(photo for arrival in changes.arrivals for photo in arrival.predecessors):
        diffs = (FolderDiff(storage, source) for source in others.values())
        new_elsewhere = {sha256 for other in diffs for sha256 in other.new_hashes(sizes)}
        changes = reconcile(source_pk, known, seen, new_elsewhere)
    return changes
