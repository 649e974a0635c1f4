"""Reads a spreadsheet of items: an id, the paths of images, and any other columns."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from more_itertools import first

from crosslens.ingest.tables import IMAGE_SUFFIX, likely_delimiters, typed_rows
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


def _parse(text: str, columns: Columns) -> Sheet:
    text = _SEP_LINE.sub("\n", text)
    delimiter = first(likely_delimiters(re.split("[\r\n]", text.lstrip(), maxsplit=1)[0]), "\t")
    if len(lines := list(_filled_lines(text, delimiter))) < 2:
        raise InputError("line 1: it needs a header, and at least one row under that.")
    header_line, header = lines[0][0], [name.strip() for name in lines[0][1]]
    for name in filter(None, header):
        if header.count(name) > 1:
            raise InputError(f"line {header_line}: two columns are named {name!r}. Rename one.")
    ids = _find_columns(header, [columns.id] if columns.id else [], _ID)
    images = _find_columns(header, columns.images, _IMAGES)
    if lacking := "id" if not ids else "image" if not images else None:
        raise InputError(
            f"line {header_line}: which column holds the {lacking}? Give --{lacking}-column one of "
            f"{', '.join(filter(None, header))[:300]}. If that is no header, delete the lines "
            "above the header."
        )
    captions = _find_columns(header, columns.captions, _CAPTIONS)
    _find_columns(header, columns.as_text, _ID)  # This only checks that they exist.

    by_id, faults = dict[str, tuple[int, dict[str, str]]](), list[tuple[int, str]]()
    for line, cells in lines[1:]:
        row = dict(zip(header, cells, strict=False))
        unnamed = row.pop("", "") + "".join(cells[len(header) :])
        if len(cells) < len(header) or unnamed.strip():
            remedy = f"Put quotes around a cell that holds {delimiter!r}, and give every column"
            faults.append((line, f"Its cells don't match the header. {remedy} a name."))
        elif not (item_id := row[ids[0]].strip()):
            faults.append((line, f"Its {ids[0]!r} is empty."))
        elif item_id in by_id:
            faults.append((line, f"The id {item_id!r} is on line {by_id[item_id][0]} too."))
        else:
            by_id[item_id] = line, row
    others = [
        {name: cell for name, cell in row.items() if name not in (*images, *captions)}
        for _, row in by_id.values()
    ]
    typed, rows = typed_rows(others, delimiter, [ids[0], *columns.as_text]), []
    for (item_id, (line, row)), metadata in zip(by_id.items(), typed, strict=True):
        paths = list(dict.fromkeys(path for name in images for path in _split_paths(row[name])))
        texts = [row[name].strip() for name in captions if row[name].strip()]
        rows.append(SheetRow(line, item_id, paths, texts if captions else None, metadata))
    return Sheet(rows, faults)


def read_sheet(path: Path, columns: Columns) -> Sheet:
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise InputError(f"{path} is a workbook. Save its sheet as CSV.")
    text = read_text(path)
    try:
        return _parse(text, columns)
    except InputError as error:
        raise InputError(f"{path}, {error}") from None
