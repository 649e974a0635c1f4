"""Encodes stored items again from their originals, by the same path that first encoded them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from crosslens.collection.originals import open_original
from crosslens.collection.storage import Storage
from crosslens.inference.engine import Engine
from crosslens.inference.model_queue import Priority
from crosslens.ingest.prepare import Represented, prepare_texts, prepare_views
from crosslens_errors import InputError, NotFoundError
from crosslens_index.catalogue import views
from crosslens_index.catalogue.records import ImageItem, Item, Representation, TextItem
from crosslens_models.bundle import Bundle


@dataclass
class Encoded:
    representations: dict[str, Representation] = field(default_factory=dict)  # By a view's hash.
    unreadable: list[tuple[Item, str]] = field(default_factory=list)  # Each with the cause.

    def add(self, represented: Represented) -> None:
        self.representations |= {view.sha256: own for view, own in represented.items()}


def encode_again(
    storage: Storage, engine: Engine, bundle: Bundle, items: Sequence[Item]
) -> Encoded:
    encoded, texts = Encoded(), [item.text for item in items if isinstance(item, TextItem)]
    for represented in prepare_texts(engine, bundle, texts, Priority.BACKGROUND).values():
        encoded.add(represented)
    for item in items:
        if isinstance(item, ImageItem) and item.sha256 not in encoded.representations:
            try:
                encoded.add(_image_again(storage, engine, bundle, item))
            except (InputError, NotFoundError) as error:
                encoded.unreadable.append((item, str(error)))
    return encoded


def _image_again(storage: Storage, engine: Engine, bundle: Bundle, image: ImageItem) -> Represented:
    with storage.read() as reader:
        its_views = list(views.of_item(reader, image).values())
    with open_original(storage, image) as content:
        if content.sha256 != image.sha256:
            raise InputError(f"The file of {image.name!r} has changed. Index its folder first.")
        return prepare_views(engine, bundle, content, its_views, Priority.BACKGROUND)
