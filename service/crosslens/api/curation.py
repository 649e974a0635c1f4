"""Routes that list and merge duplicates, and export originals."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from crosslens.api.context import CollectionDep, SettingsDep
from crosslens.api.schemas import CURSOR, FILTER, GROUP_CURSOR_PATTERN, Export, Keep
from crosslens.api.shared import ALWAYS, WITH_BODY, ItemId, binary_content, errors
from crosslens.curation.archive import zipped
from crosslens.curation.duplicates import DuplicatePage, page_of_duplicates
from crosslens.curation.keeping import Kept, keep_one
from crosslens.validation import parse_json
from crosslens_errors import TooLargeError
from crosslens_index.catalogue import companions
from crosslens_index.catalogue.field_notes import FieldNotes
from crosslens_index.catalogue.filters import compile_filter, matching_items

router = APIRouter(prefix="/v1", tags=["images"], responses=errors(*ALWAYS))


@router.get("/duplicates")
def list_duplicates(
    collection: CollectionDep,
    limit: Annotated[int, Query(ge=1, le=1000, description="The most groups on a page.")] = 100,
    cursor: Annotated[str | None, Query(pattern=GROUP_CURSOR_PATTERN, description=CURSOR)] = None,
    filter: Annotated[str | None, Query(description=f"{FILTER} Give it as JSON.")] = None,
) -> DuplicatePage:
    """List groups of identical, resized and recompressed copies. Nothing is deleted.

    With a filter, it lists the groups among the images that pass it.
    """
    conditions = parse_json(filter or "{}", "filter")
    where = None if conditions == {} else compile_filter(conditions, "images")
    with collection.read() as reader:
        page = page_of_duplicates(reader, cursor, limit, where)
        page.notes = FieldNotes(reader, "images").on_filter(conditions)
    return page


@router.post("/duplicates/{id}/keep", responses=errors(404, 409, *WITH_BODY, 507))
def keep_duplicate(
    image_id: ItemId, body: Keep, collection: CollectionDep, settings: SettingsDep
) -> Kept:
    """Give this image its copies' captions and metadata, and move the copies to the bin."""
    return keep_one(collection, settings, image_id, body.others)


@router.post(
    "/export",
    response_class=StreamingResponse,
    responses={200: binary_content("application/zip"), **errors(*WITH_BODY)},
)
def export_images(
    body: Export, collection: CollectionDep, settings: SettingsDep
) -> StreamingResponse:
    """Download the originals that pass the filter as a ZIP, with their companions and a table."""
    where = compile_filter(body.filter, "images")
    with collection.read() as reader:
        pks = set(matching_items(reader, where).tolist())
        if len(pks) > settings.max_results:
            raise TooLargeError(
                f"{len(pks):,} images pass the filter, and an archive holds "
                f"{settings.max_results:,}. Narrow it, or raise CROSSLENS_MAX_RESULTS."
            )
        pks |= {companion for companion, main in companions.mains_of(reader).items() if main in pks}
    headers = {"Content-Disposition": 'attachment; filename="photos.zip"'}
    return StreamingResponse(zipped(collection, sorted(pks)), 200, headers, "application/zip")
