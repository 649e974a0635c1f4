"""Helpers that the routes share. Routes are plain functions, so they run off the event loop."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import Depends, Header, HTTPException, Query, Request, Response, params
from fastapi.routing import APIRoute
from starlette.requests import ClientDisconnect

from crosslens.api.context import context_of
from crosslens.api.form_parser import read_forms_strictly
from crosslens.api.schemas import TO_BIN, PageQuery
from crosslens.collection.collection import Collection
from crosslens.ingest.captions import MAX_CAPTIONS
from crosslens.problems import Problem
from crosslens.settings import ANSWER_BYTES, Settings
from crosslens.validation import parse_json
from crosslens_errors import InputError, NotFoundError
from crosslens_index.catalogue import Reader
from crosslens_index.catalogue.answer_sizes import count_fitting
from crosslens_index.catalogue.fields import is_storable
from crosslens_index.catalogue.filters import compile_filter, without_videos
from crosslens_index.catalogue.records import AnItem, ImageItem

read_forms_strictly()


class FormRoute(APIRoute):
    """This route raises Starlette's limit of 1,000 fields, which would apply before ours."""

    def max_fields(self, settings: Settings) -> int:
        return settings.max_match_texts + MAX_CAPTIONS + 100

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        takes_a_form = self.body_field and isinstance(self.body_field.field_info, params.Form)

        async def read_form_first(request: Request) -> Response:
            settings = (await context_of(request)).settings
            if takes_a_form and "json" in request.headers.get("content-type", ""):
                raise InputError(
                    "This route takes multipart/form-data, and not JSON. With curl, give each "
                    "field as -F name=value, and a file as -F file=@photo.jpg."
                )
            try:
                await request.form(max_fields=self.max_fields(settings))
            except InputError:
                raise
            except (ClientDisconnect, ValueError) as error:
                raise HTTPException(400, "The form is cut short, or isn't well formed.") from error
            return await handle(request)

        return read_form_first


class BatchFormRoute(FormRoute):
    """A batch gets few fields, since they are kept in memory and its body may be huge."""

    def max_fields(self, settings: Settings) -> int:
        return 10


async def _item_id(id: str) -> str:
    if not is_storable(id):
        raise NotFoundError("No item has this id.")
    return id


def only_parameters(*names: str) -> Any:
    """Return a dependency for a route that would destroy more if it ignored a query parameter."""

    async def check(request: Request) -> None:
        if unknown := request.query_params.keys() - {*names, "collection"}:
            raise InputError(
                f"This route takes no {min(unknown)[:80]!r} in its URL, so nothing was changed. "
                "/openapi.json lists its parameters and the fields of its body."
            )

    return Depends(check)


ItemId = Annotated[str, Depends(_item_id)]
IfMatch = Annotated[
    str | None, Header(alias="If-Match", description="Write only if this is its ETag.")
]
ToBin = Annotated[bool, Query(alias="bin", description=TO_BIN)]
Paging = Annotated[PageQuery, Query()]

_DESCRIPTIONS = {
    400: "The request can't be parsed.",
    401: "The API key is missing or wrong.",
    403: "The key may only read, or another site's page sent the request.",
    404: "There is no such item, or no file for it.",
    408: "The body came too slowly.",
    409: "The item's state doesn't allow this.",
    412: "`If-Match` names another version.",
    413: "An input is past a limit.",
    422: "An input isn't valid.",
    429: "Too many requests are waiting. See `Retry-After`.",
    503: "The catalogue or the model is unavailable. See `Retry-After`.",
    507: "The disk is full.",
}
# Any route can answer with the first statuses, and a route with a body or a write with more.
ALWAYS = (401, 403, 422, 503)
WITH_BODY = (400, 408, 413, 429)
WRITES = (412, 507)


def errors(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Problem, "description": _DESCRIPTIONS[status]} for status in statuses}


def read_page(
    reader: Reader, item_type: type[AnItem], query: PageQuery, videos: bool = True
) -> tuple[list[AnItem], str | None]:
    """Return a page of items and the next cursor. A page ends early if its items are large."""
    where = compile_filter(parse_json(query.filter or "{}", "filter"), item_type.kind)
    where = where if videos else without_videos(reader, item_type.kind, where) or where
    keys = reader.keys(item_type.kind, where.for_each, int(query.cursor or 0), query.limit + 1)
    page = keys[: query.limit]
    page = page[: max(1, count_fitting(reader, item_type.kind, page, ANSWER_BYTES, True))]
    items = reader.by_pk(item_type, page)
    return [items[pk] for pk in page], str(page[-1]) if len(keys) > len(page) else None


def binary_content(*media_types: str) -> dict[str, Any]:
    binary = {"schema": {"type": "string", "format": "binary"}}
    return {"content": dict.fromkeys([*media_types, "application/octet-stream"], binary)}


def find_image(collection: Collection, image_id: str) -> ImageItem:
    with collection.read() as reader:
        return reader.require(ImageItem, image_id)
