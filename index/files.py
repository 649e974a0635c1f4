"""Files that appear whole or not at all, and a store of them by content hash."""

import errno
import os
import uuid
from contextlib import suppress
from pathlib import Path

from index.errors import StorageError, StorageFullError


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        _sync_folder(folder.parent)


def write_whole(path: Path, data: bytes | memoryview, durable: bool = True) -> None:
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        make_folder(path.parent)
        with partial.open("wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
        if durable:
            _sync_folder(path.parent)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise StorageFullError("The data folder's disk is full. Free some space.") from error
        raise StorageError(f"Can't write in the data folder: {error.strerror}.") from error


class FileStore:
    def __init__(self, root: Path, durable: bool) -> None:
        self._root, self._durable = root, durable

    def path(self, sha256: str) -> Path:
        return self._root / sha256[:2] / sha256

    def __contains__(self, sha256: str) -> bool:
        try:
            return self.path(sha256).stat().st_size > 0  # A power cut can leave a lazy write empty.
        except FileNotFoundError:
            return False

    def put(self, sha256: str, data: bytes) -> None:
        if sha256 not in self:
            write_whole(self.path(sha256), data, self._durable)

    def delete(self, sha256: str) -> None:
        self.path(sha256).unlink(missing_ok=True)
