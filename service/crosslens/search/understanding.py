"""Checks a request and encodes its query. Bad options are refused before the model runs."""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

from crosslens.collection.collection import Collection
from crosslens.inference.engine import Engine
from crosslens.metrics import Stopwatch
from crosslens.search.arranging import Arrangement
from crosslens.search.dates_and_places import interpret_mentions, read_dates_and_places
from crosslens.search.encoding import encode_query, use_of
from crosslens.search.explain import of_term
from crosslens.search.factors import TermEncoder, Weighted, keywords_of
from crosslens.search.keywords import Keywords, choose_keywords
from crosslens.search.options import check_facets, check_limits, request_filter
from crosslens.search.queries import EncodedQuery, Request, Terms, TextQuery
from crosslens.search.ranking import Limits
from crosslens.search.relevance import choose_cut_off
from crosslens.search.schemas import Facet, Part, SearchOptions
from crosslens.settings import Settings
from crosslens.validation import check_text
from crosslens_errors import InputError
from crosslens_index.catalogue.filters import Filter
from crosslens_models.dates_and_places.mentions import Mention, Mentions


class Plan(NamedTuple):
    """The inputs of the later steps. Each step is handed only its own."""

    query: EncodedQuery | None  # A request that browses has none.
    text: str  # This is the query as it was typed, if it is one text.
    keywords: Sequence[Keywords | None]  # A joint query has an entry for each factor.
    where: Filter | None
    limits: Limits
    arrangement: Arrangement
    facets: Sequence[Facet] | None
    date_and_place: list[Part]
    mentions: list[Sequence[Mention]]  # These are the dates and places of each text.


class _Dated(NamedTuple):
    """A text's date and place, and what is left of its term without them."""

    text: str
    number: int
    date_and_place: Mentions
    rest: Weighted | None


def understand(
    request: Request, collection: Collection, engine: Engine, settings: Settings, timed: Stopwatch
) -> Plan:
    query, options, sort = request.query, request.options, request.options.sort
    check_limits(query, options, settings)
    facets = None if request.facets is None else check_facets(request.facets, options.target)
    weighted = query.weighted if isinstance(query, Terms) else [(query, 1)]
    given = [Weighted(*term, number) for number, term in enumerate(weighted) if term[1]]

    where, parts = request_filter(request), list[Part]()
    dated = [_read_date_and_place(term, collection, options, settings) for term in given]
    for text, number, (mentions, *_), _ in dated:
        parts += of_term(interpret_mentions(text, mentions), number if len(given) > 1 else None)
    terms = [term.rest for term in dated if term.rest]
    if parts and not (terms or sort or options.boost):
        sort = ["-date"]

    min_relevance, keywords = None, list[Keywords | None]()
    # The one text that is left is searched as it would be alone.
    lone = next((term for term in dated if term.rest), None) if len(terms) == 1 else None
    encode = partial(
        encode_query, collection=collection, engine=engine, settings=settings, use=use_of(options)
    )
    sample = partial(collection.sample_vectors, options.target)
    encoder = TermEncoder(collection.bundle, options, cache(encode), cache(sample))
    with timed("encode"):
        encoded = encoder.query(terms) if terms else None
    if encoded:
        min_relevance = choose_cut_off(encoded, options, bool(sort))
        if options.keywords and options.rerank:
            keywords = _keywords(encoded, lone)
    elif parts:
        min_relevance = options.min_relevance
    max_scored = max(settings.max_results, options.candidates)
    return Plan(
        encoded,
        lone.text if lone else "",
        keywords,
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
            max_counted=max_scored if facets is not None and terms and min_relevance else None,
        ),
        facets,
        parts,
        [term.date_and_place.mentions for term in dated],
    )


def _read_date_and_place(
    weighted: Weighted, collection: Collection, options: SearchOptions, settings: Settings
) -> _Dated:
    term, weight, number = weighted
    if not isinstance(term, TextQuery):
        return _Dated("", number, Mentions(), weighted)
    check_text(text := term.text, settings)
    found = Mentions()
    if options.interpret and options.target == "images":
        found = read_dates_and_places(text, collection, options)
    if weight < 0 and (required := [each for each in found.mentions if each.is_required]):
        named = text[slice(*required[0].clause)]
        raise InputError(
            f"A text with a negative weight can't hold a date or a place, such as {named!r}. Leave "
            'those items out with a `filter`, or set "interpret": false.'
        )
    if weight < 0 or not found.mentions:
        return _Dated(text, number, Mentions(), weighted)
    left = weighted._replace(term=TextQuery(found.rest)) if found.rest else None
    return _Dated(text, number, found, left)


def _keywords(query: EncodedQuery, lone: _Dated | None) -> list[Keywords | None]:
    if lone and lone.text and not query.factors:
        return [choose_keywords(lone.text, query, lone.date_and_place.spans)]
    return list(map(keywords_of, query.factors))
