"""Lists the photos under a folder, counts the other files, and says what couldn't be seen."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from crosslens.folders.exclusion import IGNORE_FILE, Exclusion, is_skipped
from crosslens.inference.content import stamp_of
from crosslens.media.formats import SUFFIXES, VIDEO_SUFFIXES
from crosslens.media.sidecars import SIDECAR_SUFFIXES, folded, sidecars_of
from crosslens_errors import InputError
from crosslens_models.text_files import read_text

_PHOTOS, _VIDEOS, _SIDECARS = (
    tuple(map(os.fsencode, own)) for own in (SUFFIXES, VIDEO_SUFFIXES, SIDECAR_SUFFIXES)
)
_MOST_COUNTED = 20_000  # In folders that are left out. Snapshots may hold millions.
_MOST_NAMED = 10_000
_EXCLUDED = f"A pattern of --exclude or of a {IGNORE_FILE.decode()} leaves it out."
_OF_ANOTHER_KIND = "It is no file of a kind that Crosslens reads."
Entry = os.DirEntry[bytes]


def is_video(path: bytes) -> bool:
    return path.lower().endswith(_VIDEOS)


def _down_to(path: bytes) -> Iterator[bytes]:
    """
    >>> list(_down_to(b"a/b"))
    [b'', b'a', b'a/b']
    """
    parts = path.split(b"/")
    return (b"/".join(parts[:depth]) for depth in range(len(parts) + 1))


@dataclass
class Listing:
    """Paths are relative, with "/". The root's is empty."""

    stamps: dict[bytes, str] = field(default_factory=dict)
    sidecars: dict[bytes, dict[bytes, str]] = field(default_factory=dict)  # With their stamps.
    unreadable: dict[bytes, str] = field(default_factory=dict)  # Files and folders, with the cause.
    without_photos: set[bytes] = field(default_factory=set)  # Folders with none at any depth.
    # Moved or rewritten lately, which the stamp needn't show.
    touched: set[bytes] = field(default_factory=set)
    left_out: set[bytes] = field(default_factory=set)  # Photos and folders, on purpose.
    skipped: Counter[bytes] = field(default_factory=Counter)  # All other files, by ending.
    skipped_files: dict[bytes, str] = field(default_factory=dict)  # The first, with the cause.
    uncounted: list[bytes] = field(default_factory=list)  # Left out, and too large to count.

    def names(self) -> list[str]:
        return list(map(os.fsdecode, self.stamps))

    def is_unreadable(self, path: bytes) -> bool:
        return any(place in self.unreadable for place in _down_to(path))

    def emptied(self, path: bytes) -> bytes | None:
        """The folder above it that has no photos, and so may be a bare mount point."""
        if not self.left_out.isdisjoint(_down_to(path)):
            return None
        return next((place for place in _down_to(path) if place in self.without_photos), None)


class _Walk:
    def __init__(self, endings: tuple[bytes, ...], touched_since: float) -> None:
        self.listing, self._endings, self._lately = Listing(), endings, touched_since
        self._countable = _MOST_COUNTED

    def _skip(self, name: bytes) -> None:
        self.listing.skipped[os.path.splitext(name)[1].lower()] += 1

    def _name(self, path: bytes, cause: str) -> None:
        if len(self.listing.skipped_files) < _MOST_NAMED and not path.endswith(IGNORE_FILE):
            self.listing.skipped_files[path] = cause

    def leave_out(self, folder: bytes, relative: bytes) -> None:
        self.listing.left_out.add(relative)
        for _, folders, names in os.walk(folder):
            if self._countable <= 0:
                self.listing.uncounted.append(relative)
                return
            self._countable -= len(folders) + len(names)
            for name in names:
                self._skip(name)

    def folders_among(self, entries: list[Entry], prefix: bytes, rules: Exclusion) -> list[Entry]:
        """It takes in the files."""
        listing, folders, photos, beside = self.listing, [], [], {}
        for entry in entries:
            name, path = entry.name, prefix + entry.name
            try:
                is_photo = (lower := name.lower()).endswith(self._endings)
                if is_skipped(name) or (rules.rules and rules.excludes(path, os.path.isdir(entry))):
                    cause = "It is hidden, or the system's." if is_skipped(name) else _EXCLUDED
                    if os.path.isdir(entry):
                        self._name(path + b"/", cause)
                        self.leave_out(entry.path, path)
                    else:
                        self._name(path, cause)
                        self._skip(name)
                        listing.left_out.update([path] * is_photo)
                    continue
                if entry.is_symlink():
                    entry.stat()  # A link to an unmounted disk says nothing of what is on it.
                if is_photo and entry.is_file():
                    listing.stamps[path] = stamp_of(status := entry.stat())
                    photos.append(name)
                    if status.st_ctime >= self._lately:
                        listing.touched.add(path)
                elif entry.is_dir():
                    folders.append(entry)
                else:
                    self._skip(name)
                    if lower.endswith(_SIDECARS) and entry.is_file():
                        with suppress(OSError):
                            beside[folded(os.fsdecode(name))] = path, stamp_of(entry.stat())
                    else:
                        self._name(path, _OF_ANOTHER_KIND)
            except OSError as error:
                listing.unreadable[path] = f"It can't be read: {error.strerror}."
        read = set[bytes]()
        for name in photos if beside else ():
            if found := sidecars_of(os.fsdecode(name), beside):
                listing.sidecars[prefix + name] = dict(found)
                read.update(dict(found))
        for path, _ in beside.values():
            if path not in read:
                self._name(path, "It is the sidecar of no picture or video in its folder.")
        return folders


def list_images(
    root: Path,
    skip: Path | None = None,
    touched_since: float | None = None,
    excludes: Sequence[str] = (),
    videos: bool = False,
) -> Listing:
    """Follows links, and visits each folder once. Leaves out the folder `skip`."""
    if not os.path.isdir(root):
        raise InputError(f"The folder {root} doesn't exist. Nothing was removed from the index.")
    walk = _Walk(_PHOTOS + _VIDEOS * videos, touched_since or float("inf"))
    listing, with_photos, visited = walk.listing, set[bytes](), set[bytes]()
    skipped = skip and bytes(skip.resolve())
    # Linked folders go last, so that a photo is known by its real path where it has one.
    real = [(bytes(root), b"", Exclusion.of(list(excludes)))]
    linked = real[:0]
    while real or linked:
        folder, relative, rules = (real or linked).pop()
        if (resolved := os.path.realpath(folder)) in visited:
            continue
        visited.add(resolved)
        if relative and resolved == skipped:
            walk.leave_out(folder, relative)
            continue
        prefix, count = relative and relative + b"/", len(listing.stamps)
        try:
            with os.scandir(folder) as scan:
                entries = list(scan)
            if os.path.lexists(ignore_file := os.path.join(folder, IGNORE_FILE)):
                rules = rules.below(prefix, read_text(Path(os.fsdecode(ignore_file))))
        except OSError as error:
            listing.unreadable[relative] = f"The folder can't be read: {error.strerror}."
            continue
        except InputError as error:  # Going on would index what its owner wants left out.
            listing.unreadable[relative] = f"Its {IGNORE_FILE.decode()} is at fault. {error}"
            continue
        for own in sorted(walk.folders_among(entries, prefix, rules), key=lambda own: own.name):
            (linked if own.is_symlink() else real).append((own.path, prefix + own.name, rules))
        listing.without_photos.add(relative)
        with_photos.update(_down_to(relative) if len(listing.stamps) > count else ())
    listing.without_photos -= with_photos
    return listing
