"""A count of the writes, kept beside the SQLite catalogue, which tells when that has lost some.

SQLite silently drops the rest of a log that is damaged, and can't miss one that wasn't copied. The
count is written after each commit and never synced, so it may be behind and is never ahead.
"""

import os
import zlib
from contextlib import suppress
from pathlib import Path

from crosslens_errors import DamagedError
from crosslens_index.catalogue import Catalogue
from crosslens_index.catalogue.records import State

WRITE_COUNTER_FILE = "catalogue.tally"


def _line(collection: str, sequence: int) -> bytes:
    content = f"{collection} {sequence:020}".encode()
    return b"%b %08x\n" % (content, zlib.crc32(content))


class WriteCounter:
    def __init__(self, data_dir: Path) -> None:
        self._path = data_dir / WRITE_COUNTER_FILE

    def note(self, state: State) -> None:
        with (
            suppress(OSError),
            open(os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file,
        ):
            file.write(_line(state.collection, state.sequence))  # In place, so it needs no room.

    def _read(self) -> tuple[str, int] | None:
        with suppress(OSError, ValueError), self._path.open("rb") as file:
            collection, sequence, _ = (line := file.readline(200)).decode().split()
            if line == _line(collection, int(sequence)):
                return collection, int(sequence)
        return None

    def compare(self, catalogue: Catalogue) -> None:
        noted = self._read()  # First, since another process may be writing.
        with catalogue.read() as reader:
            state = reader.state
        if noted and noted[0] == state.collection and (lost := noted[1] - state.sequence) > 0:
            raise DamagedError(
                "The catalogue",
                f"it lacks its last {lost} writes, which were in its -wal file",
                f"To go on without them, delete {self._path}.",
            )

    def require_none(self, catalogue: Path) -> None:
        """For a data folder that has no catalogue, and so looks new."""
        if any(self._path.with_name("originals").glob("??/[!.]*")) or self._read():
            raise DamagedError(
                f"The data in {catalogue.parent}",
                f"{catalogue.name} is gone",
                "If it is in PostgreSQL, set --database-url. To start anew, set --data-dir.",
            )
