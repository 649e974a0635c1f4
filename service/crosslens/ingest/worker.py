"""Takes jobs from the queue until it is told to stop, and outlives a database that is down."""

import asyncio
import logging
import signal
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import procrastinate
from procrastinate.exceptions import ConnectorException
from procrastinate.jobs import Job
from procrastinate.worker import Worker
from psycopg.errors import ForeignKeyViolation

from crosslens.collection.collections import Collections
from crosslens.ingest import jobs
from crosslens.settings import Settings
from crosslens_errors import OutageError
from crosslens_index.catalogue.collections import NoSuchCollectionError, at_place
from crosslens_index.catalogue.postgresql import is_outage, queue_pool_options

log = logging.getLogger(__name__)
_MAX_PAUSE_SECONDS = 300


class _Backoff(procrastinate.BaseRetryStrategy):
    """Retries for ever, since `jobs.run` decides when to give up and records the error."""

    def get_retry_decision(
        self, *, exception: BaseException, job: Job
    ) -> procrastinate.RetryDecision:
        seconds = min(2**job.attempts, _MAX_PAUSE_SECONDS)
        return procrastinate.RetryDecision(retry_in={"seconds": seconds})


async def _rescue_stalled(queue: procrastinate.App, silent_seconds: float) -> None:
    while True:
        with suppress(ConnectorException):  # Another worker may have been first.
            manager = queue.job_manager
            for job in await manager.get_stalled_jobs(seconds_since_heartbeat=silent_seconds):
                log.warning("The worker of job %s has gone silent.", job.task_kwargs["job_id"])
                await manager.retry_job(job)
        await asyncio.sleep(silent_seconds / 10)


async def _restart_if_unrecorded(
    run_job: Callable[[], Awaitable[Any]], _context: object, worker: Worker
) -> Any:
    """If the queue can't be told how a job ended, that stays this worker's until it signs off."""

    def check(task: asyncio.Task[Any]) -> None:
        if not task.cancelled() and task.exception():
            worker.stop()  # type: ignore[no-untyped-call]

    task = asyncio.current_task()
    assert task is not None
    task.add_done_callback(check)
    return await run_job()


async def _work_while_connected(
    collections: Collections, settings: Settings, stop: threading.Event
) -> None:
    with collections.root.read():
        pass  # In an outage this fails at once, while the pool would try ever more rarely.
    options = queue_pool_options(settings.database_url or "")
    connector = procrastinate.PsycopgConnector(**options, min_size=1, max_size=4, timeout=5)
    queue = procrastinate.App(connector=connector)

    @queue.task(name=jobs.TASK, retry=_Backoff())
    def run(job_id: str, place: str = "") -> None:
        with collections.root.read() as reader:
            record = at_place(reader, place)
        if record is None:  # The job has gone with its collection.
            return
        with suppress(NoSuchCollectionError), (reloader := collections.reloader_of(record)).held():
            reloader.refresh()
            reloader.last_request = time.monotonic()
            jobs.run(reloader.current(), reloader.engine, settings, job_id, stop)

    async with queue.open_async():
        rescuer = asyncio.create_task(_rescue_stalled(queue, settings.job_stall_seconds))
        try:
            await queue.run_worker_async(
                install_signal_handlers=False,
                fetch_job_polling_interval=1,
                update_heartbeat_interval=settings.job_stall_seconds / 4,
                stalled_worker_timeout=settings.job_stall_seconds,
                delete_jobs="always",
                worker_middleware=[_restart_if_unrecorded],
            )
        finally:
            rescuer.cancel()


async def work(collections: Collections, settings: Settings) -> None:
    with collections.default.current().write() as writer:
        jobs.create_queue(writer)
    stop, task = threading.Event(), asyncio.current_task()
    assert task is not None

    def finish() -> None:
        stop.set()
        task.cancel()

    loop = asyncio.get_running_loop()  # On Windows it has no `add_signal_handler`.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(finish))
    for library in ("procrastinate", "psycopg"):  # They would log each failed try of an outage.
        logging.getLogger(library).setLevel(logging.CRITICAL)
    log.info("Waiting for jobs.")
    with suppress(asyncio.CancelledError):
        while not stop.is_set():
            try:
                await _work_while_connected(collections, settings, stop)
            except Exception as error:  # The queue's and the driver's errors share no base.
                cause = error.__cause__ or error
                if isinstance(cause, ForeignKeyViolation):  # Another worker has struck it off.
                    log.info("This worker was taken for dead, so it signs on again.")
                elif not (isinstance(error, OutageError) or is_outage(cause)):
                    log.warning("The queue can't be used: %s", str(cause).partition("\n")[0])
            await asyncio.sleep(1)
