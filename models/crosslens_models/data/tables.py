"""Reads tab-separated files of labels, which have a header."""

import csv
import io
import re
from pathlib import Path

from crosslens_errors import InputError
from crosslens_models.text_files import read_text


def _unquoted(cell: str) -> str:
    """Remove a spreadsheet's quotes around a whole cell. Other quotes are text, closed or not.

    >>> [_unquoted(cell) for cell in ('"a ""b"" c"', '"stop" sign', '"open')]
    ['a "b" c', '"stop" sign', '"open']
    """
    return cell[1:-1].replace('""', '"') if re.fullmatch(r'"([^"]|"")*"', cell) else cell


def read_table(path: Path, *columns: str) -> list[list[str]]:
    """Return each row's cells in the named columns."""
    rows = csv.reader(
        io.StringIO(read_text(path), newline=None), "excel-tab", quoting=csv.QUOTE_NONE
    )
    header = [_unquoted(name).strip().lower() for name in next(rows, [])]
    if not set(columns) <= set(header):
        raise InputError(f"{path} needs the tab-separated header {', '.join(columns)}.")
    table = []
    for row in rows:
        if any(cell.strip() for cell in row):
            if len(row) < len(header):
                raise InputError(f"{path}, line {rows.line_num}: expected {len(header)} columns.")
            table.append([_unquoted(row[header.index(name)]).strip() for name in columns])
    return table
