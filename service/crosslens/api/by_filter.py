"""Routes that patch or delete by a filter."""

from typing import Any

from fastapi import APIRouter
from pydantic import Field

from crosslens.api.context import TheCollection, TheSettings
from crosslens.api.schemas import FILTER
from crosslens.api.shared import ALWAYS, WITH_BODY, errors
from crosslens.ingest.by_filter import Outcome, delete_matching, patch_matching
from crosslens.validation import Sent

router = APIRouter(prefix="/v1", tags=["batch"], responses=errors(*ALWAYS, *WITH_BODY, 507))


class ByFilter(Sent):
    filter: dict[str, Any] = Field(description=FILTER, examples=[{"metadata.season": 2023}])
    dry_run: bool = Field(False, description="Only say what would change.")


class PatchByFilter(ByFilter):
    metadata: dict[str, Any] = Field(
        description="A JSON merge patch: null removes a key.", examples=[{"sale": True}]
    )


@router.post("/images/patch")
def patch_images(asked: PatchByFilter, collection: TheCollection, settings: TheSettings) -> Outcome:
    """Change the metadata of every image that passes the filter."""
    return patch_matching(
        collection, settings, "images", asked.filter, asked.metadata, asked.dry_run
    )


@router.post("/texts/patch")
def patch_texts(asked: PatchByFilter, collection: TheCollection, settings: TheSettings) -> Outcome:
    """Change the metadata of every text that passes the filter."""
    return patch_matching(
        collection, settings, "texts", asked.filter, asked.metadata, asked.dry_run
    )


@router.post("/images/delete")
def delete_images(asked: ByFilter, collection: TheCollection) -> Outcome:
    """Delete every image that passes the filter, with its captions."""
    return delete_matching(collection, "images", asked.filter, asked.dry_run)


@router.post("/texts/delete")
def delete_texts(asked: ByFilter, collection: TheCollection) -> Outcome:
    """Delete every text that passes the filter."""
    return delete_matching(collection, "texts", asked.filter, asked.dry_run)
