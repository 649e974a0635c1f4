"""Files that appear whole or not at all, and a folder of them by key."""

import errno
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Protocol

from index.errors import StorageError, StorageFullError


class FileStore(Protocol):
    def __contains__(self, key: str) -> bool: ...

    def __iter__(self) -> Iterator[str]: ...

    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, data: bytes) -> None: ...

    def delete(self, key: str) -> None: ...


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def _reported(place: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise StorageFullError(f"The disk of {place} is full. Free some space.") from error
        raise StorageError(f"Can't use {place}: {error.strerror}.") from error


def make_folder(folder: Path) -> None:
    with _reported(folder):
        if not folder.is_dir():
            make_folder(folder.parent)
            folder.mkdir(exist_ok=True)
            _sync_folder(folder.parent)


@contextmanager
def whole_file(path: Path, durable: bool = True) -> Iterator[BinaryIO]:
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    make_folder(path.parent)
    try:
        with _reported(path.parent):
            with partial.open("w+b") as file:
                yield file
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            partial.replace(path)
            if durable:
                _sync_folder(path.parent)
    finally:
        with suppress(OSError):
            partial.unlink()


class FolderStore:
    def __init__(self, root: Path, durable: bool = True) -> None:
        self._root, self._durable = root, durable

    def _path(self, key: str) -> Path:
        return self._root / key[:2] / key

    def __contains__(self, key: str) -> bool:
        with _reported(self._root), suppress(FileNotFoundError):
            return self._path(key).stat().st_size > 0  # A power cut can leave a lazy write empty.
        return False

    def __iter__(self) -> Iterator[str]:
        return (p.name for p in self._root.glob("??/[!.]*") if p == self._path(p.name))

    def get(self, key: str) -> bytes | None:
        with _reported(self._root), suppress(FileNotFoundError):
            return self._path(key).read_bytes()
        return None

    def put(self, key: str, data: bytes) -> None:
        with whole_file(self._path(key), self._durable) as file:
            file.write(data)

    def delete(self, key: str) -> None:
        with _reported(self._root):
            self._path(key).unlink(missing_ok=True)
