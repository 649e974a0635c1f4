"""Gathers what `reconcile` needs, and reads as few files as it can."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from crosslens.collection.storage import Storage
from crosslens.folders.listing import Listing, list_images
from crosslens.folders.reconcile import Changes, Emptied, Known, Seen, reconcile
from crosslens.inference.content import stamp_of, stream_hash
from crosslens_errors import InputError
from crosslens_index.catalogue import locations, missing, sources, tombstones
from crosslens_index.catalogue.locations import Placed
from crosslens_index.catalogue.records import Missing, Source, Tombstone

_CLOCK_SLACK_SECONDS = 2  # File systems round their times.


def root_of(source: Source) -> Path:
    return Path(os.fsdecode(source.root))


def size_of(stamp: str) -> int:
    return int(stamp.partition(":")[0] or -1)


def file_hash(root: Path, path: bytes) -> str:
    with (root / os.fsdecode(path)).open("rb") as file:
        return stream_hash(file)


def as_known(row: Placed | Missing | Tombstone, is_expected: bool = True) -> Known:
    return Known(
        row.image_pk if isinstance(row, Placed) else row.pk,
        *(row.source_pk, row.path, row.sha256, row.stamp),
        is_deleted=isinstance(row, Tombstone),
        is_expected=is_expected,
        is_editable=not (isinstance(row, Placed) and row.is_uploaded),
    )


class Survey:
    """One source's folder against the catalogue. A file with its old stamp is settled."""

    def __init__(self, storage: Storage, source: Source, prune_empty: bool = False) -> None:
        self.source, self.root, self._storage = source, root_of(source), storage
        # The catalogue first: what another scan adds after the listing would seem to have left.
        with storage.read() as reader:
            stamps = locations.stamps_in(reader, source.pk)
            buried = tombstones.find(reader, source_pk=source.pk, since=None)
            unencoded = missing.find(reader, source_pk=source.pk, reason="unencoded")
            self.listing = listing = self._list()
            seen = listing.stamps
            changed = {path for path, stamp in stamps.items() if seen.get(path) != stamp}
            changed |= listing.touched
            # Only counted, since an unplugged disk may hold a million.
            out_of_reach = set(filter(listing.is_unreadable, changed))
            rows = locations.at_paths(reader, source.pk, list(changed - out_of_reach))
        if prune_empty:
            listing.without_photos.clear()
        hidden = {t.path for t in buried if seen.get(t.path) == t.stamp} - listing.touched
        self.unsettled = ((seen.keys() - stamps.keys()) | (changed & seen.keys())) - (
            hidden - stamps.keys()
        )
        self.settled = len(seen) - len(self.unsettled)
        known = [
            *map(as_known, rows),
            *map(as_known, unencoded),
            *(as_known(t) for t in buried if t.path not in hidden),
        ]
        self.known = list(
            self._with_emptied([own for own in known if not listing.is_unreadable(own.path)])
        )
        self._offline = [own for own in known if not own.is_deleted and self.is_offline(own.path)]
        self._out_of_reach = len(out_of_reach)

    def _list(self) -> Listing:
        since = self.source.scanned and self.source.scanned - _CLOCK_SLACK_SECONDS
        try:
            excludes = self.source.excludes or ()
            return list_images(self.root, self._storage.data_dir, since, excludes, videos=True)
        except InputError as error:
            return Listing(unreadable={b"": str(error)})

    def is_offline(self, path: bytes) -> bool:
        return self.listing.is_unreadable(path) or self.listing.emptied(path) is not None

    def count_offline(self, found: Collection[int]) -> int:
        """`found` are the photos that have turned up in another place."""
        return self._out_of_reach + sum(own.pk not in found for own in self._offline)

    def _with_emptied(self, known: list[Known]) -> Iterator[Known]:
        folders = [self.listing.emptied(own.path) for own in known]
        photos = Counter(f for f, own in zip(folders, known, strict=True) if not own.is_deleted)
        for own, folder in zip(known, folders, strict=True):
            emptied = None if folder is None else Emptied(self.source.pk, folder, photos[folder])
            yield replace(own, emptied=emptied)

    def read(self, sizes: Collection[int]) -> list[Seen]:
        """The unsettled files. Those of these sizes are hashed, or else marked as unreadable."""
        found = []
        for path in sorted(self.unsettled):
            stamp = self.listing.stamps[path]
            try:
                sha256 = file_hash(self.root, path) if size_of(stamp) in sizes else None
                found.append(Seen(path, stamp, sha256))
            except OSError as error:
                self.listing.unreadable[path] = f"It can't be read: {error.strerror}."
        self.known = [own for own in self.known if own.path not in self.listing.unreadable]
        return found

    def departed(self, sizes: Collection[int]) -> Iterator[Known]:
        """The photos of these sizes that aren't in their places, as another source sees them."""
        in_place = {(own.path, own.sha256) for own in self.read(sizes)}
        for own in self.known:
            if size_of(own.stamp) in sizes and (own.path, own.sha256) not in in_place:
                yield replace(own, is_expected=False)


def _sizes(known: Iterable[Known]) -> set[int]:
    return {size_of(own.stamp) for own in known}


def _looks_settled(source: Source, known: Known) -> bool:
    with suppress(OSError):
        status = (root_of(source) / os.fsdecode(known.path)).stat()
        return stamp_of(status) == known.stamp and status.st_ctime < (source.scanned or 0)
    return False


def plan(storage: Storage, survey: Survey) -> Changes:
    """Other sources are listed only where a photo may have moved from one or to one."""
    own_pk = survey.source.pk
    if not survey.unsettled:
        return reconcile(own_pk, survey.known, [], survey.settled)
    with storage.read() as reader:
        others = {own.pk: own for own in sources.list_sources(reader) if own.pk != own_pk}
        away = [as_known(row, False) for row in missing.find(reader) if row.reason != "unencoded"]
        buried = tombstones.find(reader)
        away += [as_known(row, False) for row in buried if row.since is not None]
        sizes = {size_of(survey.listing.stamps[path]) for path in survey.unsettled}
        rows = [
            *(locations.of_sizes(reader, list(sizes)) if others else ()),
            *missing.find(reader, reason="unencoded"),
            *(row for row in buried if row.since is None),
        ]
    foreign = [as_known(row) for row in rows if row.source_pk in others]
    seen = survey.read(_sizes([*survey.known, *away, *foreign]))
    hashes = {own.sha256 for own in seen}
    twins = [own for own in foreign if own.sha256 in hashes]
    for pk in {own.source for own in twins if not _looks_settled(others[own.source or 0], own)}:
        away += Survey(storage, others[pk or 0]).departed(_sizes(twins))

    known = [*survey.known, *away]
    changes = reconcile(own_pk, known, seen, survey.settled)
    if edited := _sizes(own.was for own in changes.arrivals if own.was and own.is_edit):
        elsewhere = {
            own.sha256
            for other in (Survey(storage, source) for source in others.values())
            for in_place in [{(own.path, own.sha256) for own in other.known}]
            for own in other.read(edited)
            if own.sha256 and (own.path, own.sha256) not in in_place
        }
        changes = reconcile(own_pk, known, seen, survey.settled, elsewhere)
    return changes
