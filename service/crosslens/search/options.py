"""Checks a search's options, and compiles its filter."""

from collections.abc import Sequence

from crosslens.inference.content import stream_hash
from crosslens.search.queries import (
    ImageQuery,
    Query,
    Request,
    Terms,
)
from crosslens.search.schemas import Facet, SearchOptions
from crosslens.settings import Settings
from crosslens_errors import InputError
from crosslens_index.catalogue.fields import field_named
from crosslens_index.catalogue.filters import Filter, both, compile_filter
from crosslens_index.catalogue.schema import Kind


def check_limits(query: Query, options: SearchOptions, settings: Settings) -> None:
    # Browsing skips its offset without reading any item, unless it groups or collapses them.
    is_browsing = isinstance(query, Terms) and not query.weighted
    is_offset_free = is_browsing and not (options.group_by or options.collapse_duplicates)
    depth = options.k + (0 if is_offset_free else options.offset)
    for name, value, limit, setting in (
        ("offset + k", depth, settings.max_results, "RESULTS"),
        ("candidates", options.candidates, settings.max_candidates, "CANDIDATES"),
    ):
        if value > limit:
            raise InputError(
                f"{name} is over {limit:,}. Lower it, or raise CROSSLENS_MAX_{setting}."
            )


def check_facets(facets: Sequence[Facet], kind: Kind) -> list[Facet]:
    """Return the facets, with dates counted by year unless they say otherwise."""
    if len({facet.name or facet.field for facet in facets}) < len(facets):
        raise InputError("Two facets would have one key in the answer. Give one of them a `name`.")
    return [
        facet.model_copy(update={"by": "year"})
        if field_named(facet.field, kind).is_date and not (facet.by or facet.ranges)
        else facet
        for facet in facets
    ]


def request_filter(request: Request) -> Filter | None:
    """Compile the user's filter, and leave out the example images if that is asked for."""
    kind, query = request.options.target, request.query
    where = None if request.filter in (None, {}) else compile_filter(request.filter, kind)
    for term, _ in query.weighted if isinstance(query, Terms) else [(query, 1)]:
        if request.options.exclude_examples and isinstance(term, ImageQuery):
            if term.image_id:
                is_other = {"id" if kind == "images" else "image_id": {"$ne": term.image_id}}
                where = both(where, compile_filter(is_other, kind))
            elif term.file and kind == "images":
                is_other = {"sha256": {"$ne": stream_hash(term.file)}}
                where = both(where, compile_filter(is_other, kind))
    return where
