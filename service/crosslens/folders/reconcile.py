"""From what is known and what is seen to a list of changes. It reads and writes nothing.

A file is matched by path and bytes, then by bytes that have left their place, and then by path
alone, as an edit. No change destroys anything: a photo that leaves is only set aside.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Emptied(NamedTuple):
    """A folder that has lost all its photos. They may have been moved, or only unmounted."""

    source: int
    path: bytes
    photos: int


@dataclass(frozen=True, eq=False)
class Known:
    """A photo, or the memory of a deleted one, whose file may not be where it last was."""

    pk: int
    source: int | None
    path: bytes
    sha256: str
    stamp: str
    is_deleted: bool = False
    is_expected: bool = True  # Otherwise it has left already, or is another source's.
    is_editable: bool = True  # An upload's bytes are never replaced by a folder's.
    emptied: Emptied | None = None


class Seen(NamedTuple):
    path: bytes
    stamp: str
    sha256: str | None  # None if no known photo has its size, and so it wasn't read.


class Arrival(NamedTuple):
    seen: Seen
    was: Known | None

    @property
    def is_edit(self) -> bool:
        return self.was is not None and self.was.sha256 != self.seen.sha256


class Changes(NamedTuple):
    arrivals: list[Arrival]
    departures: list[Known]
    is_another_folder: bool  # Then the old photos may well be safe on some other disk.


# Among twins, each goes to the file that looks most like its own.
_LIKENESSES: list[Callable[[Known | Seen], Hashable]] = [
    lambda own: own.path,
    lambda own: tuple(own.path.split(b"/")[-2:]),
    lambda own: own.path.rpartition(b"/")[2],
    lambda own: own.stamp,
    lambda own: None,
]


class _Matching:
    def __init__(self, seen: Iterable[Seen]) -> None:
        self.found: dict[Seen, Known] = {}
        self._seen, self._taken = sorted(seen), set[Known]()

    def left(self) -> list[Seen]:
        return [own for own in self._seen if own not in self.found]

    def untaken(self, known: Iterable[Known]) -> list[Known]:
        return [own for own in known if own not in self._taken]

    def match(
        self,
        known: Iterable[Known],
        key: Callable[[Known | Seen], Hashable],
        allows: Callable[[Known], bool] = lambda known: True,
    ) -> None:
        waiting = defaultdict[Hashable, deque[Known]](deque)
        for own in self.untaken(known):
            waiting[key(own)].append(own)
        for seen in self.left():
            queue = waiting.get(key(seen), deque())
            if was := next((own for own in queue if allows(own)), None):
                queue.remove(was)
                self.found[seen] = was
                self._taken.add(was)


def _match_moved(matching: _Matching, known: Sequence[Known]) -> None:
    """By bytes alone. A deletion takes only a file that no kept twin needs."""
    spare = Counter(seen.sha256 for seen in matching.left())
    # With the bytes gone from an emptied folder, a move is sure if all its photos have turned up.
    # If only some have, they may be copies from a disk that is now unplugged.
    found = Counter(own.emptied for own in known if spare[own.sha256] and not own.is_deleted)

    def may_move(own: Known, stamps: Collection[str]) -> bool:
        folder = own.emptied
        has_its_time = folder and folder.path and own.stamp in stamps  # As `mv` leaves a file.
        return bool(not folder or has_its_time or found[folder] >= folder.photos)

    stamps = {seen.stamp for seen in matching.left()}
    known = [own for own in known if may_move(own, stamps)]
    spare.subtract(own.sha256 for own in known if not own.is_deleted)

    def allows(own: Known) -> bool:
        spare[own.sha256] -= own.is_deleted
        return not own.is_deleted or spare[own.sha256] >= 0

    for likeness in _LIKENESSES:
        matching.match(known, lambda own, like=likeness: (own.sha256, like(own)), allows)  # type: ignore[misc]


def reconcile(
    source: int,
    known: Sequence[Known],
    seen: Sequence[Seen],
    settled: int = 0,
    elsewhere: Collection[str] = (),
) -> Changes:
    """`settled` files are as they were, and in neither list. `elsewhere` has the hashes of files
    that are new in other sources.
    """
    known = sorted(known, key=lambda own: (not own.is_expected, own.is_deleted))
    expected, matching = [own for own in known if own.is_expected], _Matching(seen)
    here = [own for own in known if own.source == source]
    # A missing photo's old place says less than a present twin that has just left its own.
    leaving = {own.sha256 for own in expected if not own.is_deleted}
    placed = (own for own in here if own.is_expected or own.sha256 not in leaving)
    matching.match(placed, lambda own: (own.path, own.sha256))
    _match_moved(matching, matching.untaken(known))

    paths, old_paths = {own.path for own in seen}, {own.path for own in expected}
    has_survivors = settled or any(own.is_expected for own in matching.found.values())
    is_another = bool(not has_survivors and paths - old_paths and old_paths - paths)
    if not is_another:
        editable = (own for own in expected if own.is_editable and not own.is_deleted)
        matching.match((own for own in editable if own.sha256 not in elsewhere), lambda o: o.path)
    return Changes(
        [Arrival(own, matching.found.get(own)) for own in sorted(seen)],
        [own for own in matching.untaken(expected) if not own.emptied],
        is_another,
    )
