"""Sequences that are read lazily, and loops that show their progress."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar, overload

from more_itertools import sliced
from tqdm import tqdm

T = TypeVar("T")


class LazyItems(Sequence[T]):
    """Items that are read when they are asked for."""

    def __init__(self, length: int, read: Callable[[int], T]) -> None:
        self._length, self._read = length, read

    def __len__(self) -> int:
        return self._length

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        rows = range(self._length)[index]
        return self._read(rows) if isinstance(rows, int) else [self._read(row) for row in rows]


def with_progress(items: Sequence[T], label: str) -> Iterator[T]:
    """Iterate, and show a progress bar once the work proves slow."""
    return iter(tqdm(items, label, delay=2, mininterval=1))


def in_batches(items: Sequence[T], size: int, label: str) -> Iterator[Sequence[T]]:
    with tqdm(total=len(items), desc=label, delay=2, mininterval=1) as progress:
        for batch in sliced(items, size):
            yield batch
            progress.update(len(batch))
