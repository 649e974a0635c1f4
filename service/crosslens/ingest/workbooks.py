"""Reads the worksheets of an Excel workbook into the texts that a CSV file would have."""

import re
import warnings
from contextlib import closing
from datetime import date, time
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from crosslens_errors import InputError

Line = tuple[int, list[str]]  # A row's number, and its cells.

_MAX_UNPACKED_BYTES, _MAX_CELLS = 300 * 1024**2, 20_000_000


class Number(str):
    """A cell that is known to be a number, and so has a decimal point."""


class Formula(str):
    """A formula whose result the file lacks, since no spreadsheet program has saved it."""


def _as_text(value: Any, number_format: str) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, date | time):
        return value.isoformat()
    if not isinstance(value, int | float):
        return "" if value is None else str(value)
    if number_format.endswith("%"):
        return f"{100 * value:.15g}%"
    if re.fullmatch("00+", number_format):  # The code 00417 is stored as 417.
        return f"{value:0{len(number_format)}.0f}"
    return Number(value if isinstance(value, int) else f"{value:.15g}")


def read_workbook(path: Path) -> dict[str, list[Line]]:
    """Return the rows of each visible worksheet, leaving out the empty ones."""
    from openpyxl import load_workbook  # It is slow to import.

    try:
        with ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MAX_UNPACKED_BYTES:
                raise InputError(f"{path} is too large a workbook. Save its sheet as CSV.")
        with warnings.catch_warnings(action="ignore"):  # They name what a save would lose.
            sheets = load_workbook(path, data_only=True).worksheets
            with closing(load_workbook(path, read_only=True)) as formulas:
                visible = (sheet for sheet in sheets if sheet.sheet_state == "visible")
                return {sheet.title: _lines(sheet, formulas[sheet.title]) for sheet in visible}
    except InputError:
        raise
    except Exception as error:  # A damaged workbook fails in the zip, XML or cell readers.
        raise InputError(
            f"{path} can't be read as a workbook: {error}. If it has a password, save it without."
        ) from error


def _lines(sheet: Any, with_formulas: Any) -> list[Line]:
    if sheet.max_row * sheet.max_column > _MAX_CELLS:
        raise InputError(
            f"The worksheet {sheet.title!r} has too many cells. Delete its empty rows and columns, "
            "or save it as CSV."
        )
    rows = [[_as_text(c.value, c.number_format) for c in row] for row in sheet.iter_rows()]
    with_formulas.reset_dimensions()  # Some programs record them wrongly.
    for cell in (cell for row in with_formulas.iter_rows() for cell in row):
        result = sheet.cell(cell.row, cell.column) if cell.data_type == "f" else None
        if result and result.value is None and result.data_type == "n":
            rows[cell.row - 1][cell.column - 1] = Formula(cell.value)
    for merged in sheet.merged_cells.ranges:  # A cell that spans rows speaks for each of them.
        for row in rows[merged.min_row : merged.max_row]:
            row[merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
    return [(number, row) for number, row in enumerate(rows, 1) if any(map(str.strip, row))]
