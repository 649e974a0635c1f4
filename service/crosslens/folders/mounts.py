"""Tells a disk that is away from an album that was emptied, by where disks were last mounted."""

from crosslens.folders.listing import Folder, Listing, lineage
from crosslens_index.catalogue.records import Source

Mounts = dict[bytes, Folder]


def recorded_mounts(source: Source) -> Mounts:
    return {path.encode("latin-1"): Folder(*row) for path, row in (source.mounts or {}).items()}


def as_json(mounts: Mounts) -> dict[str, list[int]]:
    """Latin-1 gives every byte a character, and a folder's name needn't be valid text."""
    return {path.decode("latin-1"): list(folder) for path, folder in mounts.items()}


def offline_mounts(listing: Listing, recorded: Mounts) -> set[bytes]:
    """Return the mount points that have vanished, or that are now some other, empty folder.

    The root always counts as one, since a container sees no difference.
    """

    def is_offline(path: bytes) -> bool:
        if path in listing.folders:
            return path in listing.without_photos and listing.folders[path] != recorded.get(path)
        # A link outlasts its disk, so one that is gone was removed on purpose.
        return path in recorded and not recorded[path].is_link

    return set(filter(is_offline, {b"", *recorded}))


def current_mounts(listing: Listing, recorded: Mounts, offline: set[bytes]) -> Mounts:
    """Return the root and each folder on another device than its parent, and keep those away."""
    folders = listing.folders
    mounted = {
        path: folder
        for path, folder in folders.items()
        if not path or folder.device != folders[path.rpartition(b"/")[0]].device
    }
    return {path: folder for path, folder in mounted.items() if path not in offline} | {
        path: folder
        for path, folder in recorded.items()
        if listing.is_unreadable(path) or not offline.isdisjoint(lineage(path))
    }
