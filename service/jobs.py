"""Batches that are answered at once and run by workers, through Procrastinate's queue."""

import logging
import threading
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from pydantic import Field

from index import jobs
from index.catalogue import Writer
from index.errors import StorageError
from index.jobs import JobRecord, JobState
from service.batch import (
    BatchResults,
    LineResult,
    find_part,
    manifest_lines,
    run_manifest,
    summarise,
)
from service.collection import Collection
from service.errors import BusyError, ConflictError, NotFoundError
from service.ingest import new_id
from service.problems import EXPECTED
from service.validation import printable

log = logging.getLogger(__name__)
TASK = "crosslens.batch"


class Job(BatchResults):
    id: str
    state: JobState
    lines: int = Field(description="How many there are. `results` has those that have run.")
    error: str | None = Field(description="Why the last attempt failed.")


def _manifest_key(job_id: str) -> str:
    return f"{job_id}-manifest"


def driver_connection(writer: Writer) -> Any:
    return writer.connection.connection.driver_connection


def create_queue(writer: Writer) -> None:
    from procrastinate.schema import SchemaManager

    exists = writer.connection.exec_driver_sql("SELECT to_regclass('procrastinate_jobs')").scalar()
    if not exists:
        driver_connection(writer).execute(SchemaManager.get_schema())


def _enqueue(writer: Writer, job_id: str) -> None:
    """In the writer's transaction, so a job's record and its place in the queue come together."""
    from procrastinate import App, SyncPsycopgConnector
    from procrastinate.exceptions import ConnectorException

    create_queue(writer)
    queue = App(connector=SyncPsycopgConnector())
    try:
        queue.configure_task(TASK, connection=driver_connection(writer)).defer(job_id=job_id)
    except ConnectorException as error:
        raise StorageError(f"The job can't be queued: {error.__cause__}.") from error


def submit(collection: Collection, manifest: str, files: Iterable[tuple[str, bytes]]) -> Job:
    job_id, staged, names = new_id(), collection.storage.staged, list[str]()
    staged.put(_manifest_key(job_id), manifest.encode())
    for name, data in files:
        staged.put(f"{job_id}-{len(names)}", data)
        names.append(name)
    lines = len(manifest_lines(manifest))
    with collection.write() as writer:
        jobs.add_job(writer, JobRecord(job_id, names, lines))
        _enqueue(writer, job_id)
    return describe(collection, job_id)


def describe(collection: Collection, job_id: str) -> Job:
    with collection.read() as reader:
        if (job := jobs.get_job(reader, job_id)) is None:
            raise NotFoundError(f"There is no job {job_id!r}. POST /v1/batch answers with its id.")
        results = summarise([LineResult(**own) for own in jobs.get_results(reader, job_id)])
    return Job(**dict(results), id=job.id, state=job.state, lines=job.lines, error=job.error)


def retry(collection: Collection, job_id: str) -> Job:
    describe(collection, job_id)
    with collection.write() as writer:
        if (job := jobs.get_job(writer, job_id)) and job.state != "failed":
            raise ConflictError(f"The job is {job.state}. Only one that has failed can be retried.")
        jobs.update_job(writer, job_id, state="queued", attempts=0)
        _enqueue(writer, job_id)
    return describe(collection, job_id)


def run(collection: Collection, job_id: str, stop: threading.Event) -> None:
    """Goes on after the last finished line. Raises if it should be tried again."""
    # A worker that was taken for dead may be only slow, and two must not interleave their lines.
    with collection.catalogue.lock(f"job-{job_id}"):
        with collection.write() as writer:
            job = jobs.get_job(writer, job_id)
            if job is None or job.state in ("done", "failed"):
                return
            # Counted beforehand, so that a job that kills its worker is set aside too.
            if job.attempts >= collection.settings.job_attempts:
                error = job.error or "Its worker died each time, perhaps for lack of memory."
                return jobs.update_job(writer, job_id, state="failed", error=error)
            jobs.update_job(writer, job_id, state="running", attempts=job.attempts + 1)
        try:
            _run_lines(collection, job, stop)
        except Exception as error:
            cause = printable(str(error) if isinstance(error, EXPECTED) else repr(error))
            is_last = job.attempts + 1 >= collection.settings.job_attempts and not stop.is_set()
            log.warning(
                "Job %s stopped: %s", job_id, cause, exc_info=not isinstance(error, EXPECTED)
            )
            with collection.catalogue.write() as writer:
                jobs.update_job(
                    writer, job_id, state="failed" if is_last else "queued", error=cause
                )
            if is_last:
                return
            raise
    with suppress(StorageError):
        for key in (_manifest_key(job_id), *(f"{job_id}-{n}" for n in range(len(job.file_names)))):
            collection.storage.staged.delete(key)


def _run_lines(collection: Collection, job: JobRecord, stop: threading.Event) -> None:
    def read_staged(key: str) -> bytes:
        if (data := collection.storage.staged.get(key)) is None:
            raise StorageError(
                f"The staged file {key} is missing. Give all workers and replicas the same "
                "CROSSLENS_FILES_URL."
            )
        return data

    def read_file(name: str) -> bytes:
        return read_staged(f"{job.id}-{find_part(job.file_names, name)}")

    with collection.read() as reader:
        finished = max((result["line"] for result in jobs.get_results(reader, job.id)), default=0)
    manifest = read_staged(_manifest_key(job.id)).decode()
    for result in run_manifest(collection, manifest, read_file, after_line=finished):
        if result.error and (result.status >= 500 or result.status == 429):
            raise BusyError(f"Line {result.line}: {result.error.detail}")
        with collection.write() as writer:
            jobs.add_result(writer, job.id, result.line, result.model_dump())
            jobs.update_job(writer, job.id, attempts=1)  # Only attempts that get nowhere add up.
        if stop.is_set():
            raise BusyError("Its worker was stopped.")
    with collection.write() as writer:
        jobs.update_job(writer, job.id, state="done", error=None)
