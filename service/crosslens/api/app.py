"""Puts the routes together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import anyio.to_thread
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from crosslens import __version__
from crosslens.api import (
    by_filter,
    duplicates,
    embed,
    export,
    files,
    images,
    manifests,
    searches,
    sources,
    system,
    texts,
)
from crosslens.api.access import needs_key
from crosslens.api.base_path import BasePath
from crosslens.api.context import Context
from crosslens.api.gate import Gate, problem_response
from crosslens.api.page import add_page
from crosslens.api.schemas import CURSOR_PATTERN, FAMILY_PATTERN
from crosslens.maintenance.background import Background, Task, repeatedly
from crosslens.problems import describe_invalid, problem, problem_of
from crosslens.validation import ID_PATTERN, ID_RULE
from crosslens_errors import CrosslensError

_THREADS_FOR_READS = 16


def _cause(error: dict[str, Any]) -> str:
    """Pydantic would quote the regular expression."""
    in_words = {
        ID_PATTERN: f"This id isn't URL-safe. {ID_RULE}",
        **dict.fromkeys(
            (CURSOR_PATTERN, FAMILY_PATTERN), "Give the `next_cursor` of the page before"
        ),
    }
    return in_words.get(error.get("ctx", {}).get("pattern"), error["msg"])


async def _report(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        found = [(tuple(e["loc"][1:] or e["loc"]), _cause(e)) for e in error.errors()]
        sent_as = request.headers.get("content-type", "")
        wrong_type = isinstance(error.body, bytes) and "json" not in sent_as
        hint = " Send JSON, with 'Content-Type: application/json'." if wrong_type else ""
        return problem_response(problem(422, describe_invalid(found) + hint))
    if isinstance(error, HTTPException):
        hint = ". /openapi.json lists the routes." if error.status_code in (404, 405) else ""
        return problem_response(
            problem(error.status_code, error.detail + hint), dict(error.headers or {})
        )
    return problem_response(problem_of(error))


def _schema(app: FastAPI) -> dict[str, Any]:
    """FastAPI's schema, with what it can't know: the key, and the media type of problems."""
    schema = FastAPI.openapi(app)
    schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for path, operations in schema["paths"].items():
        for operation in operations.values():
            if needs_key(path):
                operation["security"] = [{"key": []}, {}]
            for status, response in operation["responses"].items():
                if int(status) >= 400:
                    reference = {"$ref": "#/components/schemas/Problem"}
                    response["content"] = {"application/problem+json": {"schema": reference}}
    return schema


def create_routes(**options: Any) -> FastAPI:
    """The API with no data behind it, which is enough for its schema."""
    app = FastAPI(
        title="Crosslens",
        summary="Search images by text, and texts or images by an image.",
        version=__version__,
        docs_url=None,  # These two pages would load their scripts from a CDN.
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
        exception_handlers=dict.fromkeys(
            [CrosslensError, RequestValidationError, HTTPException], _report
        ),
        **options,
    )
    of_items = images, files, duplicates, texts, manifests, by_filter, export
    for module in (searches, embed, *of_items, sources, system):
        app.include_router(module.router)
    add_page(app)
    app.openapi = partial(_schema, app)  # type: ignore[method-assign]
    return app


def create_command_app(context: Context) -> ASGIApp:
    """For a command to call in its own process. It has no gate, and no work between requests."""
    routes = create_routes()
    return lambda scope, *more: routes({**scope, "state": {"context": context}}, *more)


def _tasks(context: Context) -> list[Task]:
    live, watch = context.live, context.watch
    chores: list[Task] = [lambda _: live.refresh(), lambda _: live.current().maintain_prefilters()]
    chores += [own.work for own in (context.repair, context.reading, context.catching_up) if own]
    return [*map(repeatedly, chores), *([watch.run] if watch else [])]


def create_app(context: Context) -> FastAPI:
    settings, background = context.settings, Background(_tasks(context))

    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[dict[str, Context]]:
        # Requests that wait for the model each hold a thread, and must leave some for the others.
        anyio.to_thread.current_default_thread_limiter().total_tokens = (
            settings.max_waiting + _THREADS_FOR_READS
        )
        background.start()
        try:
            yield {"context": context}
        finally:
            await anyio.to_thread.run_sync(background.stop)

    base = settings.base_path
    app = create_routes(lifespan=lifespan, servers=[{"url": base}] if base else None)
    app.add_middleware(Gate, settings=settings, metrics=context.metrics)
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
