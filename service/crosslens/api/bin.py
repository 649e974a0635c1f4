"""Routes for the bin. They all need a key that may write, so a reader sees nothing deleted."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from crosslens.api.context import CollectionDep, EngineDep
from crosslens.api.schemas import CURSOR, CURSOR_PATTERN
from crosslens.api.shared import ALWAYS, ItemId, binary_content, errors
from crosslens.collection import bin_expiry
from crosslens.curation.bin_listing import BinPage, page_of_bin
from crosslens.ingest.restoring import Restored, require_entry, restore, thumbnail

router = APIRouter(prefix="/v1/bin", tags=["bin"], responses=errors(*ALWAYS))
EntryNumber = Annotated[
    int | None,
    Query(ge=1, description="The item's `entry`. By default, the last deleted under this id."),
]


class Emptied(BaseModel):
    deleted: int = Field(description="The number of items that are gone for good.")


@router.get("")
def list_bin(
    collection: CollectionDep,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    cursor: Annotated[str | None, Query(pattern=CURSOR_PATTERN, description=CURSOR)] = None,
) -> BinPage:
    """List the items in the bin, with the last deleted first."""
    with collection.read() as reader:
        return page_of_bin(reader, cursor, limit)


@router.delete("", responses=errors(507))
def empty_bin(
    collection: CollectionDep,
    up_to: Annotated[
        int | None,
        Query(ge=1, le=2**62, description="An `entry`. Whatever was deleted after it is kept."),
    ] = None,
) -> Emptied:
    """Delete everything in the bin for good. A file in an indexed folder isn't touched."""
    return Emptied(deleted=bin_expiry.empty_bin(collection, up_to))


@router.post("/{id}/restore", responses=errors(404, 409, 429, 507))
def restore_item(
    item_id: ItemId,
    collection: CollectionDep,
    engine: EngineDep,
    entry: EntryNumber = None,
    new_ids: Annotated[
        bool, Query(description="Give a new id to whatever has lost its id to another item.")
    ] = False,
) -> Restored:
    """Bring an item back from the bin, with its captions and companions."""
    return restore(collection, engine, item_id, entry, new_ids)


@router.get(
    "/{id}/thumbnail",
    response_class=Response,
    responses={200: binary_content("image/jpeg"), **errors(404)},
)
def get_bin_thumbnail(
    item_id: ItemId,
    collection: CollectionDep,
    engine: EngineDep,
    entry: EntryNumber = None,
    token: Annotated[
        str | None, Query(description="The `picture_token` of `/v1/info`, in place of a key.")
    ] = None,
) -> Response:
    """Get the thumbnail of an image in the bin."""
    with collection.read() as reader:
        found = require_entry(reader, item_id, entry)
    data = thumbnail(collection, engine, found)
    return Response(data, 200, {"Cache-Control": "private, no-cache"}, "image/jpeg")
