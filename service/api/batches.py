"""Routes for many writes at once."""

from typing import Annotated

from fastapi import APIRouter, Form, Header, Response, UploadFile

from models.errors import InputError
from service import jobs
from service.api.schemas import BatchRequest
from service.api.shared import ALWAYS, WITH_BODY, ItemId, Open, errors
from service.batch import BatchResults, find_part, run_manifest, summarise
from service.jobs import Job
from service.validation import check_upload_size

router = APIRouter(prefix="/v1", tags=["batch"], responses=errors(*ALWAYS))
Prefer = Annotated[
    str | None,
    Header(alias="Prefer", description="`respond-async` asks for a job. It needs PostgreSQL."),
]


@router.post(
    "/batch",
    response_model=None,
    responses={
        200: {"model": BatchResults},
        202: {"model": Job, "description": "Stored, and queued for a worker."},
        **errors(*WITH_BODY, 507),
    },
)
def run_batch(
    request: Annotated[BatchRequest, Form(media_type="multipart/form-data")],
    collection: Open,
    response: Response,
    prefer: Prefer = None,
) -> BatchResults:
    """Run a manifest's upserts, patches and deletes in order. A line that fails stops no other."""

    def read(part: UploadFile) -> bytes:
        part.file.seek(0)
        return part.file.read(collection.settings.max_upload_bytes + 1)  # Its line refuses more.

    check_upload_size(request.manifest.size or 0, collection.settings)
    try:
        manifest = read(request.manifest).decode()
    except UnicodeDecodeError as error:
        raise InputError(
            f"The manifest isn't UTF-8, at byte {error.start}. Save it as UTF-8."
        ) from None
    names = [file.filename or "" for file in request.files]
    if "respond-async" in (prefer or "").lower() and collection.settings.database_url:
        job = jobs.submit(collection, manifest, zip(names, map(read, request.files), strict=True))
        response.status_code, response.headers["Location"] = 202, f"/v1/jobs/{job.id}"
        return job
    results = run_manifest(
        collection, manifest, lambda name: read(request.files[find_part(names, name)])
    )
    return summarise(list(results))


@router.get("/jobs/{id}", responses=errors(404))
def get_job(job_id: ItemId, collection: Open) -> Job:
    return jobs.describe(collection, job_id)


@router.post("/jobs/{id}/retry", responses=errors(404, 409, 413, 429, 507))
def retry_job(job_id: ItemId, collection: Open) -> Job:
    """Queue a failed job again. It goes on after its last finished line."""
    return jobs.retry(collection, job_id)
