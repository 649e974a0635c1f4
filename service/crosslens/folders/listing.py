"""Lists the photos under a folder, counts the other files, and says what couldn't be read."""

import math
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from crosslens.folders.exclusion import IGNORE_FILE, IgnoreRules, is_hidden_or_system
from crosslens.inference.content import content_hash, stamp_of
from crosslens.media.formats import SUFFIXES, VIDEO_SUFFIXES
from crosslens.media.sidecars import SIDECAR_SUFFIXES, normalised, sidecars_of
from crosslens_errors import InputError
from crosslens_models.text_files import read_text

_PHOTOS, _VIDEOS, _SIDECARS = (
    tuple(map(os.fsencode, suffixes)) for suffixes in (SUFFIXES, VIDEO_SUFFIXES, SIDECAR_SUFFIXES)
)
_MAX_COUNTED = 20_000  # An excluded folder of snapshots may hold millions of files.
_MAX_NAMED = 10_000
_EXCLUDED = f"A pattern of --exclude or of a {IGNORE_FILE.decode()} leaves it out."
_Entry = os.DirEntry[bytes]


def is_video(path: bytes) -> bool:
    return path.lower().endswith(_VIDEOS)


def lineage(path: bytes) -> Iterator[bytes]:
    """Yield the root, each folder down to the path, and the path itself.

    >>> list(lineage(b"a/b"))
    [b'', b'a', b'a/b']
    """
    parts = path.split(b"/")
    return (b"/".join(parts[:depth]) for depth in range(len(parts) + 1))


def _is_utf8(name: bytes) -> bool:
    return name.isascii() or name.decode(errors="ignore").encode() == name


class Folder(NamedTuple):
    device: int
    inode: int
    is_link: int

    @classmethod
    def at(cls, path: bytes) -> "Folder":
        status = os.stat(path)
        return cls(status.st_dev, status.st_ino, os.path.islink(path))


@dataclass
class Listing:
    """Paths are relative and use "/", and the root's is empty. A stamp is a size and an mtime."""

    stamps: dict[bytes, str] = field(default_factory=dict)
    sidecars: dict[bytes, dict[bytes, str]] = field(default_factory=dict)  # They have stamps too.
    unreadable: dict[bytes, str] = field(default_factory=dict)  # The values are the causes.
    folders: dict[bytes, Folder] = field(default_factory=dict)  # These were read.
    with_odd_names: set[bytes] = field(default_factory=set)  # A name in or above isn't UTF-8.
    without_photos: set[bytes] = field(default_factory=set)  # These folders have none at any depth.
    # These files were moved or rewritten lately, which a stamp needn't show.
    touched: set[bytes] = field(default_factory=set)
    excluded: set[bytes] = field(default_factory=set)
    skipped: Counter[bytes] = field(default_factory=Counter)  # It counts other files by suffix.
    skipped_files: dict[bytes, str] = field(default_factory=dict)  # The values are the causes.
    uncounted: list[bytes] = field(default_factory=list)  # These excluded folders are too large.

    def names(self) -> list[str]:
        return list(map(os.fsdecode, self.stamps))

    def is_unreadable(self, path: bytes) -> bool:
        return any(place in self.unreadable for place in lineage(path))

    def is_excluded(self, path: bytes) -> bool:
        return not self.excluded.isdisjoint(lineage(path))

    def sidecars_hash(self, path: bytes) -> str | None:
        return content_hash(ascii(stamps))[:16] if (stamps := self.sidecars.get(path)) else None

    def with_changed_sidecars(self, old_hashes: dict[bytes, str]) -> list[bytes]:
        paths = (self.sidecars.keys() | old_hashes.keys()) & self.stamps.keys()
        return [path for path in paths if self.sidecars_hash(path) != old_hashes.get(path)]


class _Walk:
    def __init__(self, suffixes: tuple[bytes, ...], touched_since: float) -> None:
        self.listing, self._suffixes, self._touched_since = Listing(), suffixes, touched_since
        self._counted = 0

    def _count_skipped(self, name: bytes) -> None:
        self.listing.skipped[os.path.splitext(name)[1].lower()] += 1

    def _name_skipped(self, path: bytes, cause: str) -> None:
        if len(self.listing.skipped_files) < _MAX_NAMED and not path.endswith(IGNORE_FILE):
            self.listing.skipped_files[path] = cause

    def exclude_folder(self, folder: bytes, relative: bytes) -> None:
        self.listing.excluded.add(relative)
        for _, folders, names in os.walk(folder):
            if self._counted >= _MAX_COUNTED:
                self.listing.uncounted.append(relative)
                return
            self._counted += len(folders) + len(names)
            for name in names:
                self._count_skipped(name)

    def _exclude(self, entry: _Entry, path: bytes, cause: str) -> None:
        if os.path.isdir(entry):
            self._name_skipped(path + b"/", cause)
            return self.exclude_folder(entry.path, path)
        self._name_skipped(path, cause)
        self._count_skipped(entry.name)
        if path.lower().endswith(self._suffixes):
            self.listing.excluded.add(path)

    def add_entries(self, entries: list[_Entry], prefix: bytes, rules: IgnoreRules) -> list[_Entry]:
        """Add one folder's files to the listing, and return its subfolders."""
        listing, folders, photos, sidecars = self.listing, [], [], {}
        for entry in entries:
            name, path = entry.name, prefix + entry.name
            if is_hidden_or_system(name):
                self._exclude(entry, path, "It is hidden, or the system's.")
                continue
            if rules.specs and rules.excludes(path, os.path.isdir(entry)):
                self._exclude(entry, path, _EXCLUDED)
                continue
            try:
                if entry.is_symlink():
                    entry.stat()  # A link to an unmounted disk must count as unreadable.
                if name.lower().endswith(self._suffixes) and entry.is_file():
                    listing.stamps[path] = stamp_of(status := entry.stat())
                    photos.append(name)
                    if status.st_ctime >= self._touched_since:
                        listing.touched.add(path)
                elif entry.is_dir():
                    folders.append(entry)
                else:
                    self._count_skipped(name)
                    if name.lower().endswith(_SIDECARS) and entry.is_file():
                        with suppress(OSError):
                            sidecars[normalised(os.fsdecode(name))] = path, stamp_of(entry.stat())
                    else:
                        self._name_skipped(path, "It is no file of a kind that Crosslens reads.")
            except OSError as error:
                listing.unreadable[path] = f"It can't be read: {error.strerror}."
        used = set[bytes]()
        for name in photos if sidecars else ():
            if stamps := dict(sidecars_of(os.fsdecode(name), sidecars)):
                listing.sidecars[prefix + name] = stamps
                used.update(stamps)
        for path, _ in sidecars.values():
            if path not in used:
                self._name_skipped(path, "It is the sidecar of no picture or video in its folder.")
        return folders


def list_images(
    root: Path,
    skip: Path | None = None,
    touched_since: float | None = None,
    excludes: Sequence[str] = (),
    videos: bool = False,
) -> Listing:
    """Follow links, visit each folder once, and leave out the folder `skip`."""
    if not os.path.isdir(root):
        raise InputError(f"The folder {root} doesn't exist. Nothing was removed from the index.")
    walk = _Walk(_PHOTOS + _VIDEOS if videos else _PHOTOS, touched_since or math.inf)
    listing, with_photos, visited = walk.listing, set[bytes](), set[bytes]()
    skipped = skip and bytes(skip.resolve())
    # Linked folders go last, so that a photo is known by its real path where it has one.
    real = [(bytes(root), b"", IgnoreRules.of(excludes))]
    linked = real[:0]
    while real or linked:
        folder, relative, rules = (real or linked).pop()
        if (resolved := os.path.realpath(folder)) in visited:
            continue
        visited.add(resolved)
        if relative and resolved == skipped:
            walk.exclude_folder(folder, relative)
            continue
        prefix, count = relative and relative + b"/", len(listing.stamps)
        try:
            identity = Folder.at(folder)
            with os.scandir(folder) as scan:
                entries = list(scan)
            if os.path.lexists(ignore_file := os.path.join(folder, IGNORE_FILE)):
                rules = rules.with_file(prefix, read_text(Path(os.fsdecode(ignore_file))))
        except OSError as error:
            listing.unreadable[relative] = f"The folder can't be read: {error.strerror}."
            continue
        except InputError as error:  # Going on would index what its owner wants left out.
            listing.unreadable[relative] = f"Its {IGNORE_FILE.decode()} is at fault. {error}"
            continue
        for child in sorted(walk.add_entries(entries, prefix, rules), key=lambda entry: entry.name):
            (linked if child.is_symlink() else real).append(
                (child.path, prefix + child.name, rules)
            )
        listing.folders[relative] = identity
        if not _is_utf8(b"/".join([folder, *(entry.name for entry in entries)])):
            listing.with_odd_names.add(relative)
        listing.without_photos.add(relative)
        with_photos.update(lineage(relative) if len(listing.stamps) > count else ())
    listing.without_photos -= with_photos
    return listing
