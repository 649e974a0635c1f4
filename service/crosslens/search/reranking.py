"""Rates given documents by one query, as a search would. It stores nothing."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from more_itertools import chunked, flatten

from crosslens.collection.collection import Collection
from crosslens.collection.encodings import read_encodings, read_image_encoding
from crosslens.inference.engine import Engine
from crosslens.inference.turns import give_way
from crosslens.metrics import Stopwatch
from crosslens.search.corpus import Candidate, InMemoryCorpus
from crosslens.search.encoding import encode_image, encode_query, encode_texts
from crosslens.search.joint import QueryLabels
from crosslens.search.keywords import choose_keywords
from crosslens.search.labels import Labels
from crosslens.search.passages import first_tokens, passages
from crosslens.search.queries import (
    EncodedQuery,
    ImageQuery,
    TextQuery,
    comparison_of,
    encoded_query,
    is_truncated,
)
from crosslens.search.ranking import Limits, rank
from crosslens.search.schemas import SearchOptions
from crosslens.settings import Settings
from crosslens.validation import check_text
from crosslens_errors import InputError, NotFoundError, TooLargeError
from crosslens_index.catalogue import views
from crosslens_index.catalogue.records import ImageItem
from crosslens_index.catalogue.schema import Kind
from crosslens_models.encodings import Encoding

Document = TextQuery | ImageQuery

MAX_FILES, PASSAGES_PER_TEXT = 32, 2
# In a corpus this small, no relevance depends on how many others there are.
_RANKED_AT_ONCE = 500


class Reranked(NamedTuple):
    ranking: list[tuple[int, float]]  # Each document's index and relevance, best first.
    is_truncated: bool  # The query was cut to the model's length.


class _View(NamedTuple):
    """A passage of a text, or an image, a tile or a frame."""

    document: int
    key: str  # Views with one key are scored once, so they tie exactly.
    encoding: Encoding
    item_pk: int = 0  # Only a stored image has one.


@contextmanager
def named(name: str) -> Iterator[None]:
    """Say which of a request's inputs an error is about."""
    try:
        yield
    except (InputError, NotFoundError) as error:
        error.args = (f"{name}: {error}",)
        raise


class Reranker:
    def __init__(self, collection: Collection, engine: Engine, settings: Settings) -> None:
        self._collection, self._engine, self._settings = collection, engine, settings

    def rerank(
        self,
        query: Document,
        documents: Sequence[Document],
        max_tokens: int | None = None,
        max_passages: int | None = None,
    ) -> Reranked:
        """Rate each document by its best view. The cheap checks come before the model runs."""
        parts = self._collection, self._engine, self._settings
        texts = list(self._passages(documents, max_tokens, max_passages))
        images = [
            (at, image) for at, image in enumerate(documents) if isinstance(image, ImageQuery)
        ]
        if sum(image.file is not None for _, image in images) > MAX_FILES:
            raise TooLargeError(f"A request takes {MAX_FILES} documents with an `image`. Split it.")
        stored = [
            view for at, image in images if image.image_id for view in self._stored(at, image)
        ]
        with named("query"):
            asked = encode_query(query, *parts)
        best: dict[int, tuple[float, ...]] = {}

        def rate(views: Sequence[_View], kind: Kind) -> None:
            comparison, options = comparison_of(query, kind), SearchOptions(target=kind)
            encoded = encoded_query(self._collection.bundle, asked, comparison, options)
            text = query.text if isinstance(query, TextQuery) else ""
            for view, hit in self._ranked(replace(encoded, is_match=True), text, views):
                merit = _merit(hit)
                best[view.document] = max(best.get(view.document, merit), merit)

        for batch in chunked(stored, _RANKED_AT_ONCE):
            rate(batch, "images")
        if files := [self._uploaded(at, image) for at, image in images if image.file is not None]:
            rate(files, "images")
        for some in chunked(texts, _RANKED_AT_ONCE):
            encodings = encode_texts([text for _, text in some], *parts)
            rate([_View(*text, of) for text, of in zip(some, encodings, strict=True)], "texts")
        order = sorted(range(len(documents)), key=best.__getitem__, reverse=True)
        return Reranked([(index, best[index][0]) for index in order], is_truncated(asked))

    def _passages(
        self, documents: Sequence[Document], max_tokens: int | None, max_passages: int | None
    ) -> Iterator[tuple[int, str]]:
        tokenize, settings = self._collection.bundle.text_encoder.tokenize, self._settings
        room = limit = PASSAGES_PER_TEXT * settings.max_match_texts
        for index, document in enumerate(documents):
            if not isinstance(document, TextQuery):
                continue
            give_way()
            with named(f"documents[{index}]"):
                # A text may be over the limit if only its start is read.
                check_text(text := document.text[: settings.max_text_length], settings)
                if max_tokens and len(cut := first_tokens(text, max_tokens, tokenize)) < len(text):
                    text = cut
                elif len(document.text) > len(text):
                    check_text(document.text, settings)
                found = list(islice(passages(text, tokenize), max_passages))
                if (room := room - len(found)) < 0:
                    raise TooLargeError(
                        f"With this text, the request has over {limit:,} passages. Split it, set "
                        "`max_tokens_per_doc`, or raise CROSSLENS_MAX_MATCH_TEXTS."
                    )
            yield from ((index, passage) for passage in found)

    def _stored(self, index: int, document: ImageQuery) -> list[_View]:
        with named(f"documents[{index}]"), self._collection.read() as reader:
            image = reader.require(ImageItem, document.image_id or "")
            whole = read_image_encoding(reader, image)
            first, *others = (view.sha256 for view in views.of_item(reader, image).values())
            encodings = {first: whole} | read_encodings(reader, type(whole), others)
        return [_View(index, key, encoding, image.pk) for key, encoding in encodings.items()]

    def _uploaded(self, index: int, document: ImageQuery) -> _View:
        with named(f"documents[{index}]"):
            encoding = encode_image(document, self._collection, self._engine, self._settings)
        return _View(index, str(index), encoding)

    def _ranked(
        self, query: EncodedQuery, text: str, views: Sequence[_View]
    ) -> list[tuple[_View, Candidate]]:
        """Rank views of one kind. The labels of stored images count, as they do in a search."""
        _, keys, encodings, pks = zip(*views, strict=True)
        corpus = InMemoryCorpus(encodings, keys, pks if any(pks) else None)
        limits, collection, labels = Limits(len(views), len(views)), self._collection, None
        with collection.read() as reader:
            if text and any(pks):
                keywords, size = (
                    choose_keywords(text, query, []),
                    collection.rough_count("images", reader),
                )
                labels = QueryLabels(
                    query, [Labels(keywords, query.bundle, reader, "images", size)]
                )
            hits = flatten(rank(query, limits, corpus, self._engine, Stopwatch(), labels))
            return [(views[int(hit.id)], hit) for hit in hits]


def _merit(hit: Candidate) -> tuple[float, ...]:
    """Return the unrounded relevance, and then what breaks ties."""
    if hit.relevance is not None:
        return hit.merit
    # A model with no curves has only its score, which this brings between 0 and 1.
    score = hit.prefilter_score if hit.reranker_score is None else hit.reranker_score
    return (0.5 + 0.5 * math.tanh(score),)
