"""Creates and deletes named collections. A kill at any point leaves all of one, or none of it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from crosslens.collection import places
from crosslens.collection.storage import Storage, open_root, seal
from crosslens.settings import Settings
from crosslens_errors import ConflictError, CrosslensError, StorageError
from crosslens_index.catalogue import collections
from crosslens_index.catalogue.collections import CollectionRecord, NoSuchCollectionError

log = logging.getLogger(__name__)


@contextmanager
def unpublished(
    root: Storage, name: str, known_id: str | None = None, created: float | None = None
) -> Iterator[Storage]:
    """Make a collection that nobody sees until the caller publishes it. A failure erases it."""
    with root.write_registry() as registry:
        record = collections.reserve(registry, name, known_id, created)
    try:
        with root.open(record, is_new=True) as storage:
            yield storage
    except BaseException:
        with suppress(StorageError):  # It then goes when it has been abandoned for long enough.
            with root.write_registry() as registry:
                if is_unpublished := not collections.at_place(registry, record.place):
                    collections.mark_deleted(registry, record.place)
            if is_unpublished:
                erase(root, record)
        raise


def publish(storage: Storage) -> None:
    with storage.write_registry() as registry:
        collections.publish(registry, storage.record)


def create_if_absent(settings: Settings) -> None:
    """Create the collection that the settings name, for a command that adds to it."""
    if (name := settings.collection) is not None:
        collections.check_name(name)
        with open_root(settings) as root, suppress(ConflictError):  # Another process was first.
            with suppress(NoSuchCollectionError):
                root.record_of(name)
                return
            with unpublished(root, name) as storage:
                publish(storage)
            log.info("Created the collection %r.", name)


def delete(root: Storage, record: CollectionRecord) -> bool:
    """Free a collection's name, and erase it. Return False if that must be finished later."""
    if record.is_default:
        raise ConflictError(
            "The collection 'default' can't be deleted, as it holds the list of the others. "
            "Delete its items by a filter."
        )
    with root.write_registry() as registry:
        collections.mark_deleted(registry, record.place)
    try:
        erase(root, record)
    except StorageError as error:
        log.warning("The deleted collection %r isn't erased yet. %s", record.name, error)
        return False
    return True


def erase(root: Storage, record: CollectionRecord) -> None:
    # This waits for the write that is under way. The catalogue may be gone already, or be damaged.
    with suppress(CrosslensError), root.open(record) as storage:
        if not storage.old_catalogue:  # A write would back it up, and no process writes to it.
            with storage.write() as writer:
                seal(writer)
    root.erase(record)
    with root.write_registry() as registry:
        collections.mark_erased(registry, record.place)


def finish_deletions(root: Storage, without_delay: bool = False) -> None:
    """Erase what is left of deleted collections, and of those whose creation was killed."""
    with root.read() as reader:
        due = collections.due_for_erasing(reader, without_delay)
    for record in due:
        with root.write_registry() as registry:
            if collections.at_place(registry, record.place):
                continue  # Its creation has ended after all.
            collections.mark_deleted(registry, record.place)
        erase(root, record)


def erase_local_leftovers(root: Storage, settings: Settings) -> None:
    """Delete this machine's snapshots of the collections that another replica has deleted."""
    with root.read() as reader:
        gone = [p for p in places.local_places(settings) if collections.is_deleted(reader, p)]
    for place in gone:
        places.delete_folder(settings, place)
