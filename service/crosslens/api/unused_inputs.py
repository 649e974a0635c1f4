"""Refuses a request with a part that its route would ignore, such as a misspelt `bin=true`."""

from collections.abc import Iterator
from typing import Literal

from fastapi import Request
from fastapi.dependencies.models import Dependant
from fastapi.routing import APIRoute
from pydantic import BaseModel

from crosslens_errors import InputError


async def refuse_unused(request: Request) -> None:
    """Every route depends on this. A client may send its `collection` with every request."""
    route: APIRoute = request.scope["route"]
    known = set(_names(route.dependant, "query_params")) if request.query_params else set()
    if unknown := request.query_params.keys() - known - {"collection"}:
        hint = " Other options go into its body." if route.body_field else ""
        raise InputError(
            f"This route takes no {min(unknown)[:80]!r} in its URL, so nothing was done. It takes "
            f"{', '.join(sorted(known - {'collection'})) or 'no parameter'} there.{hint}"
        )
    if request.method == "GET":
        return
    for header in ("If-Match", "If-None-Match"):
        if header in request.headers and header not in _names(route.dependant, "header_params"):
            raise InputError(f"This route can't honour {header}, so nothing was done.")
    # Some clients send an empty object with every request.
    if not route.body_field and (await request.body()).strip() not in (b"", b"{}", b"null"):
        raise InputError(
            "This route takes no body, so nothing was done. Its options go into its URL."
        )


def _names(dependant: Dependant, place: Literal["query_params", "header_params"]) -> Iterator[str]:
    for parameter in getattr(dependant, place):
        annotation = parameter.field_info.annotation
        is_model = isinstance(annotation, type) and issubclass(annotation, BaseModel)
        yield from annotation.model_fields if is_model else [parameter.alias]
    for dependency in dependant.dependencies:
        yield from _names(dependency, place)
