"""Checks a request and encodes its query. Bad options are refused before the model runs."""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

from crosslens.collection.collection import Collection
from crosslens.inference.engine import Engine
from crosslens.metrics import Stopwatch
from crosslens.search.arranging import Arrangement
from crosslens.search.dates_and_places import DateAndPlace, find_date_and_place
from crosslens.search.encoding import encode_query
from crosslens.search.keywords import Keywords, choose_keywords
from crosslens.search.options import check_facets, check_limits, request_filter
from crosslens.search.queries import (
    Comparison,
    EncodedQuery,
    ImageQuery,
    Query,
    Request,
    Terms,
    TextQuery,
    encoded_query,
    is_truncated,
)
from crosslens.search.ranking import Limits
from crosslens.search.relevance import choose_cut_off
from crosslens.search.schemas import Facet, Part, SearchOptions
from crosslens.search.terms import join_terms
from crosslens.settings import Settings
from crosslens.validation import check_text
from crosslens_index.catalogue.fields import field_named
from crosslens_index.catalogue.filters import Filter
from crosslens_index.catalogue.schema import Kind
from crosslens_models.language.dates import blank_spans


class Plan(NamedTuple):
    """The inputs of the later steps. Each step is handed only its own."""

    query: EncodedQuery | None  # A request that browses has none.
    text: str  # This is the query as it was typed, if it is one text.
    keywords: Keywords | None
    where: Filter | None
    limits: Limits
    arrangement: Arrangement
    facets: Sequence[Facet] | None
    date_and_place: list[Part]


def understand(
    request: Request, collection: Collection, engine: Engine, settings: Settings, timed: Stopwatch
) -> Plan:
    query, options = _simplify(request.query), request.options
    sort = None if options.sort in (None, "", "relevance") else options.sort
    check_limits(query, options, settings)
    for field in (options.group_by, sort and sort.removeprefix("-")):
        if field is not None:
            field_named(field, options.target)
    facets = None if request.facets is None else check_facets(request.facets, options.target)

    text, date_and_place = "", DateAndPlace()
    if isinstance(query, TextQuery):
        check_text(text := query.text, settings)
        if options.interpret and options.rerank and options.target == "images":
            date_and_place = find_date_and_place(text, collection, options.keywords)
        if any(date_and_place):
            rest = blank_spans(text, date_and_place.spans)
            query, sort = (TextQuery(rest), sort) if rest else (Terms(), sort or "-date")
    where = date_and_place.narrow(request_filter(request))
    comparison, min_relevance = _comparison(query, options.target), None
    if comparison:
        min_relevance = choose_cut_off(collection.bundle, comparison, options, bool(sort))

    with timed("encode"):
        encoded = comparison and _encode(query, comparison, options, collection, engine, settings)
    uses_keywords = text and options.keywords and options.rerank
    max_scored = max(settings.max_results, options.candidates)
    return Plan(
        encoded,
        text,
        choose_keywords(text, encoded, date_and_place.spans) if encoded and uses_keywords else None,
        where,
        Limits(options.candidates, max_scored, min_relevance),
        Arrangement(
            options.target,
            options.offset,
            options.k,
            options.collapse_duplicates,
            options.group_by,
            sort,
            # With no relevance to go by, the candidates are the relevant hits.
            sort_depth=options.candidates if min_relevance is None else settings.max_results,
            max_counted=max_scored if facets is not None and min_relevance else None,
        ),
        facets,
        date_and_place.interpretation(text),
    )


def _simplify(query: Query) -> Query:
    match query:
        case Terms([(TextQuery() | ImageQuery() as only, weight)]) if weight > 0:
            return only
    return query


def _comparison(query: Query, target: Kind) -> Comparison | None:
    if isinstance(query, Terms):
        return Comparison.BY_VECTOR if query.weighted else None
    if isinstance(query, TextQuery):
        return Comparison.CROSS_MODAL if target == "images" else Comparison.SAME_MODALITY
    if target == "texts":
        return Comparison.CROSS_MODAL
    return Comparison.BY_REGION if query.box else Comparison.SAME_MODALITY


def _encode(
    query: Query,
    comparison: Comparison,
    options: SearchOptions,
    collection: Collection,
    engine: Engine,
    settings: Settings,
) -> EncodedQuery:
    bundle, target = collection.bundle, options.target
    encode = cache(partial(encode_query, collection=collection, engine=engine, settings=settings))
    if not isinstance(query, Terms):
        return encoded_query(bundle, encode(query), comparison, options)
    sample = collection.sample_vectors(target)
    vector, scale, shift = join_terms(query, options.interpret, sample, encode)
    texts = [encode(term) for term, _ in query.weighted if isinstance(term, TextQuery)]
    return EncodedQuery(
        bundle,
        target,
        comparison,
        vector,
        score_scale=scale,
        score_shift=shift,
        has_truncated_term=any(map(is_truncated, texts)),
    )
