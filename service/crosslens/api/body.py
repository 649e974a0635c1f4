"""A request's body on its way in, within its limits of size and time."""

import asyncio
import time

from starlette.exceptions import HTTPException
from starlette.types import Message, Receive

_LEAST_BYTES_A_SECOND = 8 * 1024


class Body:
    """It may pause for `seconds`, and may in all fall that far behind a slow connection's pace."""

    def __init__(self, receive: Receive, limit: int, too_large: str, seconds: float) -> None:
        self._receive, self._limit, self._too_large = receive, limit, too_large
        self._seconds, self._waited, self._received = seconds, 0.0, 0
        self.is_whole = False

    async def next_message(self) -> Message:
        lag, start = self._waited - self._received / _LEAST_BYTES_A_SECOND, time.monotonic()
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
