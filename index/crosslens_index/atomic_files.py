"""Write files so that they appear whole or not at all."""

import errno
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from crosslens_errors import StorageError, StorageFullError


def sync_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def storage_errors(path: Path) -> Iterator[None]:
    """Turn an OSError into a StorageError that names the path."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise StorageFullError(f"The disk of {path} is full. Free some space.") from error
        raise StorageError(f"Can't use {path}: {error.strerror}.") from error


def make_folder(folder: Path) -> None:
    """Create a folder and its parents, and sync each so that it survives a power cut."""
    with storage_errors(folder):
        if not folder.is_dir():
            make_folder(folder.parent)
            folder.mkdir(exist_ok=True)
            sync_folder(folder.parent)


@contextmanager
def atomic_write(path: Path, durable: bool = True) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` once it is written. With `durable`, sync it to disk."""
    # `tempfile` would ignore the umask. `crosslens check` finds abandoned files by this name.
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    make_folder(path.parent)
    try:
        with storage_errors(path.parent):
            with partial.open("w+b") as file:
                yield file
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            partial.replace(path)
            if durable:
                sync_folder(path.parent)
    finally:
        with suppress(OSError):
            partial.unlink()
