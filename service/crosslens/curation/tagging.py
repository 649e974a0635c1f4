"""Tags each image with the names, from a list, of the things that it shows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from more_itertools import chunked

from crosslens.collection.collection import Collection
from crosslens.inference.engine import Engine
from crosslens.inference.model_queue import Priority
from crosslens.ingest.items import with_metadata
from crosslens.search.relevance import join
from crosslens.settings import Settings
from crosslens.validation import check_text
from crosslens_errors import InputError
from crosslens_index.catalogue.filters import Filter, matching_items
from crosslens_index.catalogue.records import ImageItem
from crosslens_models.encodings import ImageEncoding

_IMAGES_PER_WRITE = 100


@dataclass(frozen=True)
class Tagging:
    names: Sequence[str]
    field: str
    threshold: float
    max_per_image: int | None
    dry_run: bool


def _write(
    collection: Collection, settings: Settings, field: str, tags: dict[int, tuple[str, list[str]]]
) -> None:
    with collection.write() as writer:
        for pk, image in writer.by_pk(ImageItem, list(tags)).items():
            sha256, names = tags[pk]
            if image.sha256 == sha256:  # Otherwise its picture was replaced meanwhile.
                writer.put(with_metadata(image, {field: names}, True, settings))


def tag_images(
    collection: Collection, engine: Engine, settings: Settings, where: Filter, tagging: Tagging
) -> Iterator[tuple[int, int, Counter[str]]]:
    """After each write, yield the images done, their total, and how often each name was given."""
    bundle, counts, done = collection.bundle, Counter(dict.fromkeys(tagging.names, 0)), 0
    if bundle.curve("reranked") is None:
        raise InputError(f"The model {bundle.name!r} has no relevance. Run `crosslens calibrate`.")
    for name in tagging.names:
        check_text(name, settings)
    texts = engine.encode_texts(bundle, tagging.names, Priority.BACKGROUND, use="query")
    with collection.read() as reader:
        pks = sorted(matching_items(reader, where).tolist())
    yield done, len(pks), counts
    for chunk in chunked(pks, _IMAGES_PER_WRITE):
        with collection.read() as reader:
            images = list(reader.by_pk(ImageItem, chunk).values())
        encodings = collection.encodings(ImageEncoding, [image.sha256 for image in images])
        if not (images := [image for image in images if image.sha256 in encodings]):
            continue
        pictures = [encodings[image.sha256] for image in images]
        pairs = engine.rerank(bundle, pictures, texts)
        by_name = [join(bundle, text, pairs.of_text(n)).relevance for n, text in enumerate(texts)]
        relevances = np.array(by_name).T
        tags = {}
        for image, relevance in zip(images, relevances, strict=True):
            best = np.argsort(-relevance, kind="stable")[: tagging.max_per_image]
            names = [tagging.names[index] for index in best[relevance[best] >= tagging.threshold]]
            tags[image.pk] = image.sha256, names
            counts.update(names)
        if not tagging.dry_run:
            _write(collection, settings, tagging.field, tags)
        yield (done := done + len(images)), len(pks), counts
