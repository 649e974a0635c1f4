"""Queues batches as jobs in Procrastinate, and runs them in a worker."""

import io
import logging
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import IO

import sqlalchemy as sa
from pydantic import Field

from crosslens.collection.collection import Collection
from crosslens.inference.engine import Engine
from crosslens.ingest.items import new_id
from crosslens.ingest.manifest_lines import manifest_lines
from crosslens.ingest.manifests import BatchResults, LineResult, find_part, run_manifest, summarise
from crosslens.settings import DAY, Settings
from crosslens.validation import printable
from crosslens_errors import BusyError, ConflictError, CrosslensError, NotFoundError, StorageError
from crosslens_index.catalogue import Writer, jobs
from crosslens_index.catalogue.database import in_main_schema
from crosslens_index.catalogue.jobs import JobRecord, JobState

log = logging.getLogger(__name__)
TASK = "crosslens.batch"


class Job(BatchResults):
    id: str
    state: JobState
    lines: int = Field(description="How many there are. `results` has those that have run.")
    error: str | None = Field(description="Why the last attempt failed.")


def _manifest_key(job_id: str) -> str:
    return f"{job_id}-manifest"


def create_queue(writer: Writer) -> None:
    from procrastinate.schema import SchemaManager

    # All collections share the queue, and their writes don't wait for each other.
    writer.run(sa.text("SELECT pg_advisory_xact_lock(hashtext('crosslens:queue'))"))
    if not writer.run(sa.text("SELECT to_regclass('procrastinate_jobs')")).scalar():
        writer.driver_connection().execute(SchemaManager.get_schema())


def _enqueue(collection: Collection, writer: Writer, job_id: str) -> None:
    """Use the writer's transaction, so that a job's record and its queue entry commit together."""
    from procrastinate import App, SyncPsycopgConnector
    from procrastinate.exceptions import ConnectorException

    queue = App(connector=SyncPsycopgConnector())
    try:
        with in_main_schema(writer.connection):
            create_queue(writer)
            task = queue.configure_task(TASK, connection=writer.driver_connection())
            task.defer(job_id=job_id, place=collection.record.place)
    except ConnectorException as error:
        raise StorageError(f"The job can't be queued: {error.__cause__}.") from error


def submit(
    collection: Collection,
    manifest: str,
    lines: int,
    files: Iterable[tuple[str, IO[bytes]]],
    to_bin: bool = False,
) -> Job:
    job_id, staged, names = new_id(), collection.staged, list[str]()
    staged.put(_manifest_key(job_id), io.BytesIO(manifest.encode()))
    for name, stream in files:
        staged.put(f"{job_id}-{len(names)}", stream)
        names.append(name)
    with collection.write() as writer:
        jobs.add_job(writer, JobRecord(job_id, names, lines, to_bin))
        _enqueue(collection, writer, job_id)
    return describe(collection, job_id)


def describe(collection: Collection, job_id: str) -> Job:
    with collection.read() as reader:
        if (job := jobs.get_job(reader, job_id)) is None:
            raise NotFoundError(
                f"There is no job {job_id!r}. An old one is dropped after CROSSLENS_JOB_DAYS."
            )
        results = summarise([LineResult(**row) for row in jobs.get_results(reader, job_id)])
    return Job(**dict(results), id=job.id, state=job.state, lines=job.lines, error=job.error)


def retry(collection: Collection, job_id: str) -> Job:
    describe(collection, job_id)
    with collection.write() as writer:
        if (job := jobs.get_job(writer, job_id)) and job.state != "failed":
            raise ConflictError(f"The job is {job.state}. Only one that has failed can be retried.")
        jobs.update_job(writer, job_id, state="queued", attempts=0)
        _enqueue(collection, writer, job_id)
    return describe(collection, job_id)


def run(
    collection: Collection, engine: Engine, settings: Settings, job_id: str, stop: threading.Event
) -> None:
    """Run a job from its first unfinished line. Raise an error if it should be tried again."""
    # A worker that was taken for dead may be only slow, and two must not interleave their lines.
    with collection.lock(f"job-{job_id}"):
        with collection.write() as writer:
            job = jobs.get_job(writer, job_id)
            if job is None or job.state in ("done", "failed"):
                return
            # An attempt is counted beforehand, so that a job which kills its worker fails too.
            if job.attempts >= settings.job_attempts:
                error = job.error or "Its worker died each time, perhaps for lack of memory."
                return jobs.update_job(writer, job_id, state="failed", error=error)
            jobs.update_job(writer, job_id, state="running", attempts=job.attempts + 1)
        try:
            _run_lines(collection, engine, settings, job, stop)
        except Exception as error:
            is_bug = not isinstance(error, CrosslensError)
            cause = printable(repr(error) if is_bug else str(error))
            is_last = job.attempts + 1 >= settings.job_attempts and not stop.is_set()
            if is_bug or is_last:  # An outage has its own line, and the job keeps any other cause.
                log.warning("Job %s stopped: %s", job_id, cause, exc_info=is_bug)
            state = "failed" if is_last else "queued"
            with collection.write(under_any_model=True) as writer:
                jobs.update_job(writer, job_id, state=state, error=cause)
            if is_last:
                return
            raise
    with suppress(StorageError):
        _unstage(collection, job)
        _prune(collection, settings)


def _unstage(collection: Collection, job: JobRecord) -> None:
    for key in (_manifest_key(job.id), *(f"{job.id}-{n}" for n in range(len(job.file_names)))):
        collection.staged.delete(key)


def _prune(collection: Collection, settings: Settings) -> None:
    with collection.write() as writer:  # The lock keeps them from being retried meanwhile.
        for job in jobs.ended_before(writer, time.time() - settings.job_days * DAY):
            if job.state == "failed":
                _unstage(collection, job)
            jobs.remove_job(writer, job.id)


def _run_lines(
    collection: Collection,
    engine: Engine,
    settings: Settings,
    job: JobRecord,
    stop: threading.Event,
) -> None:
    staged = collection.staged

    def open_staged(key: str) -> IO[bytes]:
        if (stream := staged.open(key)) is None:
            raise StorageError(
                f"The staged file {key} is missing. Give all workers and replicas the same "
                "CROSSLENS_FILES_URL."
            )
        return stream

    def open_file(name: str) -> IO[bytes]:
        return open_staged(f"{job.id}-{find_part(job.file_names, name)}")

    with collection.read() as reader:
        finished = max((result["line"] for result in jobs.get_results(reader, job.id)), default=0)
    with open_staged(_manifest_key(job.id)) as stream:
        lines = manifest_lines(stream.read().decode())
    results = run_manifest(collection, engine, settings, lines, open_file, finished, job.to_bin)
    for result in results:
        if result.error and result.status in (429, 503, 507):
            raise BusyError(f"Line {result.line}: {result.error.detail}")
        with collection.write() as writer:
            jobs.add_result(writer, job.id, result.line, result.model_dump())
            jobs.update_job(writer, job.id, attempts=1)  # Progress resets the count.
        if stop.is_set():
            raise BusyError("Its worker was stopped.")
    with collection.write() as writer:
        jobs.update_job(writer, job.id, state="done", error=None)
