"""The parts of a server, and the dependencies that hand them to routes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import anyio
from fastapi import Depends, Request

from crosslens.collection.collection import Collection
from crosslens.collection.reloader import CollectionReloader
from crosslens.folders.watch import Watch
from crosslens.inference.engine import Engine
from crosslens.maintenance.backfill import BackfillWorker
from crosslens.maintenance.upgrade import UpgradeWorker
from crosslens.metrics import Metrics
from crosslens.settings import Settings

_WAIT_FOR_RELOAD_SECONDS = 5


@dataclass(frozen=True)
class Context:
    settings: Settings
    metrics: Metrics
    engine: Engine
    reloader: CollectionReloader
    watch: Watch | None = None
    backfills: Sequence[BackfillWorker] = ()
    instance: str | None = None  # It tells this process from any other that may get its port.
    upgrade: UpgradeWorker | None = None


# The dependencies are async so that FastAPI calls them in place, and not each on a thread.
async def context_of(request: Request) -> Context:
    context: Context = request.state.context
    return context


ContextDep = Annotated[Context, Depends(context_of)]


async def _collection(context: ContextDep) -> Collection:
    # Most changes of model take a moment, and a request would rather wait than get a 503.
    if context.reloader.is_reloading:
        with anyio.move_on_after(_WAIT_FOR_RELOAD_SECONDS):
            while context.reloader.is_reloading:
                await anyio.sleep(0.05)
    return context.reloader.current()


async def _engine(context: ContextDep) -> Engine:
    return context.engine


async def _settings(context: ContextDep) -> Settings:
    return context.settings


async def _metrics(context: ContextDep) -> Metrics:
    return context.metrics


CollectionDep = Annotated[Collection, Depends(_collection)]
EngineDep = Annotated[Engine, Depends(_engine)]
SettingsDep = Annotated[Settings, Depends(_settings)]
MetricsDep = Annotated[Metrics, Depends(_metrics)]
