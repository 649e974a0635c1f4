"""Moves a collection to another model, while the old one goes on serving and taking writes.

New encodings are stored beside the old, under their own fingerprint, so a run resumes. The switch
is one write, made only once no item lacks a new encoding.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from tqdm import tqdm

from crosslens.collection.editions import bundle_hash, pins_an_edition
from crosslens.collection.storage import Storage
from crosslens.collection.stored_bundle import (
    fingerprints,
    reindex_lock,
    store_bundle,
    stored_fingerprints,
)
from crosslens.inference.engine import Engine
from crosslens.maintenance.reencode import reencode
from crosslens_index.catalogue import Reader, Writer, locations, missing, representations
from crosslens_index.catalogue.records import ITEM_TYPES, ImageItem, Item, Representation
from crosslens_index.catalogue.representations import count_lacking, items_lacking
from crosslens_index.catalogue.schema import KINDS, Kind
from crosslens_models.bundle_files import read_files

_PAGE = 32


@dataclass
class ReindexReport:
    """`unreadable` and `waiting` give a cause by image id. Waiting photos have become missing."""

    model: str
    switched: bool = False
    encoded: int = 0
    unreadable: dict[str, str] = field(default_factory=dict)
    waiting: dict[str, str] = field(default_factory=dict)


def _key(item: Item) -> tuple[Kind, int, str]:
    return item.kind, item.pk, item.sha256


class Reindex:
    """The steps of a reindex. Whoever takes them holds `REINDEX_LOCK`."""

    def __init__(self, storage: Storage, engine: Engine, model: str) -> None:
        self._storage, self._engine = storage, engine.for_place(storage.record.place)
        self._files = read_files(model)
        self.bundle = engine.load_once(bundle_hash(self._files), self._files, model)
        self._fingerprints = fingerprints(self.bundle)
        self._pins = pins_an_edition(model, self._files)
        self.encoded = self._encoded_before_pass = 0
        self.causes: dict[tuple[Kind, int, str], str] = {}  # The latest pass couldn't read these.

    def count(self) -> tuple[int, int]:
        """Count the items whose encoder changes, and those of them that lack a new encoding."""
        with self._storage.read() as reader:
            new, old = self._fingerprints, stored_fingerprints(reader.state)
            total = sum(reader.count(kind) for kind in KINDS if new[kind] != old[kind])
            lacking = sum(count_lacking(reader, kind, new[kind]) for kind in KINDS)
        return max(total, lacking), lacking

    def _lacking(
        self, kind: Kind, reader: Reader, after: int = 0, limit: int | None = _PAGE
    ) -> list[Item]:
        return items_lacking(reader, ITEM_TYPES[kind], self._fingerprints[kind], after, limit)

    def _encode(self, page: list[Item]) -> dict[str, Representation]:
        encoded = reencode(self._storage, self._engine, self.bundle, page)
        self.causes |= {_key(item): cause for item, cause in encoded.unreadable}
        return encoded.representations

    def _store(self, writer: Writer, kind: Kind, encoded: dict[str, Representation]) -> None:
        for sha256, representation in encoded.items():
            representations.put(writer, self._fingerprints[kind], sha256, representation)
        self.encoded += len(encoded)

    def encode_pass(self) -> Iterator[int]:
        """Try each item that lacks a new encoding. Yield the number tried after every page."""
        self.causes, self._encoded_before_pass = {}, self.encoded
        for kind in KINDS:
            for page in self._storage.pages(partial(self._lacking, kind), 0, lambda item: item.pk):
                if encoded := self._encode(page):
                    with self._storage.write() as writer:
                        self._store(writer, kind, encoded)
                yield len(page)

    @property
    def has_caught_up(self) -> bool:
        """The latest pass was so short that few items can have been written meanwhile."""
        return self.encoded - self._encoded_before_pass <= _PAGE

    def encode_rest(self, writer: Writer) -> list[Item]:
        """Encode the last few while writers wait, and return the items that still lack one.

        Otherwise, the reindex of a busy collection would never end.
        """
        for kind in KINDS:
            self._store(writer, kind, self._encode(self._lacking(kind, writer)))
        return [item for kind in KINDS for item in self._lacking(kind, writer, limit=None)]

    def switch(self, writer: Writer) -> None:
        store_bundle(self._storage, writer, self._files, self.bundle, self._pins)


def drop_old_encodings(storage: Storage) -> Iterator[None]:
    """Free the room that the model before the switch took. Yield after every write."""
    after: str | None = ""
    while after is not None:
        with storage.write() as writer:
            if (after := representations.drop_unused(writer, after)) is None:
                writer.set_flag("old_encodings", False)
                storage.release_earlier_bundles(writer)
        yield


def _is_only_in_a_folder(reader: Reader, item: Item) -> bool:
    is_in_a_folder = isinstance(item, ImageItem) and locations.in_folder(reader, item.pk)
    return bool(is_in_a_folder) and not locations.is_uploaded(reader, item.pk)


def _try_switch(work: Reindex, writer: Writer, drop_unreadable: bool) -> ReindexReport | None:
    """Switch to the new model if possible. Return None if new items must be encoded first."""
    lacking = work.encode_rest(writer)
    if not all(_key(item) in work.causes for item in lacking):
        return None
    # A folder's file may be only away. Its photo waits, and a scan encodes it when it is back.
    away = {_key(item) for item in lacking if _is_only_in_a_folder(writer, item)}
    unreadable = {item.id: work.causes[_key(item)] for item in lacking if _key(item) not in away}
    report = ReindexReport(work.bundle.name, encoded=work.encoded, unreadable=unreadable)
    if drop_unreadable or not unreadable:
        for item in lacking:
            if isinstance(item, ImageItem) and _key(item) in away:
                missing.set_aside(writer, item, "unencoded")
                report.waiting[item.id] = work.causes[_key(item)]
            else:
                writer.delete(item)
        writer.released.clear()  # An unreadable upload may yet be mended by hand.
        work.switch(writer)
        report.switched = True
    return report


def reindex(storage: Storage, engine: Engine, model: str, drop_unreadable: bool) -> ReindexReport:
    work, report = Reindex(storage, engine, model), None
    with reindex_lock(storage):
        while report is None:
            with tqdm(desc="Encoding", total=work.count()[1], delay=1, mininterval=1) as progress:
                for tried in work.encode_pass():
                    progress.update(tried)
            if work.has_caught_up:
                with storage.write() as writer:
                    report = _try_switch(work, writer, drop_unreadable)
        if report.switched:
            list(drop_old_encodings(storage))
    return report
