"""What a server is made of, and how a route is handed each piece."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from crosslens.collection.collection import Collection
from crosslens.collection.live import Live
from crosslens.folders.watch import Watch
from crosslens.inference.engine import Engine
from crosslens.maintenance.catching_up import BackgroundCatchingUp
from crosslens.maintenance.picture_reading import BackgroundReading
from crosslens.maintenance.repair import BackgroundRepair
from crosslens.metrics import Metrics
from crosslens.settings import Settings

# The functions are async so that FastAPI calls them in place, and not each on a thread.


@dataclass(frozen=True)
class Context:
    settings: Settings
    metrics: Metrics
    engine: Engine
    live: Live
    watch: Watch | None = None
    repair: BackgroundRepair | None = None
    instance: str | None = None  # Tells this process from any other that may get its port.
    reading: BackgroundReading | None = None
    catching_up: BackgroundCatchingUp | None = None


def context_of(request: Request) -> Context:
    context: Context = request.state.context
    return context


async def _collection(request: Request) -> Collection:
    live = context_of(request).live
    return live.current()


async def _engine(request: Request) -> Engine:
    return context_of(request).engine


async def _settings(request: Request) -> Settings:
    return context_of(request).settings


async def _metrics(request: Request) -> Metrics:
    return context_of(request).metrics


async def _watch(request: Request) -> Watch | None:
    return context_of(request).watch


async def _repair(request: Request) -> BackgroundRepair | None:
    return context_of(request).repair


TheRepair = Annotated[BackgroundRepair | None, Depends(_repair)]
TheCollection = Annotated[Collection, Depends(_collection)]
TheEngine = Annotated[Engine, Depends(_engine)]
TheSettings = Annotated[Settings, Depends(_settings)]
TheMetrics = Annotated[Metrics, Depends(_metrics)]
TheWatch = Annotated[Watch | None, Depends(_watch)]
