"""The parts of a server, and the dependencies that hand them to routes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from crosslens.collection.collection import Collection
from crosslens.collection.reloader import CollectionReloader
from crosslens.folders.watch import Watch
from crosslens.inference.engine import Engine
from crosslens.maintenance.backfill import BackfillWorker
from crosslens.maintenance.upgrade import UpgradeWorker
from crosslens.metrics import Metrics
from crosslens.settings import Settings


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
