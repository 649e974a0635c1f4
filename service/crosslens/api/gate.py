"""What every request passes: access, size and load limits, safe headers, logs and counts."""

import asyncio
import logging
import re
import threading
import time
import uuid

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crosslens.api.access import READING_POSTS, is_embedded_by_an_allowed_site, refusal
from crosslens.api.body import Body
from crosslens.inference.model_queue import asker_has_left
from crosslens.metrics import Metrics
from crosslens.problems import Problem, problem
from crosslens.settings import MEGABYTE, Settings
from crosslens.validation import MAX_JSON_BYTES

log = logging.getLogger("crosslens.requests")

_FIELDS_BYTES = MEGABYTE  # Room for what comes with a file.
_BUSY = "Too many requests are waiting for the model. Try again shortly."
_SAFE_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    # The page sets its own. Nothing else that is served, least of all an upload, may run anything.
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'; sandbox",
}


def problem_response(found: Problem, headers: dict[str, str] | None = None) -> Response:
    extra = {
        401: {"WWW-Authenticate": "Bearer"},
        408: {"Connection": "close"},
        429: {"Retry-After": "1"},
        503: {"Retry-After": "2"},
    }
    headers = {**extra.get(found.status, {}), **(headers or {})}
    return JSONResponse(found.model_dump(), found.status, headers, "application/problem+json")


class Gate:
    def __init__(self, app: ASGIApp, settings: Settings, metrics: Metrics) -> None:
        self._app, self._settings, self._metrics = app, settings, metrics
        # From the end of a body to the start of its answer, so that no slow client holds a place.
        self._at_work: set[Body] = set()

    def _size_limit(self, path: str, headers: Headers) -> tuple[int, str]:
        settings = self._settings
        if not headers.get("content-type", "").lower().startswith("multipart/"):
            return (
                MAX_JSON_BYTES,
                f"The body is over {MAX_JSON_BYTES:,} bytes. Send files as multipart/form-data.",
            )
        name = "batch" if path == "/v1/batch" else "upload"
        limit = settings.max_batch_bytes if name == "batch" else settings.max_upload_bytes
        remedy = f"Send less, or raise CROSSLENS_MAX_{name.upper()}_BYTES."
        return limit + _FIELDS_BYTES, f"The {name} is over the limit of {limit:,} bytes. {remedy}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers, method, path = Headers(scope=scope), scope["method"], scope["path"]
        given_id = headers.get("x-request-id", "")
        request_id = (
            given_id if re.fullmatch(r"[\w.-]{1,64}", given_id, re.ASCII) else uuid.uuid4().hex[:16]
        )
        status, start = 0, time.perf_counter()
        marks = {**_SAFE_HEADERS, "X-Request-Id": request_id}
        if is_embedded_by_an_allowed_site(HTTPConnection(scope), self._settings):
            marks["Cross-Origin-Resource-Policy"] = "cross-origin"

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, marked = message["status"], MutableHeaders(scope=message)
                for name, value in marks.items():
                    marked.setdefault(name, value)
            await send(message)

        try:
            await self._admit(scope, receive, send_marked, headers)
        except Exception:
            log.exception("[%s] Unexpected error", request_id)
            if not status:
                failure = problem(
                    500, f"Something went wrong. Look for {request_id} in the server's log."
                )
                await problem_response(failure)(scope, receive, send_marked)
        route = getattr(scope.get("route"), "path", None)
        self._metrics.count_request(method if route else "", route or "none", status)
        level = logging.DEBUG if method == "GET" and status < 400 else logging.INFO
        milliseconds = 1000 * (time.perf_counter() - start)
        log.log(level, "[%s] %s %r %d %.0f ms", request_id, method, path, status, milliseconds)

    def _is_full(self) -> bool:
        return len(self._at_work) >= self._settings.max_waiting

    async def _admit(self, scope: Scope, receive: Receive, send: Send, headers: Headers) -> None:
        limit, too_large = self._size_limit(scope["path"], headers)
        is_preview = scope["method"] == "GET" and scope["path"].endswith("/preview")
        uses_model = scope["method"] in ("POST", "PATCH") or is_preview
        declared = headers.get("content-length", "")
        refused = refusal(HTTPConnection(scope), self._settings)
        if not refused and declared.isdecimal() and int(declared) > limit:
            refused = problem(413, too_large)
        if not refused and uses_model and self._is_full():
            refused = problem(429, _BUSY)
        if refused:
            return await problem_response(refused)(scope, receive, send)

        left, watchers = threading.Event(), list[asyncio.Task[None]]()
        body = Body(receive, limit, too_large, self._settings.body_seconds)
        if is_preview:  # It decodes an original, and has no body to wait for.
            self._at_work.add(body)

        async def watch_for_leaving() -> None:
            if (await receive())["type"] == "http.disconnect":
                left.set()

        async def receive_then_admit() -> Message:
            if body.is_whole:
                return await receive()
            message = await body.next_message()
            if body.is_whole and uses_model:
                if self._is_full():
                    raise HTTPException(429, _BUSY)
                self._at_work.add(body)
                # Only a search is dropped. A write that has arrived whole is made.
                if scope["path"] in READING_POSTS:
                    watchers.append(asyncio.create_task(watch_for_leaving()))
            return message

        async def leave_then_send(message: Message) -> None:
            self._at_work.discard(body)
            await send(message)

        token = asker_has_left.set(left)
        try:
            await self._app(scope, receive_then_admit, leave_then_send)
        finally:
            self._at_work.discard(body)
            asker_has_left.reset(token)
            for watcher in watchers:
                watcher.cancel()
