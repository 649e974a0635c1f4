"""The route that completes a query while it is typed."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from crosslens.api.context import CollectionDep
from crosslens.api.shared import ALWAYS, errors
from crosslens.search.suggestions import Suggestion, suggest

router = APIRouter(prefix="/v1", tags=["search"], responses=errors(*ALWAYS))


class Suggestions(BaseModel):
    items: list[Suggestion] = Field(description="Best first.")


@router.get("/suggestions")
def list_suggestions(
    collection: CollectionDep,
    query: Annotated[str, Query(max_length=1000, description="What has been typed so far.")],
    limit: Annotated[int, Query(ge=1, le=100, description="The most suggestions.")] = 8,
) -> Suggestions:
    """List the collection's people, places and tags that complete a query's last words."""
    with collection.read() as reader:
        return Suggestions(items=suggest(query, limit, reader, collection.columns))
