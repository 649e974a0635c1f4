"""Adds to FastAPI's OpenAPI schema what it can't know: keys, problems, filters and examples."""

import json
from collections.abc import Iterator
from importlib.resources import files
from typing import Any

from fastapi import FastAPI

from crosslens.api.access import needs_key
from crosslens.api.collections import add_collection_parameter
from crosslens.api.filter_schema import FILTER_REFERENCE, filter_schemas

INTRODUCTION = """\
If the server has keys, send one as `Authorization: Bearer KEY`. On `/docs`, press **Authorize** to
enter it. **Execute** then sends a real request, which changes real data.

Name a collection with `?collection=NAME`. Without that, a request uses `default`, or the only
collection that its key has.

Every error is an `application/problem+json` object, whose `detail` names the cause and the remedy.
The schemas `Filter` and `Condition` say what a `filter` may hold. This reference is also at
`/openapi.json`, from which clients can be generated.
"""
_PROBLEM = {"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}}
_KEY = {
    "type": "http",
    "scheme": "bearer",
    "description": "An API key. A server that has no keys needs none.",
}


def describe(app: FastAPI) -> dict[str, Any]:
    schema = FastAPI.openapi(app)
    add_collection_parameter(schema)
    for field in _filter_fields(schema):
        _give_filter_schema(field)
    schema["components"]["schemas"] |= filter_schemas()
    schema["components"]["securitySchemes"] = {"key": _KEY}
    by_id = {}
    for path, operations in schema["paths"].items():
        for operation in operations.values():
            if needs_key(path):
                operation["security"] = [{"key": []}, {}]
            for status, response in operation["responses"].items():
                if int(status) >= 400:
                    response["content"] = _PROBLEM
            by_id[operation["operationId"]] = operation
    for example in read_examples():
        _add_example(by_id[example["operation"]], example)
    return schema


def _filter_fields(schema: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield the schema of every field and every query parameter that is named `filter`."""
    for model in schema["components"]["schemas"].values():
        if field := model.get("properties", {}).get("filter"):
            yield field
    for operations in schema["paths"].values():
        for operation in operations.values():
            yield from (
                p["schema"] for p in operation.get("parameters", ()) if p["name"] == "filter"
            )


def _give_filter_schema(field: dict[str, Any]) -> None:
    for option in field.get("anyOf", [field]):
        if option.get("type") == "string":  # A form or a URL holds the filter as JSON.
            option.update(contentMediaType="application/json", contentSchema=FILTER_REFERENCE)
        elif option.get("type") == "object":
            del option["type"], option["additionalProperties"]
            option.update(FILTER_REFERENCE)


def read_examples() -> list[dict[str, Any]]:
    """Return the examples, which a test sends to a server in this order."""
    return json.loads(files(__package__).joinpath("examples.json").read_text("utf-8"))


def _add_example(operation: dict[str, Any], example: dict[str, Any]) -> None:
    """The parameters, the request and the answer get the same name, which joins them."""
    places = [
        (parameter, example.get("parameters", {}).get(parameter["name"]))
        for parameter in operation.get("parameters", ())
    ]
    bodies = operation.get("requestBody", {}), operation["responses"][str(example["status"])]
    for body, part in zip(bodies, ("request", "answer"), strict=True):
        places += [(content, example.get(part)) for content in body.get("content", {}).values()]
    for place, value in places:
        if value is not None:
            place.setdefault("examples", {})[example["name"]] = {"value": value}
