"""Routes that search and match."""

from typing import IO, Annotated

from fastapi import APIRouter, Form, UploadFile

from crosslens.api.context import CollectionDep, EngineDep, MetricsDep, SettingsDep
from crosslens.api.schemas import ImageSearch, MatchRequest, Search, Term, TextSearch
from crosslens.api.shared import ALWAYS, WITH_BODY, FormRoute, errors
from crosslens.collection.collection import Collection
from crosslens.inference.engine import Engine
from crosslens.metrics import Metrics
from crosslens.search.encoding import encode_image, encode_texts
from crosslens.search.matching import match
from crosslens.search.queries import ImageQuery, Request, Terms, TextQuery, VectorQuery, parse_box
from crosslens.search.schemas import MatchResults, SearchResults
from crosslens.search.steps import search
from crosslens.settings import Settings
from crosslens.validation import parse_json
from crosslens_errors import InputError

router = APIRouter(
    prefix="/v1", tags=["search"], route_class=FormRoute, responses=errors(*ALWAYS, *WITH_BODY)
)


def _search(
    request: Request, collection: Collection, engine: Engine, settings: Settings, metrics: Metrics
) -> SearchResults:
    results = search(request, collection, engine, settings)
    metrics.time_search(results.timings_ms)
    return results


def _stream(upload: UploadFile | None) -> IO[bytes] | None:
    return upload.file if upload else None


def _query(term: Term) -> TextQuery | ImageQuery | VectorQuery:
    if term.text is not None:
        return TextQuery(term.text)
    return VectorQuery(term.vector) if term.vector else ImageQuery(image_id=term.image_id)


@router.post("/search", responses=errors(404))
def search_by_terms(
    request: Search,
    collection: CollectionDep,
    engine: EngineDep,
    settings: SettingsDep,
    metrics: MetricsDep,
) -> SearchResults:
    """Find images, or texts, by weighted texts, images and vectors. It also browses and counts."""
    terms = Terms([(_query(term), term.weight) for term in request.terms if term.weight])
    if request.terms and not terms.weighted:
        raise InputError("Every term has the weight 0. To browse, give no terms.")
    asked = Request(terms, request, request.filter, request.facets)
    return _search(asked, collection, engine, settings, metrics)


@router.post("/search/text")
def search_by_text(
    request: TextSearch,
    collection: CollectionDep,
    engine: EngineDep,
    settings: SettingsDep,
    metrics: MetricsDep,
) -> SearchResults:
    """Find images, or texts, by a sentence."""
    asked = Request(TextQuery(request.query), request, request.filter)
    return _search(asked, collection, engine, settings, metrics)


@router.post("/search/image", responses=errors(404))
def search_by_image(
    request: Annotated[ImageSearch, Form(media_type="multipart/form-data")],
    collection: CollectionDep,
    engine: EngineDep,
    settings: SettingsDep,
    metrics: MetricsDep,
) -> SearchResults:
    """Find images, or texts, by an image or a part of it. Stores nothing."""
    box = parse_box(request.box) if request.box else None
    query = ImageQuery(_stream(request.file), request.image_id, box)
    asked = Request(query, request, parse_json(request.filter or "{}", "filter"))
    return _search(asked, collection, engine, settings, metrics)


@router.post("/match", responses=errors(404))
def match_texts(
    request: Annotated[MatchRequest, Form(media_type="multipart/form-data")],
    collection: CollectionDep,
    engine: EngineDep,
    settings: SettingsDep,
) -> MatchResults:
    """Score one image against the given texts. Stores nothing."""
    texts, explain, interpret = request.text, request.explain, request.interpret
    if len(texts) > (limit := settings.max_match_texts):
        raise InputError(
            f"A match takes {limit:,} texts. Split it, or raise CROSSLENS_MAX_MATCH_TEXTS."
        )
    query = ImageQuery(_stream(request.file), request.image_id)
    image = encode_image(query, collection, engine, settings)
    encodings = encode_texts(texts, collection, engine, settings)
    matches = match(engine, collection.bundle, image, texts, encodings, explain, interpret)
    return MatchResults(results=matches)
