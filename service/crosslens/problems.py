"""The one table from an error to its status code, and the document that reports it."""

from http import HTTPStatus

from pydantic import BaseModel, Field

from crosslens.validation import printable
from crosslens_errors import (
    BusyError,
    ConflictError,
    InputError,
    NotFoundError,
    PreconditionError,
    StorageFullError,
    TooLargeError,
    UnavailableError,
)

_STATUS: dict[type[Exception], int] = {
    NotFoundError: 404,
    ConflictError: 409,
    PreconditionError: 412,
    TooLargeError: 413,
    InputError: 422,
    BusyError: 429,
    UnavailableError: 503,
    StorageFullError: 507,
}


class Problem(BaseModel):
    """An RFC 9457 problem document."""

    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="The cause and the remedy.")


def problem(status: int, detail: str) -> Problem:
    # It may quote what was sent. The remedy is at its end.
    shown = detail if len(detail) <= 1000 else f"{detail[:500]}…{detail[-499:]}"
    return Problem(title=HTTPStatus(status).phrase, status=status, detail=printable(shown))


def problem_of(error: Exception) -> Problem:
    return problem(
        next(_STATUS[kind] for kind in type(error).__mro__ if kind in _STATUS), str(error)
    )


def describe_invalid(errors: list[tuple[tuple[int | str, ...], str]]) -> str:
    """One sentence for each of pydantic's places and messages."""
    return " ".join(
        f"{'.'.join(map(str, place)) or 'input'}: {message}." for place, message in errors[:10]
    )
