"""The registry: a server's list of collections, and the bundles that they share.

These functions take a transaction of the default collection's catalogue.
"""

import re
import time
import uuid
from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from crosslens_errors import ConflictError, DamagedError, InputError, NotFoundError
from crosslens_index.catalogue.schema import (
    OF_THE_SERVER,
    bundle_uses,
    collections,
    shared_bundles,
    tables,
)
from crosslens_index.catalogue.transactions import Reader

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"
NAME_RULE = "Use up to 64 letters, digits and -._, with a letter or a digit first"
# A creation that is unfinished after this long was killed. Restoring a large backup takes days.
_ABANDONED_SECONDS = 7 * 24 * 3600
# Whoever deletes a collection erases it at once. Others take over after the first of these times.
# After the second it is erased once more, for what a process was still writing when it was killed.
_TAKE_OVER_SECONDS, _LAST_WRITE_SECONDS = 10, 3600

_COLUMNS = collections.c
_RECORDS = sa.select(
    _COLUMNS.id, sa.func.coalesce(_COLUMNS.name, ""), _COLUMNS.place, _COLUMNS.created
)
_STATUS = sa.select(_COLUMNS.deleted)


class NoSuchCollectionError(NotFoundError):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"There is no collection {name!r}. `crosslens collections` and GET /v1/collections "
            "list them."
        )


@dataclass(frozen=True)
class CollectionRecord:
    """Keys refer to the `id`, which a restore keeps. The `place` names its folder and its schema.

    A place is never used twice, so nothing that a deleted collection left can reach another.
    """

    id: str
    name: str
    place: str
    created: float | None

    def __post_init__(self) -> None:
        if not re.fullmatch("" if self.id == "default" else "[0-9a-f]{32}", self.place):
            raise DamagedError("The list of collections", f"{self.name[:80]!r} has no valid place")

    @property
    def is_default(self) -> bool:
        return not self.place


DEFAULT = CollectionRecord("default", "default", "", None)


def check_name(name: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise InputError(f"{name[:80]!r} can't be a collection's name. {NAME_RULE}.")
    return name


def find(reader: Reader, name: str) -> CollectionRecord | None:
    if check_name(name) == DEFAULT.name:
        return DEFAULT
    row = reader.select(_RECORDS, collections, name=name).first()
    return CollectionRecord(*row) if row else None


def require(reader: Reader, name: str) -> CollectionRecord:
    if (record := find(reader, name)) is None:
        raise NoSuchCollectionError(name)
    return record


def named(reader: Reader, *where: sa.ColumnElement[bool]) -> list[CollectionRecord]:
    """Return the collections other than the default one, in the order of their names."""
    query = _RECORDS.where(_COLUMNS.name.is_not(None), *where).order_by(_COLUMNS.name)
    return [CollectionRecord(*row) for row in reader.run(query)]


def live(reader: Reader, ids: Collection[str] | None = None) -> list[CollectionRecord]:
    """Return every collection, or those with these ids, in the order of their names."""
    records = named(reader) if ids is None else named(reader, _COLUMNS.id.in_(ids))
    default = [DEFAULT] if ids is None or DEFAULT.id in ids else []
    return sorted(default + records, key=lambda record: record.name)


def at_place(reader: Reader, place: str) -> CollectionRecord | None:
    return next(iter(named(reader, _COLUMNS.place == place)), None) if place else DEFAULT


def is_deleted(reader: Reader, place: str) -> bool:
    return reader.select(_STATUS, collections, place=place).scalar() is not None


def is_known(reader: Reader, place: str) -> bool:
    return reader.count_rows(collections, _COLUMNS.place == place) > 0


def reserve(
    writer: Reader, name: str, known_id: str | None = None, created: float | None = None
) -> CollectionRecord:
    """Record a new place before anything is stored there. `publish` then gives it its name."""
    now, place = time.time(), uuid.uuid4().hex
    record = CollectionRecord(known_id or uuid.uuid4().hex, check_name(name), place, created or now)
    row = vars(record) | {"name": None, "erase_at": now + _ABANDONED_SECONDS}
    writer.run(collections.insert().values(row))
    return record


def publish(writer: Reader, record: CollectionRecord) -> None:
    if find(writer, record.name) or is_deleted(writer, record.place):
        raise ConflictError(f"Another process has just made or removed {record.name!r}. Try again.")
    update = collections.update().filter_by(place=record.place)
    writer.run(update.values(name=record.name, erase_at=None))


def mark_deleted(writer: Reader, place: str) -> None:
    """Free the name, and give up the bundles. What is stored in the place has yet to be erased."""
    now, update = time.time(), collections.update().filter_by(place=place, deleted=None)
    writer.run(update.values(name=None, deleted=now, erase_at=now + _TAKE_OVER_SECONDS))
    release_bundles(writer, place)


def mark_erased(writer: Reader, place: str) -> None:
    again = _COLUMNS.deleted + _LAST_WRITE_SECONDS
    update = collections.update().filter_by(place=place)
    writer.run(update.values(erase_at=sa.case((again > time.time(), again))))


def due_for_erasing(reader: Reader, without_delay: bool = False) -> list[CollectionRecord]:
    now = time.time() + _TAKE_OVER_SECONDS * without_delay
    return [CollectionRecord(*row) for row in reader.run(_RECORDS.where(_COLUMNS.erase_at <= now))]


def copy_server_tables(source: Reader, target: Reader) -> int:
    """Copy the server's own rows, such as keys, into a backup. Return how many there are."""
    count = 0
    for table in (table for table in tables.sorted_tables if table.info == OF_THE_SERVER):
        for row in source.run(sa.select(table)).mappings():
            target.run(table.insert(), dict(row))
            count += 1
    return count


def bundle_files(reader: Reader, bundle: str | None) -> dict[str, bytes]:
    rows = reader.run(sa.select(shared_bundles).filter_by(bundle=bundle))
    return {row.name: row.data for row in rows}


def use_bundle(writer: Reader, place: str, bundle: str, files: dict[str, bytes]) -> None:
    """Keep a bundle for this collection. Its files are written unless they are there and whole."""
    if bundle_files(writer, bundle) != files:
        writer.run(shared_bundles.delete().filter_by(bundle=bundle))
        rows = [{"bundle": bundle, "name": name, "data": data} for name, data in files.items()]
        writer.run(shared_bundles.insert(), rows)
    writer.run(bundle_uses.delete().filter_by(place=place, bundle=bundle))
    writer.run(bundle_uses.insert().values(place=place, bundle=bundle))


def release_bundles(writer: Reader, place: str, but: str | None = None) -> None:
    writer.run(bundle_uses.delete().filter_by(place=place).where(bundle_uses.c.bundle != but))
    in_use = sa.select(bundle_uses.c.bundle)
    writer.run(shared_bundles.delete().where(shared_bundles.c.bundle.not_in(in_use)))
