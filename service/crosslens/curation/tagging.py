"""Labels every image with those of some names that it shows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from more_itertools import chunked

from crosslens.collection.collection import Collection
from crosslens.inference.engine import Engine
from crosslens.inference.model_queue import Priority
from crosslens.ingest.items import with_metadata
from crosslens.settings import Settings
from crosslens.validation import check_text
from crosslens_errors import InputError
from crosslens_index.catalogue.filters import Filter, matching_items
from crosslens_index.catalogue.records import ImageItem
from crosslens_models.encodings import ImageEncoding

_IMAGES_A_WRITE = 100


@dataclass(frozen=True)
class Tagging:
    names: Sequence[str]
    field: str
    threshold: float
    most: int | None  # For one image.
    dry_run: bool


def _write(
    collection: Collection, settings: Settings, field: str, labels: dict[int, tuple[str, list[str]]]
) -> None:
    with collection.write() as writer:
        for pk, image in writer.by_pk(ImageItem, list(labels)).items():
            if image.sha256 == labels[pk][0]:  # Or it was replaced meanwhile.
                writer.put(with_metadata(image, {field: labels[pk][1]}, True, settings))


def tag_images(
    collection: Collection, engine: Engine, settings: Settings, where: Filter, asked: Tagging
) -> Iterator[tuple[int, int, Counter[str]]]:
    """After each write: the images done, their total, and how often each name was given."""
    bundle, counts, done = collection.bundle, Counter(dict.fromkeys(asked.names, 0)), 0
    if bundle.curve("reranked") is None:
        raise InputError(f"The model {bundle.name!r} has no relevance. Run `crosslens calibrate`.")
    for name in asked.names:
        check_text(name, settings)
    texts = engine.encode_texts(bundle, asked.names, Priority.BACKGROUND)
    with collection.read() as reader:
        pks = sorted(matching_items(reader, where).tolist())
    yield done, len(pks), counts
    for some in chunked(pks, _IMAGES_A_WRITE):
        with collection.read() as reader:
            images = list(reader.by_pk(ImageItem, some).values())
        encodings = collection.encodings(ImageEncoding, [image.sha256 for image in images])
        if not (images := [image for image in images if image.sha256 in encodings]):
            continue
        scores, chances = engine.rerank(bundle, [encodings[own.sha256] for own in images], texts)
        relevances = np.array(list(map(bundle.relevance_of, scores.T, chances.T, texts))).T
        labels = {}
        for image, own in zip(images, relevances, strict=True):
            best = np.argsort(-own, kind="stable")[: asked.most]
            names = [asked.names[at] for at in best if own[at] >= asked.threshold]
            labels[image.pk] = image.sha256, names
            counts.update(names)
        if not asked.dry_run:
            _write(collection, settings, asked.field, labels)
        yield (done := done + len(images)), len(pks), counts
