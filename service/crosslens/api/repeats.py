"""Refuses a request that gives one value twice, of which FastAPI would silently take the last."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any, get_args, get_origin
from urllib.parse import unquote_to_bytes

from fastapi import Request, params
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.datastructures import ImmutableMultiDict

from crosslens.validation import without_repeats
from crosslens_errors import InputError

_CHECKED_IN_PLACE_BYTES = 10_000  # To hand a smaller body to a thread takes longer than its check.


async def refuse_repeats(request: Request) -> None:
    """Every route depends on this. A field that is declared as a list may be repeated."""
    route: APIRoute = request.scope["route"]
    try:
        unquote_to_bytes(request.scope["query_string"]).decode()
    except UnicodeError:
        raise InputError("The URL's parameters aren't UTF-8. Encode them as that.") from None
    _check(request.query_params, route.dependant.query_params, "query parameter")
    if route.body_field and isinstance(route.body_field.field_info, params.Form):
        _check(await request.form(), route.dependant.body_params, "field")
    elif route.body_field:
        if len(body := await request.body()) <= _CHECKED_IN_PLACE_BYTES:
            _check_json(body)
        else:
            await run_in_threadpool(_check_json, body)


def _check(values: ImmutableMultiDict[str, Any], declared: list[Any], kind: str) -> None:
    for name, count in Counter(name for name, _ in values.multi_items()).items():
        if count > 1 and name not in _list_names(declared):
            raise InputError(
                f"The {kind} {name[:80]!r} is given {count:,} times, and this route takes one. "
                "Send a request for each."
            )


def _list_names(declared: list[Any]) -> Iterator[str]:
    for parameter in declared:
        annotation, fields = (
            parameter.field_info.annotation,
            {parameter.alias: parameter.field_info},
        )
        if isinstance(annotation, type) and issubclass(annotation, BaseModel):
            fields = annotation.model_fields
        for name, field in fields.items():
            options: tuple[Any, ...] = field.annotation, *get_args(field.annotation)
            if any(get_origin(option) is list for option in options):
                yield name


def _check_json(body: bytes) -> None:
    try:
        json.loads(body, object_pairs_hook=lambda pairs: len(without_repeats(pairs)))
    except InputError:
        raise
    except (ValueError, RecursionError):
        pass  # FastAPI reports a body that isn't JSON.
