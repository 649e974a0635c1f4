"""Checks a search's options, and compiles its filter."""

from collections.abc import Sequence

from crosslens.inference.content import stream_hash
from crosslens.search.chosen_fields import check_chosen
from crosslens.search.queries import (
    ImageQuery,
    Query,
    Request,
    Terms,
    TextQuery,
    VectorQuery,
)
from crosslens.search.schemas import Facet, SearchOptions
from crosslens.settings import Settings
from crosslens_errors import InputError
from crosslens_index.catalogue.fields import field_named
from crosslens_index.catalogue.filters import Filter, both, compile_filter
from crosslens_index.catalogue.schema import Kind
from crosslens_index.catalogue.values import without_captions_of


def check_options(request: Request) -> None:
    """Refuse an option that would do nothing with these terms, and a field that can't exist."""
    options, terms = request.options, [term for term, weight in _weighted(request.query) if weight]
    has_text = any(isinstance(term, TextQuery) for term in terms)
    has_image = any(isinstance(term, ImageQuery) for term in terms)
    is_of_images = options.target == "images"
    usual_candidates = SearchOptions.model_fields["candidates"].default
    refusals = {
        "`explain` shows where a text's words are in an image, so it needs a text to search "
        "images, or an image to search texts. Leave it out.": (
            options.explain and not (has_text if is_of_images else has_image)
        ),
        "`exclude_examples` leaves out the images that are searched by, and this search has none. "
        "Leave it out, or filter by `id`.": options.exclude_examples and not has_image,
        "Browsing has no relevance. Give a term, or leave out `min_relevance`.": (
            options.min_relevance and not terms
        ),
        "Browsing ranks nothing. Give a term, or leave out `candidates`.": (
            options.candidates != usual_candidates and not terms
        ),
        "`collapse_duplicates` is for images. To keep one of equal texts, group by `sha256`.": (
            options.collapse_duplicates and not is_of_images
        ),
        "Give `cursor` or `offset`, and not both.": options.cursor is not None and options.offset,
    }
    for reason, is_refused in refusals.items():
        if is_refused:
            raise InputError(reason)
    named = [name.removeprefix("-") for name in options.sort or ()]
    for name in (*named, options.group_by, *(boost.field for boost in options.boost or ())):
        if name is not None:
            field_named(name, options.target)
    for boost in options.boost or ():
        compile_filter(boost.filter or {}, options.target)
    check_chosen(options.fields or ())


def _weighted(query: Query) -> Sequence[tuple[TextQuery | ImageQuery | VectorQuery, float]]:
    return query.weighted if isinstance(query, Terms) else [(query, 1)]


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
    for term, _ in _weighted(query):
        if request.options.exclude_examples and isinstance(term, ImageQuery):
            if term.image_id:
                is_other = {"id" if kind == "images" else "image_id": {"$ne": term.image_id}}
                where = both(where, compile_filter(is_other, kind))
            elif term.file and kind == "images":
                is_other = {"sha256": {"$ne": stream_hash(term.file)}}
                where = both(where, compile_filter(is_other, kind))
            elif term.file:
                where = without_captions_of(where, stream_hash(term.file))
    return where
