"""Makes the collection agree with a spreadsheet. Metadata that the sheet lacks stays."""

import re
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import Any

from crosslens.collection.collection import Collection
from crosslens.inference.content import stream_hash
from crosslens.inference.engine import Engine
from crosslens.ingest.images import put_image, update_image
from crosslens.ingest.items import delete
from crosslens.ingest.sheet_files import SheetRow
from crosslens.settings import Settings
from crosslens_errors import ConflictError, InputError, NotFoundError
from crosslens_index.catalogue.filters import compile_filter
from crosslens_index.catalogue.records import ImageItem

_SHEET_KEY = "_sheet"  # This key of an item's metadata names its sheet.


@dataclass
class SheetReport:
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    deleted: int = 0
    gone: int = 0  # These items were kept, though the sheet no longer has them.
    faults: list[tuple[int, str]] = field(default_factory=list)


def _item_ids(row: SheetRow) -> list[str]:
    """Return an id for each of the row's images. No two rows can give the same id.

    >>> _item_ids(SheetRow(2, "AB 1/2", ["a.jpg", "b.jpg"], None, {}))
    ['AB~201~2F2', 'AB~201~2F2~~2']
    """

    def escaped(match: re.Match[str]) -> str:
        return "".join(f"~{byte:02X}" for byte in match[0].encode())

    safe = re.sub(r"^\.|[^A-Za-z0-9._-]", escaped, row.id)
    return [safe, *(f"{safe}~~{number}" for number in range(2, len(row.images) + 1))]


@dataclass(frozen=True)
class SheetImport:
    collection: Collection
    engine: Engine
    settings: Settings
    name: str
    folder: Path  # The sheet's paths are relative to it.

    def _apply(self, row: SheetRow, item_id: str, path: str | None) -> str:
        context = self.collection, self.engine, self.settings
        with self.collection.read() as reader:
            old = reader.get(ImageItem, id=item_id)
        metadata = row.metadata | {_SHEET_KEY: self.name}
        fields: dict[str, Any] = {"captions": row.captions, "metadata": metadata, "merge": True}
        if path is None and old is None:
            raise InputError("It names no image.")
        if path and re.match(r"\w+://", path):
            raise InputError(f"{path!r} is a URL. Download the image, and give its path.")
        try:
            with (self.folder / path).open("rb") if path else nullcontext() as file:
                if file and (old is None or old.sha256 != stream_hash(file)):
                    new, _ = put_image(*context, file, path or "", image_id=item_id, **fields)
                else:
                    new = update_image(*context, item_id, **fields)
        except OSError as error:
            raise InputError(f"Can't read {path!r} in {self.folder}: {error.strerror}.") from error
        return "added" if old is None else "unchanged" if new.version == old.version else "updated"

    def run(self, rows: Iterable[SheetRow], report: SheetReport, prune: bool) -> None:
        """A line that couldn't be read may be any item's, so nothing is deleted after one."""
        may_delete, present = prune and not report.faults, set[str]()
        for row in rows:
            present.update(ids := _item_ids(row))
            for item_id, path in zip_longest(ids, row.images):
                try:
                    outcome = self._apply(row, item_id, path)
                    setattr(report, outcome, getattr(report, outcome) + 1)
                except (InputError, NotFoundError, ConflictError) as error:
                    report.faults.append((row.line, str(error)))
        in_sheet = compile_filter({f"metadata.{_SHEET_KEY}": self.name}, "images")
        with self.collection.read() as reader:
            gone = set(reader.ids("images", in_sheet.for_all).values()) - present
        for item_id in sorted(gone) if may_delete else ():
            delete(self.collection, ImageItem, item_id)
        report.deleted, report.gone = (len(gone), 0) if may_delete else (0, len(gone))
        report.faults.sort()
