"""Makes every `relevance`, and cuts hits off by it.

A reranked hit gets its relevance from the reranker's output, and any other from its cosine.
Keywords can then raise it. The calibrated curves themselves are in `crosslens_models.relevance`.
"""

from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np
from more_itertools import chunked

from crosslens.search.corpus import Candidate, Corpus
from crosslens.search.queries import Comparison, EncodedQuery
from crosslens.search.schemas import SearchOptions
from crosslens_errors import InputError
from crosslens_index.catalogue.keywords.lookup import Evidence
from crosslens_index.catalogue.schema import Kind
from crosslens_models.bundle import Bundle, RerankScores
from crosslens_models.encodings import Encoding, ImageEncoding, TextEncoding
from crosslens_models.language.parsed_query import ParsedQuery
from crosslens_models.relevance import Curve, logic_holds, shift_logits

LIKELY = 0.5  # From here on, a hit more likely matches than not.
OF_DATE_OR_PLACE = 1.0  # An item fits fully if a date or a place is all that was asked for.
KEYWORD_FLOORS = {
    Evidence.WHOLE_VALUE: 1.0,
    Evidence.ALL_WORDS: 0.9,
    Evidence.RARE_WORDS: 0.5,
    Evidence.NONE: 0.0,
}
_READ_AT_ONCE = 100


def pair_relevance(bundle: Bundle, pairs: RerankScores, text: TextEncoding) -> np.ndarray | None:
    """Return the relevance of images to one text, or None if the model isn't calibrated.

    A list of things is as relevant as its logic is likely to hold. A sentence must fit as a whole.
    """
    if (curve := bundle.curve("reranked")) is None:
        return None
    wanted, unwanted = logic_holds(text.parsed or ParsedQuery(""), pairs.nouns * pairs.attributes)
    return unwanted * pairs.relations * (wanted if text.is_list else curve(pairs.scores, text))


def reranked_relevance(
    query: EncodedQuery,
    encodings: Sequence[Encoding],
    scores: np.ndarray,
    pairs: RerankScores | None,
    corpus: Corpus,
    size_shift: float | None,
) -> tuple[list[float] | None, float | None]:
    """Return the relevance of a reranked batch, if it is calibrated, and the `size_shift`.

    That is how far the collection's size lowers the logits. A ranking's first batch is given None
    and settles it, and the later ones are given what it returned.
    """
    bundle, encoding = query.bundle, query.encoding
    relevances = curve = None
    if isinstance(encoding, TextEncoding) and pairs is not None:
        relevances = pair_relevance(bundle, pairs.of_text(0), encoding)
        curve = bundle.curve("things" if encoding.is_list else "reranked")
    elif isinstance(encoding, TextEncoding) and (curve := bundle.curve("reranked_texts")):
        relevances = curve(scores, encoding)
    elif pairs is not None and bundle.curve("reranked"):
        texts = enumerate(cast(Sequence[TextEncoding], encodings))
        relevances = np.ravel([pair_relevance(bundle, pairs.of_text(n), text) for n, text in texts])
    if relevances is None:
        return None, size_shift
    if curve:
        if size_shift is None:
            size_shift = curve.size_shift(corpus.size(), relevances) if curve.growth else 0
        relevances = shift_logits(relevances, size_shift)
    return relevances.round(4).tolist(), size_shift


def with_relevance(
    query: EncodedQuery, hits: Sequence[Candidate], corpus: Corpus
) -> Iterator[Candidate]:
    """Yield the hits, with a relevance from the cosine for those that the reranker didn't see.

    This is done only for the hits that need it, since it may have to read their encodings.
    """
    if (curve := _cosine_curve(query.bundle, query.comparison, query.target)) is None:
        yield from hits
        return
    for batch in chunked(hits, _READ_AT_ONCE):
        hashes = [hit.sha256 for hit in batch if _has_only_cosine(hit)]
        texts = corpus.encodings(hashes) if _searches_texts_by_image(query) else None
        for hit in batch:
            # Between an image and a text, the curve is shifted by the text.
            encoding = query.encoding if texts is None else texts.get(hit.sha256)
            if encoding and _has_only_cosine(hit):
                hit = hit._replace(relevance=round(float(curve(hit.score, encoding)), 4))
            yield hit


def with_keyword_floor(
    query: EncodedQuery, hits: Sequence[Candidate], corpus: Corpus, evidence: Evidence
) -> Iterator[Candidate]:
    """Yield the hits, each at least as relevant as its keywords make it."""
    for hit in with_relevance(query, hits, corpus):
        floor = KEYWORD_FLOORS[evidence]
        yield hit if hit.relevance is None else hit._replace(relevance=max(hit.relevance, floor))


def choose_cut_off(
    bundle: Bundle, comparison: Comparison, options: SearchOptions, is_sorted: bool
) -> float | None:
    """Return the `min_relevance` to apply. Sorting implies one, where relevance is calibrated."""
    is_calibrated = _cosine_curve(bundle, comparison, options.target) is not None
    if options.min_relevance and not is_calibrated:
        cause = {
            Comparison.BY_REGION: "A search by box",
            Comparison.BY_VECTOR: "A search by a vector or by several terms",
        }.get(comparison, f"The model {bundle.name!r}")
        raise InputError(f"{cause} has no calibrated relevance. Leave out min_relevance.")
    is_implied = is_sorted and is_calibrated and options.min_relevance is None
    return LIKELY if is_implied else options.min_relevance


def cut_off(
    query: EncodedQuery, hits: Sequence[Candidate], corpus: Corpus, min_relevance: float
) -> tuple[list[Candidate], bool]:
    """Return the hits that are relevant enough, and whether any that follow them can be."""
    curve, kept = _cosine_curve(query.bundle, query.comparison, query.target), []
    for hit, rated in zip(hits, with_relevance(query, hits, corpus), strict=True):
        if (rated.relevance or 0) >= min_relevance:
            kept.append(rated)
        elif curve and _has_only_cosine(hit):
            # Later hits have lower cosines, but another text may shift the curve further up.
            highest = round(curve.at_most(hit.score), 4) if _searches_texts_by_image(query) else 0
            if highest < min_relevance:
                return kept, False
    return kept, True


def _cosine_curve(bundle: Bundle, comparison: Comparison, target: Kind) -> Curve | None:
    if comparison is Comparison.CROSS_MODAL:
        return bundle.curve("plain")
    return bundle.curve(target) if comparison is Comparison.SAME_MODALITY else None


def _has_only_cosine(hit: Candidate) -> bool:
    return hit.relevance is None and not hit.reranked


def _searches_texts_by_image(query: EncodedQuery) -> bool:
    return isinstance(query.encoding, ImageEncoding) and query.target == "texts"
