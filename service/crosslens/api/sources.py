"""Routes for the indexed folders. None adds one, since no request may name a path."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from crosslens.api.context import TheCollection, TheWatch
from crosslens.api.schemas import CURSOR_PATTERN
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
    next_cursor: str | None = Field(description="Null on the last page.")


@router.get("")
def list_sources(collection: TheCollection, watch: TheWatch) -> SourceList:
    """The indexed folders, with their state and counts."""
    with collection.read() as reader:
        found = {own.pk: describe(reader, own) for own in stored_sources(reader)}
    for pk, own in found.items():
        report = watch.report_of(pk) if watch else None
        own.indexing = report and report.shortened()
    return SourceList(items=list(found.values()))


@router.get("/{name}/failures", responses=errors(404))
def list_failures(
    name: str,
    collection: TheCollection,
    watch: TheWatch,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    cursor: Annotated[
        str | None, Query(pattern=CURSOR_PATTERN, description="The last `next_cursor`.")
    ] = None,
    skipped: Annotated[
        bool, Query(description="List the files and folders that it left out instead.")
    ] = False,
) -> FailurePage:
    """Every file, folder and sidecar that this server's latest scan couldn't read."""
    with collection.read() as reader:
        pk = require(reader, name).pk
    report = (watch and watch.report_of(pk)) or ScanReport()
    every = report.skipped_files if skipped else report.failures + report.bad_sidecars
    start = int(cursor or 0)
    following = str(start + limit) if start + limit < len(every) else None
    return FailurePage(items=every[start : start + limit], next_cursor=following)


@router.delete("/{name:path}", status_code=204, responses=errors(404, 507))
def forget_source(name: str, collection: TheCollection) -> None:
    """Stop indexing a folder. Its photos become missing, and its files aren't touched."""
    forget(collection, name)
