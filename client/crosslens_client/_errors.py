"""The errors that a request can raise."""

import httpx


class CrosslensError(Exception):
    """The base class of every error that a request raises."""


class TransportError(CrosslensError):
    """No answer came: the server is unreachable, or took too long."""


class ApiError(CrosslensError):
    """The server refused the request. `detail` names the cause and the remedy."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(status, detail)
        self.status, self.detail = status, detail

    def __str__(self) -> str:
        return f"{self.status}: {self.detail}"


class NotFoundError(ApiError):
    """The item doesn't exist (404)."""


class PreconditionError(ApiError):
    """The item isn't at the version that `if_match` names (412)."""


class BusyError(ApiError):
    """The server was still busy after every retry (429 or 503)."""


def error_of(response: httpx.Response) -> ApiError:
    try:
        detail = str(response.json()["detail"])
    except (ValueError, KeyError, TypeError):  # The answer may be a proxy's error page.
        detail = response.reason_phrase
    kinds = {404: NotFoundError, 412: PreconditionError, 429: BusyError, 503: BusyError}
    return kinds.get(response.status_code, ApiError)(response.status_code, detail)
