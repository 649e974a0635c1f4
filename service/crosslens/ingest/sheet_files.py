"""Reads a spreadsheet of items: an id, the paths of images, and any other columns."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from crosslens.ingest.cells import typed_rows
from crosslens.media.formats import SUFFIXES
from crosslens_errors import InputError
from crosslens_models.text_files import read_text

_ID = re.compile(r"((product|item|article) )?id|sku|handle")
_IMAGES = re.compile(r"(image|img|photo|picture|file)s?( ?(path|file|name|src)s?)?( ?\d+)?|paths?")
_CAPTIONS = re.compile(r"captions?( ?\d+)?")
_BETWEEN_PATHS = re.compile(
    rf"({'|'.join(map(re.escape, SUFFIXES))})\s*[|;,\n]\s*", flags=re.IGNORECASE
)
_DELIMITERS = "\t;,|"
# Excel reads this line, and some programs write it for Excel.
_DELIMITER_LINE = re.compile(r"sep=.\r?\n")


@dataclass(frozen=True)
class Columns:
    """By name. Those that are left out are recognised by their usual names."""

    id: str | None = None
    images: Sequence[str] = ()
    captions: Sequence[str] = ()
    as_text: Sequence[str] = ()


class SheetRow(NamedTuple):
    line: int
    id: str
    images: list[str]
    captions: list[str] | None  # None if the sheet has no column for them.
    metadata: dict[str, Any]  # An empty cell is None.


class Sheet(NamedTuple):
    rows: list[SheetRow]
    faults: list[tuple[int, str]]  # Of the lines that are left out.


def _lines(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(
        io.StringIO(text, newline=None), delimiter=delimiter, strict=True, skipinitialspace=True
    )
    line = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line}: {error}. A quote inside a cell is written twice.") from None


def _named(header: list[str], given: Sequence[str], usual: re.Pattern[str]) -> list[str]:
    for name in set(given) - set(header):
        raise InputError(f"line 1: there is no column {name!r}, only {', '.join(header)}.")
    return list(given) or [
        own for own in header if usual.fullmatch(re.sub("[_-]", " ", own.lower()))
    ]


def _paths(cell: str) -> list[str]:
    """
    >>> _paths("red, large.jpg | b.PNG,c.webp")
    ['red, large.jpg', 'b.PNG', 'c.webp']
    """
    paths = _BETWEEN_PATHS.sub("\\1\0", cell).split("\0")
    return [own.strip().replace("\\", "/") for own in paths if own.strip()]


def _read(text: str, columns: Columns) -> Sheet:
    text = _DELIMITER_LINE.sub("\n", text, 1) if _DELIMITER_LINE.match(text) else text
    first = re.sub(r'"[^"]*"', "", re.split("[\r\n]", text.lstrip(), maxsplit=1)[0])
    delimiter = max(_DELIMITERS, key=first.count)
    if len(lines := list(_lines(text, delimiter))) < 2:
        raise InputError("line 1: it needs a header, and at least one row under that.")
    header = [name.strip() for name in lines[0][1]]
    for name in filter(None, header):
        if header.count(name) > 1:
            raise InputError(f"line {lines[0][0]}: two columns are named {name!r}. Rename one.")
    ids, images = (
        _named(header, [columns.id] if columns.id else [], _ID),
        _named(header, columns.images, _IMAGES),
    )
    for found, what in ((ids, "id"), (images, "image")):
        if not found:
            raise InputError(
                f"line {lines[0][0]}: which column holds the {what}? Give --{what}-column one of "
                f"{', '.join(filter(None, header))[:300]}. If that is no header, delete the lines "
                "above the header."
            )
    captions = _named(header, columns.captions, _CAPTIONS)
    _named(header, columns.as_text, _ID)

    kept, faults = dict[str, tuple[int, dict[str, str]]](), list[tuple[int, str]]()
    for line, cells in lines[1:]:
        row = dict(zip(header, cells, strict=False))
        if (
            len(cells) < len(header)
            or row.pop("", "").strip()
            or "".join(cells[len(header) :]).strip()
        ):
            faults.append((line, "Its cells don't match the header. Put quotes around a cell that "
                           f"holds {delimiter!r}, and give every column a name."))  # fmt: skip
        elif not (item_id := row[ids[0]].strip()):
            faults.append((line, f"Its {ids[0]!r} is empty."))
        elif item_id in kept:
            faults.append((line, f"The id {item_id!r} is on line {kept[item_id][0]} too."))
        else:
            kept[item_id] = line, row
    others = [
        {name: cell for name, cell in row.items() if name not in (*images, *captions)}
        for _, row in kept.values()
    ]
    typed = typed_rows(others, delimiter, [ids[0], *columns.as_text])
    rows = [
        SheetRow(
            line,
            item_id,
            list(dict.fromkeys(path for name in images for path in _paths(row[name]))),
            [row[name].strip() for name in captions if row[name].strip()] if captions else None,
            metadata,
        )
        for (item_id, (line, row)), metadata in zip(kept.items(), typed, strict=True)
    ]
    return Sheet(rows, faults)


def read_sheet(path: Path, columns: Columns) -> Sheet:
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise InputError(f"{path} is a workbook. Save its sheet as CSV.")
    text = read_text(path)
    try:
        return _read(text, columns)
    except InputError as error:
        raise InputError(f"{path}, {error}") from None
