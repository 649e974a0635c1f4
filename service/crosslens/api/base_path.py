"""Serves under a path, for a proxy that may strip it or pass it on."""

from starlette.datastructures import MutableHeaders
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class BasePath:
    """It stands before the gate. ASGI's `root_path` would hide from that which paths need a key."""

    def __init__(self, app: ASGIApp, base: str) -> None:
        self._app, self._base = app, base

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        if scope["path"] == self._base:  # The page's addresses are relative, and need the slash.
            query = scope["query_string"].decode("latin-1")
            return await RedirectResponse(f"{self._base}/{query and '?'}{query}")(
                scope, receive, send
            )
        if scope["path"].startswith(f"{self._base}/"):
            scope = {**scope, "path": scope["path"].removeprefix(self._base)}

        async def send_rebased(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if headers.get("location", "").startswith("/"):
                    headers["location"] = self._base + headers["location"]
            await send(message)

        await self._app(scope, receive, send_rebased)
