"""Routes about the service itself."""

from dataclasses import replace

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from index.schema import KINDS
from service import __version__
from service.api.access import can_write
from service.api.schemas import CacheInfo, Counts, Devices, Health, Info, ModelInfo
from service.api.shared import Open, errors

router = APIRouter(tags=["service"])
_FAILURES_SHOWN = 100


@router.get("/v1/info", responses=errors(401, 403, 503))
def get_info(collection: Open, request: Request) -> Info:
    """The model, what runs where, the counts, and how far the folder is indexed."""
    bundle, cache = collection.bundle, collection.encoder.cache
    report = request.app.state.background.report
    with collection.read() as reader:
        counts = Counts(**{kind: reader.count(kind) for kind in KINDS})
    return Info(
        version=__version__,
        model=ModelInfo(
            name=bundle.name,
            detector=bundle.detector.config.kind,
            scorer=bundle.scorer.config.kind,
            fingerprints=bundle.fingerprints,
            calibrated=bool(bundle.relevance),
        ),
        devices=Devices(
            models=str(bundle.runtime.device),
            reranker=str(bundle.runtime.device),
            prefilter=collection.followers["images"].device,
            index=collection.followers["images"].method,
            precision=bundle.runtime.precision,
        ),
        counts=counts,
        cache=CacheInfo(kind=cache.kind, available=cache.available),
        indexing=report and replace(report, failures=report.failures[:_FAILURES_SHOWN]),
        can_write=can_write(request.headers, collection.settings),
    )


@router.get("/healthz")
async def check_alive() -> Health:
    return Health(status="ok")


@router.get("/readyz", responses=errors(503))
def check_ready(collection: Open) -> Health:
    """Whether the catalogue answers. The port opens only once the model is loaded."""
    with collection.read():
        return Health(status="ok")


@router.get("/metrics", response_class=PlainTextResponse, responses=errors(401, 403, 503))
def get_metrics(collection: Open) -> PlainTextResponse:
    """For Prometheus."""
    with collection.read() as reader:
        for kind in KINDS:
            collection.metrics.items.labels(kind).set(reader.count(kind))
    return PlainTextResponse(
        generate_latest(collection.metrics.registry), media_type=CONTENT_TYPE_LATEST
    )
