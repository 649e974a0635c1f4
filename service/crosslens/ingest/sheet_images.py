"""Gets each row's images ready as files. Addresses are fetched a few rows ahead of the import."""

import shutil
import uuid
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, nullcontext
from itertools import count, zip_longest
from pathlib import Path
from typing import NamedTuple

from crosslens.collection.collection import Collection
from crosslens.ingest.fetching import (
    Fetched,
    Fetcher,
    Stamp,
    address_hash,
    is_address,
    open_fetcher,
    stamp_of,
)
from crosslens.ingest.sheet_files import Sheet, SheetRow
from crosslens.ingest.sheet_plans import item_ids
from crosslens.settings import Settings
from crosslens_errors import InputError
from crosslens_index.catalogue.records import ImageItem

_ROWS_AHEAD = 8


class RowImage(NamedTuple):
    item_id: str
    path: str | None  # This is as the sheet has it.
    file: str | None = None  # Without one, the item keeps the image that it has.
    stamp: Stamp | None = None
    fault: InputError | None = None
    is_unfetched: bool = False  # A dry run has met a new address.


class _Started(NamedTuple):
    image: RowImage
    holder: ImageItem | None = None  # This item of the product has the image from that address.
    fetch: Future[Fetched] | None = None


def with_images(
    rows: Iterable[SheetRow],
    sheet: Sheet,
    collection: Collection,
    settings: Settings,
    seconds: float | None,
) -> Iterator[tuple[SheetRow, list[RowImage]]]:
    """Yield each row with its images. Without a time limit in `seconds`, nothing is fetched."""
    with ExitStack() as opened:
        fetcher = None
        if seconds and any(is_address(path) for row in sheet.rows for path in row.images):
            fetcher = opened.enter_context(open_fetcher(settings, seconds))
        waiting = deque[tuple[SheetRow, list[_Started]]]()

        def finish(ahead: int) -> Iterator[tuple[SheetRow, list[RowImage]]]:
            while len(waiting) > ahead:
                row, started = waiting.popleft()
                yield row, (images := [_finish(each, collection, fetcher) for each in started])
                for image in images:
                    if image.stamp and image.file:
                        Path(image.file).unlink()

        for row in rows:
            waiting.append((row, list(_start(row, sheet, collection, fetcher))))
            yield from finish(_ROWS_AHEAD if fetcher else 0)
        yield from finish(0)


def _fetched_before(collection: Collection, ids: list[str]) -> dict[str, ImageItem]:
    """Return the product's items by the hashes of their addresses, since its images may move."""
    items = dict[str, ImageItem]()
    with collection.read() as reader:
        for number in count(1):
            item = reader.get(ImageItem, id=f"{ids[0]}~~{number}" if number > 1 else ids[0])
            if item is None and number >= len(ids):
                break
            if item and (stamp := stamp_of(item)) and collection.has_original(item.sha256):
                items.setdefault(stamp.address_hash, item)
    return items


def _start(
    row: SheetRow, sheet: Sheet, collection: Collection, fetcher: Fetcher | None
) -> Iterator[_Started]:
    ids = item_ids(row, sheet.is_export)
    before = _fetched_before(collection, ids) if any(map(is_address, row.images)) else {}
    for item_id, path in zip_longest(ids, row.images):
        if not (path and is_address(path)):
            yield _Started(RowImage(item_id, path, path))
            continue
        holder = before.get(address_hash(path))
        if fetcher:
            fetch = fetcher.start(path, stamp_of(holder) if holder else None)
            yield _Started(RowImage(item_id, path), holder, fetch)
        else:
            yield _Started(RowImage(item_id, path, is_unfetched=not holder or holder.id != item_id))


def _finish(started: _Started, collection: Collection, fetcher: Fetcher | None) -> RowImage:
    image, holder, fetch = started
    if not (fetch and fetcher):
        return image
    try:
        stamp, file = fetch.result()
    except InputError as fault:
        return image._replace(fault=fault)
    if holder and not file and holder.id != image.item_id:
        # The copy is made before any of the row is written, which may delete the original.
        with collection.originals.open(holder.sha256) or nullcontext() as original:
            if original is None:
                return image._replace(fault=InputError(f"{holder.id!r} has just been changed."))
            with (file := fetcher.folder / uuid.uuid4().hex).open("wb") as copy:
                shutil.copyfileobj(original, copy)
    return image._replace(file=str(file) if file else None, stamp=stamp)
