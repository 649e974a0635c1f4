"""Routes that give an image's bytes."""

import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Annotated, Any
from urllib.parse import quote

import anyio
from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import FileResponse
from starlette.types import Message, Receive, Scope, Send

from crosslens.api.context import CollectionDep, EngineDep, SettingsDep
from crosslens.api.shared import ALWAYS, ItemId, binary_content, errors, find_image
from crosslens.collection.originals import (
    CheckedFile,
    identity_of,
    locate_original,
    preview,
    thumbnail,
)
from crosslens.inference.content import stamp_of, view_hash
from crosslens.media.formats import with_suffix_for
from crosslens.media.tiles import tiles_of
from crosslens.search.queries import parse_box
from crosslens.search.schemas import BOX
from crosslens_errors import NotFoundError


def _token(
    token: Annotated[
        str | None, Query(description="The `picture_token` of `/v1/info`, in place of a key.")
    ] = None,
) -> None:
    """Put the token into the schema. The gate has already checked it."""


router = APIRouter(
    prefix="/v1/images", tags=["images"], responses=errors(*ALWAYS), dependencies=[Depends(_token)]
)


def _responses(*media_types: str) -> dict[int | str, dict[str, Any]]:
    return {
        200: binary_content(*media_types),
        304: {"description": "Not modified."},
        **errors(404),
    }


class _CheckedFileResponse(FileResponse):
    """Sends only the file that was checked, and breaks off if that is written meanwhile."""

    chunk_size = 512 * 1024
    _descriptor: int

    def __init__(self, file: CheckedFile, headers: dict[str, str], media_type: str) -> None:
        super().__init__(file.path, 200, headers, media_type, stat_result=file.status)
        self._checked = file.status

    @asynccontextmanager
    async def _open_file(self) -> AsyncIterator[tuple[anyio.AsyncFile[bytes], os.stat_result]]:
        async with super()._open_file() as (file, status):
            if identity_of(status) != identity_of(self._checked):
                raise NotFoundError("The file has just changed. Try again.")
            self._descriptor = file.wrapped.fileno()
            yield file, status

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_if_unchanged(message: Message) -> None:
            if message.get("body"):
                status = await anyio.to_thread.run_sync(os.fstat, self._descriptor)
                if stamp_of(status) != stamp_of(self._checked):
                    raise OSError(f"{self.path} was written while it was being sent.")
            await send(message)

        await super().__call__(scope, receive, send_if_unchanged)


def _response(
    request: Request, read: Callable[[], bytes | CheckedFile], tag: str, media_type: str, name: str
) -> Response:
    headers = {"ETag": f'"{tag}"', "Cache-Control": "private, no-cache"}
    if request.headers.get("if-none-match") == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    name = with_suffix_for(name, media_type)
    headers["Content-Disposition"] = f"inline; filename*=utf-8''{quote(name, safe='')}"
    content = read()
    if isinstance(content, CheckedFile):
        return _CheckedFileResponse(content, headers, media_type)
    return Response(content, 200, headers, media_type)


@router.get("/{id}/file", response_class=Response, responses=_responses("image/*", "video/*"))
def get_image_file(image_id: ItemId, collection: CollectionDep, request: Request) -> Response:
    """Get the original, byte for byte. A file of an indexed folder also takes a `Range`.

    A file that has changed since it was indexed is not found.
    """
    item = find_image(collection, image_id)
    read, name = partial(locate_original, collection, item), item.file.get("name", "")
    return _response(request, read, item.sha256, item.file.get("type", ""), name)


@router.get("/{id}/thumbnail", response_class=Response, responses=_responses("image/jpeg"))
def get_image_thumbnail(
    image_id: ItemId, collection: CollectionDep, engine: EngineDep, request: Request
) -> Response:
    """Get an upright JPEG of at most 448 pixels a side. It shows a part of a very long picture."""
    item = find_image(collection, image_id)
    read = partial(thumbnail, collection, engine, collection.bundle, item)
    # The backfill replaces an older long picture's thumbnail with a part, so the ETag must change.
    is_part = item.facts and tiles_of(item.file.get("width", 0), item.file.get("height", 0))
    tag = item.sha256 + "-part" * bool(is_part)
    return _response(request, read, tag, "image/jpeg", f"{item.id}.jpg")


@router.get(
    "/{id}/preview", response_class=Response, responses=_responses("image/jpeg") | errors(429)
)
def get_image_preview(
    image_id: ItemId,
    collection: CollectionDep,
    settings: SettingsDep,
    request: Request,
    size: Annotated[int, Query(ge=64, le=4096, description="The longest side, in pixels.")] = 2048,
    at: Annotated[
        float | None, Query(ge=0, le=1e7, description="The moment in a video, in seconds.")
    ] = None,
    box: Annotated[str | None, Query(description=f"Show only this part: {BOX}")] = None,
) -> Response:
    """Get an upright JPEG in sRGB, which any browser shows. A very long picture exceeds `size`."""
    item, part = find_image(collection, image_id), parse_box(box) if box else None
    read = partial(preview, collection, settings, item, size, at, part)
    tag = view_hash(f"{item.sha256}/{size}/{at}", part or (0, 0, 1, 1))
    return _response(request, read, tag, "image/jpeg", f"{item.id}.jpg")
