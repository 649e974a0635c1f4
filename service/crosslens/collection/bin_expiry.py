"""Drops the bin's entries for good, with their files: all of them, or those that have expired."""

import sqlalchemy as sa

from crosslens.collection.storage import Storage
from crosslens_index.catalogue import bin_entries
from crosslens_index.catalogue.transactions import Condition

_ENTRIES_PER_WRITE = 100


def _drop(storage: Storage, where: Condition) -> int:
    """Return the number of items that were dropped, not counting what went with them."""
    count = 0
    # The newest come first, so children go before their photo and are never left by themselves.
    pages = storage.pages(
        lambda reader, before: bin_entries.page(reader, before, _ENTRIES_PER_WRITE, where),
        0,
        lambda entry: entry.pk,
    )
    for entries in pages:
        with storage.write() as writer:
            bin_entries.drop(writer, entries)
        count += sum(entry.parent_pk is None for entry in entries)
    return count


def empty_bin(storage: Storage) -> int:
    return _drop(storage, sa.true())


def drop_expired(storage: Storage) -> None:
    with storage.read() as reader:
        is_due = bin_entries.has_expired(reader)
    if is_due:
        _drop(storage, bin_entries.is_expired())
