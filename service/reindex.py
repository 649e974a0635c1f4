"""Moves a collection to another model, while the old one goes on serving and taking writes.

New encodings are stored beside the old, under their own fingerprint, so a run resumes. The switch
is one write, made only once no item lacks a new encoding.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from tqdm import tqdm

from index.catalogue import AnItem, Catalogue, Reader, Writer
from index.records import ImageItem, Item, TextItem
from models.batches import Arrays
from models.bundle import Bundle, read_files
from models.errors import InputError
from service.adoption import fingerprints, open_bundle
from service.collection import read_original
from service.encoder import content_hash, decode_for
from service.errors import NotFoundError
from service.settings import Settings
from service.storage import Storage

ITEM_TYPES: tuple[type[Item], ...] = ImageItem, TextItem
_PAGE = 32


@dataclass
class ReindexReport:
    model: str
    switched: bool = False
    encoded: int = 0
    unreadable: dict[str, str] = field(default_factory=dict)  # The cause, by image id.


def pages(
    catalogue: Catalogue, read: Callable[[Reader, int], list[AnItem]]
) -> Iterator[list[AnItem]]:
    """Each page is a transaction of its own, so a long job holds no old version of the data."""
    after = 0
    while True:
        with catalogue.read() as reader:
            page = read(reader, after)
        if not page:
            return
        yield page
        after = page[-1].pk


def _read_unchanged(storage: Storage, image: ImageItem) -> bytes:
    data = read_original(storage, image)
    if content_hash(data) != image.sha256:
        raise InputError(f"The file of {image.name!r} has changed. Index its folder first.")
    return data


def encode_again(storage: Storage, bundle: Bundle, item: Item, settings: Settings) -> Arrays:
    if isinstance(item, TextItem):
        return bundle.encode_texts([item.text])[0]
    assert isinstance(item, ImageItem)
    picture = decode_for(bundle, _read_unchanged(storage, item), settings)
    return bundle.encode_images([picture.image])[0]


class _Reindex:
    def __init__(self, storage: Storage, model: str, settings: Settings) -> None:
        self.storage, self.settings, self.files = storage, settings, read_files(model)
        self.bundle, self.name = open_bundle(self.files, model, settings)
        self.fingerprints, self.report = fingerprints(self.bundle), ReindexReport(self.bundle.name)
        self.unreadable: set[tuple[int, str]] = set()

    def encode_missing(self, item_type: type[Item]) -> None:
        catalogue, fingerprint = self.storage.catalogue, self.fingerprints[item_type.kind]
        with tqdm(desc=f"Encoding {item_type.kind}", delay=1, mininterval=1) as progress:
            for page in pages(
                catalogue, lambda r, at: r.unencoded(item_type, fingerprint, at, _PAGE)
            ):
                encoded = self.encode(page)
                with catalogue.write() as writer:
                    self.store(writer, item_type, encoded)
                progress.update(len(page))

    def store(self, writer: Writer, item_type: type[Item], encoded: dict[str, Arrays]) -> None:
        for sha256, arrays in encoded.items():
            writer.put_encoding(sha256, self.fingerprints[item_type.kind], arrays)
        self.report.encoded += len(encoded)

    def encode(self, page: list[Item]) -> dict[str, Arrays]:
        if texts := {item.sha256: item.text for item in page if isinstance(item, TextItem)}:
            return dict(zip(texts, self.bundle.encode_texts(list(texts.values())), strict=True))
        encoded = {}
        for image in page:
            try:
                if image.sha256 not in encoded:
                    encoded[image.sha256] = encode_again(
                        self.storage, self.bundle, image, self.settings
                    )
            except (InputError, NotFoundError) as error:
                self.report.unreadable[image.id] = str(error)
                self.unreadable.add((image.pk, image.sha256))
        return encoded

    def try_switch(self, writer: Writer, drop_unreadable: bool) -> bool:
        """False if items have come meanwhile that are yet to be encoded."""
        lacking = [
            item
            for item_type in ITEM_TYPES
            for item in writer.unencoded(item_type, self.fingerprints[item_type.kind], limit=None)
        ]
        if any(i.kind == "texts" or (i.pk, i.sha256) not in self.unreadable for i in lacking):
            return False
        self.report.unreadable = {item.id: self.report.unreadable[item.id] for item in lacking}
        if drop_unreadable or not lacking:
            for item in lacking:
                writer.delete(item)
            writer.set_bundle(self.name, self.files, self.fingerprints)
            self.report.switched = True
        return True


def reindex(
    storage: Storage, model: str, settings: Settings, drop_unreadable: bool
) -> ReindexReport:
    work, catalogue = _Reindex(storage, model, settings), storage.catalogue
    with catalogue.lock("reindex"):
        while True:
            before = work.report.encoded
            for item_type in ITEM_TYPES:
                work.encode_missing(item_type)
            if work.report.encoded - before > _PAGE:
                continue
            with catalogue.write() as writer:
                # The last few are encoded while writers wait, or a busy collection would never end.
                for item_type in ITEM_TYPES:
                    fingerprint = work.fingerprints[item_type.kind]
                    last = writer.unencoded(item_type, fingerprint, limit=_PAGE)
                    work.store(writer, item_type, work.encode(last))
                if work.try_switch(writer, drop_unreadable):
                    break
        after: str | None = "" if work.report.switched else None
        while after is not None:
            with catalogue.write() as writer:
                after = writer.drop_unused_encodings(after)
    return work.report
