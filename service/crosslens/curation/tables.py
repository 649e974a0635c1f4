"""Writes rows as CSV, JSON Lines or Parquet."""

import csv
import io
import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from more_itertools import chunked

Row = dict[str, Any]
Types = dict[str, set[type]]

_STARTS_A_FORMULA = re.compile(r"[\t\r\n]|\s*[=+@\uff1d\uff0b\uff0d\uff20-]")
_ROWS_A_GROUP, _MOST_EXACT = 5000, 2**53


def _flat(row: Row, prefix: str = "") -> Row:
    flat: Row = {}
    for name, value in row.items():
        flat |= (
            _flat(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
        )
    return flat


@contextmanager
def _with_columns(rows: Iterable[Row]) -> Iterator[tuple[Types, Iterator[Row]]]:
    """The last row may bring a new column, so the rows wait on the disk."""
    types: Types = defaultdict(set)
    with tempfile.TemporaryFile("w+", encoding="ascii") as waiting:
        for row in map(_flat, rows):
            for name, value in row.items():
                is_huge = isinstance(value, int) and abs(value) > _MOST_EXACT
                types[name] |= set() if value is None else {str if is_huge else type(value)}
            print(json.dumps(row), file=waiting)
        waiting.seek(0)
        yield types or {"id": {str}}, map(json.loads, waiting)


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _cell(value: Any) -> str | int | float:
    """
    >>> [_cell(own) for own in ("=1+1", " @a", -5, True, None, ["a"])]
    ["'=1+1", "' @a", -5, 'true', '', '["a"]']
    """
    if value is None or type(value) in (int, float):
        return "" if value is None else value
    return f"'{text}" if _STARTS_A_FORMULA.match(text := _as_text(value)) else text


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
    """A column of lists or of mixed types holds JSON."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    def type_of(name: str, found: set[type]) -> Any:
        own = {"vector": pa.list_(pa.float32()), "captions": pa.list_(pa.string())}
        scalars: list[tuple[set[type], Any]] = [
            ({bool}, pa.bool_()),
            ({int}, pa.int64()),
            ({int, float}, pa.float64()),
        ]
        fitting = (kind for among, kind in scalars if found and found <= among)
        return own.get(name) or next(fitting, pa.string())

    with _with_columns(rows) as (types, flat):
        schema = pa.schema([(name, type_of(name, found)) for name, found in types.items()])
        texts = {own.name for own in schema if own.type == pa.string()}
        with ParquetWriter(file, schema) as writer:
            for some in chunked(flat, _ROWS_A_GROUP):
                for row in some:
                    row |= {n: _as_text(row[n]) for n in texts & row.keys() if row[n] is not None}
                writer.write_table(pa.Table.from_pylist(some, schema))


WRITERS: dict[str, Callable[[Iterable[Row], IO[bytes]], None]] = {
    "csv": write_csv,
    "jsonl": write_json_lines,
    "parquet": write_parquet,
}
