"""Reads a manifest into operations. It needs no model and no storage."""

import json
import re
import sys
from itertools import islice
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError

from crosslens.ingest.json_records import REMARKS, json_records, without_remarks
from crosslens.problems import describe_invalid
from crosslens.validation import MAX_JSON_BYTES, parse_json
from crosslens_errors import InputError, TooLargeError

Line = tuple[int, str]  # Its number, and its JSON.
# It stops at the first error, since one for each of a million would take a gigabyte.
Texts = Annotated[list[str], Field(fail_fast=True)]

_IS_ONE_DOCUMENT = re.compile(r"\s*+(?:(?:#|//|```).*+\s*+)*+(\[\s*[{\]]|\{[ \t\r]*\n\s*\")")
_USE_LINES = "Save it as JSON Lines, with one operation on each line."
_FIELDS = {
    ("upsert", "image"): {"file", "captions", "metadata"},
    ("upsert", "text"): {"text", "image_id", "metadata"},
    ("patch", "image"): {"captions", "metadata"},
    ("patch", "text"): {"metadata"},
}


class Operation(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    op: Literal["upsert", "patch", "delete"] = "upsert"
    type: Literal["image", "text"] | None = None  # A line with a `text` needn't say.
    id: str | None = None
    file: str | None = None
    captions: Texts | None = None
    text: str | None = None
    image_id: str | None = None
    metadata: dict[str, Any] | None = None
    if_match: str | None = None


def manifest_lines(manifest: str, limit: int = sys.maxsize - 1) -> list[Line]:
    """The lines that aren't blank. An array, or indented JSON, must be whole."""
    manifest = manifest.removeprefix("\ufeff")
    if _IS_ONE_DOCUMENT.match(manifest):
        lines = _of_document(manifest)
    else:
        lines, number, counted, end = [], 1, 0, "\n" if "\n" in manifest else "\r"
        # Not splitlines(), which would also cut at separators that JSON allows inside a string.
        every = re.finditer(rf"\S[^{end}]*", manifest)
        for found in islice((own for own in every if not own[0].startswith(REMARKS)), limit + 1):
            number += manifest.count(end, counted, counted := found.start())
            lines.append((number, found[0]))
    if len(lines) > limit:
        raise TooLargeError(
            f"The manifest has over {limit:,} lines. Split it, or raise CROSSLENS_MAX_BATCH_LINES."
        )
    return lines


def _of_document(manifest: str) -> list[Line]:
    if len(manifest) > MAX_JSON_BYTES:
        raise TooLargeError(f"The manifest is too large to be read as one document. {_USE_LINES}")
    lines = []
    for line, value, fault in json_records(without_remarks(manifest)):
        if fault or not isinstance(value, dict):
            cause = fault or "expected an object."
            raise InputError(f"The manifest, line {line}: {cause} {_USE_LINES}")
        lines.append((line, json.dumps(value)))
    if len(dict(lines)) < len(lines):  # A result is known by its number.
        return list(enumerate((text for _, text in lines), 1))
    return lines


def parse_operation(line: str) -> Operation:
    if len(line) > MAX_JSON_BYTES:
        raise TooLargeError(f"The line is over {MAX_JSON_BYTES:,} characters. {_USE_LINES}")
    fields = parse_json(line.rstrip().removesuffix(","), "line")
    if not isinstance(fields, dict):
        raise InputError('The line must be a JSON object, such as {"file": "shirt.jpg"}.')
    # Before pydantic, which would build an error for each of a million.
    if unknown := [name for name in fields if name not in Operation.model_fields]:
        known = ", ".join(Operation.model_fields)
        raise InputError(f"Unknown field {unknown[0][:80]!r}. Use {known}.")
    try:
        operation = Operation.model_validate(fields)
    except ValidationError as error:
        raise InputError(describe_invalid([(e["loc"], e["msg"]) for e in error.errors()])) from None
    given = {name for name, value in operation if value is not None}
    is_only_null = "text" in fields and given <= {"op", "id"}
    is_of_a_text = is_only_null or operation.type == "text" or "image_id" in given
    if is_of_a_text and operation.op == "upsert" and not given & {"text", "file"}:
        raise InputError("`text` is null or left out. Give a text, or delete it with its `op`.")
    operation.type = operation.type or ("image" if operation.text is None else "text")
    allowed = _FIELDS.get((operation.op, operation.type), set()) | {"op", "type", "id", "if_match"}
    if surplus := given - allowed:
        raise InputError(
            f"To {operation.op} this {operation.type}, leave out {', '.join(sorted(surplus))}."
        )
    return operation
