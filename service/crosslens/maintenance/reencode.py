"""Encodes stored items again from their originals, by the same path that first encoded them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from crosslens.collection.originals import open_unchanged_original
from crosslens.collection.storage import Storage
from crosslens.inference.engine import Engine
from crosslens.inference.model_queue import Priority
from crosslens.ingest.prepare import Represented, prepare_texts, prepare_views
from crosslens_errors import EncodingError, InputError, NotFoundError
from crosslens_index.catalogue import views
from crosslens_index.catalogue.records import ImageItem, Item, Representation, TextItem
from crosslens_models.bundle import Bundle


@dataclass
class Encoded:
    """This has the representations by view hash, and each unreadable item with the cause."""

    representations: dict[str, Representation] = field(default_factory=dict)
    unreadable: list[tuple[Item, str]] = field(default_factory=list)

    def add(self, represented: Represented) -> None:
        self.representations |= {view.sha256: represented[view] for view in represented}


def reencode(storage: Storage, engine: Engine, bundle: Bundle, items: Sequence[Item]) -> Encoded:
    encoded, texts = Encoded(), [item.text for item in items if isinstance(item, TextItem)]
    for represented in prepare_texts(engine, bundle, texts, Priority.BACKGROUND).values():
        encoded.add(represented)
    for item in items:
        if item.sha256 in encoded.representations:
            continue
        if isinstance(item, ImageItem):
            try:
                encoded.add(_encode_image(storage, engine, bundle, item))
            except EncodingError:
                raise  # The file is sound, so its item mustn't be dropped or set aside.
            except (InputError, NotFoundError) as error:
                encoded.unreadable.append((item, str(error)))
        else:  # Its text no longer has its hash.
            encoded.unreadable.append((item, f"The text {item.id!r} is damaged. Write it again."))
    return encoded


def _encode_image(
    storage: Storage, engine: Engine, bundle: Bundle, image: ImageItem
) -> Represented:
    with storage.read() as reader:
        stored_views = list(views.of_item(reader, image).values())
    with open_unchanged_original(storage, image) as content:
        return prepare_views(engine, bundle, content, stored_views, Priority.BACKGROUND)
