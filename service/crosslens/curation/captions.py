"""Finds the stored captions that fit their images worst, and the word that is most to blame."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from more_itertools import chunked, map_reduce

from crosslens.collection.collection import Collection
from crosslens.inference.engine import Engine
from crosslens.inference.model_queue import Priority
from crosslens_index.catalogue.filters import Filter, matching_items
from crosslens_index.catalogue.keywords.words import words_in
from crosslens_index.catalogue.records import ImageItem, TextItem
from crosslens_models.bundle import Bundle
from crosslens_models.encodings import ImageEncoding, TextEncoding
from crosslens_models.relevance import shifted
from crosslens_models.text import Span

_CAPTIONS_AT_ONCE, _MOST_WORDS = 500, 40
_COSINE_A_LOG_CHANCE, _LEAST_CHANCE = 0.01, 1e-9


class Fit(NamedTuple):
    fit: float
    caption: TextItem
    image: ImageItem


def _wanted_things(
    engine: Engine, bundle: Bundle, picture: ImageEncoding, text: TextEncoding
) -> dict[Span, float]:
    """Each with the log of its chance."""
    if text.parsed is None:
        return {}
    found_things = engine.attention(bundle, picture, text).found_things or ()
    return {
        thing.span: math.log(max(seen.chance, _LEAST_CHANCE))
        for thing, seen in zip(text.parsed.things, found_things, strict=False)
        if thing.wanted
    }


def fit_of(
    engine: Engine, bundle: Bundle, picture: ImageEncoding, texts: Sequence[TextEncoding]
) -> Iterator[float]:
    """A search forgives one thing that is absent, and an audit mustn't. So the odds of each
    relevance are multiplied by the chance of the caption's least likely thing.
    """
    scores, chances = (own[0] for own in engine.rerank(bundle, [picture], texts))
    curve = bundle.curve("reranked")
    for score, chance, text in zip(scores, chances, texts, strict=True):
        weakest = min(_wanted_things(engine, bundle, picture, text).values(), default=0)
        yield float(shifted(chance * curve(score, text), weakest) if curve else score)


def fits(collection: Collection, engine: Engine, where: Filter) -> Iterator[Fit]:
    bundle = collection.bundle
    with collection.read() as reader:
        pks = sorted(matching_items(reader, where).tolist())
    for some in chunked(pks, _CAPTIONS_AT_ONCE):
        with collection.read() as reader:
            captions = reader.by_pk(TextItem, some).values()
            images = reader.by_pk(ImageItem, [own.image_pk for own in captions if own.image_pk])
        texts = collection.encodings(TextEncoding, [own.sha256 for own in captions])
        pictures = collection.encodings(ImageEncoding, [own.sha256 for own in images.values()])
        whole = (own for own in captions if own.sha256 in texts)
        for pk, its_own in map_reduce(whole, lambda own: own.image_pk or 0).items():
            if pk in images and (picture := pictures.get(images[pk].sha256)):
                encoded = [texts[own.sha256] for own in its_own]
                found = fit_of(engine, bundle, picture, encoded)
                for fit, caption in zip(found, its_own, strict=True):
                    yield Fit(fit, caption, images[pk])


def worst_word(engine: Engine, bundle: Bundle, picture: ImageEncoding, text: str) -> Span:
    """One without which the caption lies nearer to its image, in a thing that is unlikely."""
    spans = [(word.start, word.end) for word in words_in(text)[:_MOST_WORDS]]
    if len(spans) < 2:
        return spans[0] if spans else (0, len(text))
    shortened = [text[:start] + text[end:] for start, end in spans]
    whole, *encoded = engine.encode_texts(bundle, [text, *shortened], Priority.BACKGROUND)
    blame = np.array([own.vector for own in encoded], np.float32) @ picture.vector
    starts = np.array(spans)[:, 0]
    for (start, end), log_chance in _wanted_things(engine, bundle, picture, whole).items():
        blame[(start <= starts) & (starts < end)] -= _COSINE_A_LOG_CHANCE * log_chance
    return spans[int(blame.argmax())]
