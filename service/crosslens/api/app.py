"""Builds the application from the routes, the web page and the middleware."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, partial
from typing import Any

import anyio.to_thread
from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from crosslens import __version__
from crosslens.api import (
    batch,
    bin,
    collections,
    curation,
    embed,
    fields,
    files,
    images,
    keys,
    rerank,
    searches,
    sources,
    suggestions,
    system,
    texts,
)
from crosslens.api.context import Context
from crosslens.api.middleware import BasePath, Gate, problem_response
from crosslens.api.openapi import INTRODUCTION, describe
from crosslens.api.pages import add_pages
from crosslens.api.repeats import refuse_repeats
from crosslens.api.schemas import CURSOR_PATTERN, GROUP_CURSOR_PATTERN
from crosslens.api.unused_inputs import refuse_unused
from crosslens.maintenance.background import in_background
from crosslens.problems import describe_invalid, problem, problem_of
from crosslens.validation import ID_PATTERN, ID_RULE
from crosslens_errors import CrosslensError

_THREADS_FOR_READS = 16
# The reference lists the routes in this order.
_ROUTE_MODULES = (
    *(searches, rerank, embed, fields, suggestions),
    *(images, files, curation, texts, batch, bin, sources),
    *(collections, keys, system),
)


def _cause(error: dict[str, Any]) -> str:
    """Return pydantic's message, or a plain one where it would quote a regular expression."""
    pattern = error.get("ctx", {}).get("pattern")
    if pattern in (CURSOR_PATTERN, GROUP_CURSOR_PATTERN):
        return "Give the `next_cursor` of the page before"
    return f"This id isn't URL-safe. {ID_RULE}" if pattern == ID_PATTERN else error["msg"]


async def _handle_error(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        causes = [(tuple(bad["loc"][1:] or bad["loc"]), _cause(bad)) for bad in error.errors()]
        sent_as = request.headers.get("content-type", "")
        wrong_type = isinstance(error.body, bytes) and "json" not in sent_as
        hint = " Send JSON, with 'Content-Type: application/json'." if wrong_type else ""
        return problem_response(problem(422, describe_invalid(causes) + hint))
    if isinstance(error, HTTPException):
        hint = (
            ". /docs and /openapi.json list the routes." if error.status_code in (404, 405) else ""
        )
        return problem_response(
            problem(error.status_code, error.detail + hint), dict(error.headers or {})
        )
    return problem_response(problem_of(error))


@cache
def _router() -> APIRouter:
    """Join the API's routes. They hold no state and are slow to prepare, so apps share them."""
    router = APIRouter(
        dependencies=[Depends(refuse_unused), Depends(refuse_repeats)],
        generate_unique_id_function=lambda route: route.name,
    )
    for module in _ROUTE_MODULES:
        router.include_router(module.router)
    router.include_router(batch.filter_router)
    return router


def create_routes(**options: Any) -> FastAPI:
    """Return the API with no data behind it, which is enough to generate its schema."""
    app = FastAPI(
        title="Crosslens",
        summary="Search images by text, and texts or images by an image.",
        description=INTRODUCTION,
        version=__version__,
        docs_url=None,  # These two would load their scripts from a CDN, so `add_pages` has /docs.
        redoc_url=None,
        redirect_slashes=False,
        separate_input_output_schemas=False,
        exception_handlers=dict.fromkeys(
            [CrosslensError, RequestValidationError, HTTPException], _handle_error
        ),
        **options,
    )
    app.routes.extend(_router().routes)  # `include_router` would prepare each of them again.
    add_pages(app)
    app.openapi = cache(partial(describe, app))  # type: ignore[method-assign]
    return app


def create_command_app(context: Context) -> ASGIApp:
    """Return the API for a command to call in its process, with no gate or background work."""
    routes = create_routes()
    return lambda scope, *streams: routes({**scope, "state": {"context": context}}, *streams)


def create_app(context: Context) -> FastAPI:
    settings = context.settings

    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[dict[str, Context]]:
        # Requests that wait for the model each hold a thread, and must leave some for the others.
        anyio.to_thread.current_default_thread_limiter().total_tokens = (
            settings.max_waiting + _THREADS_FOR_READS
        )
        with in_background(context.upkeep.tasks()):
            yield {"context": context}

    base = settings.base_path
    app = create_routes(lifespan=lifespan, servers=[{"url": base}] if base else None)
    app.add_middleware(Gate, server=context)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["ETag", "Location", "Retry-After", "X-Request-Id"],
        )
    if base:
        app.add_middleware(BasePath, base=base)
    return app
