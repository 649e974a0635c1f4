"""Limits what a connection may cost before it has sent a whole request head. uvicorn doesn't."""

import asyncio
from typing import Any

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from crosslens.api.middleware import problem_response
from crosslens.problems import problem

MAX_HEAD_BYTES = 128 * 1024  # An address alone may take half of this, with a filter in it.
_MAX_PIPELINED = 100


class LimitedProtocol(HttpToolsProtocol):
    """A head must arrive within `seconds` of the connection's start, or of the answer before."""

    def __init__(self, *arguments: Any, seconds: float, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._seconds, self._is_in_head = seconds, False
        self._timer: asyncio.TimerHandle | None = None
        self._room = MAX_HEAD_BYTES  # Trailers and the lines between chunks use this up too.

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._restart_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        if self._timer:
            self._timer.cancel()

    def data_received(self, data: bytes) -> None:
        while data and not self.transport.is_closing():
            piece, data = data[: self._room], data[self._room :]
            self._room -= len(piece)
            super().data_received(piece)
            if not self._room:
                self._refuse(431, f"The headers are over {MAX_HEAD_BYTES:,} bytes. Send fewer.")
            elif len(self.pipeline) > _MAX_PIPELINED:
                self.transport.close()

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._is_in_head = True

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        self._room, self._is_in_head = MAX_HEAD_BYTES, False

    def on_body(self, body: bytes) -> None:
        super().on_body(body)
        self._room = MAX_HEAD_BYTES
        if self._is_idle():  # Many clients read a refusal only once they have sent their body.
            self._restart_timer()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        if not self.transport.is_closing():
            self._restart_timer()

    def _is_idle(self) -> bool:
        return self.cycle is None or self.cycle.response_complete

    def _restart_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self.loop.call_later(self._seconds, self._time_out)

    def _time_out(self) -> None:
        if self._is_idle():
            self._refuse(
                408,
                "The headers came too slowly. Send them again, or raise CROSSLENS_BODY_SECONDS.",
            )

    def _refuse(self, status: int, detail: str) -> None:
        """Close the connection, with an answer if a request is waiting for one."""
        if self._is_in_head and self._is_idle() and not self.transport.is_closing():
            response = problem_response(problem(status, detail), {"Connection": "close"})
            headers = b"".join(b"%b: %b\r\n" % header for header in response.raw_headers)
            self.transport.write(STATUS_LINE[status] + headers + b"\r\n" + response.body)
        self.transport.close()
