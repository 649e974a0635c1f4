"""Notices changes in the folders that a scan has read, by the system's events or by polling."""

import os
import sys
import threading
import time
from collections.abc import Collection, Generator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

import watchfiles

from crosslens.folders.diff import FolderDiff
from crosslens.folders.exclusion import IGNORE_FILE, is_hidden_or_system

TICK_SECONDS = 0.5
_REST_PER_POLL_SECOND = 50
# On Linux, a recursive watch would walk the skipped folders too, and stop at an unreadable one.
_WATCHES_EACH_FOLDER = sys.platform == "linux"


class Tree(NamedTuple):
    """The folders of a source, as its last scan found them."""

    root: Path
    folders: set[bytes]
    mount_points: set[bytes]
    with_odd_names: set[bytes]

    @classmethod
    def of(cls, diff: FolderDiff) -> Self:
        listing = diff.listing
        mount_points = {b"", *diff.mounts}
        return cls(diff.root, set(listing.folders), mount_points, listing.with_odd_names)

    def name_of(self, folder: bytes) -> str:
        return str(self.root / os.fsdecode(folder))


def _statuses(names: Collection[str], *fields: str) -> dict[str, list[int]]:
    statuses = {}
    for name in names:
        with suppress(OSError):
            status = os.stat(name)
            statuses[name] = [getattr(status, field) for field in fields]
    return statuses


class FolderEvents:
    """Reports the changes from its creation on. Once `is_stale`, it must be replaced."""

    def __init__(self, trees: Sequence[Tree], data_dir: Path, stop: threading.Event) -> None:
        self._roots, self._data_dir, self._stop = {tree.root for tree in trees}, data_dir, stop
        self.is_stale, self.changed = False, set[Path]()
        self._names = {tree.name_of(folder) for tree in trees for folder in tree.folders}
        # watchfiles fails as soon as anything opens a name that isn't UTF-8, as a scan does.
        self._polled = {tree.name_of(folder) for tree in trees for folder in tree.with_odd_names}
        self._cause = "they have names that aren't UTF-8"
        self._events: Generator[set[tuple[watchfiles.Change, str]], None, None] | None = None
        self._has_missed_events = False
        try:
            self._watch(self._names - self._polled)
        except FileNotFoundError:  # A folder has gone just now.
            self.is_stale = self._has_missed_events = not stop.wait(TICK_SECONDS)
        except (OSError, RuntimeError, ValueError) as error:
            self._polled = self._names
            self._cause = str(error).partition(" about [")[0].rstrip(".")
        self._mount_points = {
            tree.name_of(folder) for tree in trees for folder in tree.mount_points
        }
        self._last_poll, self._poll_at = self._poll(), 0.0

    def warning_of(self, tree: Tree) -> str | None:
        if not self._polled or not (polled := self._polled & set(map(tree.name_of, tree.folders))):
            return None
        return (
            f"The system reports no changes in {len(polled)} of its folders: {self._cause}. "
            "They are polled for files that come or go. A file that is rewritten in place "
            "waits for the next full scan."
        )

    def _watch(self, names: set[str]) -> None:
        wanted = names if _WATCHES_EACH_FOLDER or not names else set(map(str, self._roots))
        # A folder that has gone since its scan must not keep the others from being watched.
        if not (present := set(filter(os.path.isdir, wanted))):
            return
        tick = int(1000 * TICK_SECONDS)
        events = watchfiles.watch(
            *present,
            recursive=not _WATCHES_EACH_FOLDER,
            watch_filter=None,  # With a filter, a stream of unwanted events would never yield.
            step=tick,
            rust_timeout=tick,
            yield_on_timeout=True,
            force_polling=False,
            ignore_permission_denied=False,  # True would hide every other error too.
            stop_event=self._stop,
        )
        self._note_lost_folders(next(events, set()))  # The watch begins with its first step.
        self._events = events
        self.is_stale |= any(map(os.path.isdir, wanted - present))

    def _note_lost_folders(self, changes: set[tuple[watchfiles.Change, str]]) -> None:
        """A folder that was removed has lost its watch, even if another now has its place."""
        moved = (name for change, name in changes if change != watchfiles.Change.modified)
        self.is_stale |= not self._names.isdisjoint(moved)

    def _poll(self) -> list[dict[str, list[int]]]:
        """No system sends an event for a disk that is mounted."""
        disks = _statuses(self._mount_points, "st_dev", "st_ino")
        return [disks, _statuses(self._polled, "st_ino", "st_mtime_ns")]

    def _roots_above(self, name: str) -> set[Path]:
        """Some systems report a path with its links resolved, which may then be in any tree."""
        path = Path(name)
        return self._roots.intersection([path, *path.parents]) or self._roots

    def _matters(self, name: str, root: Path) -> bool:
        if Path(name).is_relative_to(self._data_dir) and not root.is_relative_to(self._data_dir):
            return False
        parts = map(os.fsencode, Path(os.path.relpath(name, root)).parts)
        return name in self._names or not any(
            is_hidden_or_system(part) and part != IGNORE_FILE for part in parts
        )

    def wait(self) -> bool:
        """Wait for a tick, and say whether anything may have changed. `changed` has the roots."""
        changes = set[tuple[watchfiles.Change, str]]()
        if self._events is None:
            self._stop.wait(TICK_SECONDS)
        else:
            try:
                changes = next(self._events, changes)
            except (OSError, RuntimeError):  # A file with an odd name has come, for example.
                self.is_stale = self._has_missed_events = True
        self._note_lost_folders(changes)
        self.changed = set(self._roots if self._has_missed_events else ())
        for _, name in changes:
            roots = self._roots_above(name) - self.changed
            self.changed.update(root for root in roots if self._matters(name, root))
        if (began := time.monotonic()) >= self._poll_at:
            before, self._last_poll = self._last_poll, self._poll()
            self._poll_at = began + _REST_PER_POLL_SECOND * (time.monotonic() - began)
            self.is_stale |= before[0] != self._last_poll[0]
            for old, new in zip(before, self._last_poll, strict=True):
                for name in (name for name in old | new if old.get(name) != new.get(name)):
                    self.changed |= self._roots_above(name)
        return self.is_stale or bool(self.changed)

    def close(self) -> None:
        if self._events:
            self._events.close()
