"""The route that reranks documents. Its fields are those of Cohere's and Jina's."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field, PositiveInt, WithJsonSchema

from crosslens.api.context import CollectionDep, EngineDep, SettingsDep
from crosslens.api.search_requests import decode_image
from crosslens.api.shared import ALWAYS, WITH_BODY, errors
from crosslens.search.queries import ImageQuery, TextQuery
from crosslens.search.reranking import Document, Reranker, named
from crosslens.settings import Settings
from crosslens.validation import RequestModel, check_id, check_metadata
from crosslens_errors import InputError, TooLargeError
from crosslens_index.catalogue.fields import is_storable

router = APIRouter(tags=["search"], responses=errors(*ALWAYS, *WITH_BODY, 404))

_KINDS = "text", "image", "image_id"
_FORMS = "A string, or an object with one of `text`, `image` (in base64) and `image_id`."
_Input = Annotated[Any, WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "object"}]})]


class RerankRequest(RequestModel):
    query: _Input = Field(description=_FORMS, examples=["a red bus"])
    documents: list[_Input] = Field(
        min_length=1,
        description=f"{_FORMS} Other fields of an object are only returned.",
        examples=[["A bus in London.", "A bowl of soup."]],
    )
    top_n: PositiveInt | None = Field(None, description="Left out, each document has a result.")
    return_documents: bool | None = Field(False, description="Give each result its `document`.")
    rank_fields: list[str] | None = Field(
        None, min_length=1, max_length=64, description="Rank objects by these fields, not `text`."
    )
    max_tokens_per_doc: PositiveInt | None = Field(None, description="Read so much of a text.")
    max_chunks_per_doc: PositiveInt | None = Field(None, description="Read so many passages.")
    model: str | None = Field(None, description="Not used. The collection's model ranks.")
    priority: Literal[0] | None = Field(None, description="All requests have this one.")


class RerankResult(BaseModel):
    index: int = Field(description="Its place in `documents`, from 0.")
    relevance_score: float = Field(description="From 0 to 1, as a search's `relevance`.")
    document: dict[str, Any] | None = Field(None, description="With `return_documents`.")


class RerankResults(BaseModel):
    results: list[RerankResult] = Field(description="Best first.")
    model: str
    truncated: bool = Field(description="The query was cut to the model's length.")


def _as_object(given: Any) -> dict[str, Any]:
    if not isinstance(given, str | dict):
        raise InputError(f"It must be {_FORMS[0].lower()}{_FORMS[1:]}")
    return given if isinstance(given, dict) else {"text": given}


def _document(given: Any, rank_fields: list[str] | None = None) -> Document:
    fields = _as_object(given)
    kinds = [kind for kind in _KINDS if fields.get(kind) is not None]
    if rank_fields and isinstance(given, dict):
        if present := [name for name in rank_fields if fields.get(name) is not None]:
            return TextQuery("\n".join(_string(fields, name) for name in present))
        if kinds in ([], ["text"]):
            raise InputError("It has none of the `rank_fields`.")
    if len(kinds) != 1:
        raise InputError("Give exactly one of `text`, `image` and `image_id`.")
    value = _string(fields, kinds[0])
    if kinds == ["image_id"]:
        check_id(value)
        return ImageQuery(image_id=value)
    return TextQuery(value) if kinds == ["text"] else ImageQuery(decode_image(value))


def _string(fields: dict[str, Any], name: str) -> str:
    if not isinstance(value := fields[name], str):
        raise InputError(f"Its {name[:80]!r} must be a string.")
    return value


def _check_returnable(fields: dict[str, Any], settings: Settings) -> None:
    """Refuse what an answer's JSON can't hold. Plain texts may be longer than metadata."""
    others = {
        name: value
        for name, value in fields.items()
        if not (isinstance(value, str) and is_storable(name + value))
    }
    check_metadata(others, settings)


# Cohere's newer client posts to the other path.
@router.post("/v2/rerank", response_model_exclude_unset=True, include_in_schema=False)
@router.post("/v1/rerank", response_model_exclude_unset=True)
def rerank(
    request: RerankRequest, collection: CollectionDep, engine: EngineDep, settings: SettingsDep
) -> RerankResults:
    """Order the given texts and images by a text or an image. Stores nothing."""
    given, documents = request.documents, []
    if len(given) > (limit := settings.max_match_texts):
        raise TooLargeError(
            f"A request takes {limit:,} documents. Split it, or raise CROSSLENS_MAX_MATCH_TEXTS."
        )
    if request.rank_fields and not any(isinstance(document, dict) for document in given):
        raise InputError("`rank_fields` names fields of objects, and every document is a string.")
    with named("query"):
        query = _document(request.query)
        if unknown := _as_object(request.query).keys() - set(_KINDS):
            raise InputError(f"It takes no {min(unknown)[:80]!r}.")
    for index, document in enumerate(given):
        with named(f"documents[{index}]"):
            documents.append(_document(document, request.rank_fields))
            if request.return_documents:
                _check_returnable(_as_object(document), settings)
    ranking, is_truncated = Reranker(collection, engine, settings).rerank(
        query, documents, request.max_tokens_per_doc, request.max_chunks_per_doc
    )
    results = [RerankResult(index=at, relevance_score=of) for at, of in ranking[: request.top_n]]
    for result in results if request.return_documents else ():
        result.document = _as_object(given[result.index])
    return RerankResults(results=results, model=collection.bundle.name, truncated=is_truncated)
