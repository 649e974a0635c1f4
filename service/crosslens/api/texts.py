"""Routes for texts."""

from fastapi import APIRouter, Response

from crosslens.api.context import CollectionDep, EngineDep, SettingsDep
from crosslens.api.schemas import Text, TextIn, TextPage, TextPatch
from crosslens.api.shared import (
    ALWAYS,
    WITH_BODY,
    WRITES,
    IfMatch,
    ItemId,
    Paging,
    ToBin,
    errors,
    read_page,
)
from crosslens.ingest.items import delete, etag
from crosslens.ingest.texts import put_text, update_text
from crosslens_index.catalogue.records import TextItem

router = APIRouter(prefix="/v1/texts", tags=["texts"], responses=errors(*ALWAYS))


def _answer(item: TextItem, response: Response) -> Text:
    response.headers["ETag"] = etag(item)
    return Text.of(item)


@router.post(
    "",
    status_code=201,
    responses={
        200: {"model": Text, "description": "It existed."},
        **errors(404, *WITH_BODY, *WRITES),
    },
)
def add_text(
    text: TextIn,
    collection: CollectionDep,
    engine: EngineDep,
    settings: SettingsDep,
    response: Response,
    if_match: IfMatch = None,
) -> Text:
    """Add or replace a text. With no `id`, a text that its image already has gives its item."""
    item, is_new = put_text(
        collection,
        engine,
        settings,
        text.text,
        text_id=text.id,
        image_id=text.image_id,
        metadata=text.metadata,
        if_match=if_match,
    )
    response.status_code = 201 if is_new else 200
    response.headers["Location"] = collection.address(f"{router.prefix}/{item.id}")
    return _answer(item, response)


@router.get("")
def list_texts(collection: CollectionDep, query: Paging) -> TextPage:
    """List texts in the order that they were added."""
    with collection.read() as reader:
        items, cursor = read_page(reader, TextItem, query)
    return TextPage(items=list(map(Text.of, items)), next_cursor=cursor)


@router.get("/{id}", responses=errors(404))
def get_text(text_id: ItemId, collection: CollectionDep, response: Response) -> Text:
    """Get a text and its metadata."""
    with collection.read() as reader:
        return _answer(reader.require(TextItem, text_id), response)


@router.patch("/{id}", responses=errors(404, *WITH_BODY, *WRITES))
def patch_text(
    text_id: ItemId,
    patch: TextPatch,
    collection: CollectionDep,
    engine: EngineDep,
    settings: SettingsDep,
    response: Response,
    if_match: IfMatch = None,
) -> Text:
    """Change a text's words or metadata."""
    is_cleared = "metadata" in patch.model_fields_set and patch.metadata is None
    item = update_text(
        collection,
        engine,
        settings,
        text_id,
        text=patch.text,
        metadata={} if is_cleared else patch.metadata,
        merge=not is_cleared,
        if_match=if_match,
    )
    return _answer(item, response)


@router.delete("/{id}", status_code=204, responses=errors(404, *WRITES))
def delete_text(
    text_id: ItemId, collection: CollectionDep, if_match: IfMatch = None, to_bin: ToBin = False
) -> None:
    """Delete a text."""
    delete(collection, TextItem, text_id, if_match, to_bin)
