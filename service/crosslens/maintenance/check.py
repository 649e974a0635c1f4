"""Finds and mends damage, and differences between the catalogue, the files and the index."""

import io
import os
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import astuple, dataclass, field
from pathlib import Path

from tqdm import tqdm

from crosslens.collection import lifecycle, places
from crosslens.collection.backup_folder import CATALOGUE_FILE
from crosslens.collection.collection import Collection
from crosslens.collection.editions import bundle_hash
from crosslens.collection.storage import Storage, predates_checksums, verified_jpeg
from crosslens.collection.stored_bundle import fingerprints, shipped_copy
from crosslens.folders.diff import FolderDiff
from crosslens.inference.content import stream_hash
from crosslens.inference.engine import Engine
from crosslens.maintenance.backfill import BackfillReport
from crosslens.maintenance.check_catalogue import Finding, file_damage, find_faults
from crosslens.maintenance.reencode import reencode
from crosslens.maintenance.repair_backfill import RepairBackfill
from crosslens.media.images import decode
from crosslens.settings import Settings
from crosslens.validation import printable
from crosslens_errors import DamagedError, InputError, ModelError, StorageError
from crosslens_index.catalogue import (
    Reader,
    bin_entries,
    collections,
    integrity,
    locations,
    missing,
    representations,
    sources,
)
from crosslens_index.catalogue.collections import CollectionRecord, NoSuchCollectionError
from crosslens_index.catalogue.keywords.full_text import rebuild_index
from crosslens_index.catalogue.records import ITEM_TYPES, Item, Representation
from crosslens_index.file_stores import FileStore

_ABANDONED_AFTER_SECONDS = 3600


@dataclass
class Fault:
    what: str
    mended: bool


@dataclass
class CheckReport:
    faults: list[Fault] = field(default_factory=list)
    leftovers: int = 0  # Interrupted writes leave files, which take room but do no harm.
    repair: BackfillReport | None = None  # It is None if all precisions were known.

    @property
    def is_sound(self) -> bool:
        return all(fault.mended for fault in self.faults)

    def add(self, name: str, other: "CheckReport") -> None:
        """Add the report of a named collection."""
        where = f"In the collection {name!r}: "
        self.faults += (Fault(where + fault.what, fault.mended) for fault in other.faults)
        self.leftovers += other.leftovers
        if other.repair:
            parts = astuple(self.repair or BackfillReport()), astuple(other.repair)
            self.repair = BackfillReport(*map(sum, zip(*parts, strict=True)))


def check(settings: Settings, mend: bool) -> CheckReport:
    """Check the collection that the settings name, or else all of them."""
    with Engine(settings) as engine:
        report = _check_one(settings, engine, mend)
        if settings.collection is None:
            # If the default collection can't be read, its report has said so.
            with suppress(DamagedError), Storage(settings, must_exist=True) as root:
                if root.has_registry:
                    _check_others(root, settings, engine, mend, report)
    return report


def _check_others(
    root: Storage, settings: Settings, engine: Engine, mend: bool, report: CheckReport
) -> None:
    with root.read() as reader:
        records = collections.named(reader)
        unlisted = [p for p in places.local_places(settings) if not collections.is_known(reader, p)]
    for record in records:
        try:
            report.add(record.name, _check_one(settings, engine, mend, (root, record)))
        except NoSuchCollectionError:
            continue
        except ModelError as error:
            report.add(record.name, CheckReport([Fault(str(error), False)]))
    for place in unlisted:
        if (
            (folder := settings.data_dir / places.COLLECTIONS / place)
            .joinpath(CATALOGUE_FILE)
            .exists()
        ):
            what = (
                f"{folder} holds a collection that the default catalogue doesn't list. If that "
                "was put back from an older copy, restore a whole backup. Otherwise move it away."
            )
            report.faults.append(Fault(what, False))
    if mend:
        try:
            lifecycle.finish_deletions(root, without_delay=True)
            lifecycle.erase_local_leftovers(root, settings)
        except StorageError as error:
            report.faults.append(Fault(f"A deleted collection isn't erased yet. {error}", False))


def _check_one(
    settings: Settings,
    engine: Engine,
    mend: bool,
    within: tuple[Storage, CollectionRecord] | None = None,
) -> CheckReport:
    report = CheckReport()
    try:
        with Storage(settings, must_exist=True, within=within) as storage:
            if damage := file_damage(storage):
                return CheckReport([Fault(finding.what, False) for finding in damage])
        with Collection(settings, engine, not mend, within) as collection:
            report.faults.extend(_check_keywords(collection, mend))  # Damage there stops writes.
            report.faults.extend(_check_catalogue(collection, collection.engine, mend))
            report.faults.extend(_check_files(collection, mend))
            report.faults.extend(_check_indexes(collection, mend))
            report.repair = _repair(collection, collection.engine, mend)
            report.leftovers = _count_leftovers(collection, mend)
    except DamagedError as error:
        report.faults.append(Fault(str(error), False))
    return report


def _repair(collection: Collection, engine: Engine, mend: bool) -> BackfillReport | None:
    repair = RepairBackfill(engine)
    if mend:
        report = repair.run_with_progress_bar(collection)
    else:
        report = BackfillReport(repair.due(collection).total)
    return report if report.total else None


def _check_keywords(storage: Storage, mend: bool) -> Iterator[Fault]:
    if not storage.is_keyword_index_sound():
        if mend:
            with storage.write() as writer:
                rebuild_index(writer.connection)
        yield Fault("The index of keywords is damaged.", mend and storage.is_keyword_index_sound())


def _check_catalogue(collection: Collection, engine: Engine, mend: bool) -> Iterator[Fault]:
    for finding in find_faults(collection):
        if mend and finding.cause == "unreadable" and _keep_as_text(collection, finding):
            yield Fault(f"{finding.what} What is left of it is now under `damaged`.", False)
        else:
            yield Fault(finding.what, mend and _mend(collection, engine, finding))


def _keep_as_text(collection: Collection, finding: Finding) -> bool:
    with suppress(DamagedError), collection.write() as writer:
        if integrity.salvage_json(writer, finding.kind, finding.pk):
            for item in writer.by_pk(ITEM_TYPES[finding.kind], [finding.pk]).values():
                writer.touch(item)
            return True
    return False


def _mend(collection: Collection, engine: Engine, finding: Finding) -> bool:
    if finding.cause in ("lost", "unreadable"):
        return False
    if finding.cause in ("model", "count"):
        with collection.write() as writer:
            integrity.repair_sequence(writer)
            if finding.cause == "model":
                files, is_pinned = shipped_copy(writer.state), writer.has_flag("pinned")
                collection.set_bundle(
                    writer, bundle_hash(files), files, fingerprints(collection.bundle)
                )
                writer.set_flag("pinned", is_pinned)
        return True
    with collection.read() as reader:  # There is no item if it has just been deleted.
        items = reader.find(ITEM_TYPES[finding.kind], pk=finding.pk)
    lacking = items if finding.cause == "vectors" else []
    encoded = reencode(collection, engine, collection.bundle, lacking)
    if encoded.unreadable or (lacking and not encoded.representations):
        return False
    for item in items:
        _index_again(collection, item, encoded.representations)
    return True


def _index_again(collection: Collection, item: Item, new: dict[str, Representation]) -> None:
    with collection.write() as writer:
        if current := writer.get(type(item), pk=item.pk, sha256=item.sha256):
            for sha256, representation in new.items():
                fingerprint = writer.state.fingerprint(item.kind)
                representations.put(writer, fingerprint, sha256, representation)
            integrity.rebuild_item_indexes(writer, current)


def _check_files(storage: Storage, mend: bool) -> Iterator[Fault]:
    for what in (*_damaged_uploads(storage), *_absent_photos(storage)):
        yield Fault(what, False)
    if damaged := list(_damaged_thumbnails(storage)):
        for sha256 in damaged if mend else ():
            storage.thumbnails.delete(sha256)  # It is made again when it is next asked for.
        yield Fault(f"{len(damaged)} thumbnails are damaged.", mend)


def _check_indexes(collection: Collection, mend: bool) -> Iterator[Fault]:
    for kind in collection.index_names:
        if count := collection.prefilter_differences(kind):
            if mend:
                collection.rebuild_prefilter(kind)
            is_mended = mend and not collection.prefilter_differences(kind)
            yield Fault(
                f"The index of the {kind} differs from the catalogue in {count}.", is_mended
            )


def _damaged_uploads(storage: Storage) -> Iterator[str]:
    def is_whole(sha256: str) -> bool:
        with storage.originals.open(sha256) or nullcontext() as stream:
            return stream is not None and stream_hash(stream) == sha256

    with storage.read() as reader:
        hashes = locations.uploaded_hashes(reader)
    for sha256 in tqdm(sorted(hashes), "Checking files", delay=1):
        if is_whole(sha256):
            continue
        with storage.pause_writes(), storage.read() as reader:  # It may just have been deleted.
            if is_whole(sha256):
                continue
            owners = reader.ids("images", sha256=sha256)
            lost = [repr(name) for pk, name in owners.items() if locations.is_uploaded(reader, pk)]
            in_bin = bin_entries.find(reader, sha256=sha256, is_uploaded=True)
            lost += [f"{entry.id!r} in the bin" for entry in in_bin]
        for name in lost:
            yield f"The file of the image {name} is missing or damaged. Upload it again."


def _damaged_thumbnails(storage: Storage) -> Iterator[str]:
    """Yield the hashes of the thumbnails that are damaged."""
    for sha256 in tqdm(storage.thumbnails, "Checking thumbnails", delay=1):
        if (stored := storage.thumbnails.get(sha256)) is None:
            continue
        try:
            if predates_checksums(stored):
                decode(io.BytesIO(stored), 1)
            elif verified_jpeg(stored) is None:
                yield sha256
        except InputError:
            yield sha256


def _absent_photos(storage: Storage) -> Iterator[str]:
    with storage.read() as reader:
        all_sources = sources.list_sources(reader)
    for source in all_sources:
        diff = FolderDiff(storage, source)
        with storage.read() as reader:
            absent = locations.stamps_in(reader, source.pk).keys() - diff.listing.stamps.keys()
        where = f"of the source {source.name!r}, in {printable(str(diff.root))},"
        if offline := sum(map(diff.is_offline, absent)):
            yield (
                f"{offline} photos {where} are offline. Nothing is lost. Mount their folder, and "
                "restart Crosslens if it runs in a container. See `crosslens sources`."
            )
        gone = [path for path in absent if not diff.is_offline(path)]
        if gone := [path for path in gone if not os.path.exists(diff.root / os.fsdecode(path))]:
            yield f"{len(gone)} files {where} have left since its last scan. Index it again."


def _count_leftovers(storage: Storage, mend: bool) -> int:
    return (
        _count_unused(storage, storage.originals, locations.is_upload_in_use, mend)
        + _count_unused(storage, storage.thumbnails, _is_thumbnail_in_use, mend)
        + _count_partial_files(storage.folder, mend)
    )


def _is_thumbnail_in_use(reader: Reader, sha256: str) -> bool:
    is_kept = missing.get(reader, sha256=sha256) or bin_entries.has(reader, sha256)
    return bool(is_kept or reader.ids("images", sha256=sha256))


def _count_unused(
    storage: Storage, store: FileStore, is_in_use: Callable[[Reader, str], bool], mend: bool
) -> int:
    count = 0
    for sha256 in store:
        with storage.read() as reader:
            if is_in_use(reader, sha256):
                continue
        with storage.pause_writes(), storage.read() as reader:
            if is_in_use(reader, sha256):
                continue
            count += 1
            # Keep an original, since beside a wrong or older catalogue it is a real upload.
            if mend and store is storage.originals and (stream := store.open(sha256)):
                with stream:
                    storage.unclaimed.put(sha256, stream)
            if mend:
                store.delete(sha256)
    return count


def _count_partial_files(folder: Path, mend: bool) -> int:
    count = 0
    for partial in folder.rglob(".*.partial"):
        if partial.is_relative_to(folder / places.COLLECTIONS):
            continue  # Each collection counts its own.
        with suppress(FileNotFoundError):
            if partial.stat().st_mtime < time.time() - _ABANDONED_AFTER_SECONDS:
                count += 1
                if mend:
                    partial.unlink()
    return count
