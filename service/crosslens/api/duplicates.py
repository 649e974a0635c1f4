"""The route that lists copies."""

from typing import Annotated

from fastapi import APIRouter, Query

from crosslens.api.context import TheCollection
from crosslens.api.schemas import FAMILY_PATTERN
from crosslens.api.shared import ALWAYS, errors
from crosslens.curation.duplicates import DuplicatePage, page_of_duplicates

router = APIRouter(prefix="/v1/duplicates", tags=["images"], responses=errors(*ALWAYS))


@router.get("")
def list_duplicates(
    collection: TheCollection,
    limit: Annotated[int, Query(ge=1, le=1000, description="Of groups.")] = 100,
    cursor: Annotated[
        str | None, Query(pattern=FAMILY_PATTERN, description="The last `next_cursor`.")
    ] = None,
) -> DuplicatePage:
    """Groups of identical, resized and recompressed copies. Nothing is deleted."""
    with collection.read() as reader:
        return page_of_duplicates(reader, cursor, limit)
