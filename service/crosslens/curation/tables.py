"""Writes rows as CSV, JSON Lines or Parquet."""

import csv
import io
import json
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from more_itertools import chunked

from crosslens.ingest.exported_sheets import STARTS_A_FORMULA, escape_key

Row = dict[str, Any]
Types = dict[str, set[type]]

_ROWS_PER_GROUP, _MAX_EXACT_INTEGER = 5000, 2**53


def flatten(row: Row, prefix: str = "") -> Row:
    """Replace nested dicts by dotted names, as in `file.width`."""
    flat: Row = {}
    for name, value in row.items():
        key = prefix + escape_key(name)
        # An empty object in the metadata is a value that a user gave.
        is_nested = isinstance(value, dict) and (value or not prefix.startswith("metadata."))
        flat |= flatten(value, f"{key}.") if is_nested else {key: value}
    return flat


@contextmanager
def _with_columns(rows: Iterable[Row]) -> Iterator[tuple[Types, Iterator[Row]]]:
    """Yield each column's types, and the flat rows.

    The last row may bring a new column, so the rows wait in a temporary file.
    """
    types: Types = defaultdict(set)
    with tempfile.TemporaryFile("w+", encoding="ascii") as spool:
        for row in map(flatten, rows):
            for name, value in row.items():
                is_huge = isinstance(value, int) and abs(value) > _MAX_EXACT_INTEGER
                types[name] |= set() if value is None else {str if is_huge else type(value)}
            print(json.dumps(row), file=spool)
        spool.seek(0)
        yield types or {"id": {str}}, map(json.loads, spool)


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _cell(value: Any) -> str | int | float:
    """Return a CSV cell that a spreadsheet won't run as a formula.

    >>> [_cell(value) for value in ("=1+1", " @a", -5, True, None, ["a"])]
    ["'=1+1", "' @a", -5, 'true', '', '["a"]']
    """
    if value is None or type(value) in (int, float):
        return "" if value is None else value
    return f"'{text}" if STARTS_A_FORMULA.match(text := _as_text(value)) else text


def write_csv(rows: Iterable[Row], file: IO[bytes]) -> None:
    # Without the byte order mark, Excel takes UTF-8 for its own code page.
    text = io.TextIOWrapper(file, "utf-8-sig", newline="")
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    with _with_columns(rows) as (types, flat):
        writer.writerow(map(_cell, types))
        writer.writerows([_cell(row.get(name)) for name in types] for row in flat)
    text.detach()


def write_json_lines(rows: Iterable[Row], file: IO[bytes]) -> None:
    file.writelines(json.dumps(row).encode() + b"\n" for row in rows)


def write_parquet(rows: Iterable[Row], file: IO[bytes]) -> None:
    """Write Parquet. A column of lists or of mixed types holds JSON."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    list_types = {"vector": pa.list_(pa.float32()), "captions": pa.list_(pa.string())}

    def type_of(name: str, seen: set[type]) -> Any:
        if seen and seen <= {int, float}:
            return list_types.get(name, pa.float64() if float in seen else pa.int64())
        return list_types.get(name, pa.bool_() if seen == {bool} else pa.string())

    with _with_columns(rows) as (types, flat):
        schema = pa.schema([(name, type_of(name, seen)) for name, seen in types.items()])
        text_columns = {column.name for column in schema if column.type == pa.string()}
        with ParquetWriter(file, schema) as writer:
            for chunk in chunked(flat, _ROWS_PER_GROUP):
                for row in chunk:
                    for name in text_columns & row.keys():
                        row[name] = None if row[name] is None else _as_text(row[name])
                writer.write_table(pa.Table.from_pylist(chunk, schema))


WRITERS: dict[str, Callable[[Iterable[Row], IO[bytes]], None]] = {
    "csv": write_csv,
    "jsonl": write_json_lines,
    "parquet": write_parquet,
}
