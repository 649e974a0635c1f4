"""Moves a collection to another model, while the old one goes on serving and taking writes.

New encodings are stored beside the old, under their own fingerprint, so a run resumes. The switch
is one write, made only once no item lacks a new encoding.
"""

from dataclasses import dataclass, field

from tqdm import tqdm

from crosslens.collection.storage import Storage
from crosslens.collection.stored_bundle import bundle_hash, fingerprints
from crosslens.inference.engine import Engine
from crosslens.maintenance.reencode import reencode
from crosslens_index.catalogue import Reader, Writer, locations, missing, representations
from crosslens_index.catalogue.records import ITEM_TYPES, ImageItem, Item, Representation
from crosslens_index.catalogue.representations import items_lacking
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


class _Reindex:
    def __init__(self, storage: Storage, engine: Engine, model: str) -> None:
        self._storage, self._engine, self._files = storage, engine, read_files(model)
        self._bundle = engine.load(self._files, model)
        self._fingerprints = fingerprints(self._bundle)
        self.report = ReindexReport(self._bundle.name)
        self._unreadable: set[tuple[int, str]] = set()

    def _lacking(
        self, reader: Reader, kind: Kind, after: int = 0, limit: int | None = _PAGE
    ) -> list[Item]:
        return items_lacking(reader, ITEM_TYPES[kind], self._fingerprints[kind], after, limit)

    def _encode(self, page: list[Item]) -> dict[str, Representation]:
        encoded = reencode(self._storage, self._engine, self._bundle, page)
        for item, cause in encoded.unreadable:
            self.report.unreadable[item.id] = cause
            self._unreadable.add((item.pk, item.sha256))
        return encoded.representations

    def _is_unreadable(self, item: Item) -> bool:
        return item.kind == "images" and (item.pk, item.sha256) in self._unreadable

    def _store(self, writer: Writer, kind: Kind, encoded: dict[str, Representation]) -> None:
        for sha256, representation in encoded.items():
            representations.put(writer, self._fingerprints[kind], sha256, representation)
        self.report.encoded += len(encoded)

    def encode_missing(self, kind: Kind) -> int:
        """Encode the items that lack a new encoding, and return the number of encodings."""
        before = self.report.encoded
        pages = self._storage.pages(
            lambda reader, after: self._lacking(reader, kind, after), 0, lambda item: item.pk
        )
        with tqdm(desc=f"Encoding {kind}", delay=1, mininterval=1) as progress:
            for page in pages:
                encoded = self._encode(page)
                with self._storage.write() as writer:
                    self._store(writer, kind, encoded)
                progress.update(len(page))
        return self.report.encoded - before

    def try_switch(self, writer: Writer, drop_unreadable: bool) -> bool:
        """Switch to the new model if possible. Return False if new items must be encoded first."""
        # The last few are encoded while writers wait, or a busy collection would never end.
        for kind in KINDS:
            self._store(writer, kind, self._encode(self._lacking(writer, kind)))
        lacking = [item for kind in KINDS for item in self._lacking(writer, kind, limit=None)]
        if not all(map(self._is_unreadable, lacking)):
            return False
        # A folder's file may be only away. Its photo waits, and a scan encodes it when it is back.
        away = {item.pk for item in lacking if _is_only_in_a_folder(writer, item)}
        causes = self.report.unreadable
        self.report.unreadable = {
            item.id: causes[item.id] for item in lacking if item.pk not in away
        }
        if drop_unreadable or not self.report.unreadable:
            for item in lacking:
                if isinstance(item, ImageItem) and item.pk in away:
                    missing.set_aside(writer, item, "unencoded")
                    self.report.waiting[item.id] = causes[item.id]
                else:
                    writer.delete(item)
            writer.released.clear()  # An unreadable upload may yet be mended by hand.
            writer.set_bundle(bundle_hash(self._files), self._files, self._fingerprints)
            self.report.switched = True
        return True


def _is_only_in_a_folder(reader: Reader, item: Item) -> bool:
    return bool(locations.in_folder(reader, item.pk)) and not locations.is_uploaded(reader, item.pk)


def reindex(storage: Storage, engine: Engine, model: str, drop_unreadable: bool) -> ReindexReport:
    work = _Reindex(storage, engine, model)
    with storage.lock("reindex"):
        while True:
            if sum(map(work.encode_missing, KINDS)) <= _PAGE:
                with storage.write() as writer:
                    if work.try_switch(writer, drop_unreadable):
                        break
        after: str | None = "" if work.report.switched else None
        while after is not None:
            with storage.write() as writer:
                after = representations.drop_unused(writer, after)
    return work.report
