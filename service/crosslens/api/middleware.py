"""The middleware: access, limits on size and load, security headers, logs, and the base path."""

import asyncio
import logging
import re
import threading
import time
import uuid

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crosslens.api.access import READ_ONLY_POSTS, Access, needs_key
from crosslens.api.context import Context
from crosslens.api.other_sites import is_embedded_by_an_allowed_site
from crosslens.inference.model_queue import client_left
from crosslens.inference.turns import Turn, current_turn
from crosslens.keys.tokens import without_secrets
from crosslens.problems import Problem, faults_logged_as, problem
from crosslens.settings import MEGABYTE
from crosslens.validation import MAX_JSON_BYTES

log = logging.getLogger("crosslens.requests")

_FIELDS_BYTES = MEGABYTE  # The fields that come with a file may take this much more.
_MIN_BYTES_PER_SECOND = 8 * 1024
_BUSY = "Too many requests are waiting for the model. Try again shortly."
_SECURITY_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    # The page sets its own. Nothing else that is served, least of all an upload, may run anything.
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'; sandbox",
}
# One address gives each key its own answer, so no cache may pass one on.
_PRIVATE_HEADERS = {"Cache-Control": "private, no-store", "Vary": "Authorization"}
_HEADERS_BY_STATUS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "2"},
}


def problem_response(error: Problem, headers: dict[str, str] | None = None) -> Response:
    headers = {**_HEADERS_BY_STATUS.get(error.status, {}), **(headers or {})}
    return JSONResponse(error.model_dump(), error.status, headers, "application/problem+json")


class _LimitedBody:
    """A body may have `limit` bytes, and may pause or lag behind the minimum rate by `seconds`."""

    def __init__(self, receive: Receive, limit: int, too_large: str, seconds: float) -> None:
        self._receive, self._limit, self._too_large = receive, limit, too_large
        self._seconds, self._waited, self._received = seconds, 0.0, 0
        self.is_whole = False

    async def next_message(self) -> Message:
        lag, start = self._waited - self._received / _MIN_BYTES_PER_SECOND, time.monotonic()
        try:
            async with asyncio.timeout(self._seconds - max(0, lag)):
                message = await self._receive()
        except TimeoutError:
            raise HTTPException(
                408, "The body came too slowly. Send it again, or raise CROSSLENS_BODY_SECONDS."
            ) from None
        self._waited += time.monotonic() - start
        self._received += len(message.get("body", b""))
        if self._received > self._limit:
            raise HTTPException(413, self._too_large)
        self.is_whole = message["type"] == "http.request" and not message.get("more_body")
        return message


class Gate:
    """Every request passes the gate, which refuses it, or limits, logs and counts it."""

    def __init__(self, app: ASGIApp, server: Context) -> None:
        self._app, self._settings, self._metrics = app, server.settings, server.metrics
        self._access = Access(server)
        # A request counts from its body's end to its answer's start, so slow clients don't count.
        self._in_progress: set[_LimitedBody] = set()
        self._metrics.watch_waiting(lambda: len(self._in_progress))

    def _size_limit(self, path: str, headers: Headers) -> tuple[int, str]:
        """Return the most bytes that the body may have, and the message for a larger one."""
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
        request_id = headers.get("x-request-id", "")
        if not re.fullmatch(r"[\w.-]{1,64}", request_id, re.ASCII):
            request_id = uuid.uuid4().hex[:16]
        status, start, request, label = 0, time.perf_counter(), HTTPConnection(scope), ""
        added_headers = {**_SECURITY_HEADERS, "X-Request-Id": request_id}
        if needs_key(path):
            added_headers |= _PRIVATE_HEADERS
        if is_embedded_by_an_allowed_site(request, self._settings):
            added_headers["Cross-Origin-Resource-Policy"] = "cross-origin"

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, response_headers = message["status"], MutableHeaders(scope=message)
                for name, value in added_headers.items():
                    response_headers.setdefault(name, value)
            await send(message)

        try:
            refused, label, may_see_faults = await self._access.check(request)
            if refused:
                await problem_response(refused)(scope, receive, send_with_headers)
            else:
                faults_logged_as.set(None if may_see_faults else request_id)
                await self._admit(scope, receive, send_with_headers, headers)
        except Exception:
            log.exception("[%s] Unexpected error", request_id)
            if not status:
                detail = f"Something went wrong. Look for {request_id} in the server's log."
                await problem_response(problem(500, detail))(scope, receive, send_with_headers)
        route = getattr(scope.get("route"), "path", None)
        self._metrics.count_request(method if route else "", route or "none", status)
        is_routine = method == "GET" and (status < 400 or path == "/readyz")  # Proxies poll it.
        level = logging.DEBUG if is_routine else logging.INFO
        milliseconds = 1000 * (time.perf_counter() - start)
        self._metrics.time_request(method, route or "none", status, milliseconds / 1000)
        line = request_id, method, without_secrets(path), status, milliseconds
        log.log(level, "[%s] %s %r %d %.0f ms%s", *line, label and f" by {label}")

    def _is_full(self) -> bool:
        return len(self._in_progress) >= self._settings.max_waiting

    async def _admit(self, scope: Scope, receive: Receive, send: Send, headers: Headers) -> None:
        limit, too_large = self._size_limit(scope["path"], headers)
        is_preview = scope["method"] == "GET" and scope["path"].endswith("/preview")
        uses_model = scope["method"] in ("POST", "PATCH") or is_preview
        declared_size = headers.get("content-length", "")
        refused = None
        if declared_size.isdecimal() and int(declared_size) > limit:
            refused = problem(413, too_large)
        elif uses_model and self._is_full():
            refused = problem(429, _BUSY)
        if refused:
            return await problem_response(refused)(scope, receive, send)

        left, turn, watchers = threading.Event(), Turn(), list[asyncio.Task[None]]()
        body = _LimitedBody(receive, limit, too_large, self._settings.body_seconds)
        if is_preview:  # It decodes an original, and has no body to wait for.
            self._in_progress.add(body)
        if is_preview or not uses_model:
            turn.begin(is_search=False)

        async def watch_for_disconnect() -> None:
            if (await receive())["type"] == "http.disconnect":
                left.set()

        async def receive_then_admit() -> Message:
            if body.is_whole:
                return await receive()
            message = await body.next_message()
            if body.is_whole and uses_model:
                if self._is_full():
                    raise HTTPException(429, _BUSY)
                self._in_progress.add(body)
                turn.begin(is_search=scope["path"] in READ_ONLY_POSTS)
                # Only a search is dropped. A write that has arrived whole is made.
                if scope["path"] in READ_ONLY_POSTS:
                    watchers.append(asyncio.create_task(watch_for_disconnect()))
            return message

        async def release_then_send(message: Message) -> None:
            self._in_progress.discard(body)
            await send(message)

        left_token, turn_token = client_left.set(left), current_turn.set(turn)
        try:
            await self._app(scope, receive_then_admit, release_then_send)
        finally:
            self._in_progress.discard(body)
            turn.end()
            client_left.reset(left_token)
            current_turn.reset(turn_token)
            for watcher in watchers:
                watcher.cancel()


class BasePath:
    """This serves under a path, for a proxy that may strip the path or pass it on.

    It runs before the gate. With ASGI's `root_path`, the gate couldn't tell which paths need a key.
    """

    def __init__(self, app: ASGIApp, base: str) -> None:
        self._app, self._base = app, base

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        if scope["path"] == self._base:  # The page's addresses are relative, and need the slash.
            query = scope["query_string"].decode("latin-1")
            redirect = RedirectResponse(f"{self._base}/{query and '?'}{query}")
            return await redirect(scope, receive, send)
        if scope["path"].startswith(f"{self._base}/"):
            scope = {**scope, "path": scope["path"].removeprefix(self._base)}

        async def send_rebased(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if headers.get("location", "").startswith("/"):
                    headers["location"] = self._base + headers["location"]
            await send(message)

        await self._app(scope, receive, send_rebased)
