"""Turns errors into HTTP status codes and problem documents."""

import logging
from contextvars import ContextVar
from http import HTTPStatus

from pydantic import BaseModel, Field

from crosslens.validation import printable
from crosslens_errors import (
    BusyError,
    ConflictError,
    EncodingError,
    ForbiddenError,
    InputError,
    NotFoundError,
    OutageError,
    PreconditionError,
    StorageFullError,
    TooLargeError,
    UnauthorisedError,
    UnavailableError,
)

log = logging.getLogger(__name__)

# The server's own faults name its paths and hosts. A request whose caller may not learn of those
# sets this to its id, under which they are logged instead.
faults_logged_as: ContextVar[str | None] = ContextVar("faults_logged_as", default=None)

_STATUS: dict[type[Exception], int] = {
    UnauthorisedError: 401,
    ForbiddenError: 403,
    NotFoundError: 404,
    ConflictError: 409,
    PreconditionError: 412,
    TooLargeError: 413,
    InputError: 422,
    BusyError: 429,
    EncodingError: 500,
    UnavailableError: 503,
    StorageFullError: 507,
}


class Problem(BaseModel):
    """An error is reported as an RFC 9457 problem document."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="The cause and the remedy.")


def problem(status: int, detail: str) -> Problem:
    # The detail may quote a long input. It is cut in the middle, since the remedy is at its end.
    shown = detail if len(detail) <= 1000 else f"{detail[:500]}…{detail[-499:]}"
    return Problem(title=HTTPStatus(status).phrase, status=status, detail=printable(shown))


def problem_of(error: Exception) -> Problem:
    status = next(_STATUS[base] for base in type(error).__mro__ if base in _STATUS)
    if status >= 500 and (request_id := faults_logged_as.get()):
        if isinstance(error, OutageError):
            return problem(status, "The server can't reach its storage just now. Its log says why.")
        log.warning("[%s] %r", request_id, str(error))
        return problem(
            status, f"The server can't do this just now. Its log has the cause under {request_id}."
        )
    return problem(status, str(error))


def describe_invalid(errors: list[tuple[tuple[int | str, ...], str]]) -> str:
    """Write a sentence for each location and message that pydantic reports, up to ten."""
    return " ".join(
        f"{'.'.join(map(str, path)) or 'input'}: {message}." for path, message in errors[:10]
    )
