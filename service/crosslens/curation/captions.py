"""Finds the stored captions that fit their images worst, and the word that is most to blame."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from more_itertools import chunked, map_reduce

from crosslens.collection.collection import Collection
from crosslens.inference.engine import Engine
from crosslens.inference.model_queue import Priority
from crosslens.search.relevance import join
from crosslens_index.catalogue.filters import Filter, matching_items
from crosslens_index.catalogue.keywords.words import words_in
from crosslens_index.catalogue.records import ImageItem, TextItem
from crosslens_models.bundle import Bundle
from crosslens_models.encodings import ImageEncoding, TextEncoding
from crosslens_models.relevance import shift_logits
from crosslens_models.text import Span

_CAPTIONS_PER_READ, _MAX_WORDS = 500, 40
_COSINE_PER_LOG_PROBABILITY, _MIN_PROBABILITY = 0.01, 1e-9


class CaptionFit(NamedTuple):
    fit: float
    caption: TextItem
    image: ImageItem


def _wanted_things(
    engine: Engine, bundle: Bundle, picture: ImageEncoding, text: TextEncoding
) -> dict[Span, float]:
    """Return the log probability of each thing that the text wants, by its span."""
    if text.parsed is None:
        return {}
    found_things = engine.attention(bundle, picture, text).found_things or ()
    return {
        thing.span: math.log(max(seen.chance, _MIN_PROBABILITY))
        for thing, seen in zip(text.parsed.things, found_things, strict=False)
        if thing.wanted and thing.is_visible
    }


def fit_of(
    engine: Engine, bundle: Bundle, picture: ImageEncoding, texts: Sequence[TextEncoding]
) -> Iterator[float]:
    """Yield how well each text fits the picture.

    A search forgives one absent thing, and an audit mustn't. So the odds of each relevance are
    multiplied by the probability of the text's least likely thing.
    """
    pairs = engine.rerank(bundle, [picture], texts)
    for column, text in enumerate(texts):
        weakest = min(_wanted_things(engine, bundle, picture, text).values(), default=0)
        pair = pairs.of_text(column)
        if bundle.curve("reranked"):
            relevance = join(bundle, text, pair, trusts_names=True).relevance
            yield shift_logits(relevance, weakest).item()
        else:
            yield pair.scores.item()


def caption_fits(collection: Collection, engine: Engine, where: Filter) -> Iterator[CaptionFit]:
    """Yield the fit of every caption that passes the filter."""
    bundle = collection.bundle
    with collection.read() as reader:
        pks = sorted(matching_items(reader, where).tolist())
    for chunk in chunked(pks, _CAPTIONS_PER_READ):
        with collection.read() as reader:
            items = reader.by_pk(TextItem, chunk).values()
            images = reader.by_pk(ImageItem, [item.image_pk for item in items if item.image_pk])
        texts = collection.encodings(TextEncoding, [item.sha256 for item in items])
        pictures = collection.encodings(ImageEncoding, [image.sha256 for image in images.values()])
        encoded_items = (item for item in items if item.sha256 in texts)
        for pk, captions in map_reduce(encoded_items, lambda item: item.image_pk or 0).items():
            if pk in images and (picture := pictures.get(images[pk].sha256)):
                encodings = [texts[caption.sha256] for caption in captions]
                fits = fit_of(engine, bundle, picture, encodings)
                for fit, caption in zip(fits, captions, strict=True):
                    yield CaptionFit(fit, caption, images[pk])


def worst_word(engine: Engine, bundle: Bundle, picture: ImageEncoding, text: str) -> Span:
    """Return the word whose removal brings the text nearest to the picture.

    A word counts for more if it is part of a thing that the picture probably lacks.
    """
    spans = [(word.start, word.end) for word in words_in(text)[:_MAX_WORDS]]
    if len(spans) < 2:
        return spans[0] if spans else (0, len(text))
    shortened = [text[:start] + text[end:] for start, end in spans]
    whole, *encodings = engine.encode_texts(bundle, [text, *shortened], Priority.BACKGROUND)
    blame = np.array([encoding.vector for encoding in encodings], np.float32) @ picture.vector
    starts = np.array(spans)[:, 0]
    for (start, end), log_probability in _wanted_things(engine, bundle, picture, whole).items():
        blame[(start <= starts) & (starts < end)] -= _COSINE_PER_LOG_PROBABILITY * log_probability
    return spans[int(blame.argmax())]
