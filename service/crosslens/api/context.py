"""The parts of a server, and the dependencies that hand a route those of its collection."""

import time
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Annotated, Self

import anyio
from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool

from crosslens.collection.collection import Collection
from crosslens.collection.collections import Collections
from crosslens.collection.reloader import CollectionReloader
from crosslens.folders.watch import Watch
from crosslens.inference.engine import Engine
from crosslens.maintenance.backfill import BackfillWorker
from crosslens.maintenance.upgrade import UpgradeWorker
from crosslens.maintenance.upkeep import Upkeep
from crosslens.maintenance.workers import MakeWorkers
from crosslens.metrics import Metrics
from crosslens.settings import Settings
from crosslens_errors import StorageError
from crosslens_index.catalogue.collections import DEFAULT, NoSuchCollectionError

_WAIT_FOR_RELOAD_SECONDS = 5


@dataclass(frozen=True)
class Context:
    settings: Settings
    metrics: Metrics
    collections: Collections
    upkeep: Upkeep
    instance: str | None  # It tells this process from any other that may get its port.
    command_key: str | None  # The server file gives it to commands.
    # These are one collection's. In the server's own context, that is the default one.
    engine: Engine
    reloader: CollectionReloader
    watch: Watch | None
    backfills: Sequence[BackfillWorker]
    upgrade: UpgradeWorker | None

    @classmethod
    def of(
        cls,
        settings: Settings,
        metrics: Metrics,
        collections: Collections,
        make_workers: MakeWorkers | None = None,
        instance: str | None = None,
        command_key: str | None = None,
    ) -> Self:
        upkeep, default = Upkeep(collections, settings, make_workers), collections.default
        server = settings, metrics, collections, upkeep, instance, command_key
        return cls(*server, default.engine, default, **vars(upkeep.workers_of(default)))

    def within(self, reloader: CollectionReloader) -> Self:
        if reloader is self.reloader:
            return self
        workers = vars(self.upkeep.workers_of(reloader))
        return replace(self, engine=reloader.engine, reloader=reloader, **workers)


# The dependencies are async so that FastAPI calls them in place, and not each on a thread.
async def context_of(request: Request) -> Context:
    context: Context = request.state.context
    return context


async def _collection_ids(request: Request) -> frozenset[str] | None:
    """Return the ids of the collections that the request's key has, or None if it has all."""
    return getattr(request.state, "collection_ids", None)


ServerDep = Annotated[Context, Depends(context_of)]
CollectionIdsDep = Annotated[frozenset[str] | None, Depends(_collection_ids)]


async def _context_of_collection(
    request: Request, server: ServerDep, ids: CollectionIdsDep
) -> AsyncIterator[Context]:
    """Keep the request's collection open until its answer has been sent."""
    name, collections = request.query_params.get("collection"), server.collections
    if not request.scope["path"].startswith("/v") or (name in (None, DEFAULT.name) and ids is None):
        yield server
        return
    with ExitStack() as held:

        def open_collection() -> tuple[Context, Collection]:
            reloader = collections.reloader_of(collections.find(name, ids))
            collection = held.enter_context(reloader.use())
            reloader.last_request = time.monotonic()
            return server.within(reloader), collection

        context, collection = await run_in_threadpool(open_collection)
        try:
            yield context
        except StorageError as error:  # Its files or its index may have been erased meanwhile.
            if await run_in_threadpool(collection.is_deleted):
                raise NoSuchCollectionError(collection.name) from error
            raise


ContextDep = Annotated[Context, Depends(_context_of_collection)]


async def _collection(context: ContextDep) -> Collection:
    # Most changes of model take a moment, and a request would rather wait than get a 503.
    if context.reloader.is_reloading:
        with anyio.move_on_after(_WAIT_FOR_RELOAD_SECONDS):
            while context.reloader.is_reloading:
                await anyio.sleep(0.05)
    return context.reloader.current()


async def _engine(context: ContextDep) -> Engine:
    return context.engine


async def _settings(server: ServerDep) -> Settings:
    return server.settings


async def _metrics(server: ServerDep) -> Metrics:
    return server.metrics


CollectionDep = Annotated[Collection, Depends(_collection)]
EngineDep = Annotated[Engine, Depends(_engine)]
SettingsDep = Annotated[Settings, Depends(_settings)]
MetricsDep = Annotated[Metrics, Depends(_metrics)]
