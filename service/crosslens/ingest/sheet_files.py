"""Reads a spreadsheet of items: an id, the paths of images, and any other columns."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import filterfalse, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from more_itertools import first, flatten

from crosslens.ingest import exported_sheets, shop_exports
from crosslens.ingest.cut_files import LastCell, ends_in_open_cell
from crosslens.ingest.date_columns import DateOrder, with_iso_dates
from crosslens.ingest.numbers import DecimalMark
from crosslens.ingest.sheet_layout import column_names, csv_lines, from_header, item_lines
from crosslens.ingest.shop_exports import Cells, Shop
from crosslens.ingest.tables import IMAGE_SUFFIX, TypedTable, typed_rows
from crosslens.ingest.workbooks import Formula, Line, Number, read_workbook
from crosslens_errors import InputError
from crosslens_models.text_files import read_text

_ID = re.compile(r"((product|item|article) )?id|sku|(url )?handle")
_IMAGE = "(image|img|photo|picture|file)s?"
_IMAGES = re.compile(rf"{_IMAGE}( ?(path|file|name|src)s?)?( ?\d+)?|paths?")
# Where no column has paths, these have the images.
_ADDRESSES = re.compile(rf"(product |additional )?{_IMAGE} ?(url|link|source)s?( ?\d+)?")
_CAPTIONS = re.compile(r"captions?( ?\d+)?")
_BETWEEN_PATHS = re.compile(rf"{IMAGE_SUFFIX}\s*[|;,\n]\s*|[\s|;,]+(?=https?://)", re.IGNORECASE)
_KEPT_AS_TEXT = re.compile(r"""="([^"]*)"|'(\d+)""")  # Both keep Excel from making a number.
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d\d")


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
    of_images: Sequence[dict[str, Any]] = ()  # In a shop's export, each image has its own metadata.


class Sheet(NamedTuple):
    rows: list[SheetRow]
    faults: list[tuple[int, str]]  # Each names a line that is left out, and the cause.
    notes: list[str]
    last_cell: LastCell | None  # The file ends inside this cell of its last row.
    id_column: str
    caption_columns: list[str]
    is_export: bool


class _Roles(NamedTuple):
    id: str
    images: list[str]
    captions: list[str]
    shop: Shop | None


def _named(header: list[str], usual: re.Pattern[str]) -> list[str]:
    return [name for name in header if usual.fullmatch(re.sub("[_-]", " ", name.lower()))]


def _is_header(columns: Columns, header: list[str]) -> bool:
    has_id = columns.id in header if columns.id else _named(header, _ID)
    names = _IMAGES, _ADDRESSES, shop_exports.WOO_IMAGES
    has_images = set(columns.images) & set(header) or any(_named(header, n) for n in names)
    return bool(has_id and has_images) or exported_sheets.is_export(header)


def _split_paths(cell: str) -> list[str]:
    """Split only after an image's suffix, since a name may hold a comma.

    >>> _split_paths("red, large.jpg | b.PNG,c.webp")
    ['red, large.jpg', 'b.PNG', 'c.webp']
    """
    paths = _BETWEEN_PATHS.sub("\\1\0", cell).split("\0")
    return [path.strip().replace("\\", "/") for path in paths if path.strip()]


def _images_of(row: Mapping[str, str], columns: Sequence[str], is_shop: bool = False) -> list[str]:
    cells = (row[name].replace(r"\,", ",") if is_shop else row[name] for name in columns)
    return list(dict.fromkeys(flatten(map(_split_paths, cells))))


def _roles(lines: Sequence[Line], columns: Columns) -> _Roles:
    line, header = lines[0][0], column_names(lines[0][1])
    for name in filter(None, header):
        if header.count(name) > 1:
            raise InputError(f"line {line}: two columns are named {name!r}. Rename one.")
    for name in filter(None, (columns.id, *columns.images, *columns.captions, *columns.as_text)):
        if name not in header:
            raise InputError(f"line {line}: there is no column {name!r}, only {', '.join(header)}.")
    # An export may have no images, and then updates the stored ones.
    is_export = exported_sheets.is_export(header)
    shop = None if is_export else shop_exports.recognise(header, (row for _, row in lines[1:]))
    if shop and shop.is_shopify and columns.id not in (None, shop.id_column):
        shop = None  # Each row is then an item of its own.
    ids = [columns.id] if columns.id else [shop.id_column] if shop else _named(header, _ID)
    usual = _named(header, _IMAGES) or _named(header, _ADDRESSES)
    if is_export or (shop and shop.image_columns):
        usual = shop.image_columns if shop else _named(header, re.compile("image"))
    images = list(columns.images) or usual
    if lacking := "id" if not ids else "image" if not (images or is_export) else None:
        raise InputError(
            f"line {line}: which column holds the {lacking}? Give --{lacking}-column one of "
            f"{', '.join(filter(None, header))[:300]}. If that is no header, add one."
        )
    shop = shop and shop._replace(id_column=ids[0], image_columns=images)
    return _Roles(ids[0], images, list(columns.captions) or _named(header, _CAPTIONS), shop)


def _plain(cell: str, column: str, shop: Shop | None) -> str:
    if isinstance(cell, Number | Formula):
        return cell
    cell = cell.strip()
    if match := _KEPT_AS_TEXT.fullmatch(cell):
        return match[1] or match[2] or ""
    is_value = shop and column not in (*shop.image_columns, *shop.unread)
    return shop_exports.plain_cell(shop, column, cell) if shop and is_value else cell


def _named_cells(
    header: list[str], lines: Iterable[Line], roles: _Roles, delimiter: str
) -> tuple[dict[int, dict[str, str]], list[tuple[int, str]]]:
    """Return the rows by their lines, and the faults of the other lines."""
    rows, line_of, faults, shop = {}, dict[str, int](), [], roles.shop
    has_several_rows, broken = shop and shop.is_shopify, set[str | None]()
    for line, cells in lines:
        row = {name: cell for name, cell in zip(header, cells, strict=False) if name}
        if not exported_sheets.is_export(header):
            row = {name: _plain(cell, name, shop) for name, cell in row.items()}
        unnamed = (cell for name, cell in zip_longest(header, cells, fillvalue="") if not name)
        if len(cells) < len(header):
            cause = f"It has only {len(cells)} of the header's {len(header)} cells"
            faults.append((line, f"{cause}. Add the others, unless the file was cut short."))
        elif any(map(str.strip, unnamed)):
            remedy = f"Put quotes around a cell that holds {delimiter!r}, and give every column"
            faults.append((line, f"Its cells don't match the header. {remedy} a name."))
        elif formula := first((cell for cell in cells if isinstance(cell, Formula)), None):
            remedy = "Open the workbook in a spreadsheet program, and save it."
            faults.append((line, f"The formula {formula[:80]!r} has no result. {remedy}"))
        elif not (item_id := row[roles.id].strip()):
            faults.append((line, f"Its {roles.id!r} is empty."))
        elif _ROUNDED.fullmatch(item_id):
            remedy = "Format the column as text, and enter the ids again."
            faults.append((line, f"A spreadsheet has rounded its id to {item_id}. {remedy}"))
        elif item_id in line_of and not has_several_rows:
            faults.append((line, f"The id {item_id!r} is on line {line_of[item_id]} too."))
        else:
            rows[line], line_of[item_id] = row, line
        if has_several_rows and line not in rows:
            broken.add(row.get(roles.id))
    # With a row less, a product's other images would take the place of that row's.
    return {line: row for line, row in rows.items() if row[roles.id] not in broken}, faults


def _typed(
    cells: Cells, names: list[str], delimiter: str, as_text: list[str], decimal: DecimalMark | None
) -> TypedTable:
    def unambiguous(cell: str) -> str:
        return f"{cell}0" if isinstance(cell, Number) and cell[-4:-3] == "." else cell

    untyped = {line: {n: unambiguous(row[n]) for n in names} for line, row in cells.items()}
    table = typed_rows(untyped, delimiter, as_text, decimal)
    if table.ambiguities:
        raise InputError(f"{table.ambiguities[0]} To keep the column as text, give --text-column.")
    for line, row in table.rows.items():
        row |= {n: cells[line][n].strip() for n, value in row.items() if isinstance(value, str)}
    return table


def _captions(row: Mapping[str, str], roles: _Roles) -> list[str] | None:
    texts = [row[name].strip() for name in roles.captions if row[name].strip()]
    return texts if roles.captions else None


def _shop_rows(
    shop: Shop, roles: _Roles, cells: Cells, table: TypedTable, faults: list[tuple[int, str]]
) -> list[SheetRow]:
    """The product that has the file's last line comes last, since a cut would be in it."""
    images_of = partial(_images_of, is_shop=True)
    if shop.is_shopify:
        products = shop_exports.shopify_products(shop, cells, images_of)
    else:
        products, orphans = shop_exports.woocommerce_products(shop, cells, images_of)
        faults += orphans
    rows = []
    for product in sorted(products, key=lambda product: max(product.lines)):
        described = shop_exports.image_metadata(shop, product, table.rows)
        line, images = product.lines[0], list(product.images)
        captions = _captions(cells[line], roles)
        rows.append(SheetRow(line, product.id, images, captions, described[0], described))
    if bare := [row for row in rows if not row.images]:
        table.notes.append(
            f"line {bare[0].line}: {bare[0].id!r} has no image, so it can't be added. The sheet "
            f"has {len(bare)} such products."
        )
    return rows


def _parse(
    lines: Sequence[Line],
    delimiter: str,
    text: str,
    columns: Columns,
    decimal: DecimalMark | None,
    dates: DateOrder | None,
) -> Sheet:
    """A workbook has no `text`."""
    if len(lines) < 2:
        raise InputError("line 1: it needs a header, and at least one row under that.")
    header, roles = column_names(lines[0][1]), _roles(lines, columns)
    is_export, shop = exported_sheets.is_export(header), roles.shop
    body, notes = list(lines[1:]), list[str]()
    if not is_export:
        body, notes = item_lines(
            lines, header.index(roles.id), list(map(header.index, roles.images))
        )
    cells, faults = _named_cells(header, body, roles, delimiter)

    unread = *roles.images, *roles.captions, *(shop.unread if shop else ())
    others = [name for name in header if name and name not in unread]
    as_text = [roles.id, *columns.as_text, *(shop.as_text if shop else ())]
    if is_export:
        others = list(filterfalse(exported_sheets.is_derived, others))
    if is_export and (written := exported_sheets.cells_as_written(text)):
        places = {name: header.index(name) for name in others}
        typed = {line: {name: written[line][at] for name, at in places.items()} for line in cells}
        table = TypedTable(typed, [], [])
    else:
        decimal = decimal or ("point" if shop and delimiter == "," else None)
        table = _typed(cells, others, delimiter, as_text, decimal)
    if not is_export:
        table = table._replace(rows=with_iso_dates(table.rows, as_text, dates))

    rows = _shop_rows(shop, roles, cells, table, faults) if shop else []
    for line, row in () if shop else cells.items():
        item_id, metadata, texts = row[roles.id].strip(), table.rows[line], _captions(row, roles)
        if is_export:
            item_id, metadata = exported_sheets.unguarded(item_id), exported_sheets.nested(metadata)
            texts = texts and list(flatten(map(exported_sheets.captions_in, texts)))
        rows.append(SheetRow(line, item_id, _images_of(row, roles.images), texts, metadata))

    last_cell, (line, last) = None, lines[-1]
    is_last_line = text.rstrip(" ").endswith(last[-1].rstrip(" ") or delimiter)
    is_read = line in cells and line not in dict(faults) and len(last) == len(header)
    if text and ends_in_open_cell(text) and is_last_line and is_read:
        *above, own = (row.get(header[-1], "").strip() for row in cells.values())
        last_cell = LastCell(rows[-1].line, header[-1], own, above)
    return Sheet(rows, faults, notes + table.notes, last_cell, roles.id, roles.captions, is_export)


def _worksheet(path: Path, columns: Columns, name: str | None) -> Sequence[Line]:
    """Return the lines of the named worksheet, or else of the only one with a list of items."""
    is_header, sheets = partial(_is_header, columns), read_workbook(path)
    tables = {title: from_header(lines, is_header) for title, lines in sheets.items() if lines}
    lists = [title for title, lines in tables.items() if is_header(column_names(lines[0][1]))]
    if (name is None and len(lists) > 1) or (name is not None and name not in sheets):
        titles = ", ".join(map(repr, sheets if name else lists))
        raise InputError(
            f"Which worksheet of {path} has the items? Give --worksheet one of {titles}."
        )
    return tables.get(name or first([*lists, *tables], ""), [])


def read_sheet(
    path: Path,
    columns: Columns,
    encoding: str = "utf-8",
    decimal: DecimalMark | None = None,
    dates: DateOrder | None = None,
    worksheet: str | None = None,
) -> Sheet:
    if (suffix := path.suffix.lower()) in (".xls", ".xlsb", ".ods", ".numbers"):
        raise InputError(f"{path} is a kind of workbook that isn't read. Save it as .xlsx or CSV.")
    is_workbook = suffix in (".xlsx", ".xlsm")
    if worksheet and not is_workbook:
        raise InputError(f"{path} is no workbook. Leave out --worksheet.")
    text = "" if is_workbook else read_text(path, encoding)
    lines, delimiter = _worksheet(path, columns, worksheet) if is_workbook else (), ","
    try:
        if not is_workbook:
            lines, delimiter = csv_lines(text, partial(_is_header, columns))
        return _parse(lines, delimiter, text, columns, decimal, dates)
    except InputError as error:
        raise InputError(f"{path}, {error}") from None
