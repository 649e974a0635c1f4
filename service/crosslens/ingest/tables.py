"""Finds a table's delimiter and types its cells. A column has one type, so that filters work."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from crosslens.media.formats import SUFFIXES

DELIMITERS = "\t;,|"
IMAGE_SUFFIX = f"({'|'.join(map(re.escape, SUFFIXES))})"
# A leading zero, or more digits than a float holds, marks a code and not a number.
_NUMBER = r"-?(?:0|[1-9]\d{{0,14}})(?:{}\d{{1,17}})?"
_DECIMAL = re.compile(r"-?\d+([.,]\d+)?", re.ASCII)
_AMOUNT = re.compile(r"[-$€£¥ ]*\d[\d.,\s]*(E[-+]\d+)?[$€£¥%]?")
_BOOLEANS = {"true": True, "false": False}
_CODE_COLUMN = re.compile(
    r"(?<![a-z])(id|sku|code|barcode|ean|upc|gtin|isbn|mpn|zip|postcode|phone)(?![a-z])", re.I
)


def likely_delimiters(line: str) -> list[str]:
    """Return the delimiters outside a line's quotes, the most frequent first.

    `csv.Sniffer` won't do: on one line it ignores the counts, and on many, prose misleads it.
    """
    unquoted = re.sub(r'"[^"]*"', "", line)
    return sorted(filter(unquoted.count, DELIMITERS), key=unquoted.count, reverse=True)


def _as_number(cell: str) -> int | float:
    return int(cell) if cell.lstrip("-").isdigit() else float(cell.replace(",", "."))


def _converter(name: str, cells: Sequence[str], has_decimal_commas: bool) -> Callable[[str], Any]:
    if all(cell.lower() in _BOOLEANS for cell in cells):
        return lambda cell: _BOOLEANS[cell.lower()]
    patterns = [_NUMBER.format(point) for point in [r"\."] + [","] * has_decimal_commas]
    is_numeric = any(all(re.fullmatch(p, cell, re.ASCII) for cell in cells) for p in patterns)
    return _as_number if is_numeric and not _CODE_COLUMN.search(name) else str


def near_numeric_columns(rows: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    """Return the text columns that mostly hold amounts, each with a cell that isn't a number.

    >>> rows = [{"a": "1.5", "b": "$2"}, {"a": "n/a", "b": "$3"}, {"a": "2", "b": None}]
    >>> near_numeric_columns(rows)
    {'a': 'n/a', 'b': '$2'}
    """
    culprits = {}
    for name in {name: None for row in rows for name in row if not _CODE_COLUMN.search(name)}:
        cells = [row[name] for row in rows if isinstance(row.get(name), str)]
        others = [cell for cell in cells if not _DECIMAL.fullmatch(cell)]
        if others and 2 * sum(bool(_AMOUNT.fullmatch(cell)) for cell in cells) > len(cells):
            culprits[name] = others[0]
    return culprits


def typed_rows(
    rows: Sequence[Mapping[str, str]], delimiter: str, as_text: Collection[str] = ()
) -> list[dict[str, Any]]:
    """An empty cell becomes None. Only a table with semicolons may write a number as 12,50.

    >>> typed_rows([{"a": "007", "b": "12,5", "c": "TRUE"}, {"a": "8", "b": "3", "c": ""}], ";")
    [{'a': '007', 'b': 12.5, 'c': True}, {'a': '8', 'b': 3, 'c': None}]
    """
    columns: dict[str, list[str]] = {}
    for row in rows:
        for name, cell in row.items():
            columns.setdefault(name, []).extend([cell.strip()] if cell.strip() else [])
    converters = {
        name: str if name in as_text else _converter(name, cells, delimiter == ";")
        for name, cells in columns.items()
    }
    return [
        {
            name: converters[name](cell.strip()) if cell.strip() else None
            for name, cell in row.items()
        }
        for row in rows
    ]
