"""The route for many writes at once."""

from typing import Annotated

from fastapi import APIRouter, Form

from models.errors import InputError
from service.api.schemas import BatchRequest
from service.api.shared import ALWAYS, WITH_BODY, Open, errors
from service.batch import BatchResults, run_manifest, summarise
from service.validation import check_upload_size

router = APIRouter(prefix="/v1", tags=["batch"], responses=errors(*ALWAYS, *WITH_BODY))


@router.post("/batch")
def run_batch(
    request: Annotated[BatchRequest, Form(media_type="multipart/form-data")], collection: Open
) -> BatchResults:
    """Run a manifest's upserts, patches and deletes in order. A line that fails stops no other."""

    def read_file(name: str) -> bytes:
        """Only ever one of the request's own parts. Most clients send a path's last part alone."""
        found = [file for file in request.files if file.filename == name]
        found = found or [
            file for file in request.files if file.filename == name.rpartition("/")[2]
        ]
        if len(found) != 1:
            raise InputError(
                f"{len(found)} of the parts `files` are named {name!r}. Send exactly one."
            )
        check_upload_size(found[0].size or 0, collection.settings)
        found[0].file.seek(0)
        return found[0].file.read()

    check_upload_size(request.manifest.size or 0, collection.settings)
    try:
        manifest = request.manifest.file.read().decode()
    except UnicodeDecodeError as error:
        raise InputError(
            f"The manifest isn't UTF-8, at byte {error.start}. Save it as UTF-8."
        ) from None
    return summarise(list(run_manifest(collection, manifest, read_file)))
