"""Reads a manifest into operations. It needs no model and no storage."""

import json
import re
import sys
from itertools import islice
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError

from crosslens.ingest.json_records import COMMENT_PREFIXES, json_records, without_comments
from crosslens.problems import describe_invalid
from crosslens.validation import MAX_JSON_BYTES, parse_json
from crosslens_errors import InputError, TooLargeError

Line = tuple[int, str]  # A line's number comes with its JSON.
# Validation stops at the first error, since a million errors would take a gigabyte.
Texts = Annotated[list[str], Field(fail_fast=True)]

_IS_ONE_DOCUMENT = re.compile(r"\s*+(?:(?:#|//|```).*+\s*+)*+(\[\s*[{\]]|\{[ \t\r]*\n\s*\")")
_USE_LINES = "Save it as JSON Lines, with one operation on each line."
_ALLOWED_FIELDS = {
    ("upsert", "image"): {"file", "captions", "metadata"},
    ("upsert", "text"): {"text", "image_id", "metadata"},
    ("patch", "image"): {"captions", "metadata"},
    ("patch", "text"): {"metadata"},
    ("delete", "image"): {"bin"},
    ("delete", "text"): {"bin"},
}


class Operation(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    op: Literal["upsert", "patch", "delete"] = "upsert"
    type: Literal["image", "text"] | None = None  # A line with a `text` may leave it out.
    id: str | None = None
    file: str | None = None
    captions: Texts | None = None
    text: str | None = None
    image_id: str | None = None
    metadata: dict[str, Any] | None = None
    if_match: str | None = None
    bin: bool | None = None


def manifest_lines(manifest: str, limit: int = sys.maxsize - 1) -> list[Line]:
    """Return the lines that hold operations. An array, or indented JSON, must have no fault."""
    manifest = manifest.removeprefix("\ufeff")
    if _IS_ONE_DOCUMENT.match(manifest):
        lines = _split_document(manifest)
    else:
        lines, number, counted, end = [], 1, 0, "\n" if "\n" in manifest else "\r"
        # splitlines() would also cut at separators that JSON allows inside a string.
        filled = re.finditer(rf"\S[^{end}]*", manifest)
        uncommented = (match for match in filled if not match[0].startswith(COMMENT_PREFIXES))
        for match in islice(uncommented, limit + 1):
            number += manifest.count(end, counted, counted := match.start())
            lines.append((number, match[0]))
    if len(lines) > limit:
        raise TooLargeError(
            f"The manifest has over {limit:,} lines. Split it, or raise CROSSLENS_MAX_BATCH_LINES."
        )
    return lines


def _split_document(manifest: str) -> list[Line]:
    if len(manifest) > MAX_JSON_BYTES:
        raise TooLargeError(f"The manifest is too large to be read as one document. {_USE_LINES}")
    lines = []
    for line, value, fault in json_records(without_comments(manifest)):
        if fault or not isinstance(value, dict):
            cause = fault or "expected an object."
            raise InputError(f"The manifest, line {line}: {cause} {_USE_LINES}")
        lines.append((line, json.dumps(value)))
    if len(dict(lines)) < len(lines):  # Each result needs a number of its own.
        return list(enumerate((text for _, text in lines), 1))
    return lines


def parse_operation(line: str) -> Operation:
    if len(line) > MAX_JSON_BYTES:
        raise TooLargeError(f"The line is over {MAX_JSON_BYTES:,} characters. {_USE_LINES}")
    fields = parse_json(line.rstrip().removesuffix(","), "line")
    if not isinstance(fields, dict):
        raise InputError('The line must be a JSON object, such as {"file": "shirt.jpg"}.')
    # Check this before pydantic does, which would build an error for each of a million fields.
    if unknown := [name for name in fields if name not in Operation.model_fields]:
        known = ", ".join(Operation.model_fields)
        raise InputError(f"Unknown field {unknown[0][:80]!r}. Use {known}.")
    try:
        operation = Operation.model_validate(fields)
    except ValidationError as error:
        raise InputError(describe_invalid([(e["loc"], e["msg"]) for e in error.errors()])) from None
    present = {name for name, value in operation if value is not None}
    has_only_null_text = "text" in fields and present <= {"op", "id"}
    is_text = has_only_null_text or operation.type == "text" or "image_id" in present
    if is_text and operation.op == "upsert" and not present & {"text", "file"}:
        raise InputError("`text` is null or left out. Give a text, or delete it with its `op`.")
    operation.type = operation.type or ("image" if operation.text is None else "text")
    allowed = _ALLOWED_FIELDS.get((operation.op, operation.type), set()) | {
        "op",
        "type",
        "id",
        "if_match",
    }
    if surplus := present - allowed:
        raise InputError(
            f"To {operation.op} this {operation.type}, leave out {', '.join(sorted(surplus))}."
        )
    return operation
