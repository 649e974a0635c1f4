"""Routes that write many items: by a manifest, at once or as a job, or by a filter."""

from contextlib import nullcontext
from typing import Annotated

from fastapi import APIRouter, Form, Header, Response

from crosslens.api.access import CallerDep
from crosslens.api.context import CollectionDep, EngineDep, SettingsDep
from crosslens.api.redaction import job_for
from crosslens.api.schemas import BatchRequest, DeleteByFilter, PatchByFilter
from crosslens.api.shared import (
    ALWAYS,
    WITH_BODY,
    BatchFormRoute,
    ItemId,
    ToBin,
    errors,
    only_parameters,
)
from crosslens.ingest import jobs
from crosslens.ingest.by_filter import Outcome, delete_matching, patch_matching
from crosslens.ingest.jobs import Job
from crosslens.ingest.manifest_lines import manifest_lines
from crosslens.ingest.manifests import BatchResults, find_part, run_manifest, summarise
from crosslens.validation import check_upload_size
from crosslens_models.text_files import decode_text

router = APIRouter(
    prefix="/v1", tags=["batch"], route_class=BatchFormRoute, responses=errors(*ALWAYS)
)
filter_router = APIRouter(
    prefix="/v1",
    tags=["batch"],
    responses=errors(*ALWAYS, *WITH_BODY, 507),
    dependencies=[only_parameters("bin")],
)
Prefer = Annotated[
    str | None,
    Header(alias="Prefer", description="`respond-async` asks for a job. It needs PostgreSQL."),
]


@router.post(
    "/batch",
    response_model=None,
    responses={
        200: {"model": BatchResults},
        202: {"model": Job, "description": "The batch was stored, and queued for a worker."},
        **errors(*WITH_BODY, 507),
    },
)
def run_batch(
    request: Annotated[BatchRequest, Form(media_type="multipart/form-data")],
    collection: CollectionDep,
    engine: EngineDep,
    settings: SettingsDep,
    response: Response,
    prefer: Prefer = None,
    to_bin: ToBin = False,
) -> BatchResults:
    """Run a manifest's upserts, patches and deletes in order. A line that fails stops no other."""
    upload, streams = request.manifest, [part.file for part in request.files]
    check_upload_size(upload.size or 0, settings)
    manifest = decode_text(upload.file.read(), "The manifest", request.encoding, "`encoding`")
    lines = manifest_lines(manifest, settings.max_batch_lines)
    names = [file.filename or "" for file in request.files]
    if "respond-async" in (prefer or "").lower() and settings.database_url:
        files = zip(names, streams, strict=True)
        job = jobs.submit(collection, manifest, len(lines), files, to_bin)
        response.status_code = 202
        response.headers["Location"] = collection.address(f"/v1/jobs/{job.id}")
        return job
    del manifest  # It may be large.
    results = run_manifest(
        collection,
        engine,
        settings,
        lines,
        lambda name: nullcontext(streams[find_part(names, name)]),
        to_bin=to_bin,
    )
    return summarise(list(results))


@router.get("/jobs/{id}", responses=errors(404))
def get_job(job_id: ItemId, collection: CollectionDep, caller: CallerDep) -> Job:
    """Get a job's state and its results so far."""
    return job_for(caller, jobs.describe(collection, job_id))


@router.post("/jobs/{id}/retry", responses=errors(404, 409, 413, 429, 507))
def retry_job(job_id: ItemId, collection: CollectionDep, caller: CallerDep) -> Job:
    """Queue a failed job again. It goes on after its last finished line."""
    return job_for(caller, jobs.retry(collection, job_id))


@filter_router.post("/images/patch")
def patch_images(body: PatchByFilter, collection: CollectionDep, settings: SettingsDep) -> Outcome:
    """Change the metadata of every image that passes the filter."""
    return patch_matching(
        collection, settings, "images", body.filter, body.metadata, body.dry_run, body.videos
    )


@filter_router.post("/texts/patch")
def patch_texts(body: PatchByFilter, collection: CollectionDep, settings: SettingsDep) -> Outcome:
    """Change the metadata of every text that passes the filter."""
    return patch_matching(collection, settings, "texts", body.filter, body.metadata, body.dry_run)


@filter_router.post("/images/delete")
def delete_images(
    body: DeleteByFilter, collection: CollectionDep, to_bin: ToBin = False
) -> Outcome:
    """Delete every image that passes the filter, with its captions."""
    to_bin |= body.bin
    return delete_matching(collection, "images", body.filter, body.dry_run, body.videos, to_bin)


@filter_router.post("/texts/delete")
def delete_texts(body: DeleteByFilter, collection: CollectionDep, to_bin: ToBin = False) -> Outcome:
    """Delete every text that passes the filter."""
    return delete_matching(
        collection, "texts", body.filter, body.dry_run, to_bin=to_bin or body.bin
    )
