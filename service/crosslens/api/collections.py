"""Routes that create, list and delete collections."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Path, Query, Response
from pydantic import BaseModel, Field

from crosslens.api.context import CollectionIdsDep, Context, ServerDep
from crosslens.api.schemas import CURSOR, NEXT_CURSOR, Counts
from crosslens.api.shared import ALWAYS, WITH_BODY, errors, only_parameters
from crosslens.collection import lifecycle
from crosslens.collection.storage import Storage
from crosslens.validation import RequestModel
from crosslens_errors import ConflictError
from crosslens_index.catalogue import collections
from crosslens_index.catalogue.collections import (
    NAME_PATTERN,
    NAME_RULE,
    CollectionRecord,
    NoSuchCollectionError,
)
from crosslens_index.catalogue.filters import count_videos
from crosslens_index.catalogue.keywords.keyword_fields import (
    check_keyword_fields,
    set_keyword_fields,
)

router = APIRouter(prefix="/v1/collections", tags=["collections"], responses=errors(*ALWAYS))
# The pattern is only shown. The name's own check has a plainer message than pydantic's.
Name = Annotated[
    str, Path(description=f"{NAME_RULE}.", json_schema_extra={"pattern": NAME_PATTERN})
]
_KEYWORD_FIELDS = "The fields that keywords may match, such as `metadata.title`. Null means all."
_OF_THE_SERVER = ("/v1/collections", "/v1/keys")


class CollectionSettings(RequestModel):
    """A setting that is left out stays as it is."""

    keyword_fields: list[str] | None = Field(None, description=_KEYWORD_FIELDS)


class CollectionSummary(BaseModel):
    name: str
    created: datetime | None = Field(description="It is null for `default`.")


class CollectionInfo(CollectionSummary):
    model: str = Field(description="The name of its bundle.")
    counts: Counts
    videos: int
    keyword_fields: list[str] | None = Field(description=_KEYWORD_FIELDS)


class CollectionPage(BaseModel):
    items: list[CollectionSummary]
    next_cursor: str | None = Field(description=NEXT_CURSOR)


def _summary(record: CollectionRecord) -> CollectionSummary:
    created = datetime.fromtimestamp(int(record.created), UTC) if record.created else None
    return CollectionSummary(name=record.name, created=created)


def _describe(server: Context, record: CollectionRecord) -> CollectionInfo:
    with server.collections.reloader_of(record).use() as collection, collection.read() as reader:
        videos = count_videos(reader)
        return CollectionInfo(
            **dict(_summary(record)),
            model=collection.bundle.name,
            counts=Counts(images=reader.count("images") - videos, texts=reader.count("texts")),
            videos=videos,
            keyword_fields=reader.keyword_fields,
        )


def _apply(settings: CollectionSettings, storage: Storage) -> None:
    if "keyword_fields" in settings.model_fields_set:
        with storage.write() as writer:
            set_keyword_fields(writer, settings.keyword_fields)


def _create(root: Storage, name: str, settings: CollectionSettings) -> bool:
    """Return False if another request has just created it."""
    with suppress(ConflictError), lifecycle.unpublished(root, name) as storage:
        _apply(settings, storage)  # Nobody ever sees it without its settings.
        lifecycle.publish(storage)
        return True
    return False


@router.get("")
def list_collections(
    server: ServerDep,
    ids: CollectionIdsDep,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    cursor: Annotated[str, Query(max_length=64, description=CURSOR)] = "",
) -> CollectionPage:
    """List the collections that the key has, by name."""
    with server.collections.root.read() as reader:
        records = [record for record in collections.live(reader, ids) if record.name > cursor]
    next_cursor = records[limit - 1].name if len(records) > limit else None
    return CollectionPage(items=list(map(_summary, records[:limit])), next_cursor=next_cursor)


@router.put(
    "/{name}",
    responses={
        201: {"model": CollectionInfo, "description": "The collection is new."},
        **errors(*WITH_BODY, 404, 507),
    },
    dependencies=[only_parameters()],
)
def put_collection(
    name: Name,
    server: ServerDep,
    ids: CollectionIdsDep,
    response: Response,
    settings: CollectionSettings | None = None,
) -> CollectionInfo:
    """Create a collection, or change its settings. A new one gets the model of `default`."""
    settings, root = settings or CollectionSettings(), server.collections.root
    check_keyword_fields(settings.keyword_fields)
    try:
        server.collections.find(name, ids)
    except NoSuchCollectionError:
        if ids is not None:
            detail = "This key can't create a collection. Use one that has all collections"
            raise HTTPException(403, f"{detail}.") from None
        if _create(root, name, settings):
            response.status_code, response.headers["Location"] = 201, f"{router.prefix}/{name}"
            return _describe(server, server.collections.find(name))
    record = server.collections.find(name, ids)
    with server.collections.reloader_of(record).use() as collection:
        _apply(settings, collection)
    return _describe(server, record)


@router.get("/{name}", responses=errors(404))
def get_collection(name: Name, server: ServerDep, ids: CollectionIdsDep) -> CollectionInfo:
    """Get a collection's settings and counts."""
    return _describe(server, server.collections.find(name, ids))


@router.delete(
    "/{name}",
    status_code=204,
    responses={
        202: {"description": "It is gone. A store is down, so erasing it goes on later."},
        **errors(404, 409, 507),
    },
    dependencies=[only_parameters()],
)
def delete_collection(name: Name, server: ServerDep, ids: CollectionIdsDep) -> Response:
    """Delete a collection for good, with all that it stored. An indexed folder isn't touched."""
    is_erased = server.collections.delete(server.collections.find(name, ids))
    return Response(status_code=204 if is_erased else 202)


def add_collection_parameter(schema: dict[str, Any]) -> None:
    """Show `?collection=` in OpenAPI. A declared one would hide the routes' models of queries."""
    parameter = {
        "name": "collection",
        "in": "query",
        "required": False,
        "description": "Without it, this is `default`, or the only collection that the key has.",
        "schema": {"type": "string", "pattern": NAME_PATTERN},
    }
    for path, operations in schema["paths"].items():
        if path.startswith("/v") and not path.startswith(_OF_THE_SERVER):
            for operation in operations.values():
                operation.setdefault("parameters", []).append(parameter)
                operation["responses"].setdefault("404", {"description": "No such collection."})
                operation["responses"].setdefault("422", {"description": "An input isn't valid."})
