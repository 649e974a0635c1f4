"""Routes for the indexed folders. None adds one, since no request may name a path."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from crosslens.api.access import CallerDep
from crosslens.api.context import CollectionDep, ContextDep
from crosslens.api.redaction import cause_for, failures_for, scan_report_for
from crosslens.api.schemas import CURSOR, CURSOR_PATTERN, NEXT_CURSOR
from crosslens.api.shared import ALWAYS, errors
from crosslens.folders.report import Failure, ScanReport
from crosslens.folders.sources import SourceInfo, describe, forget
from crosslens_index.catalogue.sources import list_sources as stored_sources
from crosslens_index.catalogue.sources import require

router = APIRouter(prefix="/v1/sources", tags=["sources"], responses=errors(*ALWAYS))


class SourceList(BaseModel):
    items: list[SourceInfo]


class FailurePage(BaseModel):
    items: list[Failure]
    next_cursor: str | None = Field(description=NEXT_CURSOR)


@router.get("")
def list_sources(collection: CollectionDep, context: ContextDep, caller: CallerDep) -> SourceList:
    """List the indexed folders, with their state and counts. A limited key gets no `path`."""
    with collection.read() as reader:
        infos = {source.pk: describe(reader, source) for source in stored_sources(reader)}
    for pk, info in infos.items():
        report = context.watch.report_of(pk) if context.watch else None
        warning = context.watch.warning_of(pk) if context.watch else None
        info.indexing = scan_report_for(caller, report)
        info.watch_warning = cause_for(caller, warning)
        info.path = "" if caller.is_limited else info.path
    return SourceList(items=list(infos.values()))


@router.get("/{name}/failures", responses=errors(404))
def list_failures(
    name: str,
    collection: CollectionDep,
    context: ContextDep,
    caller: CallerDep,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    cursor: Annotated[str | None, Query(pattern=CURSOR_PATTERN, description=CURSOR)] = None,
    skipped: Annotated[
        bool, Query(description="List the files and folders that were skipped instead.")
    ] = False,
) -> FailurePage:
    """List the files, folders and sidecars that this server's latest scan couldn't read."""
    with collection.read() as reader:
        pk = require(reader, name).pk
    report = (context.watch and context.watch.report_of(pk)) or ScanReport()
    failures = report.skipped_files if skipped else report.failures + report.bad_sidecars
    start = int(cursor or 0)
    next_cursor = str(start + limit) if start + limit < len(failures) else None
    items = failures_for(caller, failures[start : start + limit])
    return FailurePage(items=items, next_cursor=next_cursor)


@router.delete("/{name:path}", status_code=204, responses=errors(404, 507))
def forget_source(name: str, collection: CollectionDep) -> None:
    """Stop indexing a folder. Its photos become missing, and its files aren't touched."""
    forget(collection, name)
