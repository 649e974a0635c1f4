"""Keep deleted items in the bin, each as one entry, until they are restored or dropped."""

import json
import time
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, NamedTuple

import sqlalchemy as sa

from crosslens_errors import DamagedError, NotFoundError
from crosslens_index.catalogue import representations, views
from crosslens_index.catalogue.records import ITEM_TYPES, Item, Reason, TextItem, View
from crosslens_index.catalogue.schema import Kind, bin_entries, bin_views
from crosslens_index.catalogue.transactions import Condition, Reader
from crosslens_index.catalogue.writer import Writer, drop_unused_image_data

KEPT_DAYS = 30
KEPT_SECONDS = KEPT_DAYS * 24 * 3600


@dataclass(frozen=True)
class Entry:
    pk: int
    kind: Kind
    id: str
    sha256: str
    image_id: str | None
    parent_pk: int | None
    is_uploaded: bool
    deleted: float


class Place(NamedTuple):
    """Where a folder's photo was when it was deleted."""

    source: str | None  # This is a name, since a folder that is indexed again gets a new key.
    path: bytes
    stamp: str
    captions_hash: str | None
    sidecars: str | None
    tombstone_pk: int | None  # The tombstone follows the file if that is moved.
    reason: Reason | None  # It is set if the file was already missing.


class Contents(NamedTuple):
    item: Item
    views: list[View]
    place: Place | None = None


STANDS_ALONE = bin_entries.c.parent_pk.is_(None)
_ENTRIES = sa.select(*(bin_entries.c[field.name] for field in fields(Entry)))
_NEWEST_FIRST = _ENTRIES.order_by(bin_entries.c.pk.desc())
_OLDEST = sa.select(sa.func.min(bin_entries.c.deleted))
_KEPT = sa.select(bin_entries.c.kept, bin_entries.c.checksum)


def find(reader: Reader, *where: Condition, limit: int | None = None, **equal: Any) -> list[Entry]:
    """Return the matching entries, with the last deleted first."""
    rows = reader.select(_NEWEST_FIRST, bin_entries, *where, limit=limit, **equal)
    return [Entry(*row) for row in rows]


def has(reader: Reader, sha256: str) -> bool:
    return bool(find(reader, limit=1, sha256=sha256))


def is_expired() -> Condition:
    return bin_entries.c.deleted <= time.time() - KEPT_SECONDS


def has_expired(reader: Reader) -> bool:
    """A server asks this every second, so it reads one row of an index."""
    oldest = reader.run(_OLDEST).scalar()
    return oldest is not None and oldest <= time.time() - KEPT_SECONDS


def is_listed() -> Condition:
    return STANDS_ALONE & ~is_expired()


def count_listed(reader: Reader) -> int:
    return reader.count_rows(bin_entries, is_listed())


def page(reader: Reader, before: int | None, limit: int, *where: Condition) -> list[Entry]:
    where += (bin_entries.c.pk < before,) if before else ()
    return find(reader, *where, limit=limit)


def with_children(reader: Reader, entry: Entry) -> list[Entry]:
    """Return an entry, and then the captions and companions that went with it, in their order."""
    children = reversed(find(reader, parent_pk=entry.pk))
    return [entry, *(each for child in children for each in with_children(reader, child))]


def add(writer: Writer, kept: Contents, parent: Entry | None, is_uploaded: bool = False) -> Entry:
    """Store an entry. It must come before its item is deleted, or the representations go."""
    item, item_views, place = kept
    # Latin-1 gives every byte a character, and a file's name needn't be valid text.
    readable = place and place._asdict() | {"path": place.path.decode("latin-1")}
    text = json.dumps([asdict(item), [*map(asdict, item_views)], readable])
    row: dict[str, Any] = {
        "kind": item.kind,
        "id": item.id,
        "sha256": item.sha256,
        "image_id": item.image_id if isinstance(item, TextItem) else None,
        "parent_pk": parent.pk if parent else None,
        "is_uploaded": is_uploaded,
        "deleted": parent.deleted if parent else time.time(),
    }
    stored = {
        "sequence": writer.state.sequence,
        "kept": text,
        "checksum": zlib.crc32(text.encode()),
    }
    pk = writer.run(bin_entries.insert().returning(bin_entries.c.pk), row | stored).scalar_one()
    hashes = {item.sha256, *(view.sha256 for view in item_views)}
    writer.insert(bin_views, [{"entry_pk": pk, "sha256": sha256} for sha256 in hashes])
    return Entry(pk, **row)


def contents(reader: Reader, entry: Entry) -> Contents:
    if (row := reader.select(_KEPT, bin_entries, pk=entry.pk).first()) is None:
        raise NotFoundError(f"{entry.id!r} has just left the bin.")
    text, checksum = row
    if not isinstance(text, str) or zlib.crc32(text.encode()) != checksum:
        raise DamagedError(f"What the bin has of {entry.id!r}", "", "Or empty the bin.")
    item, item_views, place = json.loads(text)
    return Contents(
        ITEM_TYPES[entry.kind](**item),
        [views.from_row(view) for view in item_views],
        place and Place(**place | {"path": place["path"].encode("latin-1")}),
    )


def check_page(reader: Reader, before: int) -> list[tuple[int, DamagedError | None]]:
    """Return a page of the entries' keys, each with its damage if it has any."""
    checked: list[tuple[int, DamagedError | None]] = []
    for entry in page(reader, before, 100):
        try:
            contents(reader, entry)
            checked.append((entry.pk, None))
        except DamagedError as error:
            checked.append((entry.pk, error))
    return checked


def drop(writer: Writer, entries: Sequence[Entry]) -> None:
    """Remove entries with their captions, and whatever only they were keeping."""
    for entry in entries:
        drop(writer, find(writer, parent_pk=entry.pk, kind="texts"))
        writer.run(bin_entries.update().filter_by(parent_pk=entry.pk).values(parent_pk=None))
        delete = bin_views.delete().filter_by(entry_pk=entry.pk)
        hashes = list(writer.run(delete.returning(bin_views.c.sha256)).scalars())
        writer.run(bin_entries.delete().filter_by(pk=entry.pk))
        representations.drop_unviewed(writer, entry.kind, hashes)
        if entry.kind == "images":
            drop_unused_image_data(writer, [entry.sha256])
            writer.released.add(entry.sha256)


def drop_id(writer: Writer, kind: Kind, item_id: str) -> bool:
    """Remove all that the bin has of an id, and return whether there was anything."""
    entries = find(writer, kind=kind, id=item_id)
    drop(writer, entries)
    if kind == "images":  # Some of its captions may have been deleted before it.
        drop(writer, find(writer, image_id=item_id))
    return bool(entries)
