"""Routes about the service itself."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from crosslens import __version__
from crosslens.api.access import CallerDep, picture_token
from crosslens.api.context import CollectionDep, ContextDep, EngineDep, MetricsDep
from crosslens.api.redaction import scan_report_for, upgrade_report_for
from crosslens.api.schemas import CacheInfo, CallerInfo, Counts, Devices, Health, Info, ModelInfo
from crosslens.api.shared import errors
from crosslens.maintenance.ocr_backfill import scripts_read
from crosslens.server_file import INSTANCE_HEADER
from crosslens_index.catalogue import collections
from crosslens_index.catalogue.filters import count_videos
from crosslens_index.catalogue.schema import KINDS

router = APIRouter(tags=["service"])


@router.get("/v1/info", responses=errors(401, 403, 503))
def get_info(
    collection: CollectionDep, context: ContextDep, caller: CallerDep, request: Request
) -> Info:
    """Get the model, its devices, the counts, and the progress of background work."""
    bundle = collection.bundle
    indexing = context.watch.report if context.watch else None
    backfills = {
        worker.backfill.field: worker.report
        for worker in context.backfills
        if worker.report.total or worker.backfill.field == "ocr"  # Others may never have work.
    }
    cache, available = context.engine.caches.describe()
    prefilter, index = collection.describe_prefilter()
    with collection.read() as reader:
        videos, revision = count_videos(reader), reader.state.sequence
        photos = reader.count("images") - videos
        counts = Counts(images=photos, texts=reader.count("texts"))
    with context.collections.root.read() as reader:
        reachable = len(collections.live(reader, caller.collection_ids))
    return Info(
        version=__version__,
        model=ModelInfo(
            name=bundle.name,
            **bundle.kinds,
            fingerprints=bundle.fingerprints,
            calibrated=bool(bundle.relevance),
        ),
        devices=Devices(
            models=str(bundle.device),
            reranker=str(bundle.device),
            prefilter=prefilter,
            index=index,
            precision=bundle.precisions["images"],
            backend=bundle.backends["images"],
            text_precision=bundle.precisions["texts"],
            text_backend=bundle.backends["texts"],
        ),
        counts=counts,
        videos=videos,
        cache=CacheInfo(kind=cache, available=available),
        indexing=scan_report_for(caller, indexing),
        repair=backfills.get("repair"),
        ocr=backfills.get("ocr"),
        ocr_scripts=scripts_read(context.settings),
        catching_up=backfills.get("catching_up"),
        duplicates=backfills.get("duplicates"),
        upgrade=upgrade_report_for(caller, context.upgrade.report if context.upgrade else None),
        collection=collection.name,
        caller=CallerInfo(
            role=caller.role,
            key_id=caller.key_id,
            collections=reachable,
            has_all_collections=not caller.is_limited,
        ),
        can_write=caller.can_write,
        revision=revision,
        picture_token=picture_token(request, collection),
    )


@router.get("/healthz")
async def check_alive(context: ContextDep, response: Response) -> Health:
    """Check that the process is running."""
    if context.instance:
        response.headers[INSTANCE_HEADER] = context.instance
    return Health(status="ok")


@router.get("/readyz", responses=errors(503))
def check_ready(collection: CollectionDep, engine: EngineDep) -> Health:
    """Check that the model is loaded, and that the catalogue and the GPU answer."""
    engine.check_device()
    with collection.read():
        return Health(status="ok")


@router.get("/metrics", response_class=PlainTextResponse, responses=errors(401, 403, 503))
def get_metrics(collection: CollectionDep, metrics: MetricsDep) -> PlainTextResponse:
    """Get the metrics, in Prometheus's format."""
    with collection.read() as reader:
        counts: dict[str, int] = {kind: reader.count(kind) for kind in KINDS}
    return PlainTextResponse(metrics.report(counts), media_type=CONTENT_TYPE_LATEST)
