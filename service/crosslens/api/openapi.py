"""Adds to FastAPI's OpenAPI schema what it can't know: keys, problems, filters and examples."""

from collections.abc import Iterator
from typing import Any

from fastapi import FastAPI

from crosslens.api.access import needs_key
from crosslens.api.examples import EXAMPLES, Example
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
    for field in _filter_fields(schema):
        _give_filter_schema(field)
    schema["components"]["schemas"] |= filter_schemas()
    schema["components"]["securitySchemes"] = {"key": _KEY}
    for path, operations in schema["paths"].items():
        for operation in operations.values():
            if needs_key(path):
                operation["security"] = [{"key": []}, {}]
            for status, response in operation["responses"].items():
                if int(status) >= 400:
                    response["content"] = _PROBLEM
            for example in EXAMPLES.get(operation["operationId"], ()):
                _add_example(operation, example)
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


def _add_example(operation: dict[str, Any], example: Example) -> None:
    """A request and its answer get the same name, which pairs them."""
    bodies = [(operation.get("requestBody"), example.request)]
    bodies.append((operation["responses"][str(example.status)], example.answer))
    for body, value in bodies:
        if value is not None:
            (content,) = body["content"].values()
            content.setdefault("examples", {})[example.name] = {"value": value}
