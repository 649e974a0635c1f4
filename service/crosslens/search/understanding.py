"""Step 1: from a request to a plan. Whatever is wrong with it is told before the model runs."""

from collections.abc import Sequence

import numpy as np

from crosslens.inference.content import stream_hash
from crosslens.metrics import Stopwatch
from crosslens.search.corpora.protocol import Corpus
from crosslens.search.facets.schemas import Facet
from crosslens.search.keywords.asking import Keywords, keywords_of
from crosslens.search.narrowing.circumstances import Circumstances, find_circumstances
from crosslens.search.plan import Comparison, Depth, Plan
from crosslens.search.queries import ImageQuery, Query, Request, Terms, TextQuery
from crosslens.search.schemas import SearchOptions
from crosslens.search.terms import Joined, joined_terms, vector_of
from crosslens.settings import Settings
from crosslens.validation import check_text
from crosslens_errors import InputError
from crosslens_index.catalogue.fields import field_named
from crosslens_index.catalogue.filters import Filter, both, compile_filter
from crosslens_index.catalogue.schema import Kind
from crosslens_models.bundle import Bundle
from crosslens_models.encodings import Encoding, TextEncoding
from crosslens_models.relevance import Curve

DEFAULT_SORT_RELEVANCE = 0.5


def understand(request: Request, corpus: Corpus, settings: Settings, timed: Stopwatch) -> Plan:
    query, options, bundle = _simplest(request.query), request.options, corpus.bundle
    is_browsing = isinstance(query, Terms) and not query.weighted
    is_folded = options.group_by or options.collapse_duplicates
    passed_over = options.offset if is_browsing and not is_folded else 0
    _check_limits(options, options.offset - passed_over, settings)
    sort = None if options.sort in (None, "", "relevance") else options.sort
    for field in (options.group_by, sort and sort.removeprefix("-")):
        if field is not None:
            field_named(field, options.target)
    facets = None if request.facets is None else _facets(request.facets, options.target)

    text = query.text if isinstance(query, TextQuery) else None
    if text is not None:
        check_text(text, settings)
    circumstances, rest = (
        find_circumstances(text, options, corpus) if text else Circumstances(),
        text,
    )
    if text and any(circumstances):
        rest = circumstances.rest_of(text)
        query, sort = (TextQuery(rest), sort) if rest else (Terms(), sort or "-date")
    where, comparison = circumstances.narrow(_filter(request)), _comparison(query, options)
    plain_curve, min_relevance = _cut_off(comparison, options, bundle, bool(sort))

    with timed("encode"):
        if isinstance(query, Terms):
            encoding, joined = None, joined_terms(query, options, corpus)
        else:
            encoding = corpus.encode(query)
    compares_things = options.target == "texts" and bundle.finds_things
    rerank = options.rerank and (
        compares_things if comparison is Comparison.ALIKE else encoding is not None
    )
    interpret = options.interpret and rerank
    if isinstance(encoding, TextEncoding) and not interpret:
        encoding = bundle.literal(encoding)
    if encoding is not None:
        joined = Joined(vector_of(encoding))
    wants_keywords = options.keywords and options.rerank
    return Plan(
        query=encoding,
        text=text,
        target=options.target,
        filter=where,
        comparison=comparison,
        candidates=options.candidates,
        rerank=rerank,
        interpret=interpret,
        circumstances=circumstances,
        videos=options.videos,
        collapse_duplicates=options.collapse_duplicates,
        keywords=_keywords(text, rest, encoding, bundle) if wants_keywords else None,
        **joined._asdict(),
        region_vectors=_probes(encoding) if options.target == "images" else [],
        deep=_depth(encoding),
        scored_at_most=max(settings.max_results, options.candidates),
        plain_curve=plain_curve,
        min_relevance=min_relevance,
        group_by=options.group_by,
        sort=sort,
        # With no relevance to go by, the candidates are the relevant hits.
        sort_depth=options.candidates if min_relevance is None else settings.max_results,
        passed_over=passed_over,
        offset=options.offset - passed_over,
        k=options.k,
        explain=options.explain and comparison is Comparison.ACROSS,
        facets=facets,
    )


def _simplest(query: Query) -> Query:
    match query:
        case Terms([(TextQuery() | ImageQuery() as only, weight)]) if weight > 0:
            return only
    return query


def _facets(facets: Sequence[Facet], kind: Kind) -> list[Facet]:
    if len({own.name or own.field for own in facets}) < len(facets):
        raise InputError("Two facets would have one key in the answer. Give one of them a `name`.")
    return [
        own.model_copy(update={"by": "year"})
        if field_named(own.field, kind).is_date and not (own.by or own.ranges)
        else own
        for own in facets
    ]


def _filter(request: Request) -> Filter | None:
    kind, query = request.options.target, request.query
    where = None if request.filter in (None, {}) else compile_filter(request.filter, kind)
    for term, _ in query.weighted if isinstance(query, Terms) else [(query, 1)]:
        if request.options.exclude_examples and isinstance(term, ImageQuery):
            if term.image_id:
                other = {"id" if kind == "images" else "image_id": {"$ne": term.image_id}}
                where = both(where, compile_filter(other, kind))
            elif term.file and kind == "images":
                other = {"sha256": {"$ne": stream_hash(term.file)}}
                where = both(where, compile_filter(other, kind))
    return where


def _cut_off(
    comparison: Comparison, options: SearchOptions, bundle: Bundle, is_sorted: bool
) -> tuple[Curve | None, float | None]:
    """The curve from a cosine to a relevance, and the least relevance."""
    if comparison is Comparison.NONE:
        return None, None
    curve = {
        Comparison.ACROSS: bundle.curve("plain"),
        Comparison.ALIKE: bundle.curve(options.target),
    }.get(comparison)
    if options.min_relevance and curve is None:
        cause = {
            Comparison.BY_REGION: "A search by box",
            Comparison.BY_VECTOR: "A search by a vector or by several terms",
        }.get(comparison, f"The model {bundle.name!r}")
        raise InputError(f"{cause} has no calibrated relevance. Leave out min_relevance.")
    is_implied = is_sorted and curve and options.min_relevance is None
    return curve, DEFAULT_SORT_RELEVANCE if is_implied else options.min_relevance


def _keywords(
    text: str | None, rest: str | None, query: Encoding | None, bundle: Bundle
) -> Keywords | None:
    if not (text and rest and isinstance(query, TextEncoding)):
        return None
    return keywords_of(text, rest, query.parsed, bundle.is_common_word)


def _probes(query: Encoding | None) -> list[np.ndarray]:
    return (
        list(query.region_vectors)
        if isinstance(query, TextEncoding) and query.region_vectors is not None
        else []
    )


def _depth(query: Encoding | None) -> Depth:
    if not isinstance(query, TextEncoding) or query.parsed is None:
        return Depth.NOTHING
    if query.parsed.has_logic:
        return Depth.ORDER
    return Depth.RELEVANCE if query.parsed.is_list else Depth.NOTHING


def _check_limits(options: SearchOptions, offset: int, settings: Settings) -> None:
    for name, value, limit, setting in (
        ("offset + k", offset + options.k, settings.max_results, "RESULTS"),
        ("candidates", options.candidates, settings.max_candidates, "CANDIDATES"),
    ):
        if value > limit:
            raise InputError(
                f"{name} is over {limit:,}. Lower it, or raise CROSSLENS_MAX_{setting}."
            )


def _comparison(query: Query, options: SearchOptions) -> Comparison:
    if isinstance(query, Terms):
        return Comparison.BY_VECTOR if query.weighted else Comparison.NONE
    if isinstance(query, TextQuery):
        return Comparison.ACROSS if options.target == "images" else Comparison.ALIKE
    if options.target == "texts":
        return Comparison.ACROSS
    return Comparison.BY_REGION if query.box else Comparison.ALIKE
