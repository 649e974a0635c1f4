"""Names the columns of an export, and reads such a sheet back into metadata and captions."""

import csv
import io
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

# A text that matches gets an apostrophe. So does one that would seem to have got one already.
STARTS_A_FORMULA = re.compile(r"'*([\t\r\n]|\s*[=+@\uff1d\uff0b\uff0d\uff20-])")
_HEADERS = (
    ["id", "name", "sha256"],
    ["id", "name", "image", "error"],
    ["id", "name", "score", "relevance"],
)
_DERIVED = re.compile(
    r"id|name|sha256|error|date|date_source|companions|faces|vector|score|relevance|source|path"
    r"|(file|exif|place|about)(\..*)?"
)
_KEY = re.compile(r"\.((?:\\.|[^.])*)", re.DOTALL)


def escape_key(key: str) -> str:
    r"""Escape a key for a column's name, in which a bare dot leads into a nested object.

    >>> print(escape_key("a.b"), _keys("metadata." + escape_key("a.b") + ".c"))
    a\.b ['a.b', 'c']
    """
    return re.sub(r"[\\.]", r"\\\g<0>", key)


def _keys(column: str) -> list[str]:
    if not column.startswith("metadata."):  # A user has added this column.
        return [column]
    return [re.sub(r"\\([\\.])", r"\1", key) for key in _KEY.findall(column)]


def is_export(header: Sequence[str]) -> bool:
    return any(header[: len(start)] == start for start in _HEADERS)


def is_derived(column: str) -> bool:
    """Whether the column holds what Crosslens found out itself, and so isn't read."""
    return bool(_DERIVED.fullmatch(column))


def cells_as_written(text: str) -> dict[int, list[Any]] | None:
    """Return the cells by line, if quotes still tell texts from numbers. Excel drops them."""
    marked, plain = (
        csv.reader(io.StringIO(text, newline=""), quoting=quoting)
        for quoting in (csv.QUOTE_NONNUMERIC, csv.QUOTE_MINIMAL)
    )
    rows, line = {}, 1
    with suppress(ValueError, csv.Error):
        for kinds, cells in zip(marked, plain, strict=True):
            rows[line] = [
                cell if isinstance(kind, str) else json.loads(cell)
                for kind, cell in zip(kinds, cells, strict=True)
            ]
            line = plain.line_num + 1
        # Another program that quotes every cell says nothing of their types.
        if not all(isinstance(cell, str) for row in rows.values() for cell in row):
            return rows
    return None


def unguarded(text: str) -> str:
    return text.removeprefix("'") if STARTS_A_FORMULA.match(text) else text


def _value(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    if cell in ("true", "false", "{}") or cell.startswith("["):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
    return unguarded(cell) or None


def captions_in(cell: str) -> list[str]:
    if isinstance(value := _value(cell), list) and all(isinstance(text, str) for text in value):
        return value
    return [unguarded(cell)] if cell else []


def nested(cells: Mapping[str, Any]) -> dict[str, Any]:
    """Return a row's metadata. Another item's keys leave empty cells, which give way to values.

    >>> nested({"metadata.a": None, "metadata.a.b": "[1]", "metadata.a.b.c": None})
    {'a': {'b': [1]}}
    """
    metadata: dict[str, Any] = {}
    for column, cell in sorted(cells.items(), key=lambda pair: len(_keys(pair[0]))):
        (*parents, key), value, holder = _keys(column), _value(cell), metadata
        for parent in parents:
            if not isinstance(holder.get(parent), dict):
                if value is None and holder.get(parent) is not None:
                    break
                holder[parent] = _Columns()
            holder = holder[parent]
        else:
            holder[key] = value
    return metadata


class _Columns(dict[str, Any]):
    """An object that only the names of columns speak of, unlike one that a cell holds."""


def changes_to(old: Any, metadata: Mapping[str, Any]) -> dict[str, Any]:
    """Return a merge patch without the cells that an export of `old` would have too."""
    patch, old = {}, old if isinstance(old, dict) else {}
    for key, value in metadata.items():
        if isinstance(value, _Columns):
            if changes := changes_to(old.get(key), value):
                patch[key] = changes
        elif _as_cell(value) != _as_cell(old.get(key)):
            patch[key] = value
    return patch


def _as_cell(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)
