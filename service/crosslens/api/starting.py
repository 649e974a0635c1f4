"""Answers on the port while the model loads. It uses none of the API, which is slow to import."""

import html
import json
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from string import Template
from typing import Any

from crosslens_models import downloads

_CLIENT_SECONDS = 10
_HEADERS = {
    # This tells a proxy that the request had no effect, so that it may go to another replica.
    "X-Crosslens-Starting": "true",
    "Cache-Control": "no-store",
    "Connection": "close",
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}
_PAGE_FILES = {
    "/web/base.css": "text/css",
    "/web/icon.svg": "image/svg+xml",
    "/web/starting/starting.js": "text/javascript",
}


def _read(path: str) -> str:
    return files("crosslens").joinpath(path.lstrip("/")).read_text("utf-8")


class Starting:
    """Nobody is asked for a key yet, so what this tells has no paths and no names of models."""

    def __init__(self) -> None:
        self.obstacle: str | None = None

    def sentence(self) -> str:
        if download := downloads.running():
            return f"Crosslens is starting. It is downloading the model, and has {download}."
        return self.obstacle or "Crosslens is starting. It is loading the model and the index."

    def page(self) -> str:
        bar = "hidden" if self.obstacle else ""
        if download := downloads.running():
            bar = f'value="{download.done}" max="{download.size}"'
        template = Template(_read("web/starting/index.html"))
        return template.substitute(sentence=html.escape(self.sentence()), bar=bar)


class _Handler(BaseHTTPRequestHandler):
    timeout = _CLIENT_SECONDS

    def __init__(self, *arguments: Any, starting: Starting, base_path: str) -> None:
        self._starting, self._base = starting, base_path
        super().__init__(*arguments)

    def version_string(self) -> str:
        return "crosslens"

    def log_message(self, *_: Any) -> None:
        """Log nothing, since a line for each poll would hide the download's progress."""

    def handle(self) -> None:
        with suppress(OSError):
            super().handle()
            # Closing with a body unread would reset the connection, and could lose the answer.
            self.connection.shutdown(socket.SHUT_WR)
            deadline = time.monotonic() + _CLIENT_SECONDS
            while self.connection.recv(2**16) and time.monotonic() < deadline:
                pass

    def _send(self, status: int, media_type: str, text: str, **headers: str) -> None:
        body = text.encode()
        headers |= {"Content-Type": media_type, "Content-Length": str(len(body)), **_HEADERS}
        if status == 503:
            headers["Retry-After"] = "2"
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if path.startswith(f"{self._base}/"):
            path = path.removeprefix(self._base)
        if path == self._base:  # The page's addresses are relative, and need the slash.
            self._send(307, "text/plain", "", Location=self.path.replace(path, f"{path}/", 1))
        elif path == "/healthz":
            self._send(200, "application/json", '{"status":"ok"}')
        elif path in _PAGE_FILES:
            self._send(200, _PAGE_FILES[path], _read(path))
        elif path in ("/", "/docs"):
            self._send(503, "text/html; charset=utf-8", self._starting.page())
        else:
            self.do_POST()

    def do_POST(self) -> None:
        problem = {"type": "about:blank", "title": "Service Unavailable", "status": 503}
        text = json.dumps(problem | {"detail": self._starting.sentence()})
        self._send(503, "application/problem+json", text)

    do_HEAD = do_GET
    do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_POST


@contextmanager
def answering(listener: socket.socket, base_path: str) -> Iterator[Starting]:
    """Serve in a thread. The socket then stays open, so whoever connects next just waits."""
    starting = Starting()
    handler = partial(_Handler, starting=starting, base_path=base_path)
    server = ThreadingHTTPServer(("", 0), handler, bind_and_activate=False)
    server.socket.close()
    server.socket = listener
    threading.Thread(target=server.serve_forever, args=[0.02], name="starting", daemon=True).start()
    try:
        yield starting
    finally:
        server.shutdown()
