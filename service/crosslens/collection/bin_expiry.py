"""Drops the bin's entries for good, with their files: all of them, or those that have expired."""

import sqlalchemy as sa

from crosslens.collection.storage import Storage
from crosslens_index.catalogue import Reader, bin_entries
from crosslens_index.catalogue.transactions import Condition

_ITEMS_PER_WRITE = 100


def _drop(storage: Storage, where: Condition, before: int = 0) -> int:
    """Return the number of items that were dropped, not counting what went with them."""

    def read(reader: Reader, before: int) -> list[bin_entries.Entry]:
        return bin_entries.page(reader, before, _ITEMS_PER_WRITE, where, bin_entries.STANDS_ALONE)

    count = 0
    for entries in storage.pages(read, before, lambda entry: entry.pk):
        with storage.write() as writer:
            for entry in entries:
                bin_entries.drop(writer, bin_entries.with_children(writer, entry))
        count += len(entries)
    return count


def empty_bin(storage: Storage, last_entry: int | None = None) -> int:
    return _drop(storage, sa.true(), last_entry + 1 if last_entry else 0)


def drop_expired(storage: Storage) -> None:
    with storage.read() as reader:
        is_due = bin_entries.has_expired(reader)
    if is_due:
        _drop(storage, bin_entries.is_expired())
