"""Finds a table's delimiter and types its cells, column by column, so that filters work."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from more_itertools import first, first_true

from crosslens.ingest.numbers import DecimalMark, Numeral, read_numeral
from crosslens.media.formats import SUFFIXES

DELIMITERS = "\t;,|"
IMAGE_SUFFIX = f"({'|'.join(map(re.escape, SUFFIXES))})"
_BOOLEANS = {"true": True, "false": False}
# Among numbers, these mean that there is no value. Those with a # are a spreadsheet's errors.
PLACEHOLDER = re.compile(
    r"[-\u2013\u2014?./]+|n[./]? ?[acdv]\.?|k\. ?a\.?|nan|nil|null|none|tb[acd]|unknown|\\n"
    r"|#(n/a|nv|div/0!|(value|wert|ref|bezug|num|zahl|null)!|name\?)",
    re.IGNORECASE,
)
# A leading zero, or more digits than a float holds, marks a code and not a number.
_CODE = re.compile(r"-?(0\d+|\d{16,})([.,]\d+)?")
CODE_COLUMN = re.compile(
    r"(?<![a-z])(ids?|skus?|code|barcode|ean|upc|gtin|isbn|mpn|zip|postcode|phone)(?![a-z])", re.I
)
_TWO_NUMBERS = re.compile(r"[1-9]\d*,[1-9]\d*")  # It may be a list, such as the sizes 38,40.
_QUANTITY = re.compile(r"\W{0,2}\d[\d.,\s]*(E[-+]\d+)?\W?")


class TypedTable(NamedTuple):
    rows: dict[int, dict[str, Any]]  # An empty cell is None.
    ambiguities: list[str]  # Each names a column that the rows leave out, and the cause.
    notes: list[str]  # Each names a cell that stays text, though a user may take it for a number.


def likely_delimiters(line: str) -> list[str]:
    """Return the delimiters outside a line's quotes, the most frequent first.

    `csv.Sniffer` won't do: on one line it ignores the counts, and on many, prose misleads it.
    """
    unquoted = re.sub(r'"[^"]*"', "", line)
    return sorted(filter(unquoted.count, DELIMITERS), key=unquoted.count, reverse=True)


def _are_most(some: Collection[str], cells: Counter[str]) -> bool:
    """Count the cells or their distinct values, since "on request" may fill half a column."""
    others = [cell for cell in cells if cell not in some and not PLACEHOLDER.fullmatch(cell)]
    return len(some) > len(others) or sum(cells[c] for c in some) > sum(cells[c] for c in others)


class _Numbers(NamedTuple):
    """A column's numerals, with what they show of its decimal mark."""

    numerals: dict[str, Numeral]
    undecided: list[str]  # The value of these cells depends on the mark.
    marks: set[DecimalMark]  # Some other cell can be read only with each of these.

    def values(self, mark: DecimalMark) -> dict[str, Any]:
        """Leave out the undecided cells that are no numbers with this mark."""
        undecided = set(self.undecided)
        return {
            cell: readings[mark] if mark in readings else first(readings.values())
            for cell, (readings, _) in self.numerals.items()
            if mark in readings or cell not in undecided
        }


def _numbers(cells: Counter[str], delimiter: str) -> _Numbers | None:
    numerals = {cell: numeral for cell in cells if (numeral := read_numeral(cell))}
    currencies = {numeral.currency for numeral in numerals.values()} - {None}
    if not _are_most(numerals, cells) or len(currencies) > 1 or any(map(_CODE.fullmatch, cells)):
        return None
    may_be_lists = delimiter != ";" and not any("." in cell for cell in numerals)
    undecided, marks = [], set[DecimalMark]()
    for cell, (readings, _) in numerals.items():
        if len(set(readings.values())) > 1 or (may_be_lists and _TWO_NUMBERS.fullmatch(cell)):
            undecided.append(cell)
        elif len(readings) == 1:
            marks.update(readings)
    return _Numbers(numerals, undecided, marks)


def _common_mark(columns: Iterable[_Numbers], delimiter: str) -> DecimalMark | None:
    """Semicolons suggest a decimal comma, which a version or a size such as 15.6 can't refute."""
    marks = {mark for column in columns for mark in column.marks}
    return first(marks) if marks == {"comma"} or (marks == {"point"} and delimiter != ";") else None


def typed_rows(
    rows: Mapping[int, Mapping[str, str]],
    delimiter: str,
    as_text: Collection[str] = (),
    decimal: DecimalMark | None = None,
) -> TypedTable:
    """Type the rows, which are given by their lines.

    A column's own cells decide its decimal mark, or else `decimal`, or else the other columns.

    >>> rows = {2: {"a": "007", "b": "12,5", "c": "TRUE"}, 3: {"a": "8", "b": "1.299", "c": "n/a"}}
    >>> typed_rows(rows, ";").rows
    {2: {'a': '007', 'b': 12.5, 'c': True}, 3: {'a': '8', 'b': 1299, 'c': None}}
    """
    columns: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows.values():
        for name, cell in row.items():
            if cell.strip() and name not in as_text:
                columns[name][cell.strip()] += 1
    numeric = {
        name: numbers
        for name, cells in columns.items()
        if not CODE_COLUMN.search(name) and (numbers := _numbers(cells, delimiter))
    }
    decimal = decimal or _common_mark(numeric.values(), delimiter)

    def place(name: str, cell: str) -> str:
        line = next(line for line, row in rows.items() if row.get(name, "").strip() == cell)
        return f"line {line}: {cell[:80]!r} in the column {name!r}"

    values, ambiguities, notes = dict[str, dict[str, Any]](), {}, []
    for name, cells in columns.items():
        known = {cell: _BOOLEANS[cell.lower()] for cell in cells if cell.lower() in _BOOLEANS}
        if numbers := numeric.get(name):
            mark = first(numbers.marks) if len(numbers.marks) == 1 else decimal
            if numbers.undecided and not mark:
                cell = numbers.undecided[0]
                ambiguities[name] = f"{place(name, cell)} {_either(numbers.numerals[cell])}"
                continue
            known = numbers.values(mark or "point")
        if _are_most(known, cells):
            values[name] = known | dict.fromkeys(filter(PLACEHOLDER.fullmatch, cells))
            if stray := first((cell for cell in cells if cell not in values[name]), None):
                notes.append(f"{place(name, stray)} is stored as text, unlike most of the column.")
        elif not CODE_COLUMN.search(name) and (stray := _unread_quantity(cells)):
            notes.append(f"{place(name, stray)} keeps it from being numbers, so no range matches.")

    def typed(name: str, cell: str) -> Any:
        return values.get(name, {}).get(cell, cell or None)

    typed_by_line = {
        line: {
            name: typed(name, cell.strip()) for name, cell in row.items() if name not in ambiguities
        }
        for line, row in rows.items()
    }
    return TypedTable(typed_by_line, list(ambiguities.values()), notes)


def _either(numeral: Numeral) -> str:
    point, comma = numeral.readings.get("point", "text"), numeral.readings["comma"]
    return (
        f"is ambiguous. Give --decimal point if it is {point}, or --decimal comma if it is {comma}."
    )


def _unread_quantity(cells: Counter[str]) -> str | None:
    """Return a cell such as 15% or $5, if most of a text column is like it."""
    quantities = dict.fromkeys(filter(_QUANTITY.fullmatch, cells))
    if not _are_most(quantities, cells):
        return None
    return first_true(quantities, None, lambda cell: not re.fullmatch(r"-?\d+([.]\d+)?", cell))
