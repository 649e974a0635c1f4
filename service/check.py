"""Finds and mends differences between the catalogue, the files and the index."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from tqdm import tqdm

from index import integrity
from index.records import ImageItem, Item
from index.schema import KINDS
from models.errors import InputError
from service.collection import Collection
from service.encoder import content_hash
from service.errors import NotFoundError
from service.reindex import ITEM_TYPES, encode_again, pages

_ABANDONED_AFTER_SECONDS = 3600


@dataclass
class Fault:
    what: str
    mended: bool


@dataclass
class CheckReport:
    faults: list[Fault] = field(default_factory=list)
    leftovers: int = 0  # Files of interrupted writes, which take room and do no harm.

    @property
    def is_sound(self) -> bool:
        return all(fault.mended for fault in self.faults)


def check(collection: Collection, mend: bool) -> CheckReport:
    with collection.read() as reader:
        if damage := integrity.file_faults(reader):
            advice = "The catalogue's file is damaged. Restore a backup"
            return CheckReport([Fault(f"{advice}: {line}", False) for line in damage])
    faults = [*_uploads(collection), *_items(collection, mend), *_indexes(collection, mend)]
    return CheckReport(faults, _leftovers(collection, mend))


def _uploads(collection: Collection) -> Iterator[Fault]:
    storage = collection.storage

    def is_whole(image: ImageItem) -> bool:
        return content_hash(storage.originals.get(image.sha256) or b"") == image.sha256

    found = pages(collection.catalogue, lambda r, after: r.page(ImageItem, after=after, limit=1000))
    for image in tqdm((i for page in found for i in page), "Checking files", delay=1):
        if image.uploaded and not is_whole(image):
            with collection.write() as writer:  # It may just have been deleted.
                is_lost = writer.get(ImageItem, pk=image.pk) == image and not is_whole(image)
            if is_lost:
                what = f"The file of the image {image.id!r} is missing or damaged. Upload it again."
                yield Fault(what, False)


def _items(collection: Collection, mend: bool) -> Iterator[Fault]:
    for item_type in ITEM_TYPES:
        with collection.read() as reader:
            fingerprint = reader.state.fingerprint(item_type.kind)
            unencoded = reader.unencoded(item_type, fingerprint, limit=None)
            unlisted = reader.by_pk(item_type, integrity.unlisted_keys(reader, item_type.kind))
        for item in unencoded:
            yield Fault(f"{item.id!r} has no vectors.", mend and _mend(collection, item, True))
        for item in unlisted.values():
            yield Fault(f"{item.id!r} can't be found.", mend and _mend(collection, item, False))


def _mend(collection: Collection, item: Item, encode: bool) -> bool:
    try:
        arrays = (
            encode_again(collection.storage, collection.bundle, item, collection.settings)
            if encode
            else None
        )
    except (InputError, NotFoundError):
        return False
    with collection.write() as writer:
        if current := writer.get(type(item), pk=item.pk, sha256=item.sha256):
            if arrays:
                writer.put_encoding(item.sha256, writer.state.fingerprint(item.kind), arrays)
            integrity.relist(writer, current)
    return True


def _indexes(collection: Collection, mend: bool) -> Iterator[Fault]:
    for kind in KINDS:
        if count := collection.followers[kind].differences():
            if mend:
                collection.followers[kind].rebuild()
            is_mended = mend and not collection.followers[kind].differences()
            yield Fault(
                f"The index of the {kind} differs from the catalogue in {count}.", is_mended
            )


def _leftovers(collection: Collection, mend: bool) -> int:
    storage, count = collection.storage, 0
    for store, claim in ((storage.originals, {"uploaded": True}), (storage.thumbnails, {})):
        for sha256 in store:
            with collection.read() as reader:
                if reader.get(ImageItem, sha256=sha256, **claim):
                    continue
            with collection.write() as writer:
                if writer.get(ImageItem, sha256=sha256, **claim):
                    continue
                count += 1
                # Set aside and not deleted: beside a wrong or older catalogue, it is a real upload.
                if mend and claim and (data := store.get(sha256)):
                    storage.unclaimed.put(sha256, data)
                if mend:
                    store.delete(sha256)
    for partial in collection.settings.data_dir.rglob(".*.partial"):
        with suppress(FileNotFoundError):
            if partial.stat().st_mtime < time.time() - _ABANDONED_AFTER_SECONDS:
                count += 1
                if mend:
                    partial.unlink()
    return count
