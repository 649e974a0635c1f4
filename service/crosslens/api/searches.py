"""Routes that search and match."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response
from starlette.datastructures import URL

from crosslens.api.access import picture_token
from crosslens.api.context import CollectionDep, EngineDep, MetricsDep, SettingsDep
from crosslens.api.large_answers import in_pieces
from crosslens.api.schemas import MatchRequest
from crosslens.api.search_requests import ImageSearch, Search, TextSearch
from crosslens.api.shared import ALWAYS, WITH_BODY, FormRoute, errors
from crosslens.inference.turns import give_way
from crosslens.search.encoding import encode_image, encode_texts
from crosslens.search.matching import match
from crosslens.search.queries import ImageQuery
from crosslens.search.schemas import MatchResults, SearchResults
from crosslens.search.steps import search
from crosslens_errors import InputError

router = APIRouter(
    prefix="/v1", tags=["search"], route_class=FormRoute, responses=errors(*ALWAYS, *WITH_BODY, 404)
)
Searcher = Callable[[Search], Response]


async def _searcher(
    request: Request,
    collection: CollectionDep,
    engine: EngineDep,
    settings: SettingsDep,
    metrics: MetricsDep,
) -> Searcher:
    """Return the function that answers on all three routes."""

    def answer(body: Search) -> Response:
        results = search(body.as_request(), collection, engine, settings)
        metrics.time_search(results.timings_ms)
        if not (results.results or body.offset or body.cursor):
            metrics.count_empty()
        token = picture_token(request, collection)
        for hit in results.results:
            give_way()
            if hit.thumbnail:
                address = URL(settings.base_path + collection.address(hit.thumbnail))
                hit.thumbnail = str(address.include_query_params(token=token) if token else address)
        return in_pieces(results)

    return answer


SearcherDep = Annotated[Searcher, Depends(_searcher)]


@router.post("/search", response_model=SearchResults)
def search_by_terms(request: Search, answer: SearcherDep) -> Response:
    """Find images, or texts, by weighted texts, images and vectors. It also browses and counts."""
    return answer(request)


@router.post("/search/text", response_model=SearchResults)
def search_by_text(request: TextSearch, answer: SearcherDep) -> Response:
    """Find images, or texts, by a sentence. It takes all that `/v1/search` does."""
    return answer(request)


@router.post("/search/image", response_model=SearchResults)
def search_by_image(
    request: Annotated[ImageSearch, Form(media_type="multipart/form-data")], answer: SearcherDep
) -> Response:
    """Find images, or texts, by a file, which isn't stored. It takes all that `/v1/search` does."""
    return answer(request)


@router.post("/match", response_model=MatchResults)
def match_texts(
    request: Annotated[MatchRequest, Form(media_type="multipart/form-data")],
    collection: CollectionDep,
    engine: EngineDep,
    settings: SettingsDep,
) -> Response:
    """Score one image against the given texts. Stores nothing."""
    texts, explain, interpret = request.text, request.explain, request.interpret
    if len(texts) > (limit := settings.max_match_texts):
        raise InputError(
            f"A match takes {limit:,} texts. Split it, or raise CROSSLENS_MAX_MATCH_TEXTS."
        )
    query = ImageQuery(request.file.file if request.file else None, request.image_id)
    image = encode_image(query, collection, engine, settings)
    encodings = encode_texts(
        texts, collection, engine, settings, "query" if interpret else "literal"
    )
    matches = match(engine, collection.bundle, image, texts, encodings, explain, interpret)
    return in_pieces(MatchResults(results=matches))
