"""Encodes a request's texts and images with a collection's model, and stores nothing."""

import io
from collections.abc import Sequence

from crosslens.collection.collection import Collection
from crosslens.collection.encodings import read_image_encoding
from crosslens.collection.originals import open_unchanged_original
from crosslens.inference.content import Content
from crosslens.inference.engine import Engine
from crosslens.inference.model_queue import Priority
from crosslens.search.queries import ImageQuery, TextQuery
from crosslens.search.schemas import SearchOptions
from crosslens.settings import Settings
from crosslens.validation import check_text, check_upload_size
from crosslens_errors import InputError
from crosslens_index.catalogue import views
from crosslens_index.catalogue.records import ImageItem, TextItem
from crosslens_models.encodings import Encoding, ImageEncoding, TextEncoding
from crosslens_models.parts import Use


def use_of(options: SearchOptions) -> Use:
    """Texts lie near those that are worded alike, so a search of texts needs the whole's vector."""
    if not (options.rerank and options.interpret):
        return "literal"
    return "query" if options.target == "images" else "full"


def encode_query(
    query: TextQuery | ImageQuery,
    collection: Collection,
    engine: Engine,
    settings: Settings,
    use: Use = "query",
) -> Encoding:
    if isinstance(query, ImageQuery):
        return encode_image(query, collection, engine, settings)
    check_text(query.text, settings)
    # A query is rarely a stored text, so the catalogue isn't asked.
    return engine.encode_texts(collection.bundle, [query.text], Priority.SEARCH, None, use)[0]


def encode_texts(
    texts: Sequence[str],
    collection: Collection,
    engine: Engine,
    settings: Settings,
    use: Use = "full",
) -> list[TextEncoding]:
    for text in texts:
        check_text(text, settings)
    return engine.encode_texts(collection.bundle, texts, Priority.SEARCH, collection, use)


def encode_stored_text(text_id: str, collection: Collection, engine: Engine) -> TextEncoding:
    with collection.read() as reader:
        text = reader.require(TextItem, text_id).text
    return engine.encode_texts(collection.bundle, [text], Priority.SEARCH, collection)[0]


def encode_image(
    query: ImageQuery, collection: Collection, engine: Engine, settings: Settings
) -> ImageEncoding:
    bundle = collection.bundle

    def encode(content: Content) -> ImageEncoding:
        return engine.encode_example(bundle, content, collection, query.box, query.at)

    if (query.file is None) == (query.image_id is None):
        raise InputError("Give either a `file` or an `image_id`, and not both.")
    if query.file is not None:
        check_upload_size(query.file.seek(0, io.SEEK_END), settings)
        return encode(Content.of_stream(query.file, settings.max_decoded_bytes))
    with collection.read() as reader:
        image = reader.require(ImageItem, query.image_id or "")
        if query.at is not None and not image.is_video:
            raise InputError(f"{image.name!r} is no video. Leave out `at`.")
        if query.box is None and query.at is None:
            return read_image_encoding(reader, image)
        for view in () if query.box else views.of_item(reader, image).values():
            if view.at == query.at and (
                known := engine.known_view(bundle, view.sha256, collection)
            ):
                return known  # A frame that was indexed needs no file, which may be offline.
    with open_unchanged_original(collection, image) as content:
        return encode(content)
