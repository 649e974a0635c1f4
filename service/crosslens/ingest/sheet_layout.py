"""Finds the table in a sheet, between the titles above it and the totals and notes below it."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise

from more_itertools import first

from crosslens.ingest.tables import IMAGE_SUFFIX, likely_delimiters
from crosslens.ingest.workbooks import Formula, Line
from crosslens_errors import InputError

IsHeader = Callable[[list[str]], bool]

_MAX_TITLE_LINES = 30
_SEP_LINE = re.compile(r"\Asep=.\r?\n")  # Some programs write this line for Excel.
_AMOUNT = re.compile(r"\W*([A-Z]{1,3}\W*)?\d")
_TOTAL = re.compile(
    r"\W*((grand |sub-?)?total(s|e|es|aal)?|totaal|sum(me|a)?|gesamt(summe)?|zwischensumme|average"
    r"|итого|всего|合計|合计|总计)( [\w ()]*)?\W*",
    re.IGNORECASE,
)


def column_names(cells: Iterable[str]) -> list[str]:
    return [re.sub(r"\s*\n\s*", " ", cell.strip()) for cell in cells]


def _filled_lines(text: str, delimiter: str, start: int) -> Iterator[Line]:
    file, line = io.StringIO(text, newline=None), start
    reader = csv.reader(file, delimiter=delimiter, strict=True, skipinitialspace=True)
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = start + reader.line_num
    except csv.Error as error:
        raise InputError(f"line {line}: {error}. A quote inside a cell is written twice.") from None


def from_header(lines: Sequence[Line], is_header: IsHeader) -> Sequence[Line]:
    """Drop the lines above the header. With no sure header, the first full line stands for it."""
    top = [column_names(cells) for _, cells in lines[:_MAX_TITLE_LINES]]
    widths = [sum(map(bool, names)) for names in top]
    widest = (at for at, width in enumerate(widths) if 2 * width > max(widths))
    return lines[
        first((at for at, names in enumerate(top) if is_header(names)), first(widest, 0)) :
    ]


def csv_lines(text: str, is_header: IsHeader) -> tuple[list[Line], str]:
    """Return the lines from the header on, and the delimiter. A title needn't be valid CSV."""
    *top, rest = re.split("\r\n|[\r\n]", _SEP_LINE.sub("\n", text), maxsplit=_MAX_TITLE_LINES)
    top, candidates = [*top, rest], []
    for number, line in enumerate(top[:_MAX_TITLE_LINES], 1):
        # A quoted name may run on into the next line.
        start = "\n".join(top[number - 1 : number + 4]) if line.count('"') % 2 else line
        delimiter = first(likely_delimiters(start), "\t")
        reader = csv.reader(
            io.StringIO(start[:50_000], None), delimiter=delimiter, skipinitialspace=True
        )
        if any(map(str.strip, cells := first(reader, []))):
            candidates.append((number, cells, delimiter))
    lines = from_header([(number, cells) for number, cells, _ in candidates], is_header)
    number, _, delimiter = candidates[-len(lines)] if lines else (1, [], "\t")
    return list(_filled_lines("\n".join(top[number - 1 :]), delimiter, number)), delimiter


def _is_totals(cells: list[str], id_at: int, width: int) -> bool:
    """Totals have a label such as "Total" and no other words, or no id and only numbers."""
    filled = {at: cell.strip() for at, cell in enumerate(cells) if cell.strip()}
    labels = {at for at, cell in filled.items() if _TOTAL.fullmatch(cell)}
    others = (at for at in filled if at not in labels and not isinstance(cells[at], Formula))
    words = {at for at in others if at == id_at or not _AMOUNT.match(filled[at])}
    if labels and id_at not in filled:
        return True
    return not words and bool(labels or len(cells) >= width)


def item_lines(
    lines: Sequence[Line], id_at: int, images_at: Sequence[int]
) -> tuple[list[Line], list[str]]:
    """Return the lines under the header that may be items, and a note on each of the others."""
    header, kept, notes, is_below = column_names(lines[0][1]), [], [], False
    for (before, above), (line, cells) in pairwise(lines):
        filled = {at: cell.strip() for at, cell in enumerate(cells) if cell.strip()}
        has_image = any(not _TOTAL.fullmatch(filled[at]) for at in images_at if at in filled)
        is_totals = not has_image and _is_totals(cells, id_at, len(header))
        # A note is a lone sentence after an empty line, the totals or another note.
        is_below |= line > before + 1 + sum(cell.count("\n") for cell in above)
        is_note = is_below and len(filled) == 1 and " " in first(filled.values())
        if is_below := is_totals or (is_note and not re.search(IMAGE_SUFFIX, cells[0], re.I)):
            notes.append(f"line {line}: it is left out as {'totals' if is_totals else 'a note'}.")
        elif column_names(cells) != header:  # Sheets that were joined repeat their header.
            kept.append((line, cells))
    return kept, notes
