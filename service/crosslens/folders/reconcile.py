"""Turns what is known and what is seen into a list of changes. It reads and writes nothing.

A file is matched by path and bytes, and then by bytes that have left their place. Any other file
may be an edit of a photo that had its path, which only its picture can tell. No change destroys
anything: a photo that leaves is only set aside.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple


class OfflineFolder(NamedTuple):
    """A disk was mounted here. Its photos may have been moved off it before it went."""

    source_pk: int
    path: bytes
    photo_count: int


@dataclass(frozen=True, eq=False)
class KnownPhoto:
    """The catalogue has this photo or its tombstone, but its file may have moved or changed."""

    pk: int
    source_pk: int | None
    path: bytes
    sha256: str
    stamp: str
    is_deleted: bool = False
    is_expected: bool = True  # It is false if the photo has already left, or is another source's.
    is_editable: bool = True  # An upload's bytes are never replaced by a folder's.
    offline: OfflineFolder | None = None


class SeenFile(NamedTuple):
    path: bytes
    stamp: str
    sha256: str | None  # A file is hashed only if a known photo has its size.


class Arrival(NamedTuple):
    file: SeenFile
    known: KnownPhoto | None
    predecessors: tuple[KnownPhoto, ...] = ()  # An unknown file may be an edit of one of these.

    @property
    def is_edit(self) -> bool:
        return self.known is not None and self.known.sha256 != self.file.sha256


class Changes(NamedTuple):
    arrivals: list[Arrival]
    departures: list[KnownPhoto]


_Key = Callable[[KnownPhoto | SeenFile], Hashable]
# Where several files have a photo's bytes, these keys choose among them, in this order.
_MOVE_KEYS: list[_Key] = [
    lambda file: (file.sha256, file.path),
    lambda file: (file.sha256, *file.path.split(b"/")[-2:]),
    lambda file: (file.sha256, file.path.rpartition(b"/")[2]),
    lambda file: (file.sha256, file.stamp),
    lambda file: file.sha256,
]


class _Matching:
    def __init__(self, files: Iterable[SeenFile]) -> None:
        self.pairs: dict[SeenFile, KnownPhoto] = {}
        self._files, self._matched = sorted(files), set[KnownPhoto]()

    def unmatched_files(self) -> list[SeenFile]:
        return [file for file in self._files if file not in self.pairs]

    def unmatched(self, photos: Iterable[KnownPhoto]) -> list[KnownPhoto]:
        return [photo for photo in photos if photo not in self._matched]

    def match(
        self,
        photos: Iterable[KnownPhoto],
        key: _Key,
        allows: Callable[[KnownPhoto], bool] = lambda photo: True,
    ) -> None:
        waiting = defaultdict[Hashable, deque[KnownPhoto]](deque)
        for photo in self.unmatched(photos):
            waiting[key(photo)].append(photo)
        for file in self.unmatched_files():
            queue = waiting.get(key(file), deque())
            if chosen := next(filter(allows, queue), None):
                queue.remove(chosen)
                self.pairs[file] = chosen
                self._matched.add(chosen)


def _match_moved(matching: _Matching, photos: Sequence[KnownPhoto]) -> None:
    """Match by bytes. A tombstone takes only a file that no live photo with those bytes needs."""
    files = matching.unmatched_files()
    spare, stamps = Counter(file.sha256 for file in files), {file.stamp for file in files}
    # An offline folder has surely moved if all its photos have turned up. If only some have, they
    # may be copies from a disk that is now unplugged.
    turned_up = Counter(p.offline for p in photos if spare[p.sha256] and not p.is_deleted)

    def may_move(photo: KnownPhoto) -> bool:
        if (folder := photo.offline) is None:
            return True
        kept_its_stamp = bool(folder.path) and photo.stamp in stamps  # `mv` keeps the stamp.
        return kept_its_stamp or turned_up[folder] >= folder.photo_count

    def allows(photo: KnownPhoto) -> bool:
        spare[photo.sha256] -= photo.is_deleted
        return not photo.is_deleted or spare[photo.sha256] >= 0

    movable = list(filter(may_move, photos))
    spare.subtract(photo.sha256 for photo in movable if not photo.is_deleted)
    for key in _MOVE_KEYS:
        matching.match(movable, key, allows)


def reconcile(
    source_pk: int,
    known: Sequence[KnownPhoto],
    seen: Sequence[SeenFile],
    new_elsewhere: Collection[str] = (),
) -> Changes:
    """Neither list holds the unchanged files. `new_elsewhere` has hashes from other sources."""
    known = sorted(known, key=lambda photo: (not photo.is_expected, photo.is_deleted))
    expected, matching = [photo for photo in known if photo.is_expected], _Matching(seen)
    live = [photo for photo in expected if not photo.is_deleted]
    # A live photo that has just moved has a better claim than a missing one with the same bytes.
    live_hashes = {photo.sha256 for photo in live}
    here = (photo for photo in known if photo.source_pk == source_pk)
    claimants = (photo for photo in here if photo.is_expected or photo.sha256 not in live_hashes)
    matching.match(claimants, lambda file: (file.path, file.sha256))
    # What a forgotten source left has no source, but a file that is as it was still belongs to it.
    forgotten = (photo for photo in known if photo.source_pk is None)
    matching.match(forgotten, lambda file: (file.path, file.sha256, file.stamp))
    _match_moved(matching, matching.unmatched(known))

    by_path = defaultdict[bytes, list[KnownPhoto]](list)
    for photo in matching.unmatched(known):
        is_free = photo.is_editable and not photo.is_deleted and photo.sha256 not in new_elsewhere
        if is_free and photo.source_pk == source_pk:
            by_path[photo.path].append(photo)
    predecessors = {file: tuple(by_path[file.path]) for file in matching.unmatched_files()}
    waiting = {photo for photos in predecessors.values() for photo in photos}
    return Changes(
        [
            Arrival(file, matching.pairs.get(file), predecessors.get(file, ()))
            for file in sorted(seen)
        ],
        [p for p in matching.unmatched(expected) if not (p.offline or p in waiting)],
    )
