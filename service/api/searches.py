"""Routes that search and match."""

from typing import Annotated

from fastapi import APIRouter, Form

from service import search
from service.api.schemas import ImageSearch, MatchRequest, TextSearch
from service.api.shared import ALWAYS, WITH_BODY, Open, RoomyForms, errors
from service.queries import ImageQuery, TextQuery, parse_box
from service.search_schemas import MatchResults, SearchResults
from service.validation import parse_json

router = APIRouter(
    prefix="/v1", tags=["search"], route_class=RoomyForms, responses=errors(*ALWAYS, *WITH_BODY)
)


@router.post("/search/text")
def search_by_text(request: TextSearch, collection: Open) -> SearchResults:
    """Find images, or texts, by a sentence."""
    return search.search(collection, TextQuery(request.query), request, request.filter)


@router.post("/search/image", responses=errors(404))
def search_by_image(
    request: Annotated[ImageSearch, Form(media_type="multipart/form-data")], collection: Open
) -> SearchResults:
    """Find images, or texts, by an image or a part of it. Stores nothing."""
    box = parse_box(request.box) if request.box else None
    query = ImageQuery(request.file.file.read() if request.file else None, request.image_id, box)
    return search.search(collection, query, request, parse_json(request.filter or "{}", "filter"))


@router.post("/match", responses=errors(404))
def match_texts(
    request: Annotated[MatchRequest, Form(media_type="multipart/form-data")], collection: Open
) -> MatchResults:
    """Score one image against the given texts. Stores nothing."""
    query = ImageQuery(request.file.file.read() if request.file else None, request.image_id)
    return search.match(collection, query, request.text, request.explain)
