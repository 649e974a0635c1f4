"""A count of the writes, kept beside the SQLite catalogue, which tells when that has lost some.

SQLite silently drops the rest of a damaged log, and doesn't notice a log that wasn't copied. The
count is written after each commit and never synced, so it may be behind but is never ahead.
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


def save_write_count(data_dir: Path, state: State) -> None:
    path = data_dir / WRITE_COUNTER_FILE
    # The file is overwritten in place, so that this works on a full disk.
    with suppress(OSError), open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
        file.write(_line(state.collection, state.sequence))


def _read_write_count(data_dir: Path) -> tuple[str, int] | None:
    with suppress(OSError, ValueError), (data_dir / WRITE_COUNTER_FILE).open("rb") as file:
        collection, sequence, _ = (line := file.readline(200)).decode().split()
        if line == _line(collection, int(sequence)):
            return collection, int(sequence)
    return None


def saved_write_count(data_dir: Path) -> int | None:
    """Return the count without opening the catalogue, which takes a hundred times as long."""
    return saved[1] if (saved := _read_write_count(data_dir)) else None


def check_no_write_is_lost(data_dir: Path, catalogue: Catalogue) -> None:
    # The count is read first, since another process may be writing.
    collection, sequence = _read_write_count(data_dir) or (None, 0)
    with catalogue.read() as reader:
        state = reader.state
    if collection == state.collection and sequence > state.sequence:
        raise DamagedError(
            "The catalogue",
            f"it lacks its last {sequence - state.sequence} writes, which were in its -wal file",
            f"To go on without them, delete {data_dir / WRITE_COUNTER_FILE}.",
        )


def check_folder_is_new(absent_catalogue: Path) -> None:
    """Raise if a data folder without a catalogue shows signs of having had one."""
    data_dir = absent_catalogue.parent
    signs = (
        data_dir.glob("originals/??/[!.]*"),
        data_dir.glob(f"collections/*/{WRITE_COUNTER_FILE}"),
    )
    if any(map(any, signs)) or _read_write_count(data_dir):
        raise DamagedError(
            f"The data in {data_dir}",
            f"{absent_catalogue.name} is gone",
            "If it is in PostgreSQL, set --database-url. To start anew, set --data-dir.",
        )
