"""Reads a spreadsheet of items: an id, the paths of images, and any other columns."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import filterfalse, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from more_itertools import first, flatten

from crosslens.ingest import exported_sheets
from crosslens.ingest.cut_files import LastCell, ends_in_open_cell
from crosslens.ingest.numbers import DecimalMark
from crosslens.ingest.tables import IMAGE_SUFFIX, TypedTable, likely_delimiters, typed_rows
from crosslens_errors import InputError
from crosslens_models.text_files import read_text

_ID = re.compile(r"((product|item|article) )?id|sku|handle")
_IMAGES = re.compile(r"(image|img|photo|picture|file)s?( ?(path|file|name|src)s?)?( ?\d+)?|paths?")
_CAPTIONS = re.compile(r"captions?( ?\d+)?")
_BETWEEN_PATHS = re.compile(rf"{IMAGE_SUFFIX}\s*[|;,\n]\s*", re.IGNORECASE)
_SEP_LINE = re.compile(r"\Asep=.\r?\n")  # Some programs write this line for Excel.


class Columns(NamedTuple):
    """Names the columns that a user chose. The others are recognised by their usual names."""

    id: str | None = None
    images: Sequence[str] = ()
    captions: Sequence[str] = ()
    as_text: Sequence[str] = ()


class SheetRow(NamedTuple):
    line: int
    id: str
    images: list[str]
    captions: list[str] | None  # It is None if the sheet has no column for them.
    metadata: dict[str, Any]  # An empty cell is None.


class Sheet(NamedTuple):
    rows: list[SheetRow]
    faults: list[tuple[int, str]]  # Each names a line that is left out, and the cause.
    notes: list[str]
    last_cell: LastCell | None  # The file ends inside this cell of its last row.
    id_column: str
    caption_columns: list[str]
    is_export: bool


def _filled_lines(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    file, line = io.StringIO(text, newline=None), 1
    reader = csv.reader(file, delimiter=delimiter, strict=True, skipinitialspace=True)
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line}: {error}. A quote inside a cell is written twice.") from None


def _find_columns(header: list[str], chosen: Sequence[str], usual: re.Pattern[str]) -> list[str]:
    for name in set(chosen) - set(header):
        raise InputError(f"line 1: there is no column {name!r}, only {', '.join(header)}.")
    recognised = [name for name in header if usual.fullmatch(re.sub("[_-]", " ", name.lower()))]
    return list(chosen) or recognised


def _split_paths(cell: str) -> list[str]:
    """Split only after an image's suffix, since a name may hold a comma.

    >>> _split_paths("red, large.jpg | b.PNG,c.webp")
    ['red, large.jpg', 'b.PNG', 'c.webp']
    """
    paths = _BETWEEN_PATHS.sub("\\1\0", cell).split("\0")
    return [path.strip().replace("\\", "/") for path in paths if path.strip()]


def _roles(header: list[str], line: int, columns: Columns) -> tuple[str, list[str], list[str]]:
    """Return the column of the ids, those of the images, and those of the captions."""
    for name in filter(None, header):
        if header.count(name) > 1:
            raise InputError(f"line {line}: two columns are named {name!r}. Rename one.")
    # An export may have no images, and then updates the stored ones.
    is_export = exported_sheets.is_export(header)
    ids = _find_columns(header, [columns.id] if columns.id else [], _ID)
    images = _find_columns(header, columns.images, re.compile("image") if is_export else _IMAGES)
    if lacking := "id" if not ids else "image" if not (images or is_export) else None:
        raise InputError(
            f"line {line}: which column holds the {lacking}? Give --{lacking}-column one of "
            f"{', '.join(filter(None, header))[:300]}. If that is no header, delete the lines "
            "above the header."
        )
    _find_columns(header, columns.as_text, _ID)  # This only checks that they exist.
    return ids[0], images, _find_columns(header, columns.captions, _CAPTIONS)


def _named_cells(
    header: list[str], lines: Iterable[tuple[int, list[str]]], id_column: str, delimiter: str
) -> tuple[dict[int, dict[str, str]], list[tuple[int, str]]]:
    """Return the rows by their lines, and the faults of the other lines."""
    rows, line_of, faults = {}, dict[str, int](), []
    for line, cells in lines:
        row = {name: cell for name, cell in zip(header, cells, strict=False) if name}
        unnamed = (cell for name, cell in zip_longest(header, cells, fillvalue="") if not name)
        if len(cells) < len(header):
            cause = f"It has only {len(cells)} of the header's {len(header)} cells"
            faults.append((line, f"{cause}. Add the others, unless the file was cut short."))
        elif any(map(str.strip, unnamed)):
            remedy = f"Put quotes around a cell that holds {delimiter!r}, and give every column"
            faults.append((line, f"Its cells don't match the header. {remedy} a name."))
        elif not (item_id := row[id_column].strip()):
            faults.append((line, f"Its {id_column!r} is empty."))
        elif item_id in line_of:
            faults.append((line, f"The id {item_id!r} is on line {line_of[item_id]} too."))
        else:
            rows[line], line_of[item_id] = row, line
    return rows, faults


def _parse(text: str, columns: Columns, decimal: DecimalMark | None) -> Sheet:
    text = _SEP_LINE.sub("\n", text)
    delimiter = first(likely_delimiters(re.split("[\r\n]", text.lstrip(), maxsplit=1)[0]), "\t")
    if len(lines := list(_filled_lines(text, delimiter))) < 2:
        raise InputError("line 1: it needs a header, and at least one row under that.")
    header = [name.strip() for name in lines[0][1]]
    id_column, images, captions = _roles(header, lines[0][0], columns)
    cells, faults = _named_cells(header, lines[1:], id_column, delimiter)

    is_export = exported_sheets.is_export(header)
    others = [name for name in header if name and name not in (*images, *captions)]
    if is_export:
        others = list(filterfalse(exported_sheets.is_derived, others))
    if is_export and (written := exported_sheets.cells_as_written(text)):
        places = {name: header.index(name) for name in others}
        typed = {line: {name: written[line][at] for name, at in places.items()} for line in cells}
        table = TypedTable(typed, [], [])
    else:
        untyped = {line: {name: row[name] for name in others} for line, row in cells.items()}
        table = typed_rows(untyped, delimiter, [id_column, *columns.as_text], decimal)
    if table.ambiguities:
        raise InputError(f"{table.ambiguities[0]} To keep the column as text, give --text-column.")

    rows = []
    for line, row in cells.items():
        item_id, metadata = row[id_column].strip(), table.rows[line]
        paths = list(dict.fromkeys(path for name in images for path in _split_paths(row[name])))
        texts = [row[name].strip() for name in captions if row[name].strip()]
        if is_export:
            item_id, metadata = exported_sheets.unguarded(item_id), exported_sheets.nested(metadata)
            texts = list(flatten(map(exported_sheets.captions_in, texts)))
        rows.append(SheetRow(line, item_id, paths, texts if captions else None, metadata))

    last_cell, (line, last) = None, lines[-1]
    is_last_line = text.rstrip(" ").endswith(last[-1].rstrip(" ") or delimiter)
    if ends_in_open_cell(text) and is_last_line and line in cells and len(last) == len(header):
        *above, own = (row.get(header[-1], "").strip() for row in cells.values())
        last_cell = LastCell(line, header[-1], own, above)
    return Sheet(rows, faults, table.notes, last_cell, id_column, captions, is_export)


def read_sheet(
    path: Path, columns: Columns, encoding: str = "utf-8", decimal: DecimalMark | None = None
) -> Sheet:
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise InputError(f"{path} is a workbook. Save its sheet as CSV.")
    text = read_text(path, encoding)
    try:
        return _parse(text, columns, decimal)
    except InputError as error:
        raise InputError(f"{path}, {error}") from None
