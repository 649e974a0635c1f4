"""Gives a table's cells their types. A column has one type, so that filters on it behave."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

# A zero first, or more digits than a float holds, marks a code.
_NUMBER = r"-?(?:0|[1-9]\d{{0,14}})(?:{}\d{{1,17}})?"
_AMOUNT = re.compile(r"[-$€£¥ ]*\d[\d.,\s]*(E[-+]\d+)?[$€£¥%]?")
_TRUTHS = {"true": True, "false": False}
_OF_A_CODE = re.compile(
    r"(?<![a-z])(id|sku|code|barcode|ean|upc|gtin|isbn|mpn|zip|postcode|phone)(?![a-z])", re.I
)


def _as_number(cell: str) -> int | float:
    return int(cell) if cell.lstrip("-").isdigit() else float(cell.replace(",", "."))


def _reader(name: str, cells: Sequence[str], has_decimal_commas: bool) -> Callable[[str], Any]:
    if all(cell.lower() in _TRUTHS for cell in cells):
        return lambda cell: _TRUTHS[cell.lower()]
    patterns = [_NUMBER.format(point) for point in [r"\."] + [","] * has_decimal_commas]
    is_numeric = any(all(re.fullmatch(own, c, re.ASCII) for c in cells) for own in patterns)
    return _as_number if is_numeric and not _OF_A_CODE.search(name) else str


def spoilt_columns(rows: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    """Typed columns that stayed text though most of their cells hold an amount, with a culprit.

    >>> spoilt_columns([{"a": "1.5", "b": "$2"}, {"a": "n/a", "b": "$3"}, {"a": "2", "b": None}])
    {'a': 'n/a', 'b': '$2'}
    """
    spoilt = {}
    for name in {name: None for row in rows for name in row if not _OF_A_CODE.search(name)}:
        cells = [row[name] for row in rows if isinstance(row.get(name), str)]
        others = [own for own in cells if not re.fullmatch(r"-?\d+([.,]\d+)?", own, re.ASCII)]
        if others and 2 * sum(bool(_AMOUNT.fullmatch(own)) for own in cells) > len(cells):
            spoilt[name] = others[0]
    return spoilt


def typed_rows(
    rows: Sequence[Mapping[str, str]], delimiter: str, as_text: Collection[str] = ()
) -> list[dict[str, Any]]:
    """An empty cell becomes None. Where a spreadsheet writes 12,50, it parts cells by semicolons.

    >>> typed_rows([{"a": "007", "b": "12,5", "c": "TRUE"}, {"a": "8", "b": "3", "c": ""}], ";")
    [{'a': '007', 'b': 12.5, 'c': True}, {'a': '8', 'b': 3, 'c': None}]
    """
    columns: dict[str, list[str]] = {}
    for row in rows:
        for name, cell in row.items():
            columns.setdefault(name, []).extend([cell.strip()] if cell.strip() else [])
    readers = {
        name: str if name in as_text else _reader(name, cells, delimiter == ";")
        for name, cells in columns.items()
    }
    return [
        {name: readers[name](cell.strip()) if cell.strip() else None for name, cell in row.items()}
        for row in rows
    ]
