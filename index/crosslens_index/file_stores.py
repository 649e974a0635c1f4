"""What a store of files can do."""

import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Protocol

from crosslens_errors import DamagedError
from crosslens_index.atomic_files import atomic_write, reported


class FileStore(Protocol):
    def __contains__(self, key: str) -> bool: ...

    def __iter__(self) -> Iterator[str]: ...

    def get(self, key: str) -> bytes | None: ...

    def open(self, key: str) -> IO[bytes] | None:
        """A stream that can seek. The caller closes it."""

    def put(self, key: str, stream: IO[bytes]) -> None:
        """All of the stream, wherever it stands."""

    def delete(self, key: str) -> None: ...


_KEY = re.compile(r"[\w-]{1,200}", re.ASCII)


class FolderStore:
    def __init__(self, root: Path, durable: bool = True) -> None:
        self._root, self._durable = root, durable

    def _path(self, key: str) -> Path:
        if not _KEY.fullmatch(key):  # A restored catalogue may hold anything.
            raise DamagedError("The catalogue", f"it names the file {key[:80]!r}")
        return self._root / key[:2] / key

    def __contains__(self, key: str) -> bool:
        with reported(self._root), suppress(FileNotFoundError):
            return self._path(key).stat().st_size > 0  # A power cut can leave a lazy write empty.
        return False

    def __iter__(self) -> Iterator[str]:
        found = (p for p in self._root.glob("??/*") if _KEY.fullmatch(p.name))
        return (path.name for path in found if path == self._path(path.name))

    def get(self, key: str) -> bytes | None:
        with reported(self._root), suppress(FileNotFoundError):
            return self._path(key).read_bytes()
        return None

    def open(self, key: str) -> IO[bytes] | None:
        with reported(self._root), suppress(FileNotFoundError):
            return self._path(key).open("rb")
        return None

    def put(self, key: str, stream: IO[bytes]) -> None:
        stream.seek(0)
        with atomic_write(self._path(key), self._durable) as file:
            shutil.copyfileobj(stream, file)

    def delete(self, key: str) -> None:
        with reported(self._root):
            self._path(key).unlink(missing_ok=True)
