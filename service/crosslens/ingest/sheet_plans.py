"""Compares a sheet with the stored items before anything is written, since it may be cut short."""

import re
from typing import Any, NamedTuple

from crosslens.ingest.cut_files import LastCell
from crosslens.ingest.sheet_files import Sheet, SheetRow
from crosslens_index.catalogue import Reader
from crosslens_index.catalogue.filters import compile_filter
from crosslens_index.catalogue.records import ImageItem

SHEET_KEY = "_sheet"  # This key of an item's metadata names its sheet.
_LARGE_SHARE = 1 / 5


class SheetPlan(NamedTuple):
    gone: list[str]  # The sheet had these items, and no longer has them.
    stored: int  # It had this many items.
    sign_of_cut: str | None  # This says why the last row can't be trusted.
    has_unchecked_cell: bool  # The file ends in a new value, with no sign of a cut.

    @property
    def prunes_much(self) -> bool:
        """One product is never much, unless it is the only one."""
        is_several = len(set(map(product_of, self.gone))) > 1
        is_all = 0 < len(self.gone) == self.stored
        return is_all or (is_several and len(self.gone) > _LARGE_SHARE * self.stored)


def item_ids(row: SheetRow, is_export: bool = False) -> list[str]:
    """Return an id for each of the row's images. No two rows can give the same id.

    >>> item_ids(SheetRow(2, "AB 1/2", ["a.jpg", "b.jpg"], None, {}))
    ['AB~201~2F2', 'AB~201~2F2~~2']
    """

    def escaped(match: re.Match[str]) -> str:
        return "".join(f"~{byte:02X}" for byte in match[0].encode())

    safe = row.id if is_export else re.sub(r"^\.|[^A-Za-z0-9._-]", escaped, row.id)
    return [safe, *(f"{safe}~~{number}" for number in range(2, len(row.images) + 1))]


def product_of(item_id: str) -> str:
    return item_id.partition("~~")[0]


def plan_import(reader: Reader, sheet: Sheet, name: str) -> SheetPlan:
    if sheet.is_export:  # It has any sheet's items, and is no sheet's whole list.
        sign = sheet.last_cell and "an export always has one"
        return SheetPlan([], 0, sign, False)
    in_sheet = compile_filter({f"metadata.{SHEET_KEY}": name}, "images")
    stored = reader.ids("images", in_sheet.for_all)
    listed = {item_id for row in sheet.rows for item_id in item_ids(row)}
    gone = {pk: item_id for pk, item_id in stored.items() if item_id not in listed}
    sign, is_new = None, False
    if cell := sheet.last_cell:
        row = sheet.rows[-1]
        old = reader.get(ImageItem, id=item_ids(row)[0])
        new, replaced = _values(reader, sheet, cell, old)
        if cell.column == sheet.id_column:
            replaced = replaced if old else list(gone.values())
        if is_new := new not in (replaced or [None]):
            sign = cell.sign_of_cut(replaced)
            if not sign and old and max(gone, default=0) > old.pk:
                sign = f"{cell.text[-80:]!r} is new, and the rows that followed it are gone"
    return SheetPlan(sorted(gone.values()), len(stored), sign, is_new and not sign)


def _values(
    reader: Reader, sheet: Sheet, cell: LastCell, old: ImageItem | None
) -> tuple[Any, list[Any]]:
    """Return the last cell's value, and those that it would replace. A cut path just fails."""
    if cell.column in sheet.caption_columns:
        captions = reader.captions([old.pk])[old.pk] if old else []
        kept = set(sheet.rows[-1].captions or ()) - {cell.text}
        return cell.text or None, [each.text for each in captions if each.text not in kept]
    metadata = sheet.rows[-1].metadata
    is_replaced = old and cell.column in metadata and cell.column in old.metadata
    return metadata.get(cell.column), [old.metadata[cell.column]] if old and is_replaced else []
