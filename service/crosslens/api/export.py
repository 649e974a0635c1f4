"""The route that gives many originals at once."""

from typing import Any

from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from pydantic import Field

from crosslens.api.context import TheCollection, TheSettings
from crosslens.api.schemas import FILTER
from crosslens.api.shared import ALWAYS, WITH_BODY, binary_content, errors
from crosslens.curation.archive import zipped
from crosslens.validation import Sent
from crosslens_errors import TooLargeError
from crosslens_index.catalogue import companions
from crosslens_index.catalogue.filters import compile_filter, matching_items

router = APIRouter(prefix="/v1/export", tags=["images"], responses=errors(*ALWAYS, *WITH_BODY))


class Export(Sent):
    filter: dict[str, Any] = Field(description=FILTER, examples=[{"metadata.tags": "print"}])


@router.post(
    "",
    response_class=StreamingResponse,
    responses={200: binary_content("application/zip")},
)
def export_images(
    asked: Export, collection: TheCollection, settings: TheSettings
) -> StreamingResponse:
    """A ZIP archive of the originals that pass the filter and their companions, with a table."""
    where = compile_filter(asked.filter, "images")
    with collection.read() as reader:
        pks = set(matching_items(reader, where).tolist())
        if len(pks) > settings.max_results:
            raise TooLargeError(
                f"{len(pks):,} images pass the filter, and an archive holds "
                f"{settings.max_results:,}. Narrow it, or raise CROSSLENS_MAX_RESULTS."
            )
        pks |= {own for own, main in companions.mains_of(reader).items() if main in pks}
    headers = {"Content-Disposition": 'attachment; filename="photos.zip"'}
    return StreamingResponse(zipped(collection, sorted(pks)), 200, headers, "application/zip")
