"""Encodes stored items again from their originals, by the same path that first encoded them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from contextvars import copy_context
from dataclasses import dataclass, field

from more_itertools import unique_everseen

from crosslens.collection.originals import open_unchanged_original
from crosslens.collection.storage import Storage
from crosslens.inference.engine import Engine
from crosslens.inference.model_queue import Priority
from crosslens.inference.turns import behind_searches, current_turn
from crosslens.ingest.prepare import Represented, prepare_texts, prepare_views
from crosslens_errors import EncodingError, InputError, NotFoundError
from crosslens_index.catalogue import views
from crosslens_index.catalogue.records import ImageItem, Item, Representation, TextItem
from crosslens_models.bundle import Bundle

_MAX_THREADS = 8  # Each holds a decoded picture.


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
    encoded.unreadable += [
        (item, f"The text {item.id!r} is damaged. Write it again.")  # It no longer has its hash.
        for item in items
        if isinstance(item, TextItem) and item.sha256 not in encoded.representations
    ]
    images = [item for item in items if isinstance(item, ImageItem)]
    # A caller that holds up the writers has no turn, and mustn't pause.
    turn = behind_searches if current_turn.get() else nullcontext

    def encode(image: ImageItem) -> Represented:
        with turn():
            return _encode_image(storage, engine, bundle, image)

    # While the model runs one batch, the next is being decoded.
    pool = ThreadPoolExecutor(min(2 * engine.image_batch, _MAX_THREADS), "reencode")
    try:
        # A copy is read only if the first file with its bytes can't be.
        firsts = unique_everseen(images, lambda image: image.sha256)
        started = {image.pk: pool.submit(copy_context().run, encode, image) for image in firsts}
        for image in images:
            try:
                if image.pk in started:
                    encoded.add(started[image.pk].result())
                elif image.sha256 not in encoded.representations:
                    encoded.add(encode(image))
            except EncodingError:
                raise  # The file is sound, so its item mustn't be dropped or set aside.
            except (InputError, NotFoundError) as error:
                encoded.unreadable.append((image, str(error)))
    finally:
        pool.shutdown(cancel_futures=True)
    return encoded


def _encode_image(
    storage: Storage, engine: Engine, bundle: Bundle, image: ImageItem
) -> Represented:
    with storage.read() as reader:
        stored_views = list(views.of_item(reader, image).values())
    with open_unchanged_original(storage, image) as content:
        return prepare_views(engine, bundle, content, stored_views, Priority.BACKGROUND)
