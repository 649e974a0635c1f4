"""Finds and mends damage, and differences between the catalogue, the files and the index."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from tqdm import tqdm

from crosslens.collection.adoption import fingerprints
from crosslens.collection.collection import Collection
from crosslens.collection.storage import Storage
from crosslens.collection.stored_bundle import name_of, spare_copy
from crosslens.inference.engine import Engine
from crosslens.maintenance import check_files
from crosslens.maintenance.audit import Finding, audit, file_damage
from crosslens.maintenance.encode_again import encode_again
from crosslens.maintenance.repair import RepairReport, repair
from crosslens.settings import Settings
from crosslens_errors import DamagedError
from crosslens_index.catalogue import integrity, representations
from crosslens_index.catalogue.keywords.full_text import rebuild_index
from crosslens_index.catalogue.records import ITEM_TYPES, Item, Representation


@dataclass
class Fault:
    what: str
    mended: bool


@dataclass
class CheckReport:
    faults: list[Fault] = field(default_factory=list)
    leftovers: int = 0  # Files of interrupted writes, which take room and do no harm.
    repair: RepairReport | None = None  # If any vector's precision was unknown.

    @property
    def is_sound(self) -> bool:
        return all(fault.mended for fault in self.faults)


def check(settings: Settings, mend: bool) -> CheckReport:
    report = CheckReport()
    try:
        with Storage(settings, must_exist=True) as storage:
            if damage := file_damage(storage):
                return CheckReport([Fault(own.what, False) for own in damage])
        with (
            Engine(settings) as engine,
            Collection(settings, engine, only_reads=not mend) as collection,
        ):
            report.faults.extend(_keywords(collection, mend))  # Damage there would stop writes.
            report.faults.extend(_catalogue(collection, engine, mend))
            report.faults.extend(_files(collection, mend))
            report.faults.extend(_indexes(collection, mend))
            report.repair = _repair(collection, engine, mend)
            report.leftovers = check_files.count_leftovers(collection, mend)
    except DamagedError as error:
        report.faults.append(Fault(str(error), False))
    return report


def _repair(collection: Collection, engine: Engine, mend: bool) -> RepairReport | None:
    reports = repair(collection, engine)
    report = next(reports)
    with tqdm(desc="Encoding again", total=report.total, delay=1, mininterval=1) as progress:
        for report in reports if mend else ():
            progress.update(report.done + report.waiting - progress.n)
    return report if report.total else None


def _keywords(storage: Storage, mend: bool) -> Iterator[Fault]:
    if not storage.is_keyword_index_sound():
        if mend:
            with storage.write() as writer:
                rebuild_index(writer.connection)
        yield Fault("The index of keywords is damaged.", mend and storage.is_keyword_index_sound())


def _catalogue(collection: Collection, engine: Engine, mend: bool) -> Iterator[Fault]:
    for finding in audit(collection):
        if mend and finding.flaw == "unreadable" and _keep_as_text(collection, finding):
            yield Fault(f"{finding.what} What is left of it is now under `damaged`.", False)
        else:
            yield Fault(finding.what, mend and _mend(collection, engine, finding))


def _keep_as_text(collection: Collection, finding: Finding) -> bool:
    with suppress(DamagedError), collection.write() as writer:
        if integrity.keep_as_text(writer, finding.kind, finding.pk):
            for item in writer.by_pk(ITEM_TYPES[finding.kind], [finding.pk]).values():
                writer.touch(item)
            return True
    return False


def _mend(collection: Collection, engine: Engine, finding: Finding) -> bool:
    if finding.flaw in ("lost", "unreadable"):
        return False
    if finding.flaw in ("model", "count"):
        with collection.write() as writer:
            integrity.catch_up_count(writer)
            if finding.flaw == "model":
                files = spare_copy(writer.state)
                writer.set_bundle(name_of(files), files, fingerprints(collection.bundle))
        return True
    with collection.read() as reader:
        items = reader.find(
            ITEM_TYPES[finding.kind], pk=finding.pk
        )  # It may just have been deleted.
    lacking = items if finding.flaw == "vectors" else []
    encoded = encode_again(collection, engine, collection.bundle, lacking)
    if encoded.unreadable or (lacking and not encoded.representations):
        return False
    for item in items:
        _relist(collection, item, encoded.representations)
    return True


def _relist(collection: Collection, item: Item, new: dict[str, Representation]) -> None:
    with collection.write() as writer:
        if current := writer.get(type(item), pk=item.pk, sha256=item.sha256):
            for sha256, own in new.items():
                representations.put(writer, writer.state.fingerprint(item.kind), sha256, own)
            integrity.relist(writer, current)


def _files(storage: Storage, mend: bool) -> Iterator[Fault]:
    for what in (*check_files.damaged_uploads(storage), *check_files.absent_photos(storage)):
        yield Fault(what, False)
    if damaged := list(check_files.damaged_thumbnails(storage)):
        for sha256 in damaged if mend else ():
            storage.thumbnails.delete(sha256)  # It is made again when it is next asked for.
        yield Fault(f"{len(damaged)} thumbnails are damaged.", mend)


def _indexes(collection: Collection, mend: bool) -> Iterator[Fault]:
    for kind in collection.feeds:
        if count := collection.prefilter_differences(kind):
            if mend:
                collection.rebuild_prefilter(kind)
            is_mended = mend and not collection.prefilter_differences(kind)
            yield Fault(
                f"The index of the {kind} differs from the catalogue in {count}.", is_mended
            )
