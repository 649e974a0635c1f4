"""The route that lists the fields in use."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from crosslens.api.context import CollectionDep
from crosslens.api.schemas import CURSOR, NEXT_CURSOR
from crosslens.api.shared import ALWAYS, errors
from crosslens_errors import InputError
from crosslens_index.catalogue import Reader
from crosslens_index.catalogue.field_usage import SAMPLE_SIZE, stored_names, usage
from crosslens_index.catalogue.fields import MAX_ORDERED_LENGTH, is_storable
from crosslens_index.catalogue.schema import Kind

router = APIRouter(prefix="/v1", tags=["search"], responses=errors(*ALWAYS))


class FieldInfo(BaseModel):
    name: str = Field(description="The name that filters, sorting and facets take.")
    types: list[str] = Field(
        description="Any of `string`, `number`, `boolean`, `null` and `container`, which is a list "
        "or an object. The elements of a list add their own types."
    )
    count: int = Field(description="The number of items that have the field.")
    estimated: bool = Field(
        description=f"If true, `count` comes from a sample of {SAMPLE_SIZE:,} items."
    )


class FieldPage(BaseModel):
    images: list[FieldInfo] = Field(description="Videos count as images here.")
    texts: list[FieldInfo] = Field(description="A caption can also be filtered by its image's.")
    next_cursor: str | None = Field(description=NEXT_CURSOR)


def _describe(reader: Reader, kind: Kind, names: list[str]) -> list[FieldInfo]:
    return [
        FieldInfo(
            name=name if len(name) <= MAX_ORDERED_LENGTH else name[:MAX_ORDERED_LENGTH] + "…",
            types=list(types),
            count=count,
            estimated=is_estimate,
        )
        for name, types, count, is_estimate in usage(reader, kind, names)
    ]


@router.get("/fields")
def list_fields(
    collection: CollectionDep,
    limit: Annotated[int, Query(ge=1, le=1000, description="The most names on a page.")] = 200,
    cursor: Annotated[str | None, Query(description=CURSOR)] = None,
) -> FieldPage:
    """List the fields that the items have, with their types and counts, in order of name."""
    if not is_storable(cursor or ""):
        raise InputError("cursor: Give the `next_cursor` of the page before.")
    with collection.read() as reader:
        names = stored_names(reader, cursor or "", limit + 1)
        page = names[:limit]
        return FieldPage(
            images=_describe(reader, "images", page),
            texts=_describe(reader, "texts", page),
            next_cursor=page[-1] if len(names) > limit else None,
        )
