"""The interface of a file store, and a store in a local folder."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Protocol

from crosslens_errors import DamagedError
from crosslens_index.atomic_files import atomic_write, make_folder, storage_errors
from crosslens_index.fencing import confirm_locks


class FileStore(Protocol):
    def __contains__(self, key: str) -> bool: ...

    def __iter__(self) -> Iterator[str]: ...

    def get(self, key: str) -> bytes | None: ...

    def open(self, key: str) -> IO[bytes] | None:
        """Return a seekable stream, which the caller closes."""

    def put(self, key: str, stream: IO[bytes]) -> None:
        """Store the whole stream, whatever its current position."""

    def delete(self, key: str) -> None: ...

    def delete_all(self) -> None:
        """Delete everything under the store's folder or prefix, even in other stores there."""


_KEY = re.compile(r"[\w-]{1,200}", re.ASCII)


class FolderStore:
    def __init__(self, root: Path, durable: bool = True) -> None:
        self._root, self._durable = root, durable

    def _path(self, key: str) -> Path:
        if not _KEY.fullmatch(key):  # A restored catalogue may hold anything.
            raise DamagedError("The catalogue", f"it names the file {key[:80]!r}")
        return self._root / key[:2] / key

    def __contains__(self, key: str) -> bool:
        with storage_errors(self._root), suppress(FileNotFoundError):
            return self._path(key).stat().st_size > 0  # A power cut can empty an unsynced file.
        return False

    def __iter__(self) -> Iterator[str]:
        paths = (path for path in self._root.glob("??/*") if _KEY.fullmatch(path.name))
        return (path.name for path in paths if path == self._path(path.name))

    def get(self, key: str) -> bytes | None:
        with storage_errors(self._root), suppress(FileNotFoundError):
            return self._path(key).read_bytes()
        return None

    def open(self, key: str) -> IO[bytes] | None:
        with storage_errors(self._root), suppress(FileNotFoundError):
            return self._path(key).open("rb")
        return None

    def put(self, key: str, stream: IO[bytes]) -> None:
        stream.seek(0)
        confirm_locks()
        with atomic_write(self._path(key), self._durable) as file:
            shutil.copyfileobj(stream, file)

    def link(self, key: str, source: FileStore) -> bool:
        """Share a file of a store on the same disk, which takes no room. Return whether it did."""
        if isinstance(source, FolderStore):
            make_folder(self._path(key).parent)
            with suppress(OSError):
                os.link(source._path(key), self._path(key))
                return True
        return False

    def delete(self, key: str) -> None:
        confirm_locks()
        with storage_errors(self._root):
            self._path(key).unlink(missing_ok=True)

    def delete_all(self) -> None:
        with storage_errors(self._root):
            while self._root.exists():
                with suppress(FileNotFoundError):  # Another process is deleting it too.
                    shutil.rmtree(self._root)
