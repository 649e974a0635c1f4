"""Turns content into what the catalogue stores, for uploads, scans and reindexing alike."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from crosslens.collection.encodings import as_representation
from crosslens.inference.content import Content, content_hash, view_hash
from crosslens.inference.engine import Engine, Stored
from crosslens.inference.model_queue import Priority
from crosslens.media.file_metadata import FileMetadata
from crosslens.media.images import Picture
from crosslens.media.perceptual_hash import PerceptualHash
from crosslens.media.tiles import tiles_of
from crosslens_index.catalogue.records import Representation, View
from crosslens_models.bundle import Bundle

Represented = dict[View, Representation]


@dataclass(frozen=True)
class PreparedImage:
    sha256: str
    file: dict[str, Any]
    exif: dict[str, str]
    metadata: FileMetadata
    perceptual_hash: PerceptualHash | None
    thumbnail: bytes
    views: Represented


def iso_time(timestamp: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(timestamp))


def prepare_views(
    engine: Engine,
    bundle: Bundle,
    content: Content,
    views: Sequence[View],
    priority: Priority,
    stored: Stored | None = None,
    whole: Picture | None = None,
    reencode: Collection[View] = (),
) -> Represented:
    """Encode the views, from `whole` if it is decoded. Those in `afresh` reuse no encoding."""
    represented: Represented = {}
    for view in views:
        encoding = None if view in reencode else engine.known_view(bundle, view.sha256, stored)
        if encoding is None:
            if whole is None or whole.at != view.at:
                whole = engine.decode(bundle, content, at=view.at)
            image = whole.part(view.box) if view.box else whole.image
            encoding = engine.encode_view(bundle, view.sha256, image, priority)
        represented[view] = as_representation(encoding)
    return represented


def views_of(engine: Engine, content: Content, whole: Picture) -> list[View]:
    """Return the main view, and then a video's other scenes or a long picture's tiles."""
    sha256, first = content.sha256, View(content.sha256, at=whole.at)
    if whole.at is not None:
        times = engine.scenes(content, whole.at)
        return [first, *(View(view_hash(sha256, at=second), at=second) for second in times)]
    boxes = tiles_of(whole.width, whole.height)
    return [first, *(View(view_hash(sha256, box), box) for box in boxes)]


def describe(content: Content, whole: Picture, views: Represented) -> PreparedImage:
    file = {"size": content.size, "width": whole.width, "height": whole.height}
    duration = {} if whole.duration is None else {"duration": whole.duration}
    return PreparedImage(
        content.sha256,
        {**file, "type": whole.media_type, **duration},
        whole.exif,
        whole.metadata,
        None if content.is_video else PerceptualHash.of(whole.image),
        whole.thumbnail(),
        views,
    )


def prepare_image(
    engine: Engine, bundle: Bundle, content: Content, priority: Priority, stored: Stored
) -> PreparedImage:
    whole = engine.decode(bundle, content)
    views = views_of(engine, content, whole)
    represented = prepare_views(engine, bundle, content, views, priority, stored, whole)
    return describe(content, whole, represented)


def prepare_texts(
    engine: Engine,
    bundle: Bundle,
    texts: Sequence[str],
    priority: Priority,
    stored: Stored | None = None,
) -> dict[str, Represented]:
    encodings = engine.encode_texts(bundle, texts, priority, stored)
    return {
        text: {View(content_hash(text)): as_representation(encoding)}
        for text, encoding in zip(texts, encodings, strict=True)
    }
