"""Makes the collection agree with a spreadsheet. Metadata that the sheet lacks stays."""

import io
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote, urlsplit

from more_itertools import chunked

from crosslens.collection.collection import Collection
from crosslens.inference.content import Content, stream_hash
from crosslens.inference.engine import Engine
from crosslens.ingest.captions import check_captions
from crosslens.ingest.exported_sheets import changes_to
from crosslens.ingest.fetching import SECONDS, STAMP_KEY, Stamp, is_address
from crosslens.ingest.images import put_image, update_image
from crosslens.ingest.items import check_fields, delete_items, with_metadata
from crosslens.ingest.restoring import restore
from crosslens.ingest.sheet_files import Sheet, SheetRow
from crosslens.ingest.sheet_images import RowImage, with_images
from crosslens.ingest.sheet_plans import SHEET_KEY, SheetPlan, product_of
from crosslens.ingest.shop_exports import OPTIONS
from crosslens.settings import Settings
from crosslens.validation import check_upload_size
from crosslens_errors import ConflictError, DamagedError, InputError, NotFoundError
from crosslens_index.catalogue import bin_entries
from crosslens_index.catalogue.records import ImageItem

_ITEMS_PER_WRITE = 100


@dataclass
class SheetReport:
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    deleted: int = 0
    gone: int = 0  # These items were kept, though the sheet no longer has them.
    faults: list[tuple[int, str]] = field(default_factory=list)
    gone_ids: list[str] = field(default_factory=list)  # This has the deleted ones too.


def _file_name(path: str) -> str:
    return unquote(urlsplit(path).path) if is_address(path) else path


def _replacing_options(metadata: dict[str, Any], old: ImageItem | None) -> dict[str, Any]:
    """A merge would keep the options that the product no longer has."""
    before = old.metadata.get(OPTIONS) if old else None
    if not (metadata[OPTIONS] and isinstance(before, dict)):
        return metadata
    return metadata | {OPTIONS: dict.fromkeys(before) | metadata[OPTIONS]}


@dataclass(frozen=True)
class SheetImport:
    collection: Collection
    engine: Engine
    settings: Settings
    sheet: Sheet
    name: str
    folder: Path  # The sheet's paths are relative to it.
    dry_run: bool = False
    fetch_seconds: float = SECONDS

    def run(self, rows: Iterable[SheetRow], plan: SheetPlan, prune: bool) -> SheetReport:
        """Import the sheet's rows, which are passed in so that the caller can show progress."""
        report, failed = SheetReport(faults=list(self.sheet.faults)), set[str]()
        # A line that couldn't be read may be any item's, and a cut may have taken any item's.
        is_whole, last_line = not report.faults, self.sheet.last_cell and self.sheet.last_cell.line
        seconds = None if self.dry_run else self.fetch_seconds
        for row, images in with_images(rows, self.sheet, self.collection, self.settings, seconds):
            # An image may have moved to the place of one that didn't come, and would be lost.
            may_replace = not any(image.fault for image in images)
            for number, image in enumerate(images):
                try:
                    if row.line == last_line and plan.sign_of_cut:
                        raise InputError(
                            f"The file seems to be cut short: it has no final line break, and "
                            f"{plan.sign_of_cut}. If it is whole, add the line break or give --yes."
                        )
                    if outcome := self._apply(row, number, image, may_replace):
                        setattr(report, outcome, getattr(report, outcome) + 1)
                except (InputError, NotFoundError, ConflictError) as error:
                    report.faults.append((row.line, str(error)))
                    failed.add(images[0].item_id)
                    is_whole &= row.line != last_line
        report.faults = sorted(set(report.faults))
        report.gone_ids = [item_id for item_id in plan.gone if product_of(item_id) not in failed]
        if prune and is_whole:
            report.deleted = len(report.gone_ids) if self.dry_run else self._prune(report.gone_ids)
        else:
            report.gone = len(report.gone_ids)
        return report

    def _apply(self, row: SheetRow, number: int, image: RowImage, may_replace: bool) -> str | None:
        """Store one of a row's images, and return what became of its item."""
        item_id, path = image.item_id, image.path
        if image.fault:
            raise image.fault
        with self.collection.read() as reader:
            old = reader.get(ImageItem, id=item_id)
        if path is None and old is None:
            if row.of_images:  # Shops have such products, and the sheet has a note on them.
                return None
            raise InputError("It names no image.")
        with self._open(image.file) if image.file else nullcontext() as file:
            base = old or (None if self.dry_run else self._bring_back(item_id))
            if file and base and base.sha256 == stream_hash(file):
                file = None
            if file and old and not may_replace:
                raise InputError(f"{item_id!r} keeps its image until all of the row's are fetched.")
            metadata = row.metadata | {SHEET_KEY: self.name}
            if row.of_images:
                metadata = _replacing_options(row.of_images[number], base) | {SHEET_KEY: self.name}
            if self.sheet.is_export:
                metadata = changes_to(base.metadata if base else {}, row.metadata)
            if self.dry_run:
                is_changed = self._would_change(item_id, old, file, row.captions, metadata)
                is_changed |= image.is_unfetched
            else:
                context = self.collection, self.engine, self.settings
                fields: dict[str, Any] = {"captions": row.captions, "metadata": metadata}
                fields |= {"merge": True, "bin_captions": True}
                if file:
                    new, _ = put_image(
                        *context, file, _file_name(path or ""), image_id=item_id, **fields
                    )
                else:
                    new = update_image(*context, item_id, **fields)
                is_changed = old is None or new.version != old.version
                self._keep_stamp(new, image.stamp)
        return "added" if old is None else "updated" if is_changed else "unchanged"

    def _keep_stamp(self, image: ImageItem, stamp: Stamp | None) -> None:
        if stamp and image.file.get(STAMP_KEY) != (stored := json.dumps(stamp)):
            with self.collection.write() as writer:
                if current := writer.get(ImageItem, pk=image.pk, sha256=image.sha256):
                    writer.amend(replace(current, file=current.file | {STAMP_KEY: stored}))

    @contextmanager
    def _open(self, path: str) -> Iterator[IO[bytes]]:
        try:
            with (self.folder / path).open("rb") as file:
                yield file
        except OSError as error:
            raise InputError(f"Can't read {path!r} in {self.folder}: {error.strerror}.") from error

    def _would_change(
        self,
        item_id: str,
        old: ImageItem | None,
        file: IO[bytes] | None,
        captions: list[str] | None,
        metadata: dict[str, Any],
    ) -> bool:
        """Make the checks of a write, and encode nothing."""
        settings = self.settings
        check_fields(item_id, metadata, settings)
        check_captions(captions, settings)
        if file:
            check_upload_size(file.seek(0, io.SEEK_END), settings)
            content = Content.of_stream(file, settings.max_decoded_bytes)
            self.engine.decode(self.collection.bundle, content)
        if old is None or not with_metadata(old, metadata, True, settings).is_same(old) or file:
            return True
        with self.collection.read() as reader:
            stored = {caption.text for caption in reader.captions([old.pk])[old.pk]}
        return captions is not None and stored != set(captions)

    def _bring_back(self, item_id: str) -> ImageItem | None:
        """Restore this sheet's item from the bin, since it may have metadata that no sheet has."""
        with suppress(ConflictError, DamagedError, NotFoundError):
            with self.collection.read() as reader:
                entries = bin_entries.find(reader, kind="images", id=item_id, limit=1)
                kept = bin_entries.contents(reader, entries[0]).item if entries else None
            if kept and kept.metadata.get(SHEET_KEY) == self.name:
                restore(self.collection, self.engine, item_id, entries[0].pk)
                with self.collection.read() as reader:
                    return reader.get(ImageItem, id=item_id)
        return None

    def _prune(self, ids: list[str]) -> int:
        count = 0
        for page in chunked(ids, _ITEMS_PER_WRITE):
            with self.collection.write() as writer:
                found = filter(None, (writer.get(ImageItem, id=item_id) for item_id in page))
                # Another sheet may have taken an item over since the plan was made.
                items = [item for item in found if item.metadata.get(SHEET_KEY) == self.name]
                delete_items(writer, items, to_bin=True)
            count += len(items)
        return count
